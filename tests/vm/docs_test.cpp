// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Every command in the manual's sh blocks, as it is written, with what it must bring about.
#include <sys/socket.h>

#include <boost/algorithm/string.hpp>

#include <csignal>
#include <future>
#include <regex>

#include "fixtures.hpp"
#include "host/machine.hpp"

using namespace frames;

namespace {

struct Outcome {
	const char *command; // a part of it; the first outcome that fits counts
	const char
		*shows; // a pattern for what it and then the check print, and where frames came out
	const char *check = "";
};

constexpr const char *some_in_all = R"(\n +all +[1-9]\d* +\d+ +0 +0 +0\n)";
constexpr const char *list_set = "pfq set list -g 42 blocked | sort";

// The capture files have 25 packets, each of another flow.
const Outcome outcomes[] = {
	{ "capture -i eth0 -i eth1 -w", R"(IP 1\.1\.1\.1\.1024 >)", "tcpdump -nr both.pcap" },
	{ "-g 42 -p @ids.pfq --json",
	  R"("packets":[1-9]\d*,"bytes":\d+,"lost":0,"filtered":0,"truncated":0,"final":true)" },
	{ "--observe -f", R"(all +([1-9]\d*) +\d+ +0 +[1-9]\d* +0\n[^]* 0 steered\n)" },
	{ "forward \"eth1\"", R"(([1-9]\d*) forwarded, and 0 failed[^]*\n\1 left eth1)" },
	{ "pfq capture", some_in_all },
	{ "pfq doctor", "ok +module .*\nok +driver .*tap path" },
	{ "tune --dry-run", "^echo [1-9].*nr_hugepages\n0\n", "cat /proc/sys/vm/nr_hugepages" },
	{ "pfq tune", R"(^echo (\d+) .*nr_hugepages\n\1\n)", "cat /proc/sys/vm/nr_hugepages" },
	{ "part{}.pcap", "\n4 files\n1 with the flow\n",
	  "echo $(ls part?.pcap | wc -l) files; echo $(for f in part?.pcap; do tcpdump -nc 1 -r $f "
	  "port 80; done | wc -l) with the flow; rm part?.pcap" },
	{ "suricata", R"(eth0: packets: [1-9]\d*, drops: 0 )" },
	{ "export LD_PRELOAD", "^\n0 left" },
	{ "\"host 1.1.1.1\"", R"(^(\S+ IP 1\.1\.1\.1\.1024 .*\n)+\n)" },
	{ "pfq:eth0:eth1 tcp", R"(^(\S+ IP .* Flags .*\n)+\n)" },
	{ "tcpdump -n -i", R"(IP 1\.1\.1\.1\.1024 .*\n.*\n.* UDP)" },
	{ "tshark", R"(RTP Streams[^]*\n[1-9]\d* packets? captured)" },
	{ "--to imported", "Size:  25 packets", "pfq extract imported --list" },
	{ "pfq record", R"( ([1-9]\d*) packets, \d+ bytes, \1 written, 0 lost)" },
	{ "extract packets --list", R"(Size:  [1-9]\d+ packets)" },
	{ "pfq extract", R"((^|\n)found\n(\S+ IP 192\.0\.2\.7\.1025 > 10\.0\.0\.2\.443.*\n)+\n)",
	  "echo found; tcpdump -nr found.pcap; rm found.pcap" },
	{ "--ipfix", " 4 flow records, .* 4 IPFIX records sent, 0 missed" },
	{ "flows -r trace.pcap --json",
	  R"("src":"192\.0\.2\.7","dst":"10\.0\.0\.2","src_port":1025,"dst_port":443,"packets":1,)" },
	{ "--series --csv", "^time,network,packets.*\n1970-01-01T00:00:00Z,all,25," },
	{ "--calls", R"(sip:b@example\.org[^]* 1 calls?, 0 malformed)" },
	{ "--largest 10", R"(\n *10\.9\.0\.2 +1344 )" },
	{ "steer_flow' trace.pcap trace.pcapng", "\n +3 .*\n\n50 seen = .* 50 steered" },
	{ "pfq lang run", "\n +3 .*\n\n25 seen = .* 25 steered" },
	{ "pfq lang load", R"(program +filter \(has_port 443\))", "pfq status" },
	{ "status --json", R"("groups":\[\{"id":42,)" },
	{ "status --prometheus", R"(\npfq_\w+\{group="42")", "cat pfq.prom" },
	{ "pfq status", "Group 42: .*\n  sources   eth0" },
	{ "gen -i eth1 -r trace.pcap trace.pcapng", "\n50 left eth1" },
	{ "--speed 2", "\n25 left eth1" },
	{ "pfq gen", R"( ([1-9]\d*) packets, \d+ bytes, 0 failed[^]*\n\1 left eth1)" },
	{ "bridge eth0 eth1 -p", R"( [1-9]\d* dropped, ([1-9]\d*) forwarded[^]*\n\1 left eth1)" },
	{ "pfq bridge", R"( ([1-9]\d*) seen, 0 dropped, \1 forwarded[^]*\n\1 left eth1)" },
	{ "pfq-balancer", R"([1-9]\d* sent, 0 failed)" },
	{ "set add", "^192.0.2.7\n198.51.100.1\n2001:db8::/32\n\n", list_set },
	{ "set del", "^198.51.100.1\n\n", list_set },
	{ "set load", "^(?![^]*198.51.100.1\n)[^]*203.0.113", list_set },
	{ "set list", "^192.0.2.7\n198.51.100.1\n\n" },
};

const std::string invite = "INVITE sip:b@example.org SIP/2.0\r\nVia: SIP/2.0/UDP 10.0.0.3\r\n"
			   "From: <sip:a@example.org>;tag=1\r\nTo: <sip:b@example.org>\r\nCall-ID: "
			   "1\r\nCSeq: 1 INVITE\r\n\r\n";

// Something for each filter and program of the manual.
std::vector<Bytes> sample_traffic()
{
	return { numbered(1), ether(ip("1.1.1.1", "10.0.0.2", tcp(1024, 80))),
		 ether(ip("192.0.2.7", "10.0.0.2", tcp(1025, 443))),
		 ether(ip("10.0.0.3", "10.0.0.4", rtp(5004, 5006))) };
}

std::vector<std::string> lines_of(const std::string &text)
{
	std::vector<std::string> lines;

	for (std::string &line : boost::split(lines, text, boost::is_any_of("\n")))
		boost::trim(line);
	return lines;
}

// Without those that need hardware, and those that CI or the test of the packages has word for
// word.
std::vector<std::string> commands_to_run()
{
	const auto elsewhere =
		lines_of(sh("cd " PFQ_TOP
			    " && cat tests/packages/{run,guest} && grep -o '^make test' .ci/run"));
	std::vector<std::string> commands;

	for (const std::string &line : lines_of(
		     sh("sed -n '/^```sh/,/^```$/{/^```/!p}' " PFQ_TOP "/{README.md,docs/*.md}"))) {
		const std::string command = boost::trim_copy(line.substr(0, line.find(" # ")));

		if (!command.empty() && !boost::contains(line, "needs hardware") &&
		    std::ranges::count(elsewhere, command) == 0)
			commands.push_back(command);
	}
	return commands;
}

bool is_at_work(const std::string &command, const Process &process, bool joins)
{
	const int last_copy = boost::contains(command, "-n 4") ? 3 : 0;
	const std::string said = process.err();

	if (boost::contains(command, "tcpdump") &&
	    boost::find_nth(said, "listening on", last_copy).empty())
		return false;
	if (boost::contains(command, "suricata") &&
	    !boost::contains(process.out() + said, "Engine started"))
		return false;
	// An interrupted tcpdump prints nothing of what is still in its queue.
	if (boost::contains(command, "tcpdump") && !boost::contains(command, " -w "))
		return !process.out().empty();
	return proc_sum("sockets", "sent") > 0 ||
	       (joins ? proc_sum("sockets", "offered") : proc_sum("groups", "seen")) >
		       2 * sample_traffic().size();
}

class Docs : public Veth {
protected:
	void SetUp() override
	{
		std::vector<Bytes> traffic = many_flows(20);

		traffic.insert(traffic.end(), sample.begin(), sample.end());
		traffic.push_back(ether(ip("10.0.0.3", "10.0.0.4",
					   udp(5060, 5060, Bytes(invite.begin(), invite.end())))));
		sh("mkdir -p -m 777 " + folder + " && chmod 755 " + scratch().string());
		for (const std::string n : { "0", "1", "2", "3" })
			add_pair("eth" + n, "end" + n);
		for (const char *name : { "trace.pcap", "trace.pcapng", "mirror.pcap" }) {
			PcapWriter file(folder + "/" + name, max_file_snaplen);

			for (const Bytes &one : traffic)
				file.write({ one, static_cast<std::uint32_t>(one.size()), 0 });
		}
		sh("cd " + folder + " && pfq record -r trace.pcap --to packets");
		write_file("docs/voip.conf", "def_group = 42\n> main = steer_voip\n");
		write_file("docs/sudo", "#!/bin/sh\nexec \"$@\"\n");
		write_file(
			"docs/suricata",
			"#!/bin/sh\nLD_LIBRARY_PATH=$PFQ_GUEST_TOOLS/usr/lib/x86_64-linux-gnu exec "
			"$PFQ_GUEST_TOOLS/usr/bin/suricata -S /dev/null -l . -c " PFQ_TOP
			"/tests/vm/suricata.yaml \"$@\"\n");
		sh("cd " + folder +
		   " && chmod +x sudo suricata && cp " PFQ_TOP "/examples/programs/* .");
		sender = std::async(std::launch::async, [this] {
			for (const Wire first("end0"), last("end3"); sending;
			     std::this_thread::sleep_for(50ms)) {
				first.send(sample);
				last.send(sample);
			}
		});
	}

