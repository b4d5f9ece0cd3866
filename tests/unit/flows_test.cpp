// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq flows on files: its records, its time series and its table.
#include <gmock/gmock.h>

#include <random>

#include "flows.hpp"

using namespace frames;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

namespace {

using Words = std::vector<std::string>;

// The packets and the bytes of each direction of each conversation.
using Totals = std::map<std::string, std::pair<std::int64_t, std::int64_t>>;

Words split(const std::string &text, const char *separators)
{
	Words words;

	return boost::split(words, text, boost::is_any_of(separators));
}

// Works out the conversations from tshark's reading of each packet.
class Oracle {
public:
	explicit Oracle(const std::string &file)
	{
		std::string command =
			"tshark -n -o ip.defragment:FALSE -o ipv6.defragment:FALSE -T fields "
			"-d udp.port==3386,data -d udp.port==7000,data -r " +
			file;

		for (const std::string &name : names_)
			command += " -e " + name;
		for (const std::string &line : split(sh(command), "\n"))
			if (!line.empty())
				add(split(line, "\t"));
	}

	Totals totals;

private:
	// The nth value of a field is that of the nth header of its protocol.
	std::string take(const std::string &name)
	{
		const Words all =
			split(cells_.at(std::ranges::find(names_, name) - names_.begin()), ",");

		return taken_[name] < all.size() ? all[taken_[name]++] : "";
	}

	void add(const Words &cells)
	{
		std::string ends, ports = " 0 0";
		std::int64_t bytes = 0;
		bool is_later = false;
		std::vector<std::string> datagrams;

		cells_ = cells;
		taken_.clear();
		// tshark 4.4 leaves out the IPv4 of a fragment under MPLS.
		for (const std::string &layer :
		     split(boost::replace_all_copy(take("frame.protocols"), "mpls:udp",
						   "mpls:ip:udp"),
			   ":")) {
			if (layer == "ip" || layer == "ipv6") {
				ends = take(layer + ".src");
				ends += " " + take(layer + ".dst");
				ports = " 0 0";
				bytes = layer == "ip" ? std::stoll("0" + take("ip.len")) :
							40 + std::stoll("0" + take("ipv6.plen"));
			}
			if (layer == "ip" || layer == "ipv6.fraghdr") {
				datagrams.push_back(ends + take(layer == "ip" ?
									"ip.id" :
									"ipv6.fraghdr.ident"));
				is_later = take(layer == "ip" ? "ip.frag_offset" :
								"ipv6.fraghdr.offset") != "0";
			} else if (layer == "tcp" || layer == "udp" || layer == "sctp") {
				ports = " " + take(layer + ".srcport");
				ports += " " + take(layer + ".dstport");
			}
			if (layer.starts_with("icmp") || layer == "tcp")
				break;
		}
		if (ends.empty())
			return;

		// The first fragment of a tunnel's packet has the length of all that is inside.
		const auto first = is_later ? firsts_.find(datagrams.back()) : firsts_.end();
		auto &[packets, sum] =
			totals[first != firsts_.end() ? first->second.first : ends + ports];

		packets++;
		sum += first != firsts_.end() && first->second.second ? 0 : bytes;
		for (const std::string &one : is_later ? Words() : datagrams)
			firsts_[one] = { ends + ports,
					 &one != &datagrams.back() && !one.starts_with(ends) };
	}

