// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What programs make of connections, repeats and fragments, as pfq lang run shows it.
#include <gmock/gmock.h>

#include <sstream>

#include "captures.hpp"

using namespace frames;

namespace {

constexpr std::uint64_t us = 1000, ms = 1000 * us, second = 1000 * ms;

// A frame, and the time since the one before.
struct Step {
	Bytes frame;
	std::uint64_t gap;

	Step(Bytes bytes, std::uint64_t after = 10 * us) : frame(std::move(bytes)), gap(after) {}
};

// For each packet: 1 if a reader gets it, H if the host does, B for both and 0 for neither.
std::string fates(const std::string &program, const std::vector<Step> &steps)
{
	const std::string file = scratch() / "steps.pcap";
	PcapWriter writer(file, max_file_snaplen);
	std::uint64_t time = second;
	std::string all;

	for (const Step &step : steps)
		writer.write({ step.frame, static_cast<std::uint32_t>(step.frame.size()),
			       time += step.gap });
	writer.flush();

	std::istringstream lines(sh("pfq lang run --trace '" + program + "' " + file));

	for (std::string number, sockets, host; lines >> number >> sockets >> host;)
		all += host == "-" ? (sockets == "-" ? '0' : '1') : (sockets == "-" ? 'H' : 'B');
	return all;
}

enum : unsigned { fin = 1, syn = 2, ack = 16 };

Bytes segment(bool from_client, unsigned flags, std::uint32_t sequence,
	      std::uint32_t acknowledged = 0, const Bytes &data = {}, const IpOptions &options = {})
{
	Layer header = from_client ? tcp(1024, 80, data, flags) : tcp(80, 1024, data, flags);

	std::ranges::copy(big_endian(sequence, 4) + big_endian(acknowledged, 4),
			  header.bytes.begin() + 4);
	return ether(from_client ? ip("fd00::1", "fd00::2", header, options) :
				   ip("fd00::2", "fd00::1", header, options));
}

std::vector<Bytes> pieces(const Layer &datagram, unsigned id = 7, const char *from = "10.0.0.1",
			  const char *to = "10.0.0.2")
{
	std::vector<Bytes> all;

	for (const Layer &piece : fragments(from, to, datagram, id, 64))
		all.push_back(ether(piece));
	return all;
}

TEST(Sequence, OnlyDropTakesBackKernel)
{
	const Bytes web = segment(true, ack, 1), dns = ether(ip("::1", "::2", udp(1024, 53)));
	const std::pair<const char *, const char *> cases[] = {
		{ "kernel >-> when (has_port 80) drop", "0B" },
		{ "kernel >-> inner (when (has_port 80) drop)", "0B" },
		{ "kernel >-> udp", "HB" },
		{ "kernel >-> when (has_port 80) detour", "HB" },
		{ R"(kernel >-> bridge "eth1")", "HH" },
		{ "kernel >-> steer_vlan", "HH" },
		{ "par (kernel >-> drop) (when is_udp kernel)", "1B" },
	};
	const auto tunnel = pieces(gre(ip("::1", "::2", tcp(1024, 80, payload(20)))));

	for (const auto &[program, expected] : cases)
		EXPECT_EQ(fates(program, { web, dns }), expected) << program;
	EXPECT_EQ(
		fates("kernel >-> inner (when (has_port 80) drop)", { tunnel.at(0), tunnel.at(1) }),
		"00");
}

TEST(Sequence, AnExpressionMayAskForTheDirectionBehindPppoe)
{
	const Bytes frame = ether(pppoe(ip("10.0.0.1", "10.0.0.2", tcp(1024, 80))));

	EXPECT_EQ(fates(R"(bpf "pppoes and inbound and tcp")", { frame }), "1");
	EXPECT_EQ(fates(R"(bpf "pppoes and outbound and tcp")", { frame }), "0");
}

TEST(Sequence, ANewConnectionIsANewFlowAndARetransmittedSynIsNot)
{
	const Bytes data = segment(true, ack, 5);
	const auto opening = [](std::uint32_t from) { return segment(true, syn, from); };
	const auto answer = [](std::uint32_t to) { return segment(false, syn | ack, 77, to + 1); };
	const std::pair<std::vector<Step>, const char *> cases[] = {
		{ { opening(1), opening(1), opening(1), answer(1), answer(1), opening(1) },
		  "110000" },
		{ { opening(1), answer(1), data, opening(2), answer(2), data }, "110110" },
		{ { data, data, data, opening(0), data, data }, "110110" },
		{ { answer(1), data, data, answer(2), answer(2), data }, "110110" },
		{ { opening(1), answer(1), data, answer(2), opening(2), data }, "110110" },
		{ { opening(1), data, segment(true, fin | ack, 9), opening(1), data, data },
		  "110110" },
	};
	std::vector<Step> many;
	std::string expected;

	for (const auto &[steps, verdicts] : cases)
		EXPECT_EQ(fates("first_packets 2", steps), verdicts);
	for (std::uint32_t connection = 0; connection < 100; connection++) {
		many.insert(many.end(),
			    { opening(connection << 24), answer(connection << 24), data });
		expected += "110";
	}
	EXPECT_EQ(fates("first_packets 2", many), expected);
}

TEST(Sequence, DedupDropsAMirrorsCopiesAndKeepsTheSendersRepeats)
{
	const Layer beat = ip("10.0.0.1", "10.0.0.2", udp(1, 2));
	const Bytes data = segment(true, ack, 1, 1, payload(100)), bare = segment(false, ack, 1, 1);
	const Bytes routed = segment(true, ack, 1, 1, payload(100), { .ttl = 63 });
	const std::pair<std::vector<Step>, const char *> cases[] = {
		{ { data, data, { data, 30 * ms }, data }, "1010" },
		{ { bare, bare, { bare, ms }, bare, { bare, ms } }, "10101" },
		{ { data, { routed, 50 * ms }, { data, 50 * ms }, { routed, 50 * ms } }, "1010" },
		{ { data, { routed, 150 * ms }, { routed, 150 * ms } }, "101" },
		{ { ether(beat),
		    { ether(beat, everyone), 50 * ms },
		    { ether(vlan(5, beat)), 50 * ms } },
		  "100" },
		{ { ether(vlan(4, beat)), { ether(vlan(5, beat)), 50 * ms }, ether(vlan(4, beat)) },
		  "101" },
	};

	for (const auto &[steps, verdicts] : cases)
		EXPECT_EQ(fates("dedup 200", steps), verdicts);
	EXPECT_EQ(fates("dedup 200", std::vector(600, Step(ether(beat), 100 * ms))),
		  std::string(600, '1'));
}

TEST(Sequence, DedupInsideATunnelKeepsOneOfEachFragment)
{
	const Layer tunnel = gre(ip("::1", "::2", udp(1, 2, payload(100))));
	const auto a = pieces(tunnel, 1), b = pieces(tunnel, 2);
	const auto unrelated = pieces(gre(ip("::1", "::2", udp(3, 4, payload(100)))), 2);
	const std::pair<std::vector<Step>, const char *> cases[] = {
		{ { a[0], a[0], a[1], a[1], a[2], a[2] }, "101010" },
		{ { a[0], a[1], a[2], a[0], a[1], a[2] }, "111000" },
		{ { a[0], b[0], a[1], b[1], b[2], a[2] }, "101001" },
		{ { a[0], a[1], a[2], { b[0], 50 * ms }, b[1], b[2] }, "111111" },
		{ { unrelated[0], { a[0], second }, b[0], b[1], b[2] }, "11000" },
	};

	for (const auto &[steps, verdicts] : cases)
		EXPECT_EQ(fates("inner (dedup 200) >-> inner steer_flow", steps), verdicts);
}

TEST(Sequence, ALaterFragmentHasThePortsOfItsFirstUntilReassemblyWouldGiveUp)
{
	const auto web = pieces(tcp(1024, 80, payload(60))),
		   ssh = pieces(tcp(1024, 22, payload(60)));
	const auto web6 = pieces(tcp(1024, 80, payload(60)), 7, "::1", "::2");
	const auto tunnel = pieces(gre(ip("::1", "::2", tcp(1024, 80, payload(20)))));
	const auto answer = pieces(udp(53, 1024, payload(150)));
	const std::string firewall = "@" PFQ_TOP "/examples/programs/firewall.pfq";

	for (const char *program :
	     { "port 80", "inner (dst_port 80)", "filter (tcp_dest == 80)" }) {
		EXPECT_EQ(fates(program, { web[1], web[0], web[1], ssh[0], ssh[1] }), "01100")
			<< program;
		EXPECT_EQ(
			fates(program, { web[0], { web[1], 29 * second }, { ssh[1], 2 * second } }),
			"110");
		EXPECT_EQ(fates(program,
				{ web6[0], { web6[1], 59 * second }, { web6[1], 2 * second } }),
			  "110");
	}
	EXPECT_EQ(fates("inner (port 80) >-> kernel",
			{ tunnel[0], tunnel[1], { tunnel[1], 86400 * second } }),
		  "BB0");
	EXPECT_EQ(fates(firewall, { answer[0], answer[1], answer[2] }), "HHH");
	EXPECT_EQ(fates(firewall, { ether(fragments("10.0.0.1", "10.0.0.2", tcp(1024, 22, {}, syn),
						    7, 8)[0]) }),
		  "1");
}

} // namespace