	void TearDown() override
	{
		sending = false;
		sender.get();
		write_line(huge_pages_file, "0");
		sh("for n in 0 1 2 3; do ip link delete eth$n; done");
	}

	// One that does not end by itself is interrupted once it handles packets. All its output is
	// in out.
	Result try_out(const std::string &command, const std::string &check) const
	{
		const bool joins =
			command.starts_with("pfq status") ||
			(!boost::contains(command, "eth") && boost::contains(command, "42"));
		const std::string sets =
			command.starts_with("pfq set") ?
				"blocked = net_set \"" +
					write_file("two.txt", "192.0.2.7\n198.51.100.1\n")
						.string() +
					"\"; main = filter in_set blocked" :
				"";
		const std::optional<Member> group =
			joins ? std::optional(Member({ .sources = { "eth0" },
						       .program = sets,
						       .promiscuous = true },
						     42, { .flags = PFQ_OPEN_NO_QUEUE })) :
				std::nullopt;
		const unsigned long arrived = frames_received("end1");
		Process process("cd " + folder +
				"; PATH=.:$PATH; export LD_LIBRARY_PATH=" PFQ_OUTPUT "/lib\n" +
				exported + command);

		EXPECT_TRUE(eventually([&] {
			return process.has_ended() ||
			       (sets.empty() && is_at_work(command, process, joins));
		})) << command;

		Result result = process.stop(SIGINT);

		result.out += result.err + run("cd " + folder + "\n" + check).out + "\n" +
			      std::to_string(frames_received("end1") - arrived) + " left eth1";
		return result;
	}

	const std::string folder = scratch() / "docs";
	const std::vector<Bytes> sample = sample_traffic();
	const Descriptor collector = bound_socket(SOCK_DGRAM, 4739);
	std::string exported;
	std::atomic<bool> sending = true;
	std::future<void> sender;
};

TEST_F(Docs, EveryCommandRuns)
{
	const std::vector<std::string> commands = commands_to_run();

	EXPECT_GT(commands.size(), 25U);
	for (const std::string &command : commands) {
		const Outcome *outcome = std::ranges::find_if(outcomes, [&](const Outcome &one) {
			return boost::contains(command, one.command);
		});

		ASSERT_NE(outcome, std::end(outcomes))
			<< "say what this must bring about: " << command;

		const Result result = try_out(command, outcome->check);
		const bool found_problems = boost::contains(command, "doctor") &&
					    boost::contains(result.out, "problem");

		EXPECT_EQ(result.status, found_problems ? 1 : 0) << command << '\n' << result.out;
		EXPECT_TRUE(std::regex_search(result.out, std::regex(outcome->shows)))
			<< command << " does not show " << outcome->shows << ":\n"
			<< result.out;
		if (command.starts_with("export "))
			exported += command + "\n";
	}
}

} // namespace
