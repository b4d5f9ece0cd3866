// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Debian's tcpdump, tshark and Suricata on libpcap-pfq, as docs/pcap.md has them.
#include <boost/json.hpp>

#include <csignal>
#include <list>
#include <set>
#include <sstream>

#include "fixtures.hpp"

using namespace frames;
namespace json = boost::json;

namespace {

const std::string layer = PFQ_OUTPUT "/lib/libpcap-pfq.so";
const std::string preload = "LD_PRELOAD=" + layer + " ";

std::multiset<std::string> lines_with(const std::string &text, const std::string &part)
{
	std::multiset<std::string> found;
	std::istringstream lines(text);

	for (std::string line; std::getline(lines, line);)
		if (line.find(part) != std::string::npos)
			found.insert(line);
	return found;
}

std::size_t occurrences(const std::string &text, const std::string &part)
{
	std::size_t count = 0;

	for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1))
		count++;
	return count;
}

Bytes text(const std::string &characters)
{
	return { characters.begin(), characters.end() };
}

// Web requests from handshake to close, interleaved. Each client has an address of its own.
std::vector<Bytes> web_traffic(unsigned clients)
{
	const Bytes response = text("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi");
	std::vector<Bytes> all(7UL * clients);

	for (unsigned client = 0; client < clients; client++) {
		const std::array<std::string, 2> hosts{ "10.1.0." + std::to_string(client + 1),
							"10.2.0.1" };
		const std::array ports{ 2000 + client, 80U };
		const Bytes request = text("GET /" + std::to_string(client) +
					   " HTTP/1.1\r\nHost: example.org\r\n\r\n");
		const std::vector<std::tuple<unsigned, unsigned, Bytes>> steps{
			{ 0, 0x02, {} },       { 1, 0x12, {} }, { 0, 0x18, request },
			{ 1, 0x18, response }, { 0, 0x11, {} }, { 1, 0x11, {} },
			{ 0, 0x10, {} }
		};
		std::array<std::uint32_t, 2> sent{};

		for (std::size_t i = 0; i < steps.size(); i++) {
			const auto &[from, flags, data] = steps[i];
			Layer segment = tcp(ports[from], ports[1 - from], data, flags);

			std::ranges::copy(big_endian(sent[from], 4) + big_endian(sent[1 - from], 4),
					  segment.bytes.begin() + 4);
			std::ranges::copy(big_endian(65535, 2), segment.bytes.begin() + 14);
			sent[from] += data.size() + ((flags & 3) != 0 ? 1 : 0);
			all[i * clients + client] =
				ether(ip(hosts[from], hosts[1 - from], segment));
		}
	}
	return all;
}

// Calls with twenty RTP packets each way.
std::vector<Bytes> voice_traffic(unsigned calls)
{
	std::vector<Bytes> all;

	for (unsigned i = 0; i < 40 * calls; i++) {
		const unsigned call = i / 2 % calls;
		const unsigned from = i % 2;
		const unsigned number = i / 2 / calls;
		const std::array<std::string, 2> hosts{ "10.1.0." + std::to_string(call + 1),
							"10.2.0.1" };
		const std::array ports{ 20000 + 2 * call, 30000 + 2 * call };
		const Bytes header = Bytes{ 0x80, 8 } + big_endian(number, 2) +
				     big_endian(160UL * number, 4) +
				     big_endian(i % (2 * calls) + 1, 4);

		all.push_back(ether(ip(hosts[from], hosts[1 - from],
				       udp(ports[from], ports[1 - from], header + payload(160)))));
	}
	return all;
}

class PcapPrograms : public Veth {
protected:
	const std::string folder =
		scratch() / testing::UnitTest::GetInstance()->current_test_info()->name();
	const std::string tools = std::getenv("PFQ_GUEST_TOOLS");

	// For programs that drop root.
	void SetUp() override
	{
		Veth::SetUp();
		sh("chmod 755 " + scratch().string() + " && mkdir -m 777 " + folder);
	}

	static void await_members(std::uint64_t count)
	{
		ASSERT_TRUE(eventually([&] { return proc_table("members").size() == count; }));
	}

	// Returns once every reader has its packets and is asleep again.
	static void replay(const std::vector<Bytes> &all)
	{
		const std::uint64_t before = proc_sum("groups", "seen");

		Wire("far").send(all);
		ASSERT_TRUE(eventually(
			[&] { return proc_sum("groups", "seen") == before + all.size(); }));
		for (const Row &socket : proc_table("sockets"))
			eventually([&] {
				return run("grep -qE 'State:.[RD]' /proc/" + socket.at("pid") +
					   "/task/*/status")
					       .status != 0;
			});
		EXPECT_EQ(proc_sum("sockets", "lost"), 0U);
	}

