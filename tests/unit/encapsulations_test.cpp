// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A conversation stays on one worker whatever wraps it, and nothing else is taken for a tunnel.
#include <arpa/inet.h>
#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>
#include <sstream>

#include "captures.hpp"
#include "engine/offline_group.hpp"
#include "frames.hpp"

using namespace frames;

namespace {

using Random = std::mt19937;

std::uint32_t hash_of(OfflineGroup &group, const Bytes &frame)
{
	return group.run(frame).verdict.labels.hash;
}

std::string host(unsigned n, bool six)
{
	return (six ? "2001:db8::" : "") + std::to_string(1 + n / 250 % 220) + ".0.69." +
	       std::to_string(1 + n % 250);
}

Layer segment(unsigned flow, bool reply)
{
	const std::string client = host(flow * 131, flow % 3 == 0), server = host(7, flow % 3 == 0);

	return reply ? ip(server, client, tcp(7000, 1024 + flow)) :
		       ip(client, server, tcp(1024 + flow, 7000));
}

template <typename All>
const auto &one_of(const All &all, Random &random)
{
	return all[random() % std::size(all)];
}

Bytes noise(std::size_t size, Random &random)
{
	Bytes bytes(size);

	std::ranges::generate(bytes, std::ref(random));
	return bytes;
}

// Up to three tunnels, with up to three other headers before each IP header. Teredo may add one.
Bytes wrap_at_random(Layer packet, Random &random, std::string &story)
{
	const auto wrap_links = [&](Layer layer) {
		for (unsigned left = random() % 4; left > 0; left--) {
			const Tunnel &link = one_of(link_encapsulations(), random);

			story += std::string(link.name) + " < ";
			layer = link.wrap(layer, random() % 1000);
		}
		return layer;
	};

	for (unsigned left = random() % 4; left > 0; left--) {
		const bool six = random() % 2 == 0;

		if (random() % 3 == 0) {
			packet = ip(host(1, six), host(2, six), gre(bridged(wrap_links(packet))));
			story += "GRE < ";
		}

		const Tunnel &tunnel = one_of(all_tunnels(), random);

		story += std::string(tunnel.name) + " < ";
		packet = ip(host(random(), six), host(random(), six),
			    tunnel.wrap(packet, random() % 1000));
		if (std::string_view(tunnel.name) == "Teredo")
			break;
	}
	return ether(wrap_links(packet));
}

TEST(Encapsulations, RandomNestingsSplitNoConversationAndPileNoneUp)
{
	OfflineGroup group("inner steer_flow", 1);
	std::set<std::uint32_t> hashes;
	Random random(1);

	for (unsigned flow = 0; flow < 3000; flow++) {
		const std::uint32_t bare = hash_of(group, ether(segment(flow, false)));

		hashes.insert(bare);
		for (const bool reply : { false, true }) {
			std::string story;
			const Bytes frame = wrap_at_random(segment(flow, reply), random, story);

			ASSERT_EQ(hash_of(group, frame), bare) << "flow " << flow << ": " << story;
		}
	}
	EXPECT_EQ(hashes.size(), 3000U);
	EXPECT_EQ(group.counters().fallbacks.total, 0U);
}

TEST(Encapsulations, LinkHeadersAndAuthenticationNeedNoInner)
{
	OfflineGroup group("tcp >-> port 7000 >-> steer_flow", 1);
	const Layer packet = ip("10.0.0.1", "10.0.0.2", tcp(1, 7000));
	const std::uint32_t bare = hash_of(group, ether(packet));

	ASSERT_NE(bare, 0U);
	for (const Tunnel &link : link_encapsulations())
		EXPECT_EQ(hash_of(group, ether(link.wrap(packet, 5))), bare) << link.name;
	EXPECT_EQ(hash_of(group, ether(ip("10.0.0.2", "10.0.0.1", auth(auth(tcp(7000, 1)))))),
		  bare);
}

TEST(Encapsulations, AConversationWithNoIpGoesByItsOwnMacAddresses)
{
	OfflineGroup group("inner steer_flow", 1);
	const std::uint32_t bare = hash_of(group, ether(arp()));
	const Mac core{ 2, 9, 9, 9, 9, 9 };

	for (const Layer &wrapped :
	     { Layer{ Bytes(4) + ether(arp()), 0x88e7 }, mpls(16, { Bytes(4) + ether(arp()) }),
	       ip("::1", "::2",
		  udp(5247, 9, big_endian(0x00104200, 4) + Bytes(4) + ether(arp()))) })
		EXPECT_EQ(hash_of(group, ether(wrapped, core, core)), bare);
}

// Source addresses such as 8.0.69.1 put an EtherType and an IP version where Ethernet has them.
TEST(Encapsulations, IpUnderMplsIsNotTakenForAPseudowire)
{
	OfflineGroup group("steer_flow", 1);

	for (unsigned first = 0; first < 256; first++) {
		for (const char *second : { "0", "6", "71", "221" }) {
			const std::string word = std::to_string(first) + "." + second;
			const std::string hex = (std::ostringstream()
						 << std::hex << first * 256 + std::stoi(second))
							.str();

			for (const Layer &packet :
			     { ip(word + ".69.0", "10.0.0.1", tcp(1024, 80, payload(60))),
			       ip("2001:db8:" + hex + ":6000::1", "::2",
				  tcp(1024, 80, payload(60))) })
				ASSERT_EQ(hash_of(group, ether(mpls(16, packet))),
					  hash_of(group, ether(packet)))
					<< word;
		}
	}
}

TEST(Encapsulations, OrdinaryTrafficFromAndToEveryTunnelPortIsNoTunnel)
{
	const Bytes question =
		Bytes{ 3, 'w', 'w', 'w', 8, 'e', 'x', 'a', 'm', 'p', 'l', 'e', 's', 0 } +
		Bytes{ 0, 1, 0, 1 };
	OfflineGroup group("tunnel_ports vxlan [53] >-> tunnel", 1);
	Random random(1);
	const auto dns = [&] {
		const unsigned ids[] = {
			0x0800, 0x8800, 0x0c00, 0x30ff, 0x0100, 0x0002, 0x0010, 0
		};
		const unsigned flags[] = { 0, 0x0100, 0x8100, 0x8180, 0x8183, 0x8400 };
		const unsigned answers = random() % 3;

		return big_endian(random() % 2 == 0 ? one_of(ids, random) : random(), 2) +
		       big_endian(one_of(flags, random), 2) + big_endian(1, 2) +
		       big_endian(answers, 2) + Bytes(4) + question + noise(16UL * answers, random);
	};
	const auto begins = [&](unsigned first, unsigned free_bits) {
		return big_endian(first | (random() & free_bits), 1) +
		       noise(20 + random() % 200, random);
	};

	for (const unsigned port :
	     { 4789, 8472, 4790, 6081, 2152, 4754, 6635, 1701, 5247, 37008, 3544 }) {
		for (unsigned i = 0; i < 1500; i++) {
			const unsigned other = i % 2 == 0 ? 53 : 443;

			// The middle three are QUIC's two headers and RTP's.
			for (const Bytes &data : { dns(), begins(0x40, 0x3f), begins(0xc0, 0x3f),
						   begins(0x80, 0x10), begins(0, 0xff) })
				ASSERT_FALSE(
					group.run(ether(ip("10.0.0.1", "10.0.0.2",
							   i % 4 < 2 ? udp(other, port, data) :
								       udp(port, other, data))))
						.passed)
					<< port << ": " << testing::PrintToString(data);
		}
	}
}

TEST(Encapsulations, AProgramNamesOtherPortsForItselfAlone)
{
	const std::pair<const char *, const char *> kinds[] = {
		{ "vxlan", "VXLAN" },	{ "vxlan_gpe", "VXLAN-GPE" }, { "geneve", "Geneve" },
		{ "gtp_u", "GTP-U" },	{ "gre_udp", "GRE in UDP" },  { "mpls_udp", "MPLS in UDP" },
		{ "l2tp", "L2TP" },	{ "capwap", "CAPWAP" },	      { "tzsp", "TZSP" },
		{ "teredo", "Teredo" },
	};
	OfflineEngine engine;

	for (const auto &[constant, name] : kinds) {
		const Layer usual =
			std::ranges::find(all_tunnels(), std::string_view(name), &Tunnel::name)
				->wrap(segment(3, false), 2);
		const Bytes both[] = {
			ether(ip("::1", "::2", usual)),
			ether(ip("::1", "::2",
				 udp(9, 14789, { usual.bytes.begin() + 8, usual.bytes.end() })))
		};
		const pfq_frame batch[] = {
			pfq_flat_frame(both[0].data(), both[0].size(), both[0].size()),
			pfq_flat_frame(both[1].data(), both[1].size(), both[1].size())
		};
		OfflineGroup plain("inner tcp", 1);
		OfflineGroup named(
			std::string("tunnel_ports ") + constant + " [1, 14789] >-> inner tcp", 1);

		engine.start(batch);
		EXPECT_EQ(plain.take_turn(engine), 0b01U) << name;
		EXPECT_EQ(named.take_turn(engine), 0b11U) << name;
		EXPECT_EQ(plain.take_turn(engine), 0b01U) << name;
		engine.finish();
	}
}

TEST(Encapsulations, BadPortsAreRefusedWithTheCause)
{
	std::string many = "tunnel_ports vxlan [1";

	for (int i = 0; i < PFQ_MAX_TUNNEL_PORTS; i++)
		many += ", 1";
	for (const auto &[program, cause] :
	     { std::pair(many + "]", +"limit of 256 ports"),
	       { "tunnel_ports vxlan [65536]", "expected a port" },
	       { "tunnel_ports gtp [1]", "expected a kind of tunnel" } })
		EXPECT_THAT([&text = program] { OfflineGroup(text, 1); },
			    testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr(cause)));
}

