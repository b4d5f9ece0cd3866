// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The rarer headers that a packet can be wrapped in.
#include <algorithm>

#include "frames.hpp"

namespace frames {

namespace {

Bytes typed(const Layer &inner)
{
	return big_endian(inner.ethertype, 2) + inner.bytes;
}

Bytes snap(const Layer &inner)
{
	return big_endian(0xaaaa03000000, 6) + typed(inner);
}

Bytes ppp(const Layer &packet, unsigned protocol_size = 2)
{
	return big_endian(packet.ethertype == 0x0800 ? 0x21 : 0x57, protocol_size) + packet.bytes;
}

// A data frame with quality of service, to the access point.
Bytes wifi(const Layer &inner, unsigned control = 0x8801)
{
	return big_endian(control, 2) + Bytes(2) + Bytes(18, 2) + Bytes(4) + snap(inner);
}

std::uint8_t next_protocol(const Layer &inner)
{
	const std::array<std::uint16_t, 5> types{ 0x0800, 0x86dd, 0x6558, 0x894f, 0x8847 };

	return 1 + std::ranges::find(types, inner.ethertype) - types.begin();
}

Layer nsh(const Layer &inner, unsigned context_words)
{
	return { big_endian(0x0fc2 + context_words, 2) +
			 Bytes{ static_cast<std::uint8_t>(context_words == 4 ? 1 : 2),
				next_protocol(inner), 0, 0, 1, 0xff } +
			 Bytes(4UL * context_words) + inner.bytes,
		 0x894f };
}

Layer gpe(const Layer &inner, unsigned id)
{
	return udp(40000 + id, 4790,
		   Bytes{ 0x0c, 0, 0, next_protocol(inner) } + big_endian(id << 8, 4) +
			   inner.bytes);
}

// Replies come from the port.
Layer either_way(unsigned port, unsigned id, const Bytes &data)
{
	return id % 2 == 0 ? udp(50000, port, data) : udp(port, 50000, data);
}

Layer pseudowire(const Bytes &word, std::uint8_t first, const Layer &inner, unsigned id)
{
	const Mac to{ first, 0, 0x5e, 0, 0, static_cast<std::uint8_t>(inner.bytes.size() - 26) };

	return mpls(16 + id, mpls(99, { word + ether(inner, to, { 0, 0x1b, 0x21, 0, 0, 1 }) }));
}

Layer ip6_packet(const Layer &packet)
{
	return packet.ethertype == 0x86dd ? packet : ip("2001::1", "2001::2", packet);
}

} // namespace

Layer auth(const Layer &inner)
{
	return { .bytes = Bytes{ inner.proto, 4, 0, 0 } + Bytes(20, 1) + inner.bytes, .proto = 51 };
}

Layer icmp_error(const Layer &quoted, unsigned type, std::size_t size)
{
	Bytes quote = quoted.bytes;

	quote.resize(std::min(size, quote.size()));
	return { .bytes = big_endian(type, 1) + Bytes(7) + quote,
		 .proto = static_cast<std::uint8_t>(quoted.ethertype == 0x0800 ? 1 : 58) };
}

const std::vector<Tunnel> &link_encapsulations()
{
	using L = const Layer &;
	static const std::vector<Tunnel> all{
		{ "VLAN", [](L in, unsigned id) { return vlan(id % 4096, in); } },
		{ "VN-Tag", [](L in, unsigned) { return vntag(in); } },
		{ "FabricPath",
		  [](L in, unsigned id) {
			  return Layer{ big_endian(id << 6 | 32, 2) + ether(in), 0x8903 };
		  },
		  false },
		{ "Cisco metadata",
		  [](L in, unsigned id) {
			  return Layer{ Bytes{ 1, 1, 0, 1 } + big_endian(id, 2) + typed(in),
					0x8909 };
		  } },
		{ "Cisco time tag",
		  [](L in, unsigned id) {
			  return Layer{ big_endian(id, 6) + typed(in), 0x8988 };
		  } },
		{ "PBB",
		  [](L in, unsigned id) {
			  return Layer{ big_endian(id, 4) + ether(in), 0x88e7 };
		  } },
		{ "LLC/SNAP",
		  [](L in, unsigned) {
			  const auto len = static_cast<std::uint16_t>(snap(in).size());

			  return Layer{ snap(in), len <= 1500 ? len : std::uint16_t{ 0x8870 } };
		  } },
		{ "NSH", [](L in, unsigned) { return nsh(bridged(in), 0); } },
		{ "NSH with context", [](L in, unsigned) { return nsh(bridged(in), 4); } },
		{ "Pseudowire",
		  [](L in, unsigned id) { return pseudowire(big_endian(id, 4), 0, in, id); },
		  false },
		{ "Bare pseudowire", [](L in, unsigned id) { return pseudowire({}, 0, in, id); },
		  false },
		{ "Bare pseudowire to 44:",
		  [](L in, unsigned id) { return pseudowire({}, 0x44, in, id); }, false },
		{ "Bare pseudowire to 46:",
		  [](L in, unsigned id) { return pseudowire({}, 0x46, in, id); }, false },
		{ "Bare pseudowire to 60:",
		  [](L in, unsigned id) { return pseudowire({}, 0x60, in, id); }, false },
	};

	return all;
}

static std::vector<Tunnel> rare_tunnels()
{
	using L = const Layer &;

	return {
		{ "GRE in UDP",
		  [](L in, unsigned id) {
			  return udp(40000 + id, 4754, gre(in, 0x2000, id).bytes);
		  } },
		{ "MPLS in UDP",
		  [](L in, unsigned id) {
			  return udp(40000 + id, 6635, mpls(16 + id, in).bytes);
		  } },
		{ "MPLS in IP",
		  [](L in, unsigned id) {
			  return Layer{ .bytes = mpls(16 + id, in).bytes, .proto = 137 };
		  } },
		{ "VXLAN with a group policy",
		  [](L in, unsigned id) {
			  return udp(40000 + id, 4789,
				     big_endian(0x8800 * 65536UL + id, 4) + Bytes(4) + ether(in));
		  } },
		{ "VXLAN-GPE", gpe },
		{ "NSH in VXLAN-GPE", [](L in, unsigned id) { return gpe(nsh(in, 4), id); } },
		{ "L2TP",
		  [](L in, unsigned id) {
			  return either_way(1701, id,
					    big_endian(2, 2) + big_endian(65537 + id, 4) +
						    Bytes{ 0xff, 3 } + ppp(in));
		  } },
		{ "L2TP with every field",
		  [](L in, unsigned id) {
			  return either_way(1701, id,
					    big_endian(0x4a02, 2) +
						    big_endian(17 + in.bytes.size(), 2) +
						    Bytes(8, 1) + Bytes{ 0, 2, 0, 0 } + ppp(in, 1));
		  } },
		{ "L2TPv3 in UDP",
		  [](L in, unsigned id) {
			  return either_way(1701, id,
					    big_endian(3 << 16, 4) + Bytes(4 + id % 4 * 4, 7) +
						    ether(in));
		  },
		  false },
		{ "L2TPv3",
		  [](L in, unsigned id) {
			  return Layer{ .bytes = Bytes(4 + id % 4 * 4, 7) + ether(in),
					.proto = 115 };
		  },
		  false },
		{ "PPTP",
		  [](L in, unsigned id) {
			  return Layer{ .bytes = big_endian(id % 2 == 0 ? 0x3081880b : 0x3001880b,
							    4) +
						 big_endian(in.bytes.size() + 1, 2) +
						 Bytes(id % 2 == 0 ? 10 : 6) + ppp(in, 1),
					.proto = 47 };
		  } },
		{ "Teredo",
		  [](L in, unsigned id) {
			  const Bytes indicators[] = { {},
						       Bytes(8),
						       Bytes{ 0, 1 } + Bytes(11 + 8) };

			  return either_way(3544, id, indicators[id % 3] + ip6_packet(in).bytes);
		  } },
		{ "AH in tunnel mode", [](L in, unsigned) { return auth(in); } },
	};
}

// Those that access points use.
static std::vector<Tunnel> wireless_tunnels()
{
	using L = const Layer &;

	return {
		{ "CAPWAP",
		  [](L in, unsigned id) {
			  return either_way(5247, id,
					    big_endian(0x00104200, 4) + Bytes(4) + ether(in));
		  } },
		{ "802.11 in CAPWAP",
		  [](L in, unsigned id) {
			  return either_way(5247, id,
					    big_endian(0x00204320, 4) + Bytes(4) + Bytes{ 4 } +
						    Bytes(7) +
						    wifi(in, id % 4 < 2 ? 0x0188 : 0x8801));
		  },
		  false },
		{ "TZSP",
		  [](L in, unsigned id) {
			  return udp(40000 + id, 37008,
				     Bytes{ 1, 0, 0, 1, 0, 41, 2, 0, 99, 1 } + ether(in));
		  } },
		{ "Aruba's GRE",
		  [](L in, unsigned id) {
			  return gre(
				  { wifi(in), static_cast<std::uint16_t>(0x8200 + id % 24 * 16) });
		  } },
	};
}

const std::vector<Tunnel> &all_tunnels()
{
	static const std::vector<Tunnel> all = [] {
		std::vector<Tunnel> joined = tunnels();

		for (const auto &more : { rare_tunnels(), wireless_tunnels() })
			joined.insert(joined.end(), more.begin(), more.end());
		return joined;
	}();

	return all;
}

std::vector<Bytes> varied_traffic()
{
	std::vector<Bytes> all = mixed_traffic();
	const std::string request = "GET / HTTP/1.1\r\nHost: www.video.example.com\r\n\r\n";
	const Bytes hello = client_hello("a.video.example.com");

	for (const Layer &sent :
	     { segment(1024, 8080, 1, { request.begin(), request.end() }),
	       segment(1025, 443, 1, { hello.begin(), hello.end() - 9 }),
	       segment(1025, 443, hello.size() - 8, { hello.end() - 9, hello.end() }) })
		all.push_back(ether(ip("10.0.0.1", "203.0.113.7", sent)));
	unsigned id = 1000;
	const auto packet = [&id](std::size_t size) {
		id++;
		return id % 3 == 0 ? ip("fd00::1", "fd00::2", tcp(id, 80, payload(size))) :
				     ip("10.3.0.1", "10.3.0.2", udp(id, 53, payload(size)));
	};

	for (const Tunnel &link : link_encapsulations())
		all.push_back(ether(link.wrap(packet(30), id)));
	for (const Tunnel &tunnel : std::span(all_tunnels()).subspan(tunnels().size())) {
		const Layer wrapped = tunnel.wrap(packet(150), id);
		const std::vector<Layer> pieces =
			fragments("10.4.0.1", "10.4.0.2", wrapped, id, 160);

		all.push_back(ether(ip("10.4.0.1", "10.4.0.2", wrapped)));
		all.insert(all.end(), { ether(pieces[1]), ether(pieces[0]) });
	}
	all.push_back(ether(ip("10.3.0.1", "10.3.0.2", auth(tcp(1, 2)))));
	all.push_back(ether(ip("10.3.0.9", "10.3.0.1", icmp_error(packet(99), 3, 28))));
	all.push_back(ether(ip("::9", "::1", icmp_error(ip("::1", "::2", udp(7, 9)), 2, 99))));
	return all;
}

} // namespace frames
