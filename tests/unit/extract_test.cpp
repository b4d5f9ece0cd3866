// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq extract, against a plain scan of the traffic that was recorded.
#include <gmock/gmock.h>

#include <random>

#include "recordings.hpp"

using namespace frames;
using testing::HasSubstr;
namespace fs = std::filesystem;

namespace {

constexpr std::uint64_t second = 1'000'000'000, start = 1'700'000'000 * second;

// Each host and each port is in use for a short while only, so that the index rules much out.
class Generator {
public:
	static constexpr unsigned hosts = 200, packets = 12000;

	unsigned below(unsigned count) { return random_() % count; }

	std::vector<StampedFrame> traffic()
	{
		std::vector<StampedFrame> all;

		for (unsigned i = 0; i < packets; i++) {
			const std::uint64_t time =
				start +
				(i / 3 + below(4) - (i / 1000 == 7 ? 1500 : 0)) * 1'000'000ULL;
			StampedFrame packet{ time, frame(i * (hosts - 4) / packets) };

			if (below(20) == 0)
				packet.bytes.resize(
					std::min<std::size_t>(packet.bytes.size(), 1 + below(70)));
			if (below(20) == 0)
				packet.bytes[below(std::min<std::size_t>(packet.bytes.size(),
									 40))] ^= 1 << below(8);
			all.push_back(packet);
		}
		return all;
	}

	std::string filter(unsigned near, unsigned depth)
	{
		if (depth == 0 || below(4) == 0)
			return primitive(near + below(4));

		const std::string left = filter(near, depth - 1);

		if (below(5) == 0)
			return "vlan and (" + left + ")";
		if (below(6) == 0)
			return "not (" + left + ")";
		return below(2) == 0 ?
			       "(" + left + ") and (" + filter(near, depth - 1) + ")" :
			       "(" + left + ") or (" + filter(below(hosts - 4), depth - 1) + ")";
	}

private:
	static std::string address(unsigned host, bool is_6)
	{
		return is_6 ? "2001:db8:" + std::to_string(host / 4) + ":" +
				       std::to_string(host % 2) + "::" + std::to_string(host) :
			      "10." + std::to_string(host / 4) + ".0." + std::to_string(host);
	}

	Bytes frame(unsigned near)
	{
		const unsigned a = near + below(4), b = near + below(4);
		const bool is_6 = below(3) == 0;
		const Bytes data = payload(4 + below(1400));
		const Layer transport =
			std::array{ tcp(1000 + a, 1000 + b, data), udp(1000 + a, 1000 + b, data),
				    sctp(1000 + a, 1000 + b), icmp(8, 0) }[below(4)];
		Layer packet = ip(address(a, is_6), address(b, is_6), transport,
				  { .fragment = below(9) == 0 ? 5U : 0U,
				    .option_words = below(2) * below(4) });

		if (below(12) == 0) {
			packet = arp();
			std::ranges::copy(Bytes{ 10, std::uint8_t(a / 4), 0, std::uint8_t(a) },
					  packet.bytes.begin() + 14 + 10 * below(2));
		} else if (below(12) == 0) {
			packet = below(2) == 0 ? mpls(5, packet) : pppoe(packet);
		}
		while (below(4) == 0)
			packet = vlan(
				7, packet,
				std::array<std::uint16_t, 3>{ 0x8100, 0x88a8, 0x9100 }[below(3)]);
		return ether(packet);
	}

	std::string primitive(unsigned host)
	{
		const std::string side = std::array{ "", "", "src ", "dst " }[below(4)];
		const std::string port = std::to_string(1000 + host),
				  group = std::to_string(host / 4);
		const std::string all[] = {
			side + "host " + address(host, false),
			side + "host " + address(host, true),
			"arp " + side + "host " + address(host, false),
			side + "net 10." + group + ".0.0/16",
			side + "net 10." + group + ".0.0 mask 255.255.255.1",
			side + "net 2001:db8:" + group + "::/" + std::to_string(48 + 8 * below(5)),
			side + "port " + port,
			"tcp " + side + "port " + port,
			side + "portrange " + port + "-" + std::to_string(1003 + host),
			"udp[2:2] = " + port,
			"udp[0:2] > " + port,
			"ether[26:4] >= 0x0a200000",
			"mpls and host " + address(host, false),
			"pppoes and port " + port,
			std::array{ "tcp", "ip6", "icmp", "greater 700", "ip protochain 17",
				    "vlan 7" }[below(6)],
		};

		return all[below(std::size(all))];
	}

