// SPDX-License-Identifier: GPL-2.0-only OR MIT
// IPFIX messages (RFC 7011). Each direction of a flow is a record of its own, since few collectors
// add up the reverse elements of RFC 5103.
#pragma once

#include <span>
#include <vector>

#include "flows/flow.hpp"

struct OneWayRecord {
	FlowKey key; // with the sender as side 0
	std::uint64_t first_ns, last_ns, packets, bytes;
	std::uint16_t vlan;
	std::uint8_t tcp_flags;
	EndReason reason;
};

// Appends one for each side that has sent.
void split_flow(const Flow &flow, EndReason reason, std::vector<OneWayRecord> &records);

class IpfixEncoder {
public:
	explicit IpfixEncoder(std::uint32_t domain) : domain_(domain) {}

	// For a new transport session.
	void restart() { sequence_ = 0; }

	// Makes a message of at most @room bytes, and returns how many of the records it has.
	std::size_t encode(std::span<const OneWayRecord> records, std::size_t room,
			   bool with_templates);
	[[nodiscard]] ByteView message() const { return std::span(message_).first(size_); }

	static constexpr std::size_t least_room = 512, most_room = 16384;

private:
	void put(std::uint64_t value, std::size_t size);
	void put_length(std::size_t start);
	void put_templates();
	void put_record(const OneWayRecord &record);

	std::uint32_t domain_, sequence_ = 0;
	std::array<std::uint8_t, most_room + sizeof(std::uint64_t)> message_{};
	std::size_t size_ = 0;
};
