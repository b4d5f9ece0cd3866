// SPDX-License-Identifier: GPL-2.0-only OR MIT
#pragma once

#include <linux/pfq.h>

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "model/paths.hpp"

// A capture's counts since it began.
struct Sample {
	struct Thread {
		std::uint64_t packets, bytes; // that it has read
		pfq_socket_stats kernel;
	};

	double seconds = 0;
	int group_id = 0;
	pfq_group_stats group{};
	std::vector<Thread> threads;
	std::uint64_t unwritten = 0; // at the end: read, but not in the file
	std::uint64_t merged = 0; // frames on its devices that could not be split again
	std::uint64_t missed = 0; // frames that its NICs had no room for
	PathReasons path_reasons;

	// Of all the threads.
	[[nodiscard]] std::uint64_t packets() const;
	[[nodiscard]] std::uint64_t bytes() const;
	[[nodiscard]] std::uint64_t lost() const;
};

// Those of "tap", "driver" and "xdp", joined by commas; or "none".
std::string paths_in_use(const pfq_group_stats &group);

void print_rates(std::ostream &out, bool json, const Sample &before, const Sample &now);
void print_totals(std::ostream &out, bool json, const Sample &end);

// On standard error, if any packets had no Ethernet form.
void report_left_out(std::uint64_t count);