	// What tshark makes of the file, with no column that depends on timing.
	static std::multiset<std::string> streams_in(const std::string &report)
	{
		const std::string file = write_file("report", report);

		return lines_with(
			sh("awk '$7 ~ /^0x/ { $1 = $2 = \"\"; sub(/%.*/, \"\"); print }' " + file),
			"0x");
	}

	void expect_four_tcpdumps_to_share(const std::vector<Bytes> &all) const
	{
		Process team("pfq exec -n 4 -- tcpdump -n -i near -w " + folder + "/part{}.pcap");
		std::multiset<Bytes> written;

		team.await_err("4 capturing in group");
		ASSERT_TRUE(
			eventually([&] { return occurrences(team.err(), "listening on") == 4; }));
		replay(all);
		EXPECT_EQ(team.stop(SIGTERM).status, 0);
		for (const char *number : { "0", "1", "2", "3" }) {
			const std::vector<Bytes> part =
				read_capture(folder + "/part" + number + ".pcap");

			EXPECT_FALSE(part.empty());
			written.insert(part.begin(), part.end());
		}
		EXPECT_TRUE(written == std::multiset(all.begin(), all.end()));

		const std::string connections = "for file in " + folder +
						"/part?.pcap; do tcpdump -nqtr $file | tr -d : | "
						"awk '{ print $2 < $4 ? $2 \" \" $4 : $4 \" \" $2 "
						"}' | sort -u; done | sort";

		EXPECT_EQ(sh(connections + " | uniq -d"), "");
		EXPECT_GE(std::stoi(sh(connections + " | wc -l")), 49);
	}

	void expect_two_tsharks_to_match_one(const std::string &file, std::size_t streams,
					     const std::string &options) const
	{
		const std::string config =
			write_file("pfq.pcap", "def_group = 42\n> main = steer_voip\n");
		const std::string tshark = "tshark -n -z rtp,streams -q " + options;
		std::list<Process> pair;
		std::multiset<std::string> live;

		for (int i = 0; i < 2; i++)
			pair.emplace_back(preload + "PFQ_CONFIG=" + config + " " + tshark +
					  " -i near")
				.await_err("Capture started");
		await_members(2);
		replay(read_capture(file));
		for (Process &one : pair)
			live.merge(streams_in(one.stop(SIGINT).out));
		EXPECT_EQ(live.size(), streams);
		EXPECT_EQ(live, streams_in(sh(tshark + " -r " + file)));
	}

	[[nodiscard]] std::string suricata(const std::string &logs) const
	{
		sh("mkdir -p " + logs);
		return "env LD_LIBRARY_PATH=" + tools + "/usr/lib/x86_64-linux-gnu " + tools +
		       "/usr/bin/suricata -k none -S /dev/null -c " PFQ_TOP
		       "/tests/vm/suricata.yaml -l " +
		       logs;
	}

	static std::multiset<std::string> events_in(const std::string &logs)
	{
		std::multiset<std::string> events;

		for (const std::string &line :
		     lines_with(read_file(logs + "/eve.json"), "event_type")) {
			json::object event = json::parse(line).as_object();

			for (const char *varying :
			     { "timestamp", "flow_id", "pcap_cnt", "in_iface", "pkt_src" })
				event.erase(varying);
			for (const char *varying : { "start", "end", "age", "reason" })
				if (event.contains("flow"))
					event["flow"].as_object().erase(varying);

			std::map<std::string, std::string> sorted;

			for (const auto &[key, value] : event)
				sorted[key] = json::serialize(value);
			events.insert(testing::PrintToString(sorted));
		}
		return events;
	}

	void expect_suricatas_workers_to_match_a_file(const std::string &file,
						      std::size_t least) const
	{
		Process workers("exec pfq exec -g 42 -- " + suricata(folder + "/live") +
				" --pcap=near --runmode workers >&2");

		workers.await_err("Engine started");
		await_members(4);
		replay(read_capture(file));
		for (const Row &socket : proc_table("sockets"))
			EXPECT_NE(socket.at("delivered"), "0");
		EXPECT_EQ(workers.stop(SIGTERM).status, 0);
		sh(suricata(folder + "/file") + " --runmode single -r " + file);
		EXPECT_GE(events_in(folder + "/file").size(), least);
		EXPECT_EQ(events_in(folder + "/live"), events_in(folder + "/file"));
	}
};

