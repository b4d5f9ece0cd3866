// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq capture with a file that fills, a pipe that stalls, and too little of something.
#include <sys/stat.h>

#include <thread>

#include "workers.hpp"

using namespace frames;

namespace {

using CaptureLimits = Veth;

TEST_F(CaptureLimits, TheFileIsInOrderOfTimeWhateverTheThreadsAndCpus)
{
	const std::string file = scratch() / "ordered.pcap";
	Running capture("pfq capture -i near -t 4 --json -w " + file);
	std::vector<std::uint64_t> times;
	const auto send = [](int cpu) {
		pin_to_cpu(cpu);
		Wire("far").send(many_flows(1000));
	};

	{
		const std::jthread one(send, 0), other(send, 1);
	}
	ASSERT_TRUE(eventually([] { return proc_sum("groups", "seen") == 2000; }));
	EXPECT_TRUE(
		soon([&] { return std::filesystem::file_size(file) == 24 + 2000 * (16 + 64); }));
	EXPECT_EQ(capture.packets_at_the_end(), 2000);
	for (PcapReader reader(file); const auto frame = reader.next();)
		times.push_back(frame->time_ns);
	EXPECT_EQ(times.size(), 2000U);
	EXPECT_TRUE(std::ranges::is_sorted(times));
}

TEST_F(CaptureLimits, AStalledPipeDelaysNeitherTheDurationNorASignalForLong)
{
	const std::string fifo = scratch() / "stalled";

	must(mkfifo(fifo.c_str(), 0600), "mkfifo");
	for (const bool has_reader : { true, false }) {
		const Descriptor reader(has_reader ? open(fifo.c_str(), O_RDONLY | O_NONBLOCK) :
						     -1);
		Process capture("pfq capture -i near -t 2 --json -w " + fifo +
				(has_reader ? " -d 3" : ""));

		ASSERT_TRUE(
			soon([&] { return capture.err().find("capturing") != std::string::npos; }));
		feed(numbered_frames(300, 1000));
		if (!has_reader)
			kill(capture.pid(), SIGTERM);
		ASSERT_TRUE(soon([&] { return capture.has_ended(); }));

		const Result result = capture.wait();

		EXPECT_EQ(result.status, 1);
		EXPECT_THAT(result.err, HasSubstr("its reader is not reading"));
		EXPECT_NEAR(last_json_line(result.out).at("unwritten").as_int64(),
			    has_reader ? 238 : 300, has_reader ? 20 : 0);
	}
}

TEST_F(CaptureLimits, AFullDiskLeavesWholeRecordsAndTotalsThatBalance)
{
	const std::string disk = scratch() / "disk";

	sh("mkdir " + disk + " && mount -t tmpfs -o size=100k none " + disk);

	Running capture("pfq capture -i near -t 2 --json -w " + disk + "/full.pcap");

	Wire("far").send(numbered_frames(300, 1000));

	const Result result = capture.wait();

	EXPECT_EQ(result.status, 1);
	EXPECT_THAT(result.err, HasSubstr("No space left"));
	ASSERT_THAT(result.out, HasSubstr("\"final\":true"));
	EXPECT_EQ(read_capture(disk + "/full.pcap"), numbered_frames(100, 1000));
	EXPECT_EQ(last_json_line(result.out).at("packets").as_int64() -
			  last_json_line(result.out).at("unwritten").as_int64(),
		  100);
	sh("umount " + disk);
}

TEST_F(CaptureLimits, ADeviceThatIsDownIsReported)
{
	sh("ip link set near down");

	const Running capture("pfq capture -i near");

	ASSERT_THAT(capture.err(), HasSubstr("near is down"));
	sh("ip link set near up");
	capture.await_err("near is up");
	sh("ip link set far down");
	capture.await_err("near has no carrier");
}

TEST_F(CaptureLimits, AStalledReportHidesNeitherTheLinkNorTheTotals)
{
	const std::string fifo = scratch() / "unread";

	must(mkfifo(fifo.c_str(), 0600), "mkfifo");

	const Descriptor ends(open(fifo.c_str(), O_RDWR | O_NONBLOCK));
	const std::string page(4096, ' ');

	while (write(ends, page.data(), page.size()) > 0)
		continue;

	Running capture("exec pfq capture -i near --json >" + fifo);

	feed(numbered_frames(5));
	sh("ip link set far down");
	EXPECT_TRUE(soon([&] { return capture.err().find("no carrier") != std::string::npos; }));

	const Result result = capture.stop(SIGTERM);

	EXPECT_EQ(result.status, 1);
	ASSERT_THAT(result.err, HasSubstr("standard output is not being read"));
	EXPECT_EQ(last_json_line(result.err).at("packets"), 5);
}

TEST_F(CaptureLimits, MessagesWithNoEthernetFormAreCountedAndNotWritten)
{
	const std::string file = scratch() / "any.pcap";

	if (run("ip link add monitor up type nlmon").status != 0)
		GTEST_SKIP() << "this kernel has no nlmon";

	Running capture("pfq capture -i any --direction both -w " + file);

	sh("ip link");
	feed({ numbered(1) });
	EXPECT_THAT(capture.stop(SIGTERM).err, HasSubstr("have no Ethernet form"));
	sh("ip link delete monitor");
	EXPECT_THAT(read_capture(file), testing::Each(numbered(1)));
}

TEST_F(CaptureLimits, QueuesThatWouldStarveTheHostAreRefused)
{
	const Result result = run("pfq capture -i near -t 200 -d 0.1");

	EXPECT_EQ(result.status, 1);
	EXPECT_THAT(result.err, HasSubstr("200 threads need 1600 MiB"));
	EXPECT_THAT(refusal([] { pfq::socket({ .queue_size = 1800 << 20 }); }),
		    HasSubstr("that the host can spare"));
}

} // namespace
