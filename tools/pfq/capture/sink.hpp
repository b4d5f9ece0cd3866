// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What a command does with the packets of a capture.
#pragma once

#include <linux/if_ether.h>
#include <pfq/pfq.hpp>

#include <chrono>

class BatchSink {
public:
	using Clock = std::chrono::steady_clock;

	BatchSink() = default;
	BatchSink(const BatchSink &) = delete;
	BatchSink &operator=(const BatchSink &) = delete;
	virtual ~BatchSink() = default;

	// On a live link, each worker calls add() at least this often, even with no packet.
	[[nodiscard]] virtual std::chrono::milliseconds period() const = 0;

	// When a worker asked for a batch, which has all that its queue had by then.
	struct Moment {
		Clock::time_point steady;
		std::uint64_t
			time_ns; // the wall clock's, or in a file that of the last packet read
	};

	// These two come from the worker's thread.
	virtual void add(unsigned worker, const pfq::batch &batch, Moment asked) = 0;
	virtual void close(unsigned worker) = 0;

	// Returns once the workers have closed and all is written, or the sink has failed.
	virtual void finish() = 0;

	// Stops writing, and so lets go any worker that waits.
	virtual void call_off() = 0;

	[[nodiscard]] virtual bool failed() const = 0;
};

// False for messages of netlink, CAN and the like, which cannot stand in a file of Ethernet frames.
inline bool has_ethernet_form(const pfq::packet &packet)
{
	return (packet.header().flags & PFQ_PACKET_COOKED) == 0 || packet.size() < ETH_HLEN ||
	       (packet[ETH_HLEN - 2] << 8 | packet[ETH_HLEN - 1]) >= ETH_P_802_3_MIN;
}