TEST_F(PcapPrograms, TcpdumpsThatJoinAGroupShareItsDevicesFilterAndProgram)
{
	add_pair("near2", "far2");

	std::list<Process> all;
	std::multiset<std::string> lines;

	all.emplace_back(
		   preload +
		   R"(PFQ_GROUP=42 PFQ_LANG="main = steer_flow" tcpdump -n -i pfq:near:near2 tcp)")
		.await_err("listening on");
	for (int i = 0; i < 3; i++)
		all.emplace_back(preload + "PFQ_GROUP=42 tcpdump -n -i pfq")
			.await_err("listening on");
	Wire("far2").send(web_traffic(1));
	ASSERT_TRUE(eventually([] { return proc_sum("groups", "seen") == 7; }));
	replay(many_flows(50));
	replay(web_traffic(100));
	for (Process &one : all) {
		const Result result = one.stop(SIGINT);

		EXPECT_THAT(result.out, HasSubstr("Flags"));
		EXPECT_THAT(result.err, HasSubstr("\n0 packets dropped by kernel"));
		lines.merge(lines_with(result.out, " IP "));
	}
	EXPECT_EQ(lines.size(), 707U);
	sh("ip link delete near2");
}

TEST_F(PcapPrograms, PacketsThatCameJustBeforeSigtermAreInTheFile)
{
	const Bytes wanted = ether(ip("1.1.1.1", "10.0.0.2", udp(1, 2)));
	Process tcpdump(preload + "tcpdump -n -i pfq:near -w " + folder +
			"/three.pcap 'host 1.1.1.1'");

	tcpdump.await_err("listening on");
	replay({ numbered(0) });
	kill(tcpdump.pid(), SIGSTOP);
	replay({ wanted, wanted, numbered(1), wanted });
	kill(tcpdump.pid(), SIGTERM);
	EXPECT_THAT(tcpdump.stop(SIGCONT).err,
		    HasSubstr("3 packets captured\n3 packets received by filter"));
	EXPECT_EQ(read_capture(folder + "/three.pcap"), std::vector(3, wanted));
}

TEST_F(PcapPrograms, PreloadedAloneTheLayerChangesNothing)
{
	for (const char *arguments :
	     { "-D", "-i near -L", "-i any -L", "-i near -J", "-i near -d vlan", "-i nowhere" }) {
		const Result plain = run(std::string("tcpdump ") + arguments);
		const Result preloaded = run(preload + "tcpdump " + arguments);

		EXPECT_EQ(preloaded.out + preloaded.err, plain.out + plain.err);
		EXPECT_EQ(preloaded.status, plain.status);
	}
}

TEST_F(PcapPrograms, FourTcpdumpsWriteEachPacketOnceAndEachConnectionToOneFile)
{
	expect_four_tcpdumps_to_share(web_traffic(100));
	SKIP_WITHOUT_CAPTURES();
	expect_four_tcpdumps_to_share(read_capture(captures_folder() / "http-49-flows.pcap"));
}

TEST_F(PcapPrograms, TwoTsharksReportTheRtpStreamsOfOneReadingTheFile)
{
	expect_two_tsharks_to_match_one(write_capture("voice.pcap", voice_traffic(12)), 24,
					"--enable-heuristic rtp_udp");
}

// steer_voip gives every worker the SIP, but not this call's H.248.
TEST_F(PcapPrograms, TwoTsharksFindTheStreamsOfARealCallFromItsSignalling)
{
	SKIP_WITHOUT_CAPTURES();
	expect_two_tsharks_to_match_one(captures_folder() / "sip-rtp-two-way.pcap", 2,
					"--disable-protocol megaco");
}

TEST_F(PcapPrograms, SuricatasWorkersLogWhatItLogsFromTheFile)
{
	expect_suricatas_workers_to_match_a_file(write_capture("web.pcap", web_traffic(100)), 200);
}

TEST_F(PcapPrograms, SuricatasWorkersLogWhatItLogsFromARealCapture)
{
	SKIP_WITHOUT_CAPTURES();
	expect_suricatas_workers_to_match_a_file(captures_folder() / "http-49-flows.pcap", 49);
}

TEST_F(PcapPrograms, ExecLetsTrafficFlowOnlyOnceAllHaveJoined)
{
	Process team("pfq exec -g 7 -n 2 -- sh -c 'until [ -e " + folder +
		     "/go{} ]; do sleep 0.1; done; exec tcpdump -ni near'");

	sh("touch " + folder + "/go0");
	await_members(1);
	Wire("far").send(many_flows(100));
	EXPECT_EQ(proc_sum("groups", "paused"), 1U);
	sh("touch " + folder + "/go1");
	team.await_err("2 capturing in group 7");
	EXPECT_EQ(proc_sum("groups", "seen"), 0U);
	ASSERT_TRUE(eventually([&] { return occurrences(team.err(), "listening on") == 2; }));
	replay(many_flows(100));
	kill(team.pid(), SIGUSR1);
	EXPECT_TRUE(eventually([&] { return occurrences(team.err(), "received by filter") == 2; }))
		<< team.err();

	const Member outsider({ .classes = PFQ_CLASS_BIT(PFQ_CLASS_CONTROL) }, 7);
	const Result result = team.stop(SIGINT);

	EXPECT_EQ(outsider.group_stats().paused, 0U);
	EXPECT_EQ(result.status, 0);
	EXPECT_EQ(lines_with(result.out, "UDP").size(), 100U);
}