TEST(Encapsulations, AnIcmpErrorGoesWithTheFlowThatItQuotes)
{
	OfflineGroup group("inner steer_flow", 1), by_address("steer_ip", 1);

	for (const bool six : { false, true }) {
		const std::string a = host(1, six), b = host(2, six), router = host(3, six);
		const Layer ping = icmp(six ? 128 : 8, 0, six ? 58 : 1);
		const std::size_t least = six ? 48 : 28;

		for (const Layer &quoted :
		     { ip(a, b, tcp(1024, 80)), ip(a, b, sctp(7, 9)), ip(a, b, ping),
		       fragments(a, b, udp(1024, 53, payload(99)), 1, 64)[0] }) {
			const std::uint32_t flow = hash_of(group, ether(quoted));

			for (const unsigned type :
			     six ? std::vector{ 1, 2, 3, 4 } : std::vector{ 3, 4, 5, 11, 12 }) {
				const Layer error =
					ip(router, a, icmp_error(quoted, type, least + 8));

				EXPECT_EQ(hash_of(group, ether(error)), flow) << type;
				EXPECT_EQ(hash_of(group, ether(ip("::1", "::2", gtp(1, error)))),
					  flow);
			}
			// An echo's data is no quotation, and half a header names no flow.
			for (const Layer &other : { icmp_error(quoted, six ? 128 : 8, least),
						    icmp_error(quoted, 3, 15) })
				EXPECT_EQ(hash_of(group, ether(ip(router, a, other))),
					  hash_of(by_address, ether(ip(router, a, other))));
		}
	}
}

