// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Builds frames from the inside out: ether(vlan(5, ip("10.0.0.1", "10.0.0.2", udp(1, 2)))).
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

using Bytes = std::vector<std::uint8_t>;
using Mac = std::array<std::uint8_t, 6>;

namespace frames {

// Some bytes, and the numbers by which an enclosing header would name them.
struct Layer {
	Bytes bytes;
	std::uint16_t ethertype = 0x88b5;
	std::uint8_t proto = 253;
};

inline constexpr Mac some_host{ 2, 0, 0, 0, 0, 0xa };
inline constexpr Mac other_host{ 2, 0, 0, 0, 0, 0xb };
inline constexpr Mac everyone{ 255, 255, 255, 255, 255, 255 };

Bytes operator+(Bytes a, const Bytes &b);
Bytes big_endian(std::uint64_t value, unsigned size);

// Begins with the number, and goes on with bytes that depend on it.
Bytes payload(std::size_t size, std::uint32_t number = 0);

Layer udp(unsigned sport, unsigned dport, const Bytes &data = payload(18));
Layer tcp(unsigned sport, unsigned dport, const Bytes &data = payload(6), unsigned flags = 0x10);
Layer segment(unsigned sport, unsigned dport, std::uint32_t sequence, const Bytes &data);
Layer sctp(unsigned sport, unsigned dport);
Layer icmp(unsigned type, unsigned code, std::uint8_t proto = 1);
Layer arp();

struct IpOptions {
	unsigned tos = 0, ttl = 64, id = 0, flow_label = 0;
	unsigned fragment = 0; // IPv4's flags and offset
	unsigned option_words = 0;
};

// IPv4 or IPv6, as the addresses are.
Layer ip(const std::string &src, const std::string &dst, const Layer &inner,
	 const IpOptions &options = {});
Layer extension(std::uint8_t proto, const Layer &inner);

// The datagram in pieces of this many bytes, a multiple of 8.
std::vector<Layer> fragments(const std::string &src, const std::string &dst, const Layer &inner,
			     unsigned id, std::size_t size);

Layer vlan(unsigned tci, const Layer &inner, std::uint16_t tpid = 0x8100);
Layer vntag(const Layer &inner);
Layer mpls(unsigned label, const Layer &inner);
Layer pppoe(const Layer &inner);

Bytes ether(const Layer &inner, const Mac &dst = other_host, const Mac &src = some_host);

Layer bridged(const Layer &inner);
Layer gre(const Layer &inner, unsigned flags = 0, unsigned key = 0);
Layer gtp(unsigned teid, const Layer &inner, unsigned extensions = 0);
Layer rtp(unsigned sport, unsigned dport, unsigned payload_type = 8);

// Each wraps an IP packet for the way between two tunnel ends, with ids that vary with @id.
struct Tunnel {
	const char *name;
	std::function<Layer(const Layer &inner, unsigned id)> wrap;
	bool known_to_tshark = true; // without being told what to expect
};
const std::vector<Tunnel> &tunnels(); // the commonest
const std::vector<Tunnel> &all_tunnels();

// Likewise, but each gives what follows an Ethernet header, and the parser always looks through it.
const std::vector<Tunnel> &link_encapsulations();

Layer auth(const Layer &inner);

// Quotes that much of the packet, in ICMP or ICMPv6 as the packet is.
Layer icmp_error(const Layer &quoted, unsigned type, std::size_t size);

// Frames of every common kind, with first fragments before the later ones.
std::vector<Bytes> mixed_traffic();

// Those, then every other encapsulation, ICMP errors, and fragments that come last first.
std::vector<Bytes> varied_traffic();

// Full segments of one connection, with their checksums, which GRO would merge.
std::vector<Bytes> bulk_tcp(unsigned count);

// A TLS ClientHello with that server name, after so many bytes of another extension, in records of
// at most that size.
Bytes client_hello(const std::string &name, std::size_t padding = 20, std::size_t record = 16384);

// A UDP frame of exactly this size, from 46 bytes up.
Bytes numbered(std::uint32_t number, std::size_t size = 64, unsigned sport = 1000,
	       const Mac &dst = other_host);
std::uint32_t number_of(std::span<const std::uint8_t> numbered_frame);

} // namespace frames
