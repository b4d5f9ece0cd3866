// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Timing the engine on a real core, with addresses that the caches cannot foresee.
#pragma once

#include <chrono>
#include <cstring>

#include "engine/offline_group.hpp"
#include "frames.hpp"

// One batch of frames, rewritten in place as a NIC's buffers are.
class Traffic {
public:
	Traffic()
	{
		for (const Bytes &frame : bytes_)
			frames_.push_back(pfq_flat_frame(frame.data(), frame.size(), frame.size()));
	}

	std::span<const pfq_frame> of(auto next_flow)
	{
		for (Bytes &frame : bytes_) {
			const std::uint32_t source = htobe32(0x0b000000 + next_flow());

			std::memcpy(&frame[source_offset], &source, sizeof(source));
		}
		return frames_;
	}

private:
	static constexpr std::size_t source_offset = 26;

	std::vector<Bytes> bytes_{ PFQ_BATCH_MAX,
				   frames::ether(frames::ip("10.0.0.1", "10.0.0.2",
							    frames::tcp(1024, 80))) };
	std::vector<pfq_frame> frames_;
};

inline std::uint64_t any_of(std::size_t flows, std::uint64_t &state)
{
	state = state * 6364136223846793005U + 1;
	return (state >> 32) * flows >> 32;
}

double best_nanoseconds(std::size_t steps, auto run)
{
	double best = 1e9;

	for (int round = 0; round < 7; round++) {
		const auto start = std::chrono::steady_clock::now();

		run();

		const std::chrono::duration<double, std::nano> took =
			std::chrono::steady_clock::now() - start;

		best = std::min(best, took.count() / static_cast<double>(steps));
	}
	return best;
}
