// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Every function of the table, with a case on each side.
#include <gmock/gmock.h>

#include <optional>

#include "engine/offline_group.hpp"
#include "frames.hpp"

extern "C" {
#include "lib/compiler/names.h"
}

using namespace frames;
using testing::ElementsAre;

namespace {

Bytes packet(const std::string &src, const std::string &dst, const Layer &transport = tcp(1024, 80))
{
	return ether(ip(src, dst, transport));
}

Bytes over4(const Layer &transport, const IpOptions &options = {})
{
	return ether(ip("10.0.0.1", "192.168.1.2", transport, options));
}

Bytes over6(const Layer &transport)
{
	return packet("fd00::1", "2001:db8::2", transport);
}

Bytes cut(Bytes frame, std::size_t size)
{
	frame.resize(size);
	return frame;
}

Bytes subscriber(const std::string &src, const std::string &dst, unsigned teid = 1)
{
	return packet("172.16.0." + std::to_string(teid), "172.16.1.1",
		      gtp(teid, ip(src, dst, tcp(teid, 80))));
}

const Layer web = ip("10.0.0.1", "192.168.1.2", tcp(1024, 80));
const Bytes web4 = ether(web);
const Bytes dns6 = over6(extension(0, extension(60, udp(53, 1024))));
const Bytes gtp_c = over4(udp(2123, 40000, Bytes{ 0x48 } + Bytes(11)));
const Bytes first = ether(fragments("10.0.0.1", "10.0.0.2",
				    udp(53, 53, big_endian(0x350035, 4) + Bytes(60)), 1, 8)[0]);
const Bytes later = ether(fragments("10.0.0.1", "10.0.0.2",
				    udp(53, 53, big_endian(0x350035, 4) + Bytes(60)), 1, 8)[1]);
const Bytes later6 = ether(fragments("fd00::1", "fd00::2", udp(53, 53), 1, 8)[1]);
const Mac third_host{ 2, 0, 0, 0, 0, 0xc };

struct Predicate {
	std::string text;
	Bytes when_true, when_false;
};

const Predicate predicates[] = {
	{ "is_ip", ether(vlan(1, vlan(2, web, 0x9100), 0x88a8)), dns6 },
	{ "is_ip6", ether(pppoe(ip("::1", "::2", udp(1, 2)))), web4 },
	{ "is_tcp", ether(mpls(1, mpls(2, web))), dns6 },
	{ "is_tcp", ether(vntag(web)), over4(gre(web)) },
	{ "is_udp", dns6, web4 },
	{ "is_udp", later6, cut(dns6, 60) },
	{ "is_sctp", over6(sctp(1, 2)), web4 },
	{ "is_icmp", over4(icmp(8, 0)), over6(icmp(8, 0)) },
	{ "is_icmp6", over6(icmp(128, 0, 58)), over4(icmp(128, 0, 58)) },
	{ "is_arp", ether(vlan(1, arp())), web4 },
	{ "is_flow", over4(sctp(1, 2)), over4(icmp(8, 0)) },
	{ "is_l3_proto 0x88b5", ether(vlan(1, { payload(50) })), web4 },
	{ "is_l4_proto 47", over6(gre(web)), web4 },
	{ "has_port 80", web4, dns6 },
	{ "has_port 53", dns6, later },
	{ "has_port 80", cut(web4, 38), cut(web4, 37) },
	{ "has_port 80", over4({ .bytes = { 0, 1, 0, 80 }, .proto = 6 }),
	  over4({ .bytes = { 0, 1 }, .proto = 6 }) + Bytes{ 0, 80, 0, 0 } },
	{ "tcp_flags == 0x10", web4, over4({ .bytes = Bytes(8), .proto = 6 }) + Bytes(18, 0x10) },
	{ "has_src_port 1024", over4(tcp(1024, 80), { .option_words = 3 }), dns6 },
	{ "has_dst_port 1024", dns6, web4 },
	{ R"(has_addr "192.168.1.77/24")", web4, packet("192.168.2.1", "10.0.0.1") },
	{ R"(has_addr "::/0")", dns6, web4 },
	{ R"(has_src_addr " FD00::1 ")", dns6, packet("2001:db8::2", "fd00::1") },
	{ R"(has_dst_addr "2001:db8::/127")", packet("::5", "2001:db8::1"), dns6 },
	{ R"(bloom 4096 ["1.1.1.1", "192.168.1.0"] 24)", web4, packet("1.1.2.1", "192.168.2.2") },
	{ R"(bloom_src 4096 ["fd00::"] 64)", dns6, packet("2001:db8::2", "fd00::1") },
	{ R"(bloom_dst 4096 ["192.168.1.2"] 32)", web4, packet("192.168.1.2", "10.0.0.1") },
	{ R"(in_nets ["192.168.0.0/16", "192.168.0.0/24", "fd00::/8"])", web4,
	  packet("10.0.0.1", "192.169.0.0") },
	{ R"(in_nets ["0.0.0.0/0", "2001:db8::/64"])", dns6, packet("::1", "2001:db8:0:1::") },
	{ "has_vlan", ether(vlan(0, web)), web4 },
	{ "has_vid 7", ether(vlan(0xe007, vlan(8, web))), ether(vlan(8, vlan(7, web))) },
	{ "has_vid 0", web4, cut(ether(vlan(0, web)), 15) },
	{ "vlan_id [0, 4095]", ether(vlan(4095, web)), ether(vlan(1, web)) },
	{ "is_frag", later6, over6(extension(44, udp(1, 2))) },
	{ "is_first_frag", first, later },
	{ "is_more_frag", later, first },
	{ "is_broadcast", ether(web, everyone), ether(web, { 1, 0, 0x5e, 0, 0, 1 }, everyone) },
	{ "is_multicast", ether(web, { 1, 0, 0x5e, 0, 0, 1 }), web4 },
	{ "is_ip_broadcast", packet("0.0.0.0", "255.255.255.255"),
	  packet("255.255.255.255", "10.0.0.1") },
	{ "is_ip_multicast", packet("10.0.0.1", "239.1.1.1"), packet("224.0.0.1", "240.0.0.1") },
	{ "is_ip_multicast", packet("::1", "ff02::1"), dns6 },
	{ "is_tunnel", over6(gre(web)), cut(over6(gre(web)), 70) },
	{ "is_sip", over4(tcp(40000, 5061)), web4 },
	{ "is_rtp", over4(rtp(8000, 9000)), over4(rtp(8001, 9001, 200)) },
	{ "is_rtp", over6(rtp(8000, 9000, 0x80 | 96)), over4(rtp(53, 9000)) },
	{ "is_rtcp", over4(rtp(8001, 9001, 201)), over4(rtp(8000, 9000)) },
	{ "is_voip", over4(rtp(8000, 9000)), over4(udp(8000, 9000)) },
	{ "is_gtp", gtp_c, over4(udp(2123, 2152)) },
	{ "is_gtp_cp", over4(udp(2123, 2123, Bytes{ 0x32 } + Bytes(11))), over4(gtp(1, web)) },
	{ "is_gtp_up", over4(gtp(1, web)), gtp_c },
	{ R"(matches "tcp port 80")", web4, over4(udp(80, 80)) },
	{ "any_bit tcp_flags 0x06", over4(tcp(1, 2, {}, 0x12)), web4 },
	{ "all_bit tcp_flags 0x12", over4(tcp(1, 2, {}, 0x12)), web4 },
	{ "not is_tcp", dns6, web4 },
	{ "is_ip xor is_udp xor has_port 53", web4, dns6 },
	{ "ip_tos == 0xb8", over4(udp(1, 2), { .tos = 0xb8 }), web4 },
	{ "ip_tot_len == 46", web4, over4(udp(1, 2, {})) },
	{ "ip_id .== 513", over4(udp(1, 2), { .id = 513 }), web4 },
	{ "ip_frag == 0x2001", later, first },
	{ "ip_ttl /= 5", web4, dns6 },
	{ "ip_ttl < 64", over4(udp(1, 2), { .ttl = 63 }), web4 },
	{ "64 <= ip_ttl", web4, over4(udp(1, 2), { .ttl = 63 }) },
	{ "tcp_source >= 1024", web4, over4(udp(1024, 80)) },
	{ "tcp_dest < tcp_source", web4, over4(tcp(80, 80)) },
	{ "tcp_hdrlen == 20", cut(web4, 47), cut(web4, 46) },
	{ "udp_source == 53", first, later6 },
	{ "udp_dest > 1023", dns6, over6(tcp(53, 1024)) },
	{ "udp_len == 26", dns6, over4(udp(1, 2, {})) },
	{ "icmp_type == 3", over4(icmp(3, 1)), over4(icmp(1, 3)) },
	{ "icmp_code == 1", over4(icmp(3, 1)), over6(icmp(3, 1)) },
	{ "frame_len == 60", web4, dns6 },
	{ "crc16 == 0xbb3d", { '1', '2', '3', '4', '5', '6', '7', '8', '9' }, web4 },
	{ "field 26 8 == 0x0a000001c0a80102", web4, packet("10.0.0.2", "192.168.1.2") },
	{ "field 59 1 /= 0x100", web4, cut(web4, 59) },
};

struct Steering {
	std::string text;
	Bytes one, with, apart;
	std::optional<Bytes> dropped{};
};

const Steering steerings[] = {
	{ "steer_flow", web4, ether(vlan(7, ip("192.168.1.2", "10.0.0.1", tcp(80, 1024)))),
	  over4(udp(1024, 80)) },
	{ "steer_flow", ether(arp()), ether(arp(), some_host, other_host),
	  ether(arp(), third_host) },
	{ "steer_ip", web4, packet("192.168.1.2", "10.0.0.1", icmp(0, 0)),
	  packet("10.0.0.1", "10.0.0.2") },
	{ "steer_p2p", dns6, packet("2001:db8::2", "fd00::1"), packet("2001:db9::2", "fd00::1") },
	{ "steer_link", web4, ether(arp(), some_host, other_host), ether(web, third_host) },
	{ "steer_key key_ip_src <> key_dst_port", web4, packet("10.0.0.1", "1.1.1.1", udp(9, 80)),
	  over4(tcp(1024, 81)) },
	{ "steer_key key_ip_dst <> key_src_port", web4,
	  packet("1.1.1.1", "192.168.1.2", udp(1024, 9)), packet("192.168.1.2", "10.0.0.1") },
	{ "steer_key key_3tuple", web4, packet("192.168.1.2", "10.0.0.1", tcp(5, 6)),
	  over4(udp(1024, 80)) },
	{ "steer_key key_5tuple <> key_vlan", web4,
	  packet("192.168.1.2", "10.0.0.1", tcp(80, 1024)), ether(vlan(1, web)) },
	{ "steer_key key_5tuple", over4(icmp(8, 0)), packet("192.168.1.2", "10.0.0.1", icmp(0, 0)),
	  web4 },
	{ "steer_key key_eth_src <> key_eth_type", web4, ether(web, third_host), dns6 },
	{ "steer_key key_eth_dst <> key_ip_proto", web4, over6(tcp(1, 2)), ether(web, third_host) },
	{ "steer_key key_icmp_type", over4(icmp(3, 1)), over6(icmp(3, 2, 58)), over4(icmp(4, 1)) },
	{ "steer_key key_icmp_code", over4(icmp(3, 1)), over4(icmp(4, 1)), over4(icmp(3, 2)) },
	{ "steer_rss", web4, over4(udp(1, 2)), dns6 },
	{ R"(steer_local_link "02-00-00-00-00-0A")", web4, ether(web, some_host, other_host),
	  ether(web, third_host) },
	{ "steer_vlan", ether(vlan(5, web)), ether(vlan(0x2005, vlan(6, arp()))),
	  ether(vlan(6, web)), web4 },
	{ R"(steer_local_ip "192.168.0.0/16")", web4, packet("192.168.1.2", "8.8.8.8"),
	  packet("192.168.1.3", "8.8.8.8"), dns6 },
	{ R"(steer_net "192.168.0.0" 16 24)", web4, packet("192.168.9.9", "192.168.1.3"),
	  packet("192.168.9.9", "10.0.0.1"), packet("192.169.1.1", "10.0.0.1") },
	{ R"(steer_local_net "2001:db8::" 32 48)", dns6, packet("2001:db8:0:9::", "::1"),
	  packet("2001:db8:1::", "::1"), web4 },
	{ "steer_field 26 12", web4, over4(udp(1024, 80)), packet("10.0.0.2", "192.168.1.2"),
	  cut(web4, 37) },
	{ "steer_field_symmetric 34 36 2", web4, over4(udp(80, 1024)), over4(tcp(1024, 81)),
	  cut(web4, 37) },
	{ "steer_rtp", over4(rtp(8000, 9000)),
	  packet("192.168.1.2", "10.0.0.1", rtp(9001, 8001, 200)), over4(rtp(8002, 9000)),
	  over4(udp(5060, 5060)) },
	{ "steer_voip", over6(rtp(8000, 9000)), over6(rtp(8001, 9001, 200)), over6(rtp(8000, 9002)),
	  web4 },
	{ R"(steer_gtp_usr "10.0.0.0" 8)", subscriber("10.0.0.1", "8.8.8.8"),
	  subscriber("9.9.9.9", "10.0.0.1", 2), subscriber("10.0.0.2", "8.8.8.8"),
	  subscriber("11.0.0.1", "8.8.8.8") },
};

// The first frame is between A and B, the second between A and C.
const std::tuple<std::string, Bytes, Bytes> doubles[] = {
	{ "double_steer_ip", web4, packet("8.8.8.8", "10.0.0.1") },
	{ "double_steer_mac", web4, ether(web, some_host, third_host) },
	{ R"(steer_local_link "02:00:00:00:00:01")", web4, ether(web, some_host, third_host) },
	{ R"(steer_local_ip "0.0.0.0/0")", web4, packet("8.8.8.8", "10.0.0.1") },
	{ R"(steer_local_net "0.0.0.0" 0 24)", web4, packet("8.8.8.8", "10.0.0.9") },
	{ "double_steer_field 34 36 2", web4, over4(udp(80, 7)) },
	{ R"(steer_gtp_usr "10.0.0.0" 8)", subscriber("10.0.0.1", "10.0.0.2"),
	  subscriber("10.0.0.3", "10.0.0.1") },
};

// What becomes of the frame in a group with members 0 to 2 in class 0, and 3 and 4 in classes 1
// and 2.
const std::tuple<std::string, Bytes, std::string> controls[] = {
	{ "unit", web4, "0 1 2" },
	{ "drop >-> kernel", web4, "drop" },
	{ "steer_to 4", web4, "1" },
	{ "steer_to 1 >-> unit >-> steer_to 2 >-> tcp", web4, "2" },
	{ "steer_to 1 >-> broadcast", web4, "0 1 2" },
	{ "class class_user_plane >-> steer_to 1", web4, "4" },
	{ "classify class_control_plane >-> broadcast", web4, "3 4" },
	{ "class 9", web4, "" },
	{ "class 1 >-> steer_to 0 >-> deliver class_default", web4, "0 1 2" },
	{ "dispatch 2 (steer_to 0)", web4, "3" },
	{ "steer_voip", over4(udp(5060, 7000)), "0 1 2" },
	{ R"(steer_to 1 >-> steer_gtp_usr "10.0.0.0" 8)", gtp_c, "0 1 2" },
	{ "when is_tcp drop", web4, "drop" },
	{ "when is_udp drop", web4, "0 1 2" },
	{ "unless is_tcp drop", web4, "0 1 2" },
	{ "unless is_udp drop", web4, "drop" },
	{ "conditional is_tcp (steer_to 0) (steer_to 1)", web4, "0" },
	{ "conditional is_udp (steer_to 0) (steer_to 1)", web4, "1" },
	{ "inv tcp", web4, "drop" },
	{ "inv steer_flow", web4, "drop" },
	{ "steer_to 2 >-> inv (steer_to 1 >-> mark 5 >-> detour)", web4, "2 kernel" },
	{ "par (steer_to 0) (steer_to 1)", web4, "0" },
	{ "par (class 1 >-> inv (inv udp)) (steer_to 1)", web4, "1" },
	{ "par udp icmp", web4, "drop" },
	{ "kernel >-> steer_to 0", web4, "0 kernel" },
	{ "detour >-> steer_to 0", web4, "drop kernel" },
	{ "mark 7 >-> filter (has_mark 7 && get_mark == 7 && has_state 0)", web4, "0 1 2 mark 7" },
	{ "put_state 9 >-> filter (has_state 9 && get_state == 9 && has_mark 0)", web4,
	  "0 1 2 state 9" },
	{ "filter (has_mark 1 || has_state 1 || get_mark > 0 || get_state > 0)", web4, "drop" },
	{ R"(forward "a" >-> steer_to 0 >-> forward "a")", web4, "0 to a" },
	{ R"(udp >-> forward "a")", web4, "drop" },
	{ R"(link ["a", "b"] >-> link [])", web4, "0 1 2 to a to b" },
	{ R"(bridge "a" >-> forward "b")", web4, "drop to a" },
	{ R"(tee "a" is_tcp)", web4, "0 1 2 to a" },
	{ R"(tee "a" is_udp)", web4, "drop to a" },
	{ R"(tap "a" is_tcp)", web4, "0 1 2" },
	{ R"(tap "a" is_udp)", web4, "drop to a" },
	{ R"(par (bridge "a") (steer_to 1))", web4, "1 to a" },
	{ "snap 100 >-> snap 20", web4, "0 1 2 snap 20" },
	{ "inner tcp", web4, "0 1 2" },
	{ "shift tcp", web4, "0 1 2" },
	{ "inner (tcp >-> port 80) >-> udp", over4(gtp(1, ip("::1", "::2", gre(web)))), "0 1 2" },
	{ "shift (ip6 >-> shift tcp >-> l4_proto 47)", over4(gtp(1, ip("::1", "::2", gre(web)))),
	  "0 1 2" },
	{ "par (inner udp) gtp_up", over4(gtp(1, web)), "0 1 2" },
	{ "shift tcp", over4(gtp(1, ip("::1", "::2", gre(web)))), "drop" },
	{ "inner (vid 5)", over4(gre(bridged(vlan(5, web)))), "0 1 2" },
};

OfflineGroup group_of(const std::string &program)
{
	OfflineGroup group(program, 1);

	for (unsigned member = 0; member < 5; member++)
		group.set_member(member, 1, member < 3 ? 1 : 6);
	return group;
}

std::string describe(OfflineGroup &group, const Bytes &frame)
{
	const OfflineGroup::Outcome outcome = group.run(frame);
	const pfq_verified &program = group.program();
	const pfq_verdict &verdict = outcome.verdict;
	std::string text = outcome.passed ? "" : " drop";

	for (const unsigned member : outcome.members)
		text += " " + std::to_string(member);
	text += outcome.to_host ? " kernel" : "";
	for (unsigned i = program.forwards; i-- > 0;)
		if ((outcome.destinations >> i & 1) != 0)
			text += std::string(" to ") + program.destinations[i]->device;
	text += verdict.labels.mark != 0 ? " mark " + std::to_string(verdict.labels.mark) : "";
	text += verdict.labels.state != 0 ? " state " + std::to_string(verdict.labels.state) : "";
	text += verdict.snap != U32_MAX ? " snap " + std::to_string(verdict.snap) : "";
	return text.substr(text.empty() ? 0 : 1);
}

// The filter that follows the predicate in the table, if one does.
const pfq_builtin *twin_of(const std::string &call)
{
	const pfq_builtin *predicate =
		pfq_builtin_find(call.c_str(), std::min(call.find(' '), call.size()));

	return predicate != nullptr && predicate[1].kind == BUILTIN_FILTER &&
			       call.find(" xor ") == std::string::npos ?
		       predicate + 1 :
		       nullptr;
}

TEST(Functions, PredicatesAndTheirFiltersHaveATrueAndAFalseCase)
{
	for (const auto &[text, when_true, when_false] : predicates) {
		OfflineGroup group("filter (" + text + ")", 1);

		EXPECT_TRUE(group.run(when_true).passed) << text;
		EXPECT_FALSE(group.run(when_false).passed) << text;
		if (const pfq_builtin *twin = twin_of(text)) {
			const bool negated = std::string_view(twin->name).starts_with("no_");
			OfflineGroup filter(
				twin->name + text.substr(std::min(text.find(' '), text.size())), 1);

			EXPECT_EQ(filter.run(when_true).passed, !negated) << twin->name;
			EXPECT_EQ(filter.run(when_false).passed, negated) << twin->name;
		}
	}
}

TEST(Functions, SteeringKeepsTogetherWhatItSaysAndNoMore)
{
	for (const auto &[text, one, with, apart, dropped] : steerings) {
		OfflineGroup group(text, 1);
		const auto hash = [&group](const Bytes &frame) {
			const OfflineGroup::Outcome outcome = group.run(frame);

			EXPECT_TRUE(outcome.passed && outcome.verdict.route == PFQ_ROUTE_HASH);
			return outcome.verdict.labels.hash;
		};

		SCOPED_TRACE(text);
		EXPECT_EQ(hash(one), hash(with));
		EXPECT_NE(hash(one), hash(apart));
		EXPECT_EQ(group.run(dropped.value_or(Bytes(3))).passed, !dropped);
	}
}

TEST(Functions, DoubleSteeringGivesEachSideACopyAndNoSocketTwo)
{
	for (const auto &[text, a_to_b, c_to_a] : doubles) {
		OfflineGroup group(text,
				   2); // about one key in 70 gives two of the sides one member

		group.set_member(0);
		EXPECT_THAT(group.run(a_to_b).members, ElementsAre(0)) << text;
		for (unsigned member = 1; member < 200; member++)
			group.set_member(member);

		const std::vector<unsigned> ab = group.run(a_to_b).members;
		const std::vector<unsigned> ac = group.run(c_to_a).members;
		std::vector<unsigned> shared;

		std::ranges::set_intersection(ab, ac, std::back_inserter(shared));
		EXPECT_THAT((std::array{ ab.size(), ac.size(), shared.size() }),
			    ElementsAre(2, 2, 1))
			<< text;
	}
}

TEST(Functions, ControlFunctionsDoWhatTheGuideSays)
{
	for (const auto &[text, frame, expected] : controls) {
		OfflineGroup group = group_of(text);

		EXPECT_EQ(describe(group, frame), expected) << text;
	}
}

TEST(Functions, ALaterFragmentOfATunnelIsForwardedWhereItsFirstWas)
{
	OfflineGroup group = group_of(R"(inner (conditional is_tcp (bridge "a") (bridge "b")))");

	for (const Layer &piece :
	     fragments("172.16.0.1", "172.16.0.2",
		       gtp(1, ip("10.0.0.1", "10.0.0.2", tcp(1, 2, payload(200)))), 1, 96))
		EXPECT_EQ(describe(group, ether(piece)), "drop to a");
}

TEST(Functions, SomeDependOnHowTheFrameCame)
{
	const auto run = [](const char *program, pfq_arrival arrival, const Bytes &bytes = web4) {
		pfq_frame frame = pfq_flat_frame(bytes.data(), bytes.size(), bytes.size());
		pfq_flat_owner owner{ bytes.data(), arrival };

		frame.owner = &owner;
		return group_of(program).run(frame);
	};

	EXPECT_TRUE(run("incoming_host >-> filter is_incoming_host", { .for_host = true }).passed);
	EXPECT_FALSE(run("incoming_host", { .outgoing = true }).passed);
	EXPECT_TRUE(run("outgoing >-> filter is_outgoing", { .outgoing = true }).passed);
	EXPECT_FALSE(run("outgoing", { .for_host = true }).passed);
	EXPECT_THAT(run("steer_rx_queue", { .queue = 128 }).members, ElementsAre(2));
	EXPECT_THAT(run("steer_rx_queue", { .queue = 1 }).members, ElementsAre(1));
	EXPECT_EQ(run("steer_rss", { 5 }).verdict.labels.hash,
		  run("steer_rss", { 5 }, dns6).verdict.labels.hash);
	EXPECT_NE(run("steer_rss", { 5 }).verdict.labels.hash,
		  run("steer_rss", { 6 }).verdict.labels.hash);
}

TEST(Functions, TurnsAndNumbersFollowTheMembersIndices)
{
	OfflineGroup group = group_of("steer_rrobin >-> tcp");
	OfflineGroup numbered = group_of("steer_to 0");
	std::string turns;

	for (const Bytes &frame : { web4, web4, dns6, web4, web4 })
		turns += describe(group, frame) + ",";
	EXPECT_EQ(turns, "0,1,drop,2,0,");

	numbered.set_member(0, 0);
	EXPECT_EQ(describe(numbered, web4), "1");
	numbered.set_member(0);
	EXPECT_EQ(describe(numbered, web4), "0");
}

TEST(Functions, EffectsBeforeADropStillHappen)
{
	static std::vector<std::string> lines;
	OfflineGroup group(
		R"(inc 0 >-> dec 63 >-> log_msg "100% \"x\"" >-> log_packet >-> drop >-> inc 1 >-> log_packet)",
		1);

