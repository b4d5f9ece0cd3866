// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "offline_engine.hpp"

extern "C" {
#include "lib/swap.h"
}

OfflineSocket::OfflineSocket(std::size_t half_size)
	: size_(PFQ_RX_DATA + 2 * half_size),
	  memory_(std::make_unique_for_overwrite<std::uint64_t[]>(size_ / sizeof(std::uint64_t)))
{
	pfq_ring_init(&receiver_.ring, memory_.get(), size_);
	receiver_.snaplen = half_size - sizeof(pfq_packet);
	receiver_.timestamps = PFQ_TIME_BATCH;
	target_.receiver = &receiver_;
}

pfq::batch OfflineSocket::read()
{
	pfq_batch packets{};
	const int count = pfq_swap(receiver_.ring.control, size_, &packets);

	return { packets, static_cast<std::size_t>(count) };
}

void OfflineEngine::start(std::span<const pfq_frame> frames, const u64 *times)
{
	pfq_desc *desc = state_->descs.data();

	for (const pfq_frame &frame : frames)
		(desc++)->frame = frame;
	state_->batch.descs = state_->descs.data();
	state_->batch.count = frames.size();
	state_->batch.times = times;
	pfq_engine_start(&state_->engine, &state_->batch);
}

const u64 *pfq_engine_times(pfq_engine *engine, const pfq_target * /*target*/)
{
	return engine->batch->times;
}

// OfflineGroup has set it.
u64 pfq_engine_now(const pfq_engine *engine)
{
	return engine->machine.now;
}

// The sockets' own counts are enough here.
void pfq_engine_count_lost(const pfq_engine * /*engine*/, u16 /*group_id*/, unsigned /*count*/) {}

// Readers here never sleep.
void pfq_target_wake(pfq_target * /*target*/, u64 /*offset*/, u64 /*size*/) {}

// No socket here has an egress port.
void pfq_target_forward(pfq_target * /*target*/, pfq_rx_batch * /*batch*/)
{
	abort();
}
