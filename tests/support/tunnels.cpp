// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "frames.hpp"

namespace frames {

namespace {

Layer erspan(std::uint16_t type, const Bytes &header, const Bytes &inside, unsigned flags)
{
	return gre({ header + inside, type }, flags);
}

} // namespace

Layer bridged(const Layer &inner)
{
	return { ether(inner), 0x6558 };
}

Layer gre(const Layer &inner, unsigned flags, unsigned key)
{
	Bytes header = big_endian(flags, 2) + big_endian(inner.ethertype, 2);

	for (const unsigned optional : { 0x8000, 0x2000, 0x1000 })
		if ((flags & optional) != 0)
			header = header + big_endian(key, 4);
	return { .bytes = header + inner.bytes, .proto = 47 };
}

Layer gtp(unsigned teid, const Layer &inner, unsigned extensions)
{
	Bytes rest = extensions != 0 ? Bytes{ 0, 0, 0, 0xc0 } : Bytes{};

	for (unsigned left = extensions; left > 0; left--)
		rest = rest + Bytes{ 1, 9, 9, static_cast<std::uint8_t>(left > 1 ? 0x85 : 0) };
	rest = rest + inner.bytes;
	return udp(2152, 2152,
		   big_endian(extensions != 0 ? 0x34ff : 0x30ff, 2) + big_endian(rest.size(), 2) +
			   big_endian(teid, 4) + rest);
}

Layer rtp(unsigned sport, unsigned dport, unsigned payload_type)
{
	return udp(sport, dport,
		   big_endian(0x8000 | payload_type, 2) + big_endian(6, 2) + Bytes(40));
}

const std::vector<Tunnel> &tunnels()
{
	static const std::vector<Tunnel> all{
		{ "IP in IP", [](const Layer &in, unsigned) { return in; } },
		{ "GRE", [](const Layer &in, unsigned) { return gre(in); } },
		{ "keyed GRE", [](const Layer &in, unsigned id) { return gre(in, 0xb000, id); } },
		{ "Ethernet in GRE",
		  [](const Layer &in, unsigned id) {
			  return gre(bridged(vlan(id % 4096, in)), 0x2000, id);
		  } },
		{ "MPLS in GRE", [](const Layer &in, unsigned id) { return gre(mpls(id, in)); } },
		{ "ERSPAN I",
		  [](const Layer &in, unsigned) { return erspan(0x88be, {}, ether(in), 0); } },
		{ "ERSPAN II",
		  [](const Layer &in, unsigned id) {
			  return erspan(0x88be, big_endian(1ULL << 60 | id, 8), ether(in), 0x1000);
		  } },
		{ "ERSPAN III",
		  [](const Layer &in, unsigned) {
			  return erspan(0x22eb, Bytes{ 0x20 } + Bytes(11), ether(in), 0x1000);
		  } },
		{ "ERSPAN III with IP and a platform header",
		  [](const Layer &in, unsigned) {
			  return erspan(0x22eb, Bytes{ 0x20 } + Bytes(9) + Bytes{ 8, 1 } + Bytes(8),
					in.bytes, 0);
		  },
		  false },
		{ "VXLAN",
		  [](const Layer &in, unsigned id) {
			  return udp(40000 + id, 4789,
				     big_endian(8ULL << 56 | id << 8, 8) + ether(in));
		  } },
		{ "Geneve",
		  [](const Layer &in, unsigned id) {
			  return udp(40000 + id, 6081,
				     Bytes{ 2, 0, 0x65, 0x58 } + big_endian(id << 8, 4) + Bytes(8) +
					     ether(in));
		  } },
		{ "GTP-U", [](const Layer &in, unsigned id) { return gtp(id, in); } },
		{ "GTP-U with extensions",
		  [](const Layer &in, unsigned id) { return gtp(id, in, 2); } },
	};

	return all;
}

std::vector<Bytes> mixed_traffic()
{
	const std::pair<std::string, std::string> hosts[] = { { "10.0.0.1", "192.168.1.7" },
							      { "192.168.2.9", "192.168.1.7" },
							      { "192.0.2.5", "224.0.0.9" },
							      { "2001:db8:1::1", "fd00::2" } };
	const Layer transports[] = { tcp(1024, 80, payload(6), 0x02),
				     tcp(22, 2000),
				     udp(53, 3000),
				     udp(5060, 5060),
				     rtp(8000, 9000),
				     rtp(9001, 8001, 200),
				     udp(2123, 2123, Bytes{ 0x48 } + Bytes(17)),
				     sctp(7, 9),
				     icmp(8, 0),
				     extension(60, udp(1, 2)) };
	std::vector<Bytes> all{ ether(arp(), everyone), ether({ payload(50) }) };
	unsigned id = 0;

	for (const auto &[src, dst] : hosts) {
		for (const Layer &transport : transports) {
			const Layer packet = ip(src, dst, transport, { .ttl = ++id });

			for (const Layer &tagged :
			     { packet, vlan(id, packet), vlan(5, vlan(id, pppoe(packet)), 0x88a8),
			       vntag(mpls(id, mpls(3, packet))) })
				all.push_back(ether(tagged));
		}
		for (const Tunnel &tunnel : tunnels()) {
			id++;

			const Layer wrapped = tunnel.wrap(ip("10.1.0." + std::to_string(id),
							     "10.2.0.1", udp(id, 53, payload(200))),
							  id);

			all.push_back(ether(ip(src, dst, wrapped)));
			all.push_back(ether(ip(src, dst, gtp(1, ip(dst, src, wrapped)))));
			for (const Layer &piece : fragments(src, dst, wrapped, id, 128))
				all.push_back(ether(piece));
		}
	}
	return all;
}

} // namespace frames
