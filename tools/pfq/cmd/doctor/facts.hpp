// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What decides how well a device captures.
#pragma once

#include "host/machine.hpp"
#include "host/nic.hpp"

struct Facts {
	struct Interrupt {
		int number;
		Cpus cpus;
	};

	struct Group {
		std::uint64_t id;
		unsigned workers;
		bool steers_by_queue; // as far as the caller may read its program
		std::uint64_t steered = 0, fallbacks = 0;
		std::string fallback_text{}; // with their causes
		double busiest = 1; // the most that a worker was offered, over its due by weight
	};

	std::string module_version, module_error; // one of the two is empty
	std::string driver; // empty for a virtual device
	bool rebuilt = false;
	std::string path; // that its groups use, or that the first would get
	std::string
		path_reason; // for the tap path, the cause and the cure, if the caller may capture
	std::uint64_t split = 0,
		      merged = 0; // frames that were merged, and could or could not be split
	std::vector<Group> groups; // that capture from it

	Link link;
	NicSettings settings;
	unsigned queues = 1; // that receive
	std::vector<std::string> rps_files; // of those that have RPS on
	std::vector<Interrupt> interrupts; // by queue
	bool irqbalance = false;

	Cpus online;
	Cpus local; // to the NIC's NUMA node, or else all
	Cpus workers; // that its readers are pinned to

	HugePages huge;
	std::uint64_t readers = 0;
	std::uint64_t pages_missed = 0; // huge ones, that readers on small pages would take

	std::string bond_mode; // empty unless it is a bond
	std::vector<Facts> ports; // of a bond
	std::optional<Link> bond; // that it is a port of
};

// Loads the module, as a capture would.
Facts gather_facts(const std::string &device);