TEST(Encapsulations, TheFragmentsOfADatagramReachOneWorkerInAnyOrder)
{
	for (const char *program : { "steer_flow", "inner steer_flow", "inner steer_ip",
				     "inner (steer_key (key_ip_dst <> key_dst_port))" }) {
		OfflineGroup group(program, 1);
		Random random(1);

		for (unsigned id = 0; id < 500; id++) {
			const bool six = id % 2 == 0;
			const Layer datagram = udp(1024 + id, 53, payload(900));
			std::vector<Layer> pieces = fragments(
				host(1, six), host(2, six),
				id % 4 < 2 ? datagram :
					     gtp(id, ip(host(id, six), host(9, six), datagram)),
				id, 256);
			std::vector<Bytes> bytes;
			std::vector<pfq_frame> batch;
			std::set<std::uint32_t> hashes;

			std::ranges::shuffle(pieces, random);
			std::ranges::transform(
				pieces, std::back_inserter(bytes), [&](const Layer &piece) {
					return ether(id % 8 < 4 ? piece :
								  ip("::1", "::2", gre(piece)));
				});
			for (const Bytes &frame : bytes)
				batch.push_back(
					pfq_flat_frame(frame.data(), frame.size(), frame.size()));
			for (const auto &outcome : group.run(batch))
				hashes.insert(outcome.verdict.labels.hash);
			ASSERT_EQ(hashes.size(), 1U) << program << ", datagram " << id;
		}
	}
}

