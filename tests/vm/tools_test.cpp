// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq capture and the examples, run as a user would.
#include <boost/json.hpp>

#include <csignal>

#include "fixtures.hpp"

using namespace frames;
namespace json = boost::json;

namespace {

using Tools = Veth;

void await_seen(std::uint64_t count)
{
	ASSERT_TRUE(eventually([&] { return proc_sum("groups", "seen") == count; }));
}

TEST_F(Tools, CaptureSplitsFlowsAmongPinnedThreadsAndReportsRatesAndTotals)
{
	Process capture("pfq capture -i near -t 4 --cpus 1 --json");

	capture.await_err("capturing");
	Wire("far").send(many_flows(1000));
	await_seen(1000);
	EXPECT_TRUE(eventually(
		[&] { return capture.out().find("packets_per_second") != std::string::npos; }));
	EXPECT_EQ(sh("grep -l 'Cpus_allowed_list:.1$' /proc/" + std::to_string(capture.pid()) +
		     "/task/*/status | wc -l"),
		  "4\n");

	const Result result = capture.stop(SIGINT);
	const json::object totals = last_json_line(result.out);

	EXPECT_EQ(result.status, 0);
	EXPECT_EQ(totals.at("packets"), 1000);
	EXPECT_EQ(totals.at("bytes"), 64000);
	EXPECT_EQ(totals.at("lost"), 0);
	EXPECT_EQ(totals.at("path"), "tap");
	EXPECT_EQ(totals.at("ingress"), "tap");
	ASSERT_EQ(totals.at("sockets").as_array().size(), 4U);
	for (const json::value &socket : totals.at("sockets").as_array())
		EXPECT_NEAR(socket.at("packets").to_number<double>(), 250, 90);
}

TEST_F(Tools, CaptureWritesEveryLastPacketToAFileThatTcpdumpReads)
{
	const std::string file = scratch() / "out.pcap";
	const std::vector<Bytes> all{ numbered(1), numbered(2, 9000), numbered(3) };
	Process capture("pfq-counters -i near -w " + file);

	capture.await_err("capturing");
	Wire("far").send(all);
	await_seen(3);
	EXPECT_THAT(
		capture.stop(SIGTERM).out,
		HasSubstr("3 seen = 0 dropped by the program + 0 steered to nobody + 3 steered"));
	EXPECT_EQ(read_capture(file), all);
	EXPECT_THAT(sh("tcpdump -nr " + file),
		    HasSubstr("IP 10.9.0.2.1000 > 10.9.0.1.9: UDP, length 8958"));
}

TEST_F(Tools, CaptureSnapsFiltersAndWritesToStandardOutput)
{
	const auto program =
		write_file("program.pfq", "\xef\xbb\xbf-- from Windows\r\nmain = udp\r\n");
	Process capture("pfq capture -i near -s 50 -f 'src port 1025' -w - -p @" +
			program.string());

	capture.await_err("capturing");
	Wire("far").send(many_flows(3));
	await_seen(3);

	Bytes expected = many_flows(3)[1];

	expected.resize(50);
	EXPECT_THAT(read_capture(write_file("piped.pcap", capture.stop(SIGTERM).out)),
		    testing::ElementsAre(expected));
}

TEST_F(Tools, CaptureEndsAfterItsDurationOrWithAnErrorThatNamesTheCause)
{
	EXPECT_EQ(last_json_line(sh("pfq capture -i any -d 0.2 --json")).at("final"), true);
	EXPECT_THAT(run("pfq capture -i near -w /dev/full").err,
		    HasSubstr("cannot write /dev/full: No space left"));
	EXPECT_THAT(run("pfq capture -i near --cpus 9").err, HasSubstr("CPU 9 is absent"));
	EXPECT_THAT(run("pfq capture -g 9").err,
		    HasSubstr("there is no group 9; name a device with -i"));

	Process capture("pfq capture -i near -t 2");

	capture.await_err("capturing");
	sh("ip link delete near");

	const Result result = capture.wait();

	EXPECT_EQ(result.status, 1);
	EXPECT_THAT(result.err, HasSubstr("the device near was removed"));
	EXPECT_THAT(result.out, HasSubstr("tap path: 0 seen"));
}

TEST_F(Tools, TheCReaderPrintsWhatTheProgramPasses)
{
	Process reader("pfq-reader near 1 'port 1025 >-> mark 7'");

	ASSERT_TRUE(eventually([] { return !proc_table("devices").empty(); }));
	Wire("far").send(many_flows(3));
	EXPECT_THAT(
		reader.wait().out,
		testing::EndsWith("64 bytes  mark 7  02 00 00 00 00 0b 02 00 00 00 00 0a 08 00\n"));
}

TEST(Demo, KeepsEachConversationOnOneThreadAndBalances)
{
	const Result result = run("demo");

	EXPECT_EQ(result.status, 0) << result.err;
	EXPECT_THAT(result.out, HasSubstr("on the driver path"));
	EXPECT_THAT(result.out, testing::ContainsRegex("all +32 "));
	EXPECT_THAT(result.out, HasSubstr("the totals balance"));
}

} // namespace
