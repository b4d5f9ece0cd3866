// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq lang, the example programs, and the programs that the manual prints.
#include <gmock/gmock.h>
#include <pfq/pfq.h>

#include "captures.hpp"

using namespace frames;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {

Bytes packet(const std::string &src, const std::string &dst, const Layer &transport)
{
	return ether(ip(src, dst, transport));
}

// The trace's last two columns for each frame.
std::vector<std::string> trace(const std::string &example, const std::string &options,
			       const std::vector<Bytes> &all)
{
	std::istringstream lines(sh("pfq lang run --trace " + options +
				    " @" PFQ_TOP "/examples/programs/" + example + " " +
				    write_capture("in.pcap", all)));
	std::vector<std::string> verdicts;

	for (std::string line; std::getline(lines, line);)
		verdicts.push_back(line.substr(line.find('\t') + 1));
	return verdicts;
}

const auto one_socket = testing::MatchesRegex("[0-9]+\t-");

// The blocks of a page that are marked as Haskell.
std::vector<std::string> programs_in(const std::filesystem::path &page)
{
	const std::string text = read_file(page);
	const std::string opening = "```haskell\n";
	std::vector<std::string> programs;

	for (auto at = text.find(opening); at != std::string::npos; at = text.find(opening, at)) {
		at += opening.size();
		programs.push_back(text.substr(at, text.find("```", at) - at));
	}
	return programs;
}

TEST(Manual, EveryProgramInTheGuideCompiles)
{
	std::vector<std::string> programs;

	for (const auto &page : std::filesystem::directory_iterator(PFQ_TOP "/docs"))
		std::ranges::copy(programs_in(page), std::back_inserter(programs));

	EXPECT_GE(programs.size(), 8U);
	for (const std::string &program : programs)
		EXPECT_EQ(run("cd " PFQ_TOP "/examples/programs && pfq lang check @- <" +
			      write_file("manual.pfq", program).string())
				  .err,
			  "");
}

TEST(Manual, TheReferenceIsWhatTheTableGives)
{
	EXPECT_TRUE(read_file(PFQ_TOP "/docs/functions.md") == sh("pfq lang list --markdown"))
		<< "run: build/bin/pfq lang list --markdown >docs/functions.md";
	EXPECT_THAT(sh("pfq lang list"),
		    HasSubstr("\nwhen :: Predicate -> Action -> Action  -- Runs"));
}

TEST(LangCommand, AFileGivenWithoutItsAtSignIsExplained)
{
	const std::string path = write_file("tcp", "no such program");
	const Result bare = run("pfq lang check " + path);

	EXPECT_EQ(bare.status, 2);
	EXPECT_THAT(bare.err, HasSubstr("write @" + path));
	EXPECT_EQ(run("cd " + scratch().string() + " && pfq lang check tcp").status, 0);
}

TEST(LangCommand, CheckIsSilentOrPointsAtTheError)
{
	const Result bad = run("pfq lang check 'addr \"10.0.0.256\"'");

	EXPECT_EQ(sh("pfq lang check 'tcp >-> steer_flow' 2>&1"), "");
	EXPECT_EQ(sh("pfq lang check '-- a comment\nmain = tcp' 2>&1"), "");
	EXPECT_THAT(run("pfq capture -i lo -p '-- a comment\nmain = 5'").err,
		    HasSubstr("line 2, column 8"));
	EXPECT_EQ(bad.status, 1);
	EXPECT_THAT(bad.err, HasSubstr("line 1, column 6: this is not an IPv4 or IPv6 network"));
	EXPECT_THAT(bad.err, HasSubstr("\n       ^~~~~~~~~~~~\n"));
	EXPECT_EQ(run("pfq lang check").status, 2);
	EXPECT_EQ(run("pfq lang frob").status, 2);
}

TEST(LangCommand, JsonIsReadAndWritten)
{
	const std::string json =
		R"({"version":1,"main":{"function":"when","args":[{"function":"<","args":[{"function":"ip_ttl"},5]},)"
		R"({"function":"nets","args":[["::1"]]}]}})";
	const std::pair<const char *, const char *> bad[] = {
		{ "{\n \"main\": tcp}", "line 2, column " },
		{ R"({"version": 2, "main": 1})", "reads version 1" },
		{ R"({"mian": 1})", "the key \"mian\" is unknown" },
		{ R"({"main": {"function": "tcp >-> kernel"}})", "is not a function's name" },
		{ R"({"main": {"function": "port", "args": [1.5]}})",
		  "at main.args[0]: 1.5E0 is not a whole number" },
		{ R"({"main": {"function": "when", "args": [{"function": "has_port"}, 80, {"function": "drop"}]}})",
		  "expected a port as argument 1" },
	};

	EXPECT_EQ(sh("pfq lang show --json 'when ip_ttl < 5 nets [\"::1\"]'"), json + "\n");
	EXPECT_EQ(sh("pfq lang show @" +
		     write_file("p.json", "\xef\xbb\xbf\r\n" + json + "\r\n").string()),
		  "main = when (ip_ttl < 5) (nets [\"::1\"])\n");
	for (const auto &[text, message] : bad)
		EXPECT_THAT(run("pfq lang check @- <" + write_file("bad.json", text).string()).err,
			    HasSubstr(message));
}

TEST(LangCommand, RunTracesSummarisesAndSplits)
{
	const std::vector<Bytes> all{ numbered(0, 100, 1), numbered(1, 100, 2), numbered(2, 200, 3),
				      ether(arp()) };
	const std::string arguments = " --sockets 3 'when is_arp detour >-> inc 5 >-> when "
				      "(has_port 1) (steer_to 2) >-> snap 150' " +
				      write_capture("in.pcap", all);

	EXPECT_EQ(sh("pfq lang run --trace" + arguments),
		  "1\t2\t-\n2\t0,1,2\t-\n3\t0,1,2\t-\n4\t-\tkernel\n");
	EXPECT_EQ(
		sh("pfq lang run -w " + (scratch() / "out.pcap").string() + arguments),
		"socket    packets                   bytes                   flows\n"
		"     0          2 ########            300 #########             2 ########\n"
		"     1          2 ########            300 #########             2 ########\n"
		"     2          3 ############        400 ############          3 ############\n\n"
		"4 seen = 1 dropped by the program + 0 steered to nobody + 3 steered\n"
		"1 given to the host\n"
		"counter 5 = 3\n");
	EXPECT_THAT(read_capture(scratch() / "out-1.pcap"),
		    ElementsAre(all[1], Bytes(all[2].begin(), all[2].begin() + 150)));
	EXPECT_THAT(
		run("cd " + scratch().string() + "; pfq lang run -w 'out-{}.pcap' unit out-0.pcap")
			.err,
		HasSubstr("would overwrite"));
}

TEST(LangCommand, RunNamesWhatIsWrongWithAFile)
{
	std::string bytes = read_file(write_capture("in.pcap", { numbered(0), numbered(1) }));
	const Result cut = run("pfq lang run --trace unit " +
			       write_file("cut.pcap", bytes.substr(0, bytes.size() - 5)).string());

	EXPECT_EQ(cut.status, 1);
	EXPECT_EQ(cut.out, "1\t0\t-\n");
	EXPECT_THAT(cut.err, testing::ContainsRegex("packet 2 of .*truncated"));
	bytes[20] = DLT_IEEE802_11;
	EXPECT_THAT(run("pfq lang run unit " + write_file("wifi.pcap", bytes).string()).err,
		    HasSubstr("the link type is IEEE802_11"));
	EXPECT_THAT(run("pfq lang run unit " PFQ_TOP "/README.md").err,
		    HasSubstr("as pcap or pcapng"));
}

TEST(LangCommand, RunTakesSeveralFilesAndStandardInput)
{
	const std::string first = write_capture("first.pcap", { numbered(0), numbered(1) });
	const std::string second = write_capture("second.pcap", { numbered(2) });
	const std::string joined = scratch() / "joined-0.pcap";

	EXPECT_EQ(sh("zstd -c " + second + " | pfq lang run --trace unit " + first + " - " + first +
		     " -w " + (scratch() / "joined.pcap").string()),
		  "1\t0\t-\n2\t0\t-\n3\t0\t-\n4\t0\t-\n5\t0\t-\n");
	EXPECT_THAT(read_capture(joined),
		    ElementsAre(numbered(0), numbered(1), numbered(2), numbered(0), numbered(1)));
	EXPECT_THAT(run("pfq lang run unit - </dev/null").err,
		    HasSubstr("cannot read standard input: it is empty"));
	EXPECT_THAT(run("pfq lang run unit - - <" + first).err, HasSubstr("more than once"));
	EXPECT_THAT(run("pfq lang run unit").err, HasSubstr("FILE is missing"));
}

TEST(LangCommand, RunWritesNothingIfThatWouldOverwriteAnInput)
{
	const std::string other = write_capture("other.pcap", { numbered(0) });
	const std::string bystander = write_capture("kept-0.pcap", { numbered(1) });
	const std::string input = write_capture("kept-1.pcap", { numbered(2) });
	const std::string command = "pfq lang run --sockets 2 -w " +
				    (scratch() / "kept.pcap").string() + " unit " + other;

	for (const char *way : { " ", " - <" }) {
		EXPECT_THAT(run((command + way).append(input)).err,
			    HasSubstr("would overwrite " + input));
		EXPECT_THAT(read_capture(bystander), ElementsAre(numbered(1)));
		EXPECT_THAT(read_capture(input), ElementsAre(numbered(2)));
	}
}

TEST(Examples, VoipGivesSipToAllAndEachStreamWithItsRtcp)
{
	const std::vector<Layer> invite =
		fragments("10.0.0.1", "10.0.0.2", udp(5060, 5060, payload(2000)), 1, 1480);
	const auto got =
		trace("voip.pfq", "--sockets 3",
		      { ether(invite[0]), ether(invite[1]),
			packet("10.0.0.1", "10.0.0.2", rtp(8000, 9000)),
			packet("10.0.0.2", "10.0.0.1", rtp(9001, 8001, 200)), numbered(0) });

	EXPECT_THAT(got, ElementsAre("0,1,2\t-", "0,1,2\t-", one_socket, got.at(2), "-\t-"));
}

TEST(Examples, LteGivesTheControlPlaneToItsClassAndSplitsSubscribers)
{
	const std::vector<Bytes> all{
		packet("172.16.0.1", "172.16.0.9", udp(2123, 2123, Bytes{ 0x48 } + Bytes(11))),
		packet("172.16.0.1", "172.16.0.9", gtp(1, ip("10.1.1.1", "8.8.8.8", udp(1, 53)))),
		packet("172.16.0.9", "172.16.0.2", gtp(2, ip("9.9.9.9", "10.1.1.1", tcp(443, 2)))),
		numbered(0)
	};
	const auto user_plane = trace("lte.pfq", "--sockets 64 --class 1", all);

	EXPECT_THAT(trace("lte.pfq", "--sockets 2 --class 2", all),
		    ElementsAre("0,1\t-", "-\t-", "-\t-", "-\t-"));
	EXPECT_THAT(user_plane, ElementsAre("-\t-", one_socket, user_plane.at(1), "-\t-"));
}

TEST(Examples, IdsKeepsEachSubnetTogetherAndLosesNothing)
{
	const auto got = trace("ids.pfq", "--sockets 64",
			       { packet("8.8.8.8", "192.168.1.1", tcp(1, 22)),
				 packet("192.168.1.200", "9.9.9.9", icmp(8, 0)),
				 packet("192.168.1.5", "192.168.2.5", tcp(1, 22)),
				 packet("2001:db8::1", "::1", udp(1, 2)),
				 packet("::2", "2001:db8::2", udp(3, 4)), ether(arp()) });

	EXPECT_THAT(got, ElementsAre(one_socket, got.at(0), HasSubstr(","), one_socket, got.at(3),
				     one_socket));
}

TEST(Examples, DpiBroadcastsDnsEvenInATunnel)
{
	EXPECT_THAT(trace("dpi.pfq", "--sockets 2",
			  { packet("::1", "::2", gre(ip("10.0.0.1", "10.0.0.2", udp(53, 9)))),
			    numbered(0) }),
		    ElementsAre("0,1\t-", one_socket));
}

TEST(Examples, TheFirewallLetsInServicesAndReplies)
{
	const auto to_port = [](const char *src, unsigned port, unsigned flags) {
		return packet(src, "10.0.0.1", tcp(40000, port, {}, flags));
	};
	const std::string allowed = "-\tkernel";
	const std::string refused = "0\t-";

	EXPECT_THAT(trace("firewall.pfq", "",
			  { ether(arp()), to_port("8.8.8.8", 443, 0x02),
			    to_port("192.0.2.7", 22, 0x02), to_port("8.8.8.8", 22, 0x02),
			    to_port("8.8.8.8", 50000, 0x12), numbered(0) }),
		    ElementsAre(allowed, allowed, allowed, refused, allowed, refused));
}

TEST(LangCommand, ExplainShowsTheLayersTheFunctionsAndTheSocket)
{
	const Layer datagram = udp(7, 53, payload(200));
	const std::string file =
		write_capture("explained.pcap",
			      { ether(vlan(5, ip("10.0.0.1", "10.0.0.2",
						 gtp(1, ip("fd00::1", "fd00::2", tcp(1024, 80)))))),
				ether(fragments("10.0.0.1", "10.0.0.2", datagram, 1, 128)[1]),
				packet("10.0.0.9", "10.0.0.1",
				       icmp_error(ip("10.0.0.1", "10.0.0.2", datagram), 3, 28)),
				ether(arp()) });
	const std::string command =
		"pfq lang run --sockets 8 'when is_arp drop >-> inner steer_flow' " + file;
	const std::string socket = sh(command + " --trace | awk 'NR == 1 { printf $2 }'");

	EXPECT_THAT(
		sh(command + " --explain 1"),
		testing::MatchesRegex(
			"Packet 1 has 120 bytes.\n\n"
			"Layer 0, by offset:\n"
			"      0  Ethernet from 2:0:0:0:0:a to 2:0:0:0:0:b\n"
			"     14  VLAN\n"
			"     18  IPv4 from 10.0.0.1 port 2152 to 10.0.0.2 port 2152, UDP\n"
			"     46  GTP-U\n\n"
			"Layer 1, by offset:\n"
			"     54  IPv6 from fd00::1 port 1024 to fd00::2 port 80, TCP\n\n"
			"Functions, in the order that it met them:\n"
			"  is_arp: false\n  inner\n  steer_flow\n  back to the layer before\n\n"
			"It is steered by the hash 0x[0-9a-f]+ in class 0, and goes to socket " +
			socket + ".\n"));
	EXPECT_THAT(sh(command + " --explain 2"),
		    HasSubstr("The first fragment of its datagram has not been seen.\nIt lacks"));
	EXPECT_THAT(sh(command + " --explain 3"),
		    HasSubstr("goes by:\n     42  IPv4 from 10.0.0.1 port 7 to 10.0.0.2 port 53"));
	EXPECT_THAT(sh(command + " --explain 4"), HasSubstr("The program drops it."));
	EXPECT_THAT(run(command + " --explain 5").err, HasSubstr("the input has 4"));
	EXPECT_EQ(run(command + " --explain 1 --trace").status, 2);
	EXPECT_THAT(sh("pfq lang run steer_flow " + file),
		    HasSubstr("\n2 fell back to an address or MAC pair: 1 ARP, 1 UDP\n"));
}

} // namespace