	const Words names_ = split("frame.protocols ip.src ip.dst ip.len ip.id ip.frag_offset "
				   "ipv6.src ipv6.dst ipv6.plen "
				   "ipv6.fraghdr.ident ipv6.fraghdr.offset tcp.srcport tcp.dstport "
				   "udp.srcport udp.dstport "
				   "sctp.srcport sctp.dstport",
				   " ");
	Words cells_;
	std::map<std::string, std::size_t> taken_;
	std::map<std::string, std::pair<std::string, bool>>
		firsts_; // the conversation, and whether it is inside
};

Totals totals_of(const Objects &records)
{
	Totals totals;

	for (const auto &record : records) {
		const bool is_icmp = record.at("protocol") == 1 || record.at("protocol") == 58;

		for (const std::string way : { "", "reverse_" }) {
			if (record.at(way + "packets") == 0)
				continue;

			auto &[packets, bytes] =
				totals[values(record, way.empty() ? "src dst" : "dst src") + " " +
				       (is_icmp ?
						"0 0" :
						values(record, way.empty() ? "src_port dst_port" :
									     "dst_port src_port"))];

			packets += record.at(way + "packets").as_int64();
			bytes += record.at(way + "bytes").as_int64();
		}
	}
	return totals;
}

void expect_tsharks_totals(const std::string &file)
{
	Totals theirs = Oracle(file).totals;

	// Four of its datagrams lack their last 16 bytes, which the inner header still counts.
	if (file.ends_with("gtpu-fragmented.pcap"))
		theirs.at("79.101.110.141 10.131.47.185 80 1923").second -= 64;
	for (const char *threads : { " -t 1", " -t 4" }) {
		const Totals ours = totals_of(json_lines(sh("pfq flows -r " + file + threads)));
		std::vector<Totals::value_type> differences;

		std::ranges::set_symmetric_difference(ours, theirs,
						      std::back_inserter(differences));
		EXPECT_THAT(differences, testing::IsEmpty()) << file << threads;
	}
}

Bytes tcp_frame(bool back, unsigned flags, std::uint32_t sequence, std::size_t size = 0,
		std::uint32_t acknowledged = 0)
{
	Layer segment = tcp(back ? 80 : 5000, back ? 5000 : 80, Bytes(size), flags);

	std::ranges::copy(big_endian(sequence, 4) + big_endian(acknowledged, 4),
			  segment.bytes.begin() + 4);
	return ether(back ? ip("10.0.0.1", "10.0.0.9", segment) :
			    ip("10.0.0.9", "10.0.0.1", segment));
}

TEST(Flows, PublicCapturesAgreeWithTshark)
{
	SKIP_WITHOUT_CAPTURES();
	for (const auto &file : public_captures())
		expect_tsharks_totals(file);
	EXPECT_EQ(json_lines(sh("pfq flows -t 4 -r " +
				(captures_folder() / "gre-keyed-mirror.pcap").string()))
			  .size(),
		  20U);
}

TEST(Flows, GeneratedTrafficAgreesWithTshark)
{
	std::vector<Bytes> all = two_way_flows(600);

	for (unsigned i = 0; i < 200; i++) {
		const Tunnel &tunnel = tunnels()[i % tunnels().size()];

		if (!tunnel.known_to_tshark)
			continue;

		const Layer packet = ip("10.3.0." + std::to_string(i % 7), "10.4.0.1",
					udp(2000 + i % 5, 7000, payload(100 + 9 * i)));

		for (const Layer &piece :
		     fragments("10.5.0.1", "10.5.0.2", tunnel.wrap(packet, 16 + i), 100 + i, 800))
			all.push_back(ether(vlan(7, piece)));
		for (const Layer &piece :
		     fragments("::5", "::6", udp(2000 + i % 5, 7000, payload(9 * i + 4)), 500 + i,
			       504))
			all.push_back(ether(piece));
		all.push_back(ether(ip("10.6.0.1", "10.3.0.1", icmp_error(packet, 3, 28))));
	}
	expect_tsharks_totals(write_capture("generated.pcap", all));
}

TEST(Flows, NoPacketGoesUncountedWhateverItHoldsAndHoweverSmallTheTable)
{
	std::mt19937 random(25); // NOLINT(bugprone-random-generator-seed)
	const std::vector<Bytes> kinds = varied_traffic();
	std::vector<StampedFrame> all;

	for (unsigned i = 0; i < 30000; i++) {
		StampedFrame packet{ at(i * 0.01 - (random() % 50 == 0 ? 100 : 0)),
				     kinds[random() % kinds.size()] };

		packet.bytes[random() % std::min<std::size_t>(packet.bytes.size(), 90)] ^=
			1 << random() % 8;
		packet.bytes.resize(random() % 9 == 0 ? random() % packet.bytes.size() :
							packet.bytes.size());
		all.push_back(packet);
	}

	const std::string command = "pfq flows -r " + write_timed("damaged.pcap", all);
	const Result plain = run(command);
	const std::int64_t ip_packets =
		30000 - std::stoll(plain.err.substr(plain.err.find("packets, ") + 9));
	const std::int64_t bytes = sum_of(json_lines(plain.out), { "bytes", "reverse_bytes" });

	EXPECT_GT(ip_packets, 20000);
	for (const char *options :
	     { "", " --max-flows 7", " -t 4 --max-flows 64 --idle 1 --active 2" })
		EXPECT_EQ(
			sum_of(json_lines(sh(command + options)), { "packets", "reverse_packets" }),
			ip_packets)
			<< options;
	EXPECT_EQ(sum_of(json_lines(sh(command + " --series")), { "bits" }), 8 * bytes);
	EXPECT_EQ(sum_of(json_lines(sh(command + " --series -t 3")), { "packets" }), ip_packets);
	EXPECT_EQ(run(command + " --calls").status, 0);
}

// The values are from the baseline of the Community ID specification, by Corelight.
TEST(Flows, CommunityIdsAreThePublishedOnes)
{
	const std::pair<Layer, std::string> cases[] = {
		{ ip("128.232.110.120", "66.35.250.204", tcp(34855, 80)),
		  "1:LQU9qZlK+B5F3KDmev6m5PMibrg=" },
		{ ip("8.8.8.8", "192.168.1.52", udp(53, 54585)), "1:d/FP5EW3wiY1vCndhwleRRKHowQ=" },
		{ ip("192.168.170.56", "192.168.170.8", sctp(7, 7)),
		  "1:MP2EtRCAUIZvTw6MxJHLV7N7JDs=" },
		{ ip("192.168.0.89", "192.168.0.1", icmp(8, 0)), "1:X0snYXpgwiv9TZtqg64sgzUn6Dk=" },
		{ ip("192.168.0.1", "192.168.0.89", icmp(0, 0)), "1:X0snYXpgwiv9TZtqg64sgzUn6Dk=" },
		{ ip("10.0.0.1", "10.0.0.2", icmp(11, 0)), "1:YHxtAirCG//0OzkcVAukqKQN9xM=" },
		{ ip("10.1.12.2", "10.1.12.1", { payload(20), 0, 46 }),
		  "1:KHlLkgoJW7ifUTyTSgyVfkFHzKw=" },
		{ ip("2607:f8b0:400c:c03::1a", "2001:470:e5bf:dead:4957:2174:e82c:4887",
		     tcp(25, 63943)),
		  "1:/qFaeAR+gFe1KYjMzVDsMv+wgU4=" },
		{ ip("fe80::260:97ff:fe07:69ea", "fe80::200:86ff:fe05:80da", icmp(135, 0, 58)),
		  "1:zavyT/cezQr1fmImYCwYnMXbgck=" },
		{ ip("fe80::260:97ff:fe07:69ea", "ff02::1", icmp(134, 0, 58)),
		  "1:pkvHqCL88/tg1k4cPigmZXUtL00=" },
		{ ip("3ffe:501:410:0:2c0:dfff:fe47:33e", "3ffe:507:0:1:200:86ff:fe05:80da",
		     icmp(1, 4, 58)),
		  "1:hLZd0XGWojozrvxqE0dWB1iM6R0=" },
		{ ip("3ffe:507:0:1:200:86ff:fe05:80da", "3ffe:501:0:1001::2", icmp(128, 0, 58)),
		  "1:+TW+HtLHvV1xnGhV1lv7XoJrqQg=" },
	};

	for (const auto &[packet, id] : cases)
		EXPECT_THAT(values(flows_of({ { at(0), ether(packet) } }), "community_id"),
			    ElementsAre(id));
}

TEST(Flows, TcpHasItsInitiatorRoundTripRetransmissionsAndEnd)
{
	const std::uint32_t first = 0xffffff00; // the numbers wrap
	const std::vector<StampedFrame> all{
		{ at(0), tcp_frame(false, 0x02, first) },
		{ at(1), tcp_frame(false, 0x02, first) },
		{ at(1.02), tcp_frame(true, 0x12, 500) },
		{ at(1.025), tcp_frame(false, 0x10, first + 1) },
		{ at(2), tcp_frame(false, 0x18, first + 1, 1000) },
		{ at(3), tcp_frame(false, 0x18, first + 1, 1000) },
		{ at(4), tcp_frame(false, 0x10, first + 1000, 1) }, // a keep-alive
		{ at(5), tcp_frame(true, 0x11, 501) },
		{ at(6), tcp_frame(false, 0x11, first + 1001) },
		{ at(7), tcp_frame(true, 0x10, 502) },
		{ at(8), tcp_frame(false, 0x02, 77) },
		{ at(9), tcp_frame(true, 0x14, 0) },
		{ at(100), tcp_frame(true, 0x12, 9, 0, 6) },
		{ at(100), tcp_frame(false, 0x02, 5) },
	};

	EXPECT_THAT(values(flows_of(all),
			   "src dst_port packets reverse_packets tcp_flags reverse_tcp_flags rtt "
			   "retransmissions reverse_retransmissions end_reason"),
		    ElementsAre("10.0.0.9 80 7 3 27 19 0.025 2 0 closed",
				"10.0.0.9 80 1 1 2 20 null 0 0 closed",
				"10.0.0.9 80 1 1 2 18 null 0 0 stopped"));
}

TEST(Flows, NeitherAnotherFirstNumberNorAStrayResetSpoilsTheRest)
{
	std::vector<StampedFrame> all{ { at(0), tcp_frame(false, 0x02, 9'000'000) },
				       { at(1), tcp_frame(false, 0x02, 0) },
				       { at(1), tcp_frame(true, 0x12, 0) },
				       { at(1), tcp_frame(true, 0x04, 77) } };

	for (unsigned i = 0; i < 20; i++)
		all.push_back({ at(2 + i), tcp_frame(false, 0x10, 1 + 100 * i, 100) });
	EXPECT_THAT(values(flows_of(all, "--active 15"), "packets retransmissions end_reason"),
		    ElementsAre("15 0 active", "7 0 closed"));
}

TEST(Flows, AFlowCountsOnceInEachSecondWhateverTheOrder)
{
	EXPECT_THAT(values(flows_of({ { at(1.01), numbered(1) },
				      { at(0.99), numbered(2) },
				      { at(0.98), numbered(3) },
				      { at(1.5), numbered(4) } },
				    "--series"),
			   "packets flows"),
		    ElementsAre("2 1", "2 1"));
}

TEST(Flows, TimeoutsGoByTheCapturesTime)
{
	std::vector<StampedFrame> all;

	for (const double time : { 0, 8, 16, 24, 32, 43, 44 })
		all.push_back({ at(time), numbered(1) });
	all.push_back({ at(60), numbered(1, 64, 2000) });
	EXPECT_THAT(values(flows_of(all, "--idle 10 --active 20s"), "start packets end_reason"),
		    ElementsAre("2023-11-14T22:13:20.000000000Z 3 active",
				"2023-11-14T22:13:44.000000000Z 2 idle",
				"2023-11-14T22:14:03.000000000Z 2 idle",
				"2023-11-14T22:14:20.000000000Z 1 stopped"));
}

TEST(Flows, AFullTableGivesUpItsIdlestFlow)
{
	std::vector<StampedFrame> all;

	for (const unsigned port : { 1, 2, 3, 1, 4, 3, 1, 5 })
		all.push_back({ at(static_cast<double>(all.size())), numbered(1, 64, port) });
	EXPECT_THAT(values(flows_of(all, "--max-flows 3"), "src_port packets end_reason"),
		    UnorderedElementsAre("2 1 full", "4 1 full", "1 3 stopped", "3 2 stopped",
					 "5 1 stopped"));
}

TEST(Flows, FragmentsCountWithTheirFlowInAnyOrder)
{
	const Layer packet = ip("10.1.0.1", "10.1.0.2", udp(5, 6, payload(2000)));
	const std::vector<Layer> pieces = fragments("10.0.0.1", "10.0.0.2", gtp(1, packet), 9, 800);
	const std::vector<Layer> orphans =
		fragments("10.0.0.3", "10.0.0.4", udp(1, 2, payload(992)), 9, 800);

	EXPECT_THAT(values(flows_of({ { at(0), ether(pieces[2]) },
				      { at(0), ether(pieces[0]) },
				      { at(0), ether(orphans[1]) },
				      { at(0), ether(pieces[1]) } }),
			   "src src_port packets bytes"),
		    UnorderedElementsAre("10.1.0.1 5 3 2028", "10.0.0.3 0 1 220"));
}

TEST(Flows, CsvHasTheSameColumns)
{
	const std::string file = write_timed(
		"one.pcap", { { at(0.5), ether(vlan(12, ip("::2", "::1", udp(53, 54)))) } });
	const std::string id =
		values(json_lines(sh("pfq flows --json -r " + file)).at(0), "community_id");

	EXPECT_EQ(sh("pfq flows --csv -r " + file),
		  "start,end,protocol,src,dst,src_port,dst_port,packets,bytes,reverse_packets,"
		  "reverse_bytes,tcp_flags,"
		  "reverse_tcp_flags,vlan,end_reason,community_id,rtt,retransmissions,reverse_"
		  "retransmissions\n"
		  "2023-11-14T22:13:20.500000000Z,2023-11-14T22:13:20.500000000Z,17,::2,::1,53,54,"
		  "1,66,0,0,0,0,12,stopped," +
			  id + ",,,\n");
}

TEST(Flows, ASeriesHasEverySecondAndEveryNetworkThatAPacketIsIn)
{
	const auto packet = [](const char *src, const char *dst) {
		return ether(ip(src, dst, udp(1, 2, payload(72))));
	};
	const std::string file =
		write_timed("series.pcap", { { at(0.1), packet("10.1.0.1", "8.8.8.8") },
					     { at(0.9), packet("8.8.8.8", "10.1.0.1") },
					     { at(0.9), packet("10.2.0.1", "10.1.0.1") },
					     { at(2), packet("10.1.0.1", "8.8.8.8") },
					     { at(1e6), packet("::1", "::2") } });
	const std::string list =
		write_file("networks.txt",
			   "\xef\xbb\xbfNetwork\r\n10.0.0.0/8 ; all\r\n\r\n10.1.0.0/16\r\n::2\r\n");

	for (const char *threads : { " -t 1", " -t 4" })
		EXPECT_EQ(
			sh("pfq flows --series --csv -r " + file + " --networks " + list + threads),
			"time,network,packets,bits,flows,in_bits,out_bits\n"
			"2023-11-14T22:13:20Z,all,3,2400,3,,\n"
			"2023-11-14T22:13:20Z,10.0.0.0/8,3,2400,3,1600,1600\n"
			"2023-11-14T22:13:20Z,10.1.0.0/16,3,2400,3,1600,800\n"
			"2023-11-14T22:13:21Z,all,0,0,0,,\n"
			"2023-11-14T22:13:22Z,all,1,800,1,,\n"
			"2023-11-14T22:13:22Z,10.0.0.0/8,1,800,1,0,800\n"
			"2023-11-14T22:13:22Z,10.1.0.0/16,1,800,1,0,800\n"
			"2023-11-26T12:00:00Z,all,1,960,1,,\n"
			"2023-11-26T12:00:00Z,::2,1,960,1,960,0\n");
}

TEST(Flows, TopRanksAFileByItsMeanRates)
{
	const Bytes large = ether(ip("10.0.0.1", "10.0.0.2", tcp(443, 5000, payload(1210))));
	const std::string table =
		sh("pfq flows --top -t 2 -r " +
		   write_timed("top.pcap",
			       { { at(0), numbered(1) }, { at(1), large }, { at(2), large } }) +
		   " | tr -s ' '");

	EXPECT_THAT(table, HasSubstr("Host Mbit/s Packets/s Flows\n10.0.0."));
	EXPECT_THAT(table, HasSubstr("\ntcp/443 0.010 1 1\nudp/9 0.000 1 1\n"));
	EXPECT_THAT(table, HasSubstr("\ntcp 10.0.0.1:443 - 10.0.0.2:5000 0.010 1 1\n"));
}

TEST(Flows, WhatCannotWorkIsRefusedWithTheCause)
{
	const std::string file = write_capture("few.pcap", two_way_flows(3));
	const std::pair<std::string, std::string> cases[] = {
		{ "--json --csv", "choose one of" },
		{ "--series --calls", "choose one of" },
		{ "--networks x", "is for --series" },
		{ "--series --networks /nowhere", "cannot read /nowhere" },
		{ "--idle 0", "a number above 0" },
		{ "--active 0s", "a time above 0" },
		{ "--idle soon", "not an age" },
		{ "--max-flows 1G", "the host can spare" },
		{ "-t 4 --max-flows 3", "a number from 4" },
		{ "--ipfix 127.0.0.1:x", "not HOST:PORT" },
		{ "--ipfix ::1:4739", "in brackets" },
		{ ">/dev/full", "No space left" },
	};

	for (const auto &[options, message] : cases) {
		const Result result = run("pfq flows -r " + file + " " + options);

		EXPECT_NE(result.status, 0) << options;
		EXPECT_THAT(result.err, HasSubstr(message));
	}
}

} // namespace
