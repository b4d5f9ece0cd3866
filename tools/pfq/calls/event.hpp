// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What a worker passes on of a packet that may belong to a call.
#pragma once

#include <optional>

#include "flows/flow.hpp"

struct RtpHeader {
	std::uint32_t timestamp, ssrc;
	std::uint16_t sequence;
	std::uint8_t payload_type;
};

struct CallEvent {
	std::uint64_t time_ns;
	FlowKey key; // with the sender as side 0
	std::optional<RtpHeader> rtp;

	// If it is not RTP: a datagram of SIP, or a segment of a stream of it.
	std::string payload;
	std::uint32_t sequence;
	bool is_syn;
};
