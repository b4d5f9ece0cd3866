// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq gen, with plain tcpdump at the far end.
#include <boost/json.hpp>

#include <set>

#include "sniffer.hpp"

using namespace frames;
namespace json = boost::json;

namespace {

class GenOn : public Veth, public testing::WithParamInterface<std::string> {};

TEST_P(GenOn, TheFarEndSeesExactlyWhatWasSentInOrderPerFlow)
{
	const std::string driver = GetParam().substr(0, GetParam().find(' '));
	const std::string near = driver == "veth" ? "near" : driver;
	const std::vector<Bytes> all = varied_frames(2000);
	const std::string file = write_capture("varied.pcap", all);

	if (driver != "veth")
		sh("nic " + GetParam());
	for (const std::string options : { "", " -t 3" }) {
		Sniffer sniffer(driver == "veth" ? "far" : driver + "-far");
		const json::object totals =
			last_json_line(sh("pfq gen --json -i " + near + " -r " + file + options));
		const std::vector<Bytes> seen = sniffer.stop_after(all);

		EXPECT_TRUE(by_flow(seen) == by_flow(all)) << options;
		if (options.empty()) {
			EXPECT_TRUE(same_frames(seen, all));
		}
		EXPECT_EQ(totals.at("packets"), all.size());
		EXPECT_EQ(totals.at("bytes"), Sniffer::total_size(all));
		EXPECT_EQ(totals.at("failed"), 0);
	}
}

INSTANTIATE_TEST_SUITE_P(Drivers, GenOn,
			 testing::Values("veth", "igb rebuilt", "igb stock", "e1000e stock",
					 "virtio_net rebuilt", "virtio_net stock"));

class Gen : public Veth {
protected:
	static std::vector<Captured> generated(const std::string &options, std::size_t count)
	{
		Member far({ .sources = { "far" } }, pfq::any_group,
			   { .timestamps = PFQ_TIME_PACKET });

		sh("pfq-gen -i near " + options);

		std::vector<Captured> all = collect(far.socket, count);

		EXPECT_EQ(all.size(), count) << options;
		return all;
	}
};

TEST_F(Gen, OptionsShapeTheFrames)
{
	const std::string file = write_capture(
		"made.pcap",
		bytes_of(generated("-n 3 --protocol TCP --src fd00::/127 --dst fd00::9 --flows 3 "
				   "--port 80 --length 100 --dst-mac 02-00-00-00-00-0B",
				   3)));

	EXPECT_EQ(sh("tcpdump -enqtr " + file + " | cut -d ' ' -f 3,6-"),
		  "02:00:00:00:00:0b, 100: fd00::.1024 > fd00::9.80: tcp 26\n"
		  "02:00:00:00:00:0b, 100: fd00::1.1024 > fd00::9.80: tcp 26\n"
		  "02:00:00:00:00:0b, 100: fd00::.1025 > fd00::9.80: tcp 26\n");

	std::map<std::size_t, unsigned> lengths;

	for (const Captured &got : generated("-n 1200 --length IMIX --random -t 2", 1200))
		lengths[got.bytes.size()]++;
	EXPECT_EQ(lengths.size(), 3U);
	EXPECT_NEAR(lengths[60], 700, 70);
	EXPECT_NEAR(lengths[590], 400, 70);
	EXPECT_NEAR(lengths[1514], 100, 50);
}

TEST_F(Gen, PacedFramesAreNeverEarly)
{
	const std::string file = write_capture("millisecond.pcap", numbered_frames(101));

	for (const std::string &options :
	     { std::string("-n 101 --rate 500"), std::string("-n 101 --mbps 0.24 -t 1"),
	       "-r " + file + " --speed 0.5" }) {
		const auto start = std::chrono::system_clock::now().time_since_epoch();
		const std::vector<Captured> all = generated(options, 101);

		for (std::size_t i = 0; i < all.size(); i++)
			ASSERT_GE(all[i].header.time_ns * 1ns - start, i * 2ms) << options;
		EXPECT_GE((all.back().header.time_ns - all.front().header.time_ns) * 1ns, 50ms)
			<< options;
	}
}

TEST_F(Gen, LoopsRepeatAFileOrMakeItsFlowsNew)
{
	const std::vector<Bytes> two{ numbered(0), numbered(1) };
	const std::string file = write_capture("two.pcap", two);

	EXPECT_EQ(bytes_of(generated("-r " + file + " --loop 0 -n 5", 5)),
		  (std::vector{ two[0], two[1], two[0], two[1], two[0] }));
	EXPECT_EQ(bytes_of(generated("-r - <" + file, 2)), two);
	EXPECT_EQ(sh("tcpdump -ntr " +
		     write_capture("rewritten.pcap",
				   bytes_of(generated("-r " + file + " --loop 3 --rewrite", 6))) +
		     " | cut -d ' ' -f 2,4 | uniq -c | tr -s ' '"),
		  " 2 10.9.0.2.1000 10.9.0.1.9:\n 2 10.10.0.1.1000 10.10.0.0.9:\n 2 10.11.0.0.1000 "
		  "10.11.255.254.9:\n");
}

TEST_F(Gen, ItReportsRatesAndStopsAtOnceOnASignal)
{
	Member far({ .sources = { "far" } });
	Process gen("pfq gen -i near --rate 20 --json");

	ASSERT_TRUE(eventually(
		[&] { return gen.out().find("packets_per_second") != std::string::npos; }));

	const Result result = gen.stop(SIGINT);

	EXPECT_EQ(result.status, 0);
	far.await_seen(last_json_line(result.out).at("packets").to_number<std::uint64_t>());
	EXPECT_THAT(sh("pfq gen -i near -d 1.2"),
		    testing::ContainsRegex("seconds +packets/s +Mbit/s +failed/s\n.*In 1\\.[0-9]+ "
					   "s: [0-9]+ packets, [0-9]+ bytes, 0 failed"));
}

TEST_F(Gen, WhatCannotBeSentIsNamedAndTheRestIsSent)
{
	const std::string file =
		write_capture("unfit.pcap", { numbered(0), numbered(1, 2000), Bytes(10),
					      numbered(2), numbered(3) });
	Member far({ .sources = { "far" } });

	sh("ip link set near mtu 1500 && truncate -s -1 " + file);

	const Result result = run("pfq gen -i near -r " + file);

	EXPECT_EQ(result.status, 1);
	EXPECT_THAT(result.out, HasSubstr("2 packets, 128 bytes, 2 failed"));
	EXPECT_THAT(result.err, HasSubstr("2 frames could not be sent; the first because a frame "
					  "of 2000 bytes is too long for the MTU"));
	EXPECT_THAT(result.err, HasSubstr("cannot read packet 5 of " + file + ": truncated"));
	EXPECT_TRUE(delivers(far.socket, { numbered(0), numbered(2) }));
	EXPECT_THAT(run("pfq gen -i near --length 2000").err, HasSubstr("too long for the MTU"));
	sh("ip link set far down");
	EXPECT_THAT(run("pfq gen -i near -n 9").err,
		    HasSubstr("9 frames failed because near had no link"));
}

} // namespace
