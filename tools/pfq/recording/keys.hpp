// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The keys of the index: a frame's addresses and ports, taken from where a pcap filter looks for
// them. A field that is cut off counts as 0, and a port is whatever follows the IP header.
#pragma once

#include <linux/if_ether.h>

#include <vector>

#include "util/input.hpp"

extern "C" {
#include "engine/flat_frame.h"
#include "lang/packet/parse.h"
}

using Key = std::uint64_t;

struct KeyRange {
	Key least, most;
};

inline constexpr std::size_t port_keys = 65536; // a port is its own key

inline Key ip4_key(std::uint32_t address)
{
	return Key{ 1 } << 62 | address;
}

inline Key ip6_network_key(std::uint64_t high)
{
	return Key{ 2 } << 62 | high >> 2;
}

inline Key ip6_host_key(std::uint64_t high, std::uint64_t low)
{
	constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

	return Key{ 3 } << 62 | (high * golden_ratio + low) * golden_ratio >> 32;
}

// Offsets from the start of a network header.
inline constexpr std::uint32_t ip4_addresses[] = { 12, 16 }, arp_addresses[] = { 14, 24 };
inline constexpr std::uint32_t ip6_addresses[] = { 8, 24 }, ip6_header_size = 40;

inline constexpr std::uint32_t type_offset = 2 * ETH_ALEN, tag_size = 4;

inline bool is_tag(std::uint32_t type)
{
	return type == ETH_P_8021Q || type == ETH_P_8021AD || type == ETH_P_QINQ1;
}

// A packet of that EtherType, with no link header.
struct NetworkLayer {
	std::uint32_t type;
	ByteView bytes;

	[[nodiscard]] std::uint32_t half(std::size_t at) const
	{
		return at + 2 <= bytes.size() ? pfq_load16(&bytes[at]) : 0;
	}

	[[nodiscard]] std::uint32_t word(std::size_t at) const
	{
		return at + 4 <= bytes.size() ? pfq_load32(&bytes[at]) : 0;
	}

	[[nodiscard]] NetworkLayer untagged() const
	{
		NetworkLayer layer = *this;

		while (is_tag(layer.type) && layer.bytes.size() >= tag_size)
			layer = { layer.half(2), layer.bytes.subspan(tag_size) };
		return layer;
	}

	template <typename Visit>
	void for_each_key(Visit visit) const
	{
		const auto visit_ports = [&](std::size_t at) {
			visit(Key{ half(at) });
			visit(Key{ half(at + 2) });
		};

		if (type == ETH_P_IP) {
			for (const std::uint32_t at : ip4_addresses)
				visit(ip4_key(word(at)));
			visit_ports(4 * (half(0) >> 8 & 0xf));
		} else if (type == ETH_P_IPV6) {
			for (const std::uint32_t at : ip6_addresses) {
				const std::uint64_t high =
					std::uint64_t{ word(at) } << 32 | word(at + 4);

				visit(ip6_network_key(high));
				visit(ip6_host_key(high, std::uint64_t{ word(at + 8) } << 32 |
								 word(at + 12)));
			}
			visit_ports(ip6_header_size);
		} else if (type == ETH_P_ARP || type == ETH_P_RARP) {
			for (const std::uint32_t at : arp_addresses)
				visit(ip4_key(word(at)));
		}
	}
};

inline NetworkLayer outer_layer(ByteView frame)
{
	if (frame.size() < ETH_HLEN)
		return {};
	return { pfq_load16(&frame[type_offset]), frame.subspan(ETH_HLEN) };
}

// Finds a frame's innermost packet, past every tag, label and tunnel that the engine knows.
class InnerParser {
public:
	NetworkLayer parse(ByteView frame)
	{
		pfq_set_flat_frame(&desc_.frame, frame.data(), frame.size(), frame.size());
		headers_ = pfq_parse_one(&desc_, true);
		if (frame.size() < ETH_HLEN)
			return {};
		return { headers_->ethertype,
			 frame.subspan(std::min(headers_->network, frame.size())) };
	}

	// That packet behind the nearest Ethernet addresses and, @with_tag, their first VLAN tag.
	// The bytes last until the next call.
	ByteView as_frame(ByteView frame, bool with_tag);

private:
	pfq_desc desc_{};
	const pfq_headers *headers_ = nullptr;
	std::vector<std::uint8_t> room_;
};
