// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A conversation, and the record that is made of it.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

#include "util/capture_format.hpp"

extern "C" {
#include "lang/packet/transport.h"
}

// Either may be the later, since a capture's clock can step back.
inline std::uint64_t time_between(std::uint64_t a_ns, std::uint64_t b_ns)
{
	return a_ns < b_ns ? b_ns - a_ns : a_ns - b_ns;
}

// As a number. An IPv4 one is all in @low.
struct Address {
	std::uint64_t high, low;

	auto operator<=>(const Address &) const = default;
};

// In network order: 4 bytes or 16, which last as long as @room.
ByteView address_bytes(Address address, bool is_ip6, std::array<std::uint8_t, 16> &room);
std::string address_text(Address address, bool is_ip6);

// Side 0 is the lesser end, as Community ID orders them. ICMP has its type and the answering type
// for ports. A type that has no answer has its code there, and its sender is side 0.
struct FlowKey {
	std::array<Address, 2> addresses;
	std::array<std::uint16_t, 2> ports;
	std::uint8_t protocol;
	bool is_ip6, has_ports, is_one_way;

	bool operator==(const FlowKey &other) const
	{
		return std::memcmp(this, &other, sizeof(*this)) == 0;
	}

	[[nodiscard]] bool is_icmp() const
	{
		return protocol == (is_ip6 ? PFQ_IP_ICMP6 : PFQ_IP_ICMP);
	}

	void swap_sides()
	{
		std::swap(addresses[0], addresses[1]);
		std::swap(ports[0], ports[1]);
	}

	// Makes this the key of the layer's flow, and returns the side of its sender. @icmp is the
	// type and the code, or -1. Each field is written once, since a copy of the whole would
	// have to wait for the writes of its parts.
	unsigned assign(const pfq_headers &h, int icmp = -1);
};

static_assert(std::has_unique_object_representations_v<FlowKey>);

// The type that answers this one, or that it answers; or else -1.
int icmp_counterpart(std::uint8_t type, bool is_ip6);

inline unsigned FlowKey::assign(const pfq_headers &h, int icmp)
{
	const pfq_addr src = pfq_addr_of(&h, PFQ_SRC), dst = pfq_addr_of(&h, PFQ_DST);
	std::uint16_t src_port = 0, dst_port = 0;

	protocol = (h.has & PFQ_HAS_PROTO) != 0 ? h.proto : 0;
	is_ip6 = h.ethertype == PFQ_ETH_IP6;
	has_ports = (h.has & PFQ_HAS_PORTS) != 0 || icmp >= 0;
	is_one_way = false;
	if (icmp >= 0) {
		const int counterpart = icmp_counterpart(icmp >> 8, is_ip6);

		is_one_way = counterpart < 0;
		src_port = icmp >> 8;
		dst_port = is_one_way ? icmp & 0xff : counterpart;
	} else if (has_ports) {
		src_port = pfq_port_of(&h, PFQ_SRC);
		dst_port = pfq_port_of(&h, PFQ_DST);
	}

	const bool is_greater = src.high != dst.high ? src.high > dst.high :
				src.low != dst.low   ? src.low > dst.low :
						       src_port > dst_port;
	const unsigned side =
		static_cast<unsigned>(is_greater) & static_cast<unsigned>(!is_one_way);

	addresses[side] = { src.high, src.low };
	addresses[1 - side] = { dst.high, dst.low };
	ports[side] = src_port;
	ports[1 - side] = dst_port;
	return side;
}

// With the sender as side 0.
inline FlowKey directed_key(const pfq_headers &h)
{
	FlowKey key{};

	if (key.assign(h) != 0)
		key.swap_sides();
	return key;
}

// Names the datagram that a fragment is of.
inline FlowKey datagram_key(const pfq_headers &h)
{
	const FlowKey key = directed_key(h);

	return { .addresses = key.addresses,
		 .ports = { static_cast<std::uint16_t>(h.fragment_id >> 16),
			    static_cast<std::uint16_t>(h.fragment_id) },
		 .is_ip6 = key.is_ip6 };
}

// Empty for a protocol whose ports were not seen.
std::string community_id(const FlowKey &key);

// Its seeds are random, so that no sender can choose flows that collide.
class FlowHash {
public:
	FlowHash();

	std::uint64_t operator()(const FlowKey &key) const
	{
		const std::uint64_t rest = key.ports[0] | std::uint64_t{ key.ports[1] } << 16 |
					   std::uint64_t{ key.protocol } << 32;

		return fold(
			fold(key.addresses[0].high ^ seeds_[0], key.addresses[0].low ^ seeds_[1]) ^
				rest,
			fold(key.addresses[1].high ^ seeds_[2], key.addresses[1].low ^ seeds_[3]));
	}

private:
	static std::uint64_t fold(std::uint64_t a, std::uint64_t b)
	{
		const auto product = static_cast<unsigned __int128>(a) * b;

		return static_cast<std::uint64_t>(product ^ product >> 64);
	}

	std::array<std::uint64_t, 4> seeds_{};
};

// The numbers are those of IPFIX's flowEndReason.
enum class EndReason : std::uint8_t { idle = 1, active, closed, stopped, full };

std::string_view name_of(EndReason reason);

struct alignas(64) Flow {
	struct Side {
		std::uint64_t packets, bytes;
		std::uint32_t next_sequence, retransmissions;
	};

	enum class Handshake : std::uint8_t { unseen, syn, syn_ack, timed, untimed };

	FlowKey key;
	std::uint64_t first_ns, last_ns;
	std::array<Side, 2> sides;
	std::uint64_t handshake_ns; // the time of the SYN, and once it is timed the round trip
	std::uint32_t initial_sequence; // of the initiator
	std::uint16_t vlan;
	std::array<std::uint8_t, 2> tcp_flags;
	std::uint8_t initiator; // a side
	Handshake handshake;
	std::uint8_t sequenced, finished; // a bit for each side
	std::uint8_t recent_seconds; // bit n: it had a packet n seconds before its last
	bool in_use;

	[[nodiscard]] bool is_closed() const { return finished == 3; }
};

static_assert(sizeof(Flow) == 128);
