// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A program's verdicts on a sequence of packets, in a form that a table can hold.
#pragma once

#include "engine/offline_group.hpp"
#include "frames.hpp"

inline constexpr std::uint64_t ms = 1'000'000;

struct Timed {
	Bytes frame;
	std::uint64_t time = 0;

	Timed(Bytes bytes, std::uint64_t when = 0) : frame(std::move(bytes)), time(when) {}
};

// A 1 for each packet that passes, and a 0 for each that is dropped.
inline std::string verdicts(const std::string &program, const std::vector<Timed> &packets)
{
	OfflineGroup group(program, 1);
	std::string all;

	for (const Timed &packet : packets) {
		group.set_time(packet.time);
		all += group.run(packet.frame).passed ? '1' : '0';
	}
	return all;
}