	std::mt19937 random_{ 24 }; // NOLINT(bugprone-random-generator-seed)
};

// Nothing, if libpcap refuses the filter.
std::optional<std::vector<StampedFrame>> scan(const std::vector<StampedFrame> &sorted,
					      const std::string &filter, std::uint64_t since,
					      std::uint64_t until)
{
	const std::unique_ptr<pcap_t, PcapCloser> handle(
		pcap_open_dead(DLT_EN10MB, max_file_snaplen));
	bpf_program program{};
	std::vector<StampedFrame> found;

	if (pcap_compile(handle.get(), &program, filter.c_str(), 1, 0) != 0)
		return std::nullopt;
	for (const StampedFrame &packet : sorted) {
		const pcap_pkthdr header{ .caplen = static_cast<bpf_u_int32>(packet.bytes.size()),
					  .len = packet.wire_size };

		if (packet.time_ns >= since && packet.time_ns < until &&
		    pcap_offline_filter(&program, &header, packet.bytes.data()) != 0)
			found.push_back(packet);
	}
	pcap_freecode(&program);
	return found;
}

std::string epoch(std::uint64_t time)
{
	return std::to_string(time / second) + "." +
	       std::to_string(second + time % second).substr(1);
}

void overwrite(const fs::path &path, std::uint64_t offset, const std::string &bytes)
{
	std::fstream(path, std::ios::in | std::ios::out).seekp(static_cast<std::streamoff>(offset))
		<< bytes;
}

class Extract : public testing::Test {
protected:
	void TearDown() override { sh("rm -rf " + folder + "*"); }

	void import(const std::vector<StampedFrame> &all, const std::string &options = "") const
	{
		sh("pfq record -r " + write_timed("in.pcap", all) + " --to " + folder + " " +
		   options);
	}

