// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The options of every command that captures.
#pragma once

#include <pfq/pfq.hpp>

#include "util/command.hpp"
#include "util/ticker.hpp"

struct CaptureSettings {
	pfq::open_options open;
	pfq::join_options join;
	int group;
	unsigned threads;
	std::vector<unsigned> cpus;
	std::string filter;
	Seconds duration;
	std::vector<std::string> files; // to read in place of devices
	std::string steering = default_program; // among the threads, if they are given no program
};

inline std::uint64_t queue_memory(const CaptureSettings &settings)
{
	const std::uint64_t each = settings.open.queue_size;

	return settings.threads * (each != 0 ? each : PFQ_DEFAULT_QUEUE_SIZE);
}

enum class Inputs { live, live_or_files };

// The command's own options come after those that name the traffic, and before the rarer ones.
po::options_description with_capture_options(const po::options_description &own, Inputs inputs);

// Packets that are to be @stored each get a time of their own, and must fit in a capture file.
CaptureSettings capture_settings(const Options &options, Inputs inputs, bool stored);
