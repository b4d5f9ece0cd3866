// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq-lang against tcpdump and tshark, on the public captures.
#include <gmock/gmock.h>

#include <map>
#include <set>
#include <sstream>

#include "captures.hpp"
#include "engine/offline_group.hpp"

namespace {

using Numbers = std::set<std::size_t>;

std::vector<std::string> split(const std::string &text, char separator)
{
	std::istringstream stream(text);
	std::vector<std::string> parts;

	for (std::string part; std::getline(stream, part, separator);)
		parts.push_back(part);
	return parts;
}

// All the captures in one file, in which a frame's time in milliseconds is its number from 1.
class Oracles : public testing::Test {
protected:
	void SetUp() override
	{
		SKIP_WITHOUT_CAPTURES();
		for (const auto &path : public_captures())
			std::ranges::move(read_capture(path), std::back_inserter(all));
		all.push_back(frames::ether(frames::ip("0.0.0.0", "255.255.255.255",
						       frames::udp(68, 67)))); // they have none
		file = write_capture("all.pcap", all);
	}

	[[nodiscard]] Numbers passed_by(const std::string &program) const
	{
		OfflineGroup group(program, 1);
		Numbers numbers;

		for (std::size_t i = 0; i < all.size(); i++)
			if (group.run(all[i]).passed)
				numbers.insert(i + 1);
		return numbers;
	}

	[[nodiscard]] Numbers tcpdump(const std::string &expression) const
	{
		PcapReader reader(write_file(
			"chosen.pcap", sh("tcpdump -O -r " + file + " -w - '" + expression + "'")));
		Numbers numbers;

		while (const auto frame = reader.next())
			numbers.insert(frame->time_ns / 1'000'000);
		return numbers;
	}

	// tcpdump has to be told of each stack of tags that pfq-lang looks through.
	[[nodiscard]] Numbers tcpdump_through_tags(const std::string &expression) const
	{
		Numbers numbers;

		for (const std::string tags :
		     { "", "vlan and ", "vlan and vlan and ", "vlan and vlan and vlan and ",
		       "mpls and ", "vlan and mpls and ", "vlan and mpls and mpls and ",
		       "pppoes and ", "vlan and vlan and pppoes and " })
			if (expression != "arp" || tags.find_first_of("mp") == std::string::npos)
				numbers.merge(tcpdump(tags + ("(" + expression + ")")));
		return numbers;
	}

