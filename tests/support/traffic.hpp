// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The kinds of traffic that the benchmarks use.
#pragma once

#include "frames.hpp"

namespace frames {

struct Traffic {
	std::string name;
	std::vector<Bytes> frames;
};

// Each kind has TCP in 10,000 flows, with a packet each way for every flow, in a shuffled order.
// Unless a kind is about sizes, a segment has 6 to 30 bytes of data.
std::vector<Traffic> bench_traffic();

// A block list of random prefixes, from /16 to single hosts. A tenth are IPv6, and a third of the
// rest crowd into the networks of that traffic.
std::string block_list(std::size_t count);

} // namespace frames
