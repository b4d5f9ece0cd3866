// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What the meter takes from one packet, and who else is told of it.
#pragma once

#include "flows/flow.hpp"

struct MeteredPacket {
	FlowKey key;
	std::uint64_t time_ns;
	std::uint32_t bytes; // of IP
	std::uint32_t hash;
	std::uint16_t vlan;
	std::uint8_t side; // of its sender

	bool has_tcp; // and with it these
	std::uint8_t tcp_flags;
	std::uint32_t sequence, acknowledged, payload;
};

// Each of a meter's listeners is called from its thread alone.
class FlowListener {
public:
	FlowListener() = default;
	FlowListener(const FlowListener &) = delete;
	FlowListener &operator=(const FlowListener &) = delete;
	virtual ~FlowListener() = default;

	// The next two are called only if this is true.
	[[nodiscard]] virtual bool wants_packets() const { return false; }

	// With the packet's last layer of IP.
	virtual void parsed(pfq_desc & /*desc*/, const pfq_headers & /*layer*/,
			    std::uint64_t /*time_ns*/)
	{
	}
	virtual void counted(const MeteredPacket & /*packet*/, bool /*is_flows_first_this_second*/)
	{
	}

	virtual void ended(const Flow & /*flow*/, EndReason /*reason*/) {}

	// After each batch, with the capture's time.
	virtual void advance(std::uint64_t /*now_ns*/) {}

	// The capture is over, and the flows that are left are about to end.
	virtual void stopping() {}
	virtual void close() {}
};
