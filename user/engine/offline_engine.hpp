// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The module's engine in user space, and sockets for it to deliver to.
#pragma once

#include <pfq/pfq.hpp>

#include <array>
#include <memory>
#include <span>

extern "C" {
#include "engine/engine.h"
#include "engine/flat_frame.h"
}

class OfflineSocket {
public:
	// Each half holds any one frame of a capture file, and whole batches of ordinary ones.
	static constexpr std::size_t default_half = 512 << 10;

	explicit OfflineSocket(std::size_t half_size = default_half);
	OfflineSocket(const OfflineSocket &) = delete;
	OfflineSocket &operator=(const OfflineSocket &) = delete;

	// Its snap length, timestamps and filter may be changed between batches.
	pfq_receiver &receiver() { return receiver_; }
	pfq_target &target() { return target_; }

	// The records since the last call, as libpfq reads them. Any one thread may call it.
	pfq::batch read();

private:
	std::size_t size_;
	std::unique_ptr<std::uint64_t[]> memory_;
	pfq_receiver receiver_{};
	alignas(128) pfq_target target_{};
};

class OfflineEngine {
public:
	// With 1 to 64 frames, and if there are @times, one for each. Groups then take their turns.
	void start(std::span<const pfq_frame> frames, const u64 *times = nullptr);
	void finish() { pfq_engine_finish(&state_->engine); }

	pfq_engine *get() { return &state_->engine; }

private:
	struct State {
		pfq_engine engine;
		pfq_rx_batch batch;
		std::array<pfq_desc, PFQ_BATCH_MAX> descs;
	};

	std::unique_ptr<State> state_ = std::make_unique<State>();
};
