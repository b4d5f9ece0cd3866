// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What pfq gen was asked to do.
#pragma once

#include "cmd/gen/pacer.hpp"
#include "cmd/gen/synthetic.hpp"
#include "util/command.hpp"
#include "util/ticker.hpp"

struct GenSettings {
	std::string device;
	std::optional<Recipe> recipe; // or else files
	Arguments files;
	bool piped; // one of them can keep its reader waiting
	std::uint64_t loops, count;
	bool rewrite;
	Pace pace;
	unsigned threads;
	std::vector<unsigned> cpus;
	Seconds duration;
	bool json;

	// Nothing, if --help was asked for and has been printed.
	static std::optional<GenSettings> parse(const Arguments &arguments);
};