	pfq_flat_frame_logger = [](const char *line) { lines.emplace_back(line); };
	for (const Bytes &frame : { web4, dns6, ether(arp()) })
		group.run(frame);
	pfq_flat_frame_logger = nullptr;

	EXPECT_EQ(group.counters().counters[0], 3U);
	EXPECT_EQ(group.counters().counters[1], 0U);
	EXPECT_EQ(group.counters().counters[63], -3ULL);
	EXPECT_THAT(
		lines,
		ElementsAre(
			"100% \"x\"", "10.0.0.1.1024 > 192.168.1.2.80, protocol 6, 60 bytes",
			testing::_,
			"fd00:0:0:0:0:0:0:1.53 > 2001:db8:0:0:0:0:0:2.1024, protocol 17, 96 bytes",
			testing::_, "EtherType 0x0806, 60 bytes"));
}

TEST(Functions, TheCasesAboveLeaveOutNone)
{
	std::string all = "is_incoming_host incoming_host is_outgoing outgoing steer_rx_queue "
			  "steer_rrobin inc dec log_msg log_packet "
			  // state_test.cpp has these
			  "flow_map named symmetric get_fstate set_fstate add_fstate incr_fstate "
			  "decr_fstate first_packets sample dedup first_bytes share "
			  // arithmetic_test.cpp, counts_test.cpp and sets_test.cpp these
			  "payload_len mod window_map distinct_map add_distinct get_distinct "
			  "net_set in_set src_in_set dst_in_set name_set has_server_name "
			  // and encapsulations_test.cpp these
			  "tunnel_ports vxlan vxlan_gpe geneve gtp_u gre_udp mpls_udp l2tp capwap "
			  "tzsp teredo";

	for (const Predicate &row : predicates)
		all += " " + row.text + " " +
		       (twin_of(row.text) != nullptr ? twin_of(row.text)->name : "");
	for (const Steering &row : steerings)
		all += " " + row.text;
	for (const auto &row : doubles)
		all += " " + std::get<0>(row);
	for (const auto &row : controls)
		all += " " + std::get<0>(row);
	std::ranges::replace_if(
		all, [](char c) { return c == '(' || c == ')'; }, ' ');
	all = " " + all + " ";
	for (const pfq_builtin &function : std::span(pfq_builtins, pfq_nr_builtins))
		EXPECT_NE(all.find(" " +
				   std::string(function.name, pfq_builtin_name_len(&function)) +
				   " "),
			  std::string::npos)
			<< function.name;
}

} // namespace