	std::vector<Bytes> all;
	std::string file;
};

Numbers without(Numbers numbers, const Numbers &excepted)
{
	std::erase_if(numbers, [&](std::size_t number) { return excepted.contains(number); });
	return numbers;
}

TEST_F(Oracles, FiltersAgreeWithTcpdump)
{
	const std::pair<const char *, const char *> on_ip[] = {
		{ "ip", "ip" },
		{ "ip6", "ip6" },
		{ "tcp", "tcp" },
		{ "udp", "udp" },
		{ "sctp", "sctp" },
		{ "icmp", "icmp" },
		{ "icmp6", "icmp6" },
		{ "arp", "arp" },
		{ "flow", "tcp or udp or sctp" },
		{ "l4_proto 47", "proto 47" },
		{ "port 53", "port 53" },
		{ "src_port 80", "src port 80" },
		{ "dst_port 80", "dst port 80" },
		{ "sip", "port 5060 or port 5061" },
		{ R"(addr "192.168.0.0/16")", "ip net 192.168.0.0/16" },
		{ R"(src_addr "2001::/16")", "src net 2001::/16" },
		{ R"(dst_addr "10.0.0.0/8")", "ip dst net 10.0.0.0/8" },
		{ R"(nets ["172.16.0.0/12", "fe80::/10"])",
		  "ip net 172.16.0.0/12 or net fe80::/10" },
		{ "ip_broadcast", "ip dst 255.255.255.255" },
		{ "ip_multicast", "ip dst net 224.0.0.0/4 or ip6 multicast" },
		{ "ip >-> inv no_frag", "ip[6:2] & 0x3fff != 0" },
		{ "ip >-> inv no_more_frag", "ip[6:2] & 0x1fff != 0" },
		{ "filter ip_ttl < 64", "ip[8] < 64" },
		{ "filter ip_tos /= 0", "ip[1] != 0" },
		{ "filter ip_tot_len > 576", "ip[2:2] > 576" },
		{ "filter any_bit ip_id 1", "ip[4:2] & 1 != 0" },
		{ "ip >-> filter all_bit tcp_flags 0x12", "tcp[13] & 0x12 = 0x12" },
		{ "ip >-> filter tcp_hdrlen > 20", "tcp[12] >> 4 > 5" },
		{ "ip >-> filter udp_len >= 100", "udp[4:2] >= 100" },
		{ "filter icmp_type == 8", "icmp[0] = 8" },
	};
	const std::pair<const char *, const char *> on_the_frame[] = {
		{ "mac_broadcast", "ether broadcast" },
		{ "mac_multicast", "ether multicast" },
		{ "vlan", "vlan" },
		{ "vid 3399", "vlan 3399" },
		{ "filter frame_len >= 1000", "greater 1000" },
		{ "filter field 12 2 == 0x8847", "ether[12:2] = 0x8847" },
		{ R"(bpf "tcp port 80")",
		  "tcp port 80 or (ether[12:2] != 0x9100 and vlan and tcp port 80)" },
	};

	// tcpdump knows neither VN-Tag nor IPv6 extension headers. The next test has those frames.
	Numbers beyond_tcpdump =
		tcpdump_through_tags("ip6[6] = 0 or ip6[6] = 43 or ip6[6] = 44 or ip6[6] = 60");

	beyond_tcpdump.merge(tcpdump("ether proto 0x8926"));
	ASSERT_LT(beyond_tcpdump.size(), 50U);
	for (const auto &[program, expression] : on_ip) {
		EXPECT_EQ(without(passed_by(program), beyond_tcpdump),
			  without(tcpdump_through_tags(expression), beyond_tcpdump))
			<< program;
		EXPECT_THAT(passed_by(program).size(),
			    testing::AllOf(testing::Gt(0), testing::Lt(all.size())))
			<< program;
	}
	for (const auto &[program, expression] : on_the_frame)
		EXPECT_EQ(without(passed_by(program), tcpdump("ether proto 0x8926")),
			  without(tcpdump(expression), tcpdump("ether proto 0x8926")))
			<< program;
}

// A frame as tshark sees it, with its innermost connection unless that is only quoted by ICMP or
// OpenFlow.
struct Dissected {
	std::string transport, stream;
	std::set<std::string> ports;
	std::vector<std::string> fragments;
	bool quoted;
};

std::vector<Dissected> tshark(const std::string &path)
{
	std::vector<Dissected> frames;

	for (const std::string &line : split(sh("tshark -n -r " + path +
						" -T fields -e frame.protocols -e tcp.stream -e "
						"udp.stream -e tcp.port -e udp.port "
						"-e sctp.port -e ip.fragment -e ipv6.fragment"),
					     '\n')) {
		const std::vector<std::string> field = split(line + '\t', '\t');
		Dissected frame{ .fragments = split(field.at(6) + field.at(7), ','),
				 .quoted = false };

		for (const std::string &protocol : split(field[0], ':')) {
			frame.quoted = frame.quoted || protocol.starts_with("icmp") ||
				       (protocol == "eth" &&
					field[0].find("openflow") != std::string::npos &&
					!frame.transport.empty());
			if (protocol == "eth")
				frame.transport.clear();
			if (protocol == "tcp" || protocol == "udp" || protocol == "sctp")
				frame.transport = protocol;
		}
		if (!frame.transport.empty() && !frame.quoted) {
			const std::size_t which = frame.transport == "tcp" ? 0 :
						  frame.transport == "udp" ? 1 :
									     2;
			const std::vector<std::string> ports = split(field[3 + which], ',');

			frame.ports = { ports.end() - 2, ports.end() };
			frame.stream =
				frame.transport +
				(which < 2 ? split(field[1 + which], ',').back() :
					     *frame.ports.begin() + "-" + *frame.ports.rbegin());
		}
		frames.push_back(frame);
	}
	return frames;
}

// The trace's sockets for each frame.
std::vector<std::string> sockets_in(const std::string &path, const std::string &program,
				    unsigned count)
{
	std::vector<std::string> sockets;

	for (const std::string &line :
	     split(sh("pfq lang run --trace --sockets " + std::to_string(count) + " '" + program +
		      "' " + path),
		   '\n'))
		sockets.push_back(split(line, '\t').at(1));
	return sockets;
}

void expect_connections_whole(const std::vector<Dissected> &frames,
			      const std::vector<std::string> &places)
{
	std::map<std::string, std::string> place_of;

	ASSERT_EQ(places.size(), frames.size());
	for (std::size_t i = 0; i < frames.size(); i++) {
		if (!frames[i].stream.empty()) {
			ASSERT_EQ(place_of.emplace(frames[i].stream, places[i]).first->second,
				  places[i])
				<< "frame " << i + 1;
		}
		for (const std::string &number : frames[i].fragments)
			ASSERT_EQ(places.at(std::stoul(number) - 1), places[i])
				<< "fragment " << number;
	}
}

TEST_F(Oracles, FlowsAreTsharksConnections)
{
	std::size_t connections = 0;

	for (const auto &path : public_captures()) {
		const std::vector<Dissected> frames = tshark(path);
		OfflineGroup group("inner (when is_tcp (mark 1) >-> when is_udp (mark 2) >-> when "
				   "is_sctp (mark 3) >-> steer_flow)",
				   1);
		std::map<std::uint32_t, std::set<std::string>> ports_of;
		std::vector<std::string> hashes;

		SCOPED_TRACE(path);
		for (const Bytes &bytes : read_capture(path)) {
			const Dissected &frame = frames.at(hashes.size());
			const pfq_labels labels = group.run(bytes).verdict.labels;

			hashes.push_back(std::to_string(labels.hash));
			if (frame.stream.empty())
				continue;
			ASSERT_EQ((std::array{ "", "tcp", "udp", "sctp" }[labels.mark]),
				  frame.transport)
				<< "frame " << hashes.size();
			ASSERT_EQ(ports_of.emplace(labels.hash, frame.ports).first->second,
				  frame.ports)
				<< "frame " << hashes.size();
		}
		expect_connections_whole(frames, hashes);
		for (const unsigned workers : { 2, 3, 4, 7 })
			expect_connections_whole(frames,
						 sockets_in(path, "inner steer_flow", workers));
		connections += ports_of.size();
	}
	EXPECT_GT(connections, 300U);
}

TEST_F(Oracles, VoipAndGtpAreWhatTsharkFinds)
{
	const std::tuple<const char *, const char *, const char *> cases[] = {
		{ "sip-rtp-rtcp.pcap", "rtp", "rtp" },
		{ "sip-rtp-rtcp.pcap", "rtcp", "rtcp" },
		// tshark goes by the signalling, and takes the last of the audio for fax.
		{ "sip-rtp-two-way.pcap", "rtp", "rtp || (t38 && udp.payload[0:2] == 80:08)" },
		{ "gtpc-v1.pcapng", "gtp_cp", "gtp && udp.port == 2123" },
		{ "gtpc-v2.pcap", "gtp_cp", "gtpv2" },
	};

	for (const auto &[name, program, display] : cases) {
		const std::string path = captures_folder() / name;
		const std::string ours = sh(std::string("pfq lang run --trace ") + program + " " +
					    path + " | awk '$2 == 0 { print $1 }'");

		EXPECT_NE(ours, "");
		EXPECT_EQ(ours, sh("tshark -n -T fields -e frame.number -r " + path + " -Y '" +
				   display + "'"))
			<< name << ": " << program;
	}
	all = read_capture(captures_folder() / "dns-many-flows.pcap");
	EXPECT_THAT(passed_by("voip"), testing::IsEmpty());
}

} // namespace