TEST(Encapsulations, SteeringThatNeedsNoFirstFragmentIsLeftAlone)
{
	std::vector<Layer> pieces =
		fragments("10.0.0.1", "10.0.0.2", udp(1024, 53, payload(900)), 7, 256);
	OfflineGroup group("steer_vlan", 1);

	std::ranges::reverse(pieces);
	for (const unsigned tci : { 10, 20 })
		for (const Layer &piece : pieces)
			EXPECT_EQ(hash_of(group, ether(vlan(tci, piece))),
				  hash_of(group, ether(vlan(tci, arp()))));
}

TEST(Encapsulations, CopiesOfAPlainDatagramKeepTheirOwnWorkersUnderInner)
{
	OfflineGroup group("inner steer_vlan", 1);

	for (const Layer &piece :
	     fragments("10.0.0.1", "10.0.0.2", udp(1024, 53, payload(900)), 7, 256))
		for (const unsigned tci : { 10, 20 })
			EXPECT_EQ(hash_of(group, ether(vlan(tci, piece))),
				  hash_of(group, ether(vlan(tci, arp()))));
}

TEST(Encapsulations, FallbacksAreCountedOnceByTheirCause)
{
	OfflineGroup group("sample 1 >-> inner steer_flow", 1);
	std::map<std::uint32_t, std::uint64_t> counts;

	group.run(ether(arp()));
	group.run(ether(vlan(5, arp())));
	for (unsigned i = 0; i < 100; i++) {
		group.run(ether({ payload(50), static_cast<std::uint16_t>(0x7000 + i) }));
		group.run(ether(ip("::1", "::2", { .bytes = payload(50), .proto = 50 })));
		group.run(ether(ip("::1", "::2", udp(1, 2))));
	}
	for (const std::uint64_t word : group.counters().fallbacks.causes)
		counts[pfq_fallback_cause(word)] = word >> PFQ_FALLBACK_SHIFT;
	EXPECT_EQ(group.counters().fallbacks.total, 202U);
	EXPECT_EQ(counts[PFQ_BY_PROTOCOL | 50], 100U);
	EXPECT_EQ(counts[0x0806], 2U);
}

TEST(Encapsulations, TsharkFindsTheSameInnermostAddressesAndPorts)
{
	const std::string path = scratch() / "encapsulations.pcap";
	std::vector<std::string> names, ours;
	{
		PcapWriter file(path, max_file_snaplen);
		const auto add = [&](const Tunnel &wrapping, const Layer &packet) {
			const Bytes frame = ether(packet);
			pfq_desc d{ .frame = pfq_flat_frame(frame.data(), frame.size(),
							    frame.size()) };
			const pfq_headers *h = pfq_parse_one(&d, true);
			std::array<char, INET6_ADDRSTRLEN> text{};
			std::string seen;

			if (!wrapping.known_to_tshark)
				return;
			for (const pfq_side side : { PFQ_SRC, PFQ_DST })
				seen += std::string(h->ethertype == PFQ_ETH_IP4 ?
							    inet_ntop(AF_INET, &h->addrs.ip4[side],
								      text.data(), text.size()) :
							    inet_ntop(AF_INET6, h->addrs.ip6[side],
								      text.data(), text.size())) +
					"\t" + std::to_string(pfq_port_of(h, side)) + "\t";
			ours.push_back(seen);
			names.emplace_back(wrapping.name);
			file.write({ frame, static_cast<std::uint32_t>(frame.size()), 0 });
		};

		for (unsigned flow = 1; flow <= 6; flow++) {
			for (const Tunnel &link : link_encapsulations())
				add(link, link.wrap(segment(flow, false), flow));
			for (const Tunnel &tunnel : all_tunnels())
				add(tunnel, ip("10.0.0.1", "10.0.0.2",
					       tunnel.wrap(segment(flow, false), 16 + flow)));
		}
	}

	std::istringstream theirs(sh("tshark -n -r " + path +
				     " -T fields -E occurrence=l -e _ws.col.Source -e tcp.srcport "
				     "-e _ws.col.Destination -e tcp.dstport"));
	std::size_t count = 0;

	for (std::string line; std::getline(theirs, line); count++)
		EXPECT_EQ(line + '\t', ours.at(count)) << names[count];
	EXPECT_EQ(count, ours.size());
}

} // namespace