TEST_F(PcapPrograms, ExecStopsTheOthersIfACopyCannotStart)
{
	const Result result =
		run("pfq exec -n 2 -- sh -c '[ {} = 0 ] && exec tcpdump -ni near; exit 3'");

	EXPECT_EQ(result.status, 1);
	EXPECT_THAT(result.err, HasSubstr("copy 1 ended with status 3 before all had joined"));
	EXPECT_TRUE(proc_table("sockets").empty());
}

TEST_F(PcapPrograms, AProgramWithFileCapabilitiesTakesTheLayerOnlyFromATrustedPlace)
{
	const std::string dumpcap = folder + "/dumpcap";
	const auto as_user = [&](const std::string &variables) {
		return run("unshare -m sh -c 'mount -t overlay -o lowerdir=" + folder +
			   "/lib:/usr/lib none /usr/lib && "
			   "setpriv --reuid 65534 --regid 65534 --clear-groups env " +
			   variables + " " + dumpcap + " -L -i pfq:near'");
	};
	const std::string secret = write_file("secret", "password");

	sh("cp /usr/bin/dumpcap " + dumpcap + " && setcap cap_net_raw,cap_net_admin+ep " + dumpcap +
	   " && chmod 600 " + secret + " && install -D -m 4644 " + layer + " " + folder +
	   "/lib/libpcap-pfq.so");
	EXPECT_NE(as_user(preload).status, 0);
	EXPECT_THAT(sh(preload + dumpcap + " -L -i pfq:near"), HasSubstr("EN10MB"));
	EXPECT_THAT(as_user("LD_PRELOAD=libpcap-pfq.so").out, HasSubstr("EN10MB"));
	EXPECT_THAT(as_user("LD_PRELOAD=libpcap-pfq.so PFQ_EXCLUSIVE=1").err,
		    HasSubstr("needs CAP_NET_ADMIN"));
	EXPECT_THAT(as_user("LD_PRELOAD=libpcap-pfq.so PFQ_CONFIG=" + secret).err,
		    HasSubstr("Permission denied"));
}

TEST_F(PcapPrograms, TcpdumpsAppArmorProfileNeedsTheShippedRules)
{
	const std::string parser =
		tools + "/sbin/apparmor_parser --skip-cache --config-file /dev/null -I " + folder +
		" -I " + tools + "/etc/apparmor.d -I /etc/apparmor.d ";
	const std::string profile = " /etc/apparmor.d/usr.bin.tcpdump";
	const std::string tcpdump = "unshare -m sh -c 'mount -t tmpfs none /usr/local/lib && cp " +
				    layer +
				    " /usr/local/lib && LD_PRELOAD=/usr/local/lib/libpcap-pfq.so "
				    "tcpdump -i pfq:near -d ip'";
	const std::string rules = PFQ_TOP "/packaging/pfq.apparmor";
	const std::string local = folder + "/local/usr.bin.tcpdump";

	// As on the debug kernel, whose RCU checks AppArmor itself fails.
	if (!read_file("/sys/module/apparmor/parameters/enabled").starts_with("Y"))
		GTEST_SKIP() << "this kernel has AppArmor off";
	sh("mount -t securityfs none /sys/kernel/security && mkdir " + folder + "/local");
	sh("grep -v /dev/pfq " + rules + " >" + local + " && " + parser + "--replace" + profile);
	EXPECT_THAT(run(tcpdump).err, HasSubstr("AppArmor"));
	EXPECT_THAT(run("timeout 60 pfq exec -- tcpdump -i near").err,
		    HasSubstr("without PFQ: its AppArmor profile keeps the layer out"));
	// The profile lets it read what is there, but not run it.
	EXPECT_THAT(run("unshare -m sh -c 'cd " PFQ_OUTPUT " && mount -t tmpfs none /var/tmp && "
			"cp -P --parents bin/pfq lib/*.so* /var/tmp && "
			"timeout 60 /var/tmp/bin/pfq exec -- tcpdump -i near'")
			    .err,
		    HasSubstr("without PFQ: its AppArmor profile keeps the layer out"));
	sh("cp " + rules + " " + local + " && " + parser + "--replace" + profile);
	EXPECT_THAT(run(tcpdump).out, HasSubstr("ret"));
	sh(parser + "--remove" + profile + " && umount /sys/kernel/security");
}

} // namespace