	const std::string folder = scratch() / "recording";
};

TEST_F(Extract, RandomFiltersAndRangesGiveWhatAPlainScanGives)
{
	Generator generator;
	std::vector<StampedFrame> all = generator.traffic();
	unsigned with_packets = 0;

	// Small files make many blocks, and large ones have several in a segment.
	import({ all.begin(), all.begin() + 6000 }, "--file-size 40K --to " + folder + "2");
	import({ all.begin() + 6000, all.end() }, "--to " + folder + "2");
	std::ranges::stable_sort(all, {}, &StampedFrame::time_ns);
	for (unsigned tried = 0; tried < 200;) {
		const std::string filter =
			generator.filter(generator.below(Generator::hosts - 4), generator.below(4));
		const bool ranged = generator.below(2) == 0;
		const std::uint64_t since = ranged ? all[generator.below(6000)].time_ns : 0;
		const std::uint64_t until =
			ranged ? all[6000 + generator.below(6000)].time_ns : 2 * start;
		const auto expected = scan(all, filter, since, until);

		if (!expected)
			continue;
		ASSERT_TRUE(extracted(folder + "2 " + folder + " --since " + epoch(since) +
				      " --until " + epoch(until) + " -f '" + filter + "'") ==
			    *expected)
			<< filter;
		with_packets += expected->empty() ? 0 : 1;
		tried++;
	}
	EXPECT_GT(with_packets, 80U);
}

// A block that is read is found damaged, so success shows that the index ruled it out.
TEST_F(Extract, TheIndexSparesTheBlocksThatLackTheHostsNetworksAndPorts)
{
	const Layer v4 = ip("192.0.2.7", "10.0.0.2", tcp(5555, 443));
	std::vector<StampedFrame> all(3000, { start, numbered(1, 1000) });

	all.push_back({ start, ether(v4) });
	all.push_back({ start, ether(vlan(5, ip("2001:db8:7::7", "2001:db8::2", udp(53, 6666)))) });
	all.push_back({ start, ether(ip("1.1.1.1", "2.2.2.2",
					gre(ip("198.51.100.1", "10.0.0.3", udp(7, 8))))) });
	import(all);
	overwrite(files_in(folder).at(0), 24, std::string(16, '\xff'));
	for (const std::string options :
	     { "-f 'host 192.0.2.7 and port 443'", "-f 'net 192.0.2.0/24'",
	       "-f 'tcp portrange 5000-5600'", "-f 'vlan and host 2001:db8:7::7'",
	       "-f 'vlan 5 and src net 2001:db8:7::/48'", "-f 'port 99 or (vlan and port 53)'",
	       "-f 'host 2.2.2.2'", "--inner -f 'host 198.51.100.1'", "--inner -f 'port 6666'" })
		EXPECT_EQ(extracted(folder + " " + options).size(), 1U) << options;

	const Result whole = run("pfq extract " + folder + " -w /dev/null");

	EXPECT_EQ(whole.status, 1);
	EXPECT_THAT(whole.err, HasSubstr("is damaged"));
}

TEST_F(Extract, InnerLooksPastEveryTagAndTunnel)
{
	std::vector<StampedFrame> all, wanted;

	for (const unsigned port : { 443, 444 }) {
		const Layer packet = ip("192.0.2.7", "192.0.2.8", tcp(5555, port, payload(1400)));

		for (const Tunnel &link : link_encapsulations())
			all.push_back({ start, ether(link.wrap(packet, 1)) });
		for (const Tunnel &tunnel : all_tunnels())
			if (std::string_view(tunnel.name) != "Teredo") // which carries only IPv6
				all.push_back({ start, ether(ip("10.0.0.1", "10.0.0.2",
								tunnel.wrap(packet, 1))) });
		if (port == 443)
			wanted = all;
	}
	all.push_back({ start, ether(vlan(99, ip("192.0.2.9", "192.0.2.8", udp(1, 2)))) });
	import(all, "--file-size 4K");
	EXPECT_TRUE(extracted(folder + " --inner -f 'src host 192.0.2.7 and tcp port 443'") ==
		    wanted);
	EXPECT_TRUE(extracted(folder + " --inner -f 'not host 192.0.2.7'") ==
		    std::vector{ all.back() });
	EXPECT_TRUE(extracted(folder + " --inner -f 'vlan 99 and udp'") ==
		    std::vector{ all.back() });
	EXPECT_EQ(extracted(folder + " -f 'host 192.0.2.7'").size(), 0U);
}

TEST_F(Extract, AnIndexThatIsMissingOrDamagedAnywhereIsRebuilt)
{
	std::vector<StampedFrame> all;

	for (unsigned i = 0; i < 5; i++)
		all.push_back({ start + i, numbered(i, 100, 1000 + i) });
	import(all);

	const fs::path index = files_in(folder, ".idx").at(0);
	const std::string sound = read_file(index);
	const auto check = [&] {
		EXPECT_TRUE(extracted(folder + " -f 'src port 1003'") == std::vector{ all[3] });
		EXPECT_TRUE(read_file(index) == sound);
	};

	for (std::size_t at = 0; at < sound.size(); at += 3) {
		SCOPED_TRACE(at);
		overwrite(index, at, { static_cast<char>(sound[at] ^ 0x11) });
		check();
		fs::resize_file(index, at);
		check();
	}
	fs::remove(index);
	check();
	EXPECT_EQ(fs::status(index).permissions(), fs::perms(0600));
}

TEST_F(Extract, TimesAreReadAsPeopleWriteThem)
{
	// The recording has a packet each minute from 2023-11-14T22:13:20Z, which is 23:13:20 here.
	const std::string zone = "TZ=CET-1CEST,M3.5.0,M10.5.0/3 ";
	const std::pair<std::string, std::size_t> good[] = {
		{ "2023-11-14T22:15:20Z", 2 },
		{ "2023-11-14t22:15:20.000000001z", 3 },
		{ "2023-11-14 17:15:20-05:00", 2 },
		{ "2023-11-15T03:46:00+0530", 3 },
		{ " 2023-11-14 23:15 ", 2 },
		{ "2023/11/14 22:16 UTC", 3 },
		{ "2023-11-15", 47 },
		{ "1700000120", 2 },
		{ "@1700000120.5", 3 },
		{ "10 min ago", 60 },
		{ "1H 30m ago", 60 },
		{ "-2d", 60 },
		{ "9000 days ago", 0 },
		{ "Yesterday 14:00", 60 },
		{ "now", 60 },
		{ "00:00", 60 },
	};
	const std::pair<std::string, std::string> bad[] = {
		{ "01/02/2023", "either way round" },
		{ "2023-10-29 02:30", "came twice" },
		{ "2023-03-26 02:30", "skipped" },
		{ "20231114", "a date or epoch seconds" },
		{ "1700000120000", "milliseconds" },
		{ "2023-11-14 10:00 CST", "several things" },
		{ "2023-02-30", "no such date" },
		{ "3 months ago", "vary in length" },
		{ "soon", "not a time" },
		{ "2023-11-15-14:00", "or an offset" },
		{ "", "not a time" },
	};
	std::vector<StampedFrame> all;

	for (unsigned i = 0; i < 60; i++)
		all.push_back({ start + i * 60 * second, numbered(i) });
	import(all);
	for (const auto &[text, before] : good)
		EXPECT_EQ(
			sh(zone + "pfq extract " + folder + " -w - --until '" + text + "'").size(),
			24 + 80 * before)
			<< text;
	for (const auto &[text, cause] : bad) {
		const Result result =
			run(zone + "pfq extract " + folder + " -w - --since '" + text + "'");

		EXPECT_EQ(result.status, 2) << text;
		EXPECT_THAT(result.err, HasSubstr(cause));
	}
}

TEST_F(Extract, GapsAreListedAndWarnedOfOnlyInTheirRange)
{
	import({ { start, numbered(1) }, { start + 100 * second, numbered(2) } });
	std::ofstream(folder + "/.pfq-gaps")
		<< R"({"start_ns":1700000010000000000,"end_ns":1700000011000000000,"cause":"queue full","packets":5})"
		   "\n"
		<< R"({"start_ns":1700000011000000000,"end_ns":1700000012000000000,"cause":"queue full","packets":2})"
		   "\n{\"sta";

	const std::string gap = "from 2023-11-14T22:13:30.000Z to 2023-11-14T22:13:32.000Z, 7 "
				"packets: queue full\n";

	EXPECT_THAT(sh("pfq extract --list " + folder),
		    testing::AllOf(HasSubstr("2 packets in 1 files"), HasSubstr(gap)));
	EXPECT_EQ(run("pfq extract -w - " + folder).err, "pfq: there is a gap " + gap);
	EXPECT_EQ(run("pfq extract -w - --since 1700000013 " + folder).err, "");
	EXPECT_THAT(run("pfq extract -w - --since now " + folder).err,
		    HasSubstr("nothing in that range"));
}

TEST_F(Extract, WhatCannotWorkIsRefusedWithTheCause)
{
	import({ { start, numbered(1) } });

	const std::pair<std::string, std::string> cases[] = {
		{ "", "name the output" },
		{ "-w " + files_in(folder).at(0).string(), "a file of a recording" },
		{ "-w /dev/full", "No space left" },
		{ "-w - -f inbound", "does not compile" },
		{ "-w - --since 20 --until 10", "after --until" },
		{ "-w - /nowhere", "cannot read the folder /nowhere" },
		{ "-w - " PFQ_TOP "/docs", "has no recording" },
	};

	for (const auto &[options, message] : cases) {
		const Result result = run("pfq extract " + folder + " " + options);

		EXPECT_NE(result.status, 0) << options;
		EXPECT_THAT(result.err, HasSubstr(message));
	}
	EXPECT_EQ(extracted(folder + " " + folder + "/").size(), 1U);
}

} // namespace
