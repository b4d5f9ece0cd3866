// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The judgements of pfq doctor, and their cures. A check reads only the facts that it is given.
#pragma once

#include <functional>
#include <span>

#include "cmd/doctor/facts.hpp"

// What the operator has decided. The checks choose the rest.
struct Wishes {
	unsigned queues = 0;
	Cpus irq_cpus, worker_cpus;
	std::uint64_t huge_pages = 0;
};

struct Finding {
	// A note is worth knowing, but may be as the operator wants it.
	enum Level { ok, note, problem };

	struct Step {
		std::string command; // for a shell, or else a comment
		std::function<void()> apply; // none, if it is left to the operator
		bool foreseen =
			false; // tune will take it, when an earlier cure has made it possible
	};

	Level level;
	std::string text;
	std::vector<Step> cure;
	bool fails_tune = true; // if it is a problem
};

struct Check {
	// What a check looks at. A device that is no bond counts as its own port.
	enum Scope { device, bond_only, each_port, device_and_ports };

	const char *name;
	Scope scope;
	Finding (*run)(const Facts &facts, const Wishes &wishes);

	// Those of @facts and its ports that the check is run on.
	[[nodiscard]] std::vector<const Facts *> subjects(const Facts &facts) const;
};

// In the order of their cures: a new number of queues brings new interrupts.
std::span<const Check> checks();
