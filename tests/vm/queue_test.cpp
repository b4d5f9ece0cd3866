// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <poll.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include <future>

#include "fixtures.hpp"

using namespace frames;

namespace {

using Queue = Veth;
using Clock = std::chrono::steady_clock;

const pfq::join_options near{ .sources = { "near" } };

bool readable(const pfq::socket &socket)
{
	pollfd descriptor{ socket.fd(), POLLIN, 0 };

	return poll(&descriptor, 1, 0) == 1;
}

std::uint64_t now_ns()
{
	return std::chrono::system_clock::now().time_since_epoch().count();
}

TEST_F(Queue, TwoCpusFeedOneSocketWithNothingLostOrTorn)
{
	constexpr std::uint32_t each = 15000;
	const auto frame = [](unsigned cpu, std::uint32_t n) {
		return numbered(n, 60 + n % 300, cpu);
	};
	const auto send_from = [&](int cpu, const std::string &device) {
		const Wire wire(device);

		pin_to_cpu(cpu);
		for (std::uint32_t n = 0; n < each; n++)
			wire.send(frame(cpu, n));
	};

	add_pair("near2", "far2");
	Member member({ .sources = { "near", "near2" } }, pfq::any_group,
		      { .queue_size = 32 << 20 });
	auto first = std::async(std::launch::async, send_from, 0, "far");
	auto second = std::async(std::launch::async, send_from, 1, "far2");
	std::uint32_t next[2] = {};

	for (const Captured &packet : collect(member.socket, 2UL * each)) {
		const unsigned cpu = packet.bytes.at(35) & 1;

		ASSERT_EQ(packet.bytes, frame(cpu, next[cpu]++));
	}
	EXPECT_THAT(next, testing::ElementsAre(each, each));
	EXPECT_EQ(member.socket.stats().lost, 0U);
	sh("ip link delete near2");
}

TEST_F(Queue, AStoppedReaderCostsOthersNothingAndItsLossesAreCountedExactly)
{
	const std::vector<Bytes> all = numbered_frames(2000, 88);
	Member stopped(near, pfq::any_group, { .queue_size = 64 << 10 });
	Member same_group({}, stopped.group);
	Member other_group(near);
	const std::size_t room = ((64 << 10) - PFQ_RX_DATA) / 2 / (sizeof(pfq_packet) + 88);

	Wire("far").send(all);
	EXPECT_TRUE(delivers(same_group.socket, all));
	EXPECT_TRUE(delivers(other_group.socket, all));
	EXPECT_TRUE(delivers(stopped.socket, { all.begin(), all.begin() + room }));

	const pfq_socket_stats stats = stopped.socket.stats();

	EXPECT_EQ(stats.offered, all.size());
	EXPECT_EQ(stats.delivered, room);
	EXPECT_EQ(stats.lost, all.size() - room);
	EXPECT_EQ(proc_sum("sockets", "lost"), stats.lost);

	Wire("far").send(numbered(7));
	EXPECT_TRUE(delivers(stopped.socket, { numbered(7) }));
}

TEST_F(Queue, UsesHugePagesWhenThereAreSomeAndOrdinaryOnesWhenThereAreNone)
{
	const auto free_pages = [] {
		return std::stoi(sh("awk '/HugePages_Free/ { print $2 }' /proc/meminfo"));
	};
	const std::vector<Bytes> all = numbered_frames(1500, 1300);

	sh("echo 3 >/proc/sys/vm/nr_hugepages");
	ASSERT_EQ(free_pages(), 3);
	{
		Member huge(near);
		Member too_late(near);
		Member modest(near, pfq::any_group,
			      { .queue_size = 2 << 20, .flags = PFQ_OPEN_SMALL_PAGES });

		EXPECT_EQ(free_pages(), 1);
		EXPECT_EQ(huge.socket.stats().page_size, 2U << 20);
		EXPECT_EQ(too_late.socket.stats().page_size, 4096U);
		EXPECT_EQ(modest.socket.stats().page_size, 4096U);
		for (int half = 0; half < 2; half++) {
			Wire("far").send(all);
			EXPECT_TRUE(delivers(huge.socket, all));
			EXPECT_TRUE(delivers(too_late.socket, all));
		}
	}
	EXPECT_EQ(free_pages(), 3);
	sh("echo 0 >/proc/sys/vm/nr_hugepages");
	EXPECT_EQ(pfq::socket().stats().page_size, 4096U);
}

TEST_F(Queue, IsChargedToItsOwner)
{
	const std::string pinned =
		"awk '/VmPin/ { print $2 }' /proc/" + std::to_string(getpid()) + "/status";
	{
		const pfq::socket socket({ .queue_size = 4 << 20 });

		EXPECT_EQ(sh(pinned), "4096\n");
	}
	EXPECT_EQ(sh(pinned), "0\n");
}

TEST_F(Queue, AChildCanReadAfterForkAndThenItsParent)
{
	Member member(near);
	const Wire wire("far");
	const pid_t child = fork();
	int status = 1;

	if (child == 0)
		_exit(delivers(member.socket, { numbered(1) }) ? 0 : 1);
	wire.send(numbered(1));
	waitpid(child, &status, 0);
	EXPECT_EQ(status, 0);
	wire.send(numbered(2));
	EXPECT_TRUE(delivers(member.socket, { numbered(2) }));
}

TEST_F(Queue, ReadsTimeOutWakeAndDeliverALonePacketWhetherSleepingOrSpinning)
{
	for (const std::uint64_t flags : { 0U, PFQ_OPEN_BUSY_POLL }) {
		Member member(near, pfq::any_group, { .flags = flags });
		const auto read = [&] { return member.socket.read().size(); };
		const auto start = Clock::now();

		EXPECT_TRUE(member.socket.read(0ms).empty());
		EXPECT_TRUE(member.socket.read(50ms).empty());
		EXPECT_GE(Clock::now() - start, 50ms);

		auto woken = std::async(std::launch::async, read);
		EXPECT_EQ(woken.wait_for(50ms), std::future_status::timeout);
		member.socket.wake();
		EXPECT_EQ(woken.get(), 0U);

		auto lone = std::async(std::launch::async, read);
		Wire("far").send(numbered(1));
		EXPECT_EQ(lone.get(), 1U);
	}
}

TEST_F(Queue, TheDescriptorIsReadableExactlyWhenThereAreNewPackets)
{
	Member member(near);
	const Descriptor events(epoll_create1(0));
	epoll_event event{ .events = EPOLLIN | EPOLLET };
	const Wire wire("far");

	must(epoll_ctl(events, EPOLL_CTL_ADD, member.socket.fd(), &event), "epoll_ctl");
	member.socket.set_filter(PcapFilter("udp src port 1000").view());
	wire.send(numbered(0, 64, 2000));
	member.await_seen(1);
	EXPECT_FALSE(readable(member.socket));

	for (unsigned i = 0; i < 3; i++) {
		wire.send(numbered(i));
		EXPECT_EQ(epoll_wait(events, &event, 1, 15000), 1);
		EXPECT_TRUE(readable(member.socket));
		EXPECT_EQ(member.socket.read(0ms).size(), 1U);
		EXPECT_FALSE(readable(member.socket));
	}
}

// The kernel's own generator makes these frames without copying them.
TEST_F(Queue, CountersPassTwoToThe32)
{
	const Member member({ .sources = { "near" } }, pfq::any_group,
			    { .queue_size = 16 << 20, .snaplen = 16 });

	sh("modprobe pktgen && cd /proc/net/pktgen && echo add_device far >kpktgend_0 && "
	   "for line in 'pkt_size 65000' 'frags 16' 'count 67000' 'dst_mac 02:00:00:00:00:99'; do "
	   "echo $line >far; done && "
	   "echo start >pgctrl && cd / && rmmod pktgen");
	member.await_seen(67000);
	EXPECT_EQ(member.socket.stats().bytes, 67000ULL * 65000);
	EXPECT_EQ(proc_sum("sockets", "bytes"), 67000ULL * 65000);
}

TEST(Timestamps, AreNoneOrOnePerBatchOrOnePerPacket)
{
	sh("nic igb rebuilt");
	Member none({ .sources = { "igb" }, .promiscuous = true }, pfq::any_group,
		    { .timestamps = PFQ_TIME_NONE });
	Member batch({}, none.group, { .timestamps = PFQ_TIME_BATCH });
	Member packet({}, none.group, { .timestamps = PFQ_TIME_PACKET });
	const std::uint64_t start = now_ns();
	const auto distinct_times = [&](Member &member) {
		std::vector<std::uint64_t> times;

		for (const Captured &got : collect(member.socket, 1000))
			times.push_back(got.header.time_ns);
		EXPECT_TRUE(std::ranges::is_sorted(times));
		EXPECT_GE(times.at(0), start);
		EXPECT_LE(times.back(), now_ns());
		return std::set(times.begin(), times.end()).size();
	};

	sh("ethtool -C igb rx-usecs 8000"); // its register wraps at 8192
	Wire("igb-far").send(numbered_frames(1000));
	EXPECT_EQ(distinct_times(packet), 1000U);
	EXPECT_LT(distinct_times(batch), 500U);
	EXPECT_EQ(collect(none.socket, 1000).at(999).header.time_ns, 0U);
	sh("ethtool -C igb rx-usecs 3");
}

} // namespace
