// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "frames.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <stdexcept>

namespace frames {

namespace {

constexpr std::size_t udp_frame_overhead = 42;

Bytes address(const std::string &text)
{
	const bool v6 = text.find(':') != std::string::npos;
	Bytes bytes(v6 ? 16 : 4);

	if (inet_pton(v6 ? AF_INET6 : AF_INET, text.c_str(), bytes.data()) != 1)
		throw std::invalid_argument(text);
	return bytes;
}

// Of an even number of bytes that are not all 0.
Bytes checksum(const Bytes &bytes)
{
	std::uint32_t sum = 0;

	for (std::size_t i = 0; i < bytes.size(); i += 2)
		sum += bytes[i] * 256U + bytes[i + 1];
	return big_endian(0xfffe - (sum - 1) % 0xffff, 2);
}

Bytes with_checksum(Bytes header)
{
	std::ranges::copy(checksum(header), header.begin() + 10);
	return header;
}

Bytes ports(unsigned sport, unsigned dport)
{
	return big_endian(sport, 2) + big_endian(dport, 2);
}

} // namespace

Bytes operator+(Bytes a, const Bytes &b)
{
	std::copy(b.begin(), b.end(), std::back_inserter(a));
	return a;
}

Bytes big_endian(std::uint64_t value, unsigned size)
{
	Bytes bytes(size);

	for (; size > 0; size--, value >>= 8)
		bytes[size - 1] = value;
	return bytes;
}

Bytes payload(std::size_t size, std::uint32_t number)
{
	Bytes bytes = big_endian(number, 4);

	bytes.resize(size);
	for (std::size_t i = 4; i < size; i++)
		bytes[i] = std::size_t{ number } * 7 + i + i / 251;
	return bytes;
}

Layer udp(unsigned sport, unsigned dport, const Bytes &data)
{
	return { .bytes = ports(sport, dport) + big_endian(8 + data.size(), 2) + Bytes(2) + data,
		 .proto = 17 };
}

Layer tcp(unsigned sport, unsigned dport, const Bytes &data, unsigned flags)
{
	return { .bytes = ports(sport, dport) + Bytes(8) + big_endian(0x5000 | flags, 2) +
			  big_endian(8192, 2) + Bytes(4) + data,
		 .proto = 6 };
}

Layer segment(unsigned sport, unsigned dport, std::uint32_t sequence, const Bytes &data)
{
	Layer layer = tcp(sport, dport, data);

	std::ranges::copy(big_endian(sequence, 4), layer.bytes.begin() + 4);
	return layer;
}

Bytes client_hello(const std::string &name, std::size_t padding, std::size_t record)
{
	const auto sized = [](unsigned width, const Bytes &content) {
		return big_endian(content.size(), width) + content;
	};
	const Bytes extensions =
		big_endian(21, 2) + sized(2, Bytes(padding)) + big_endian(0, 2) +
		sized(2, sized(2, Bytes{ 0 } + sized(2, { name.begin(), name.end() })));
	const Bytes hello =
		Bytes{ 1 } +
		sized(3, Bytes{ 3, 3 } + payload(32) + sized(1, payload(32)) +
				 sized(2, { 0x13, 1 }) + sized(1, { 0 }) + sized(2, extensions));
	Bytes records;

	for (std::span rest = hello; !rest.empty();) {
		const auto part = rest.first(std::min(record, rest.size()));

		records = records + Bytes{ 22, 3, 1 } + sized(2, { part.begin(), part.end() });
		rest = rest.subspan(part.size());
	}
	return records;
}

Layer sctp(unsigned sport, unsigned dport)
{
	return { .bytes = ports(sport, dport) + Bytes(24), .proto = 132 };
}

Layer icmp(unsigned type, unsigned code, std::uint8_t proto)
{
	return { .bytes = big_endian(type << 8 | code, 2) + Bytes(24), .proto = proto };
}

Layer arp()
{
	return { .bytes = Bytes{ 0, 1, 8, 0, 6, 4, 0, 1 } + Bytes(38), .ethertype = 0x0806 };
}

Layer ip(const std::string &src, const std::string &dst, const Layer &inner,
	 const IpOptions &options)
{
	const Bytes addresses = address(src) + address(dst);
	const unsigned words = 5 + options.option_words;

	if (addresses.size() == 32)
		return { big_endian(6U << 28 | options.tos << 20 | options.flow_label, 4) +
				 big_endian(inner.bytes.size(), 2) +
				 big_endian(inner.proto * 256U + options.ttl, 2) + addresses +
				 inner.bytes,
			 0x86dd, 41 };
	return { with_checksum(big_endian((0x40 | words) << 8 | options.tos, 2) +
			       big_endian(words * 4UL + inner.bytes.size(), 2) +
			       big_endian(options.id, 2) + big_endian(options.fragment, 2) +
			       big_endian(options.ttl << 8 | inner.proto, 2) + Bytes(2) +
			       addresses + Bytes(options.option_words * 4UL, 1)) +
			 inner.bytes,
		 0x0800, 4 };
}

Layer extension(std::uint8_t proto, const Layer &inner)
{
	return { .bytes = Bytes{ inner.proto } + Bytes(7) + inner.bytes, .proto = proto };
}

std::vector<Layer> fragments(const std::string &src, const std::string &dst, const Layer &inner,
			     unsigned id, std::size_t size)
{
	std::vector<Layer> pieces;

	for (unsigned at = 0; at < inner.bytes.size(); at += size) {
		const auto rest = std::span(inner.bytes).subspan(at);
		const unsigned more = rest.size() > size ? 1 : 0;
		const Bytes piece(rest.begin(),
				  more != 0 ? rest.begin() + static_cast<long>(size) : rest.end());

		if (address(src).size() == 4)
			pieces.push_back(ip(src, dst, { .bytes = piece, .proto = inner.proto },
					    { .id = id, .fragment = more << 13 | at / 8 }));
		else
			pieces.push_back(
				ip(src, dst,
				   { .bytes = Bytes{ inner.proto, 0 } + big_endian(at | more, 2) +
					      big_endian(id, 4) + piece,
				     .proto = 44 }));
	}
	return pieces;
}

Layer vlan(unsigned tci, const Layer &inner, std::uint16_t tpid)
{
	return { big_endian(tci, 2) + big_endian(inner.ethertype, 2) + inner.bytes, tpid };
}

Layer vntag(const Layer &inner)
{
	return { Bytes(4) + big_endian(inner.ethertype, 2) + inner.bytes, 0x8926 };
}

Layer mpls(unsigned label, const Layer &inner)
{
	return { big_endian(label << 12 | (inner.ethertype == 0x8847 ? 64 : 0x140), 4) +
			 inner.bytes,
		 0x8847 };
}

Layer pppoe(const Layer &inner)
{
	return { Bytes{ 0x11, 0, 0, 1 } + big_endian(inner.bytes.size() + 2, 2) +
			 big_endian(inner.ethertype == 0x0800 ? 0x21 : 0x57, 2) + inner.bytes,
		 0x8864 };
}

Bytes ether(const Layer &inner, const Mac &dst, const Mac &src)
{
	return Bytes(dst.begin(), dst.end()) + Bytes(src.begin(), src.end()) +
	       big_endian(inner.ethertype, 2) + inner.bytes;
}

std::vector<Bytes> bulk_tcp(unsigned count)
{
	constexpr unsigned mss = 1460, checksum_at = 16;
	const std::string src = "10.9.0.2", dst = "10.9.0.3";
	std::vector<Bytes> all;

	for (unsigned i = 0; i < count; i++) {
		Layer segment = tcp(1024, 80, payload(mss, i));

		std::ranges::copy(big_endian(i * 1UL * mss, 4), segment.bytes.begin() + 4);
		std::ranges::copy(checksum(address(src) + address(dst) +
					   big_endian(segment.proto, 2) +
					   big_endian(segment.bytes.size(), 2) + segment.bytes),
				  segment.bytes.begin() + checksum_at);
		all.push_back(ether(ip(src, dst, segment, { .id = i, .fragment = 0x4000 })));
	}
	return all;
}

Bytes numbered(std::uint32_t number, std::size_t size, unsigned sport, const Mac &dst)
{
	return ether(ip("10.9.0.2", "10.9.0.1",
			udp(sport, 9, payload(size - udp_frame_overhead, number))),
		     dst);
}

std::uint32_t number_of(std::span<const std::uint8_t> numbered_frame)
{
	std::uint32_t number = 0;

	for (const std::uint8_t byte : numbered_frame.subspan(udp_frame_overhead, 4))
		number = number << 8 | byte;
	return number;
}

} // namespace frames
