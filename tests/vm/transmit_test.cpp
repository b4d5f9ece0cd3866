// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Lanes, through libpfq and through libpcap-pfq.
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <future>
#include <random>

#include "live.hpp"
#include "sniffer.hpp"

using namespace frames;
using Clock = std::chrono::steady_clock;

namespace {

pfq::socket sender(const std::string &device, const pfq::lane_options &options = {})
{
	pfq::socket socket({ .flags = PFQ_OPEN_NO_QUEUE });

	socket.add_lane(device, options);
	return socket;
}

class Transmit : public Veth {
protected:
	void SetUp() override
	{
		Veth::SetUp();
		far.emplace(
			pfq::join_options{ .sources = { "far" } }, pfq::any_group,
			pfq::open_options{ .queue_size = 16 << 20, .timestamps = PFQ_TIME_PACKET });
	}

	std::optional<Member> far;
};

TEST_F(Transmit, ALaneWithNoThreadSendsWhenFlushedOrFull)
{
	pfq::socket socket = sender("near", { .queue_size = 64 << 10 });
	const std::vector<Bytes> all = varied_frames(3000);

	socket.send(all[0]);
	EXPECT_EQ(socket.stats().sent, 0U);
	for (const Bytes &frame : std::span(all).subspan(1))
		socket.send(frame);
	EXPECT_GT(socket.stats().sent, 2900U);
	socket.flush();
	EXPECT_TRUE(delivers(far->socket, all));
	EXPECT_EQ(socket.stats().sent, all.size());
	EXPECT_EQ(socket.stats().sent_bytes, Sniffer::total_size(all));
	EXPECT_EQ(proc_sum("sockets", "sent"), all.size());
}

TEST_F(Transmit, AThreadIsPinnedSendsUnaskedSleepsWhenIdleAndEndsWithItsSocket)
{
	std::optional<pfq::socket> socket = sender("near", { .thread = true, .cpu = 1 });
	const std::string status = "$(grep -l '^Name:.pfq-tx' /proc/[0-9]*/status)";
	const auto switches = [&] { return sh("grep ctxt " + status); };

	EXPECT_EQ(sh("grep Cpus_allowed_list " + status), "Cpus_allowed_list:\t1\n");
	for (std::uint32_t i = 0; i < 300; i++) {
		socket->send(numbered(i));
		ASSERT_TRUE(delivers(far->socket, { numbered(i) }));
	}
	EXPECT_TRUE(eventually([&] { return switches() == switches(); }));
	socket.reset();
	EXPECT_EQ(run("grep -s pfq-tx /proc/[0-9]*/comm").out, "");
}

TEST_F(Transmit, EveryLengthFromAHeaderToTheMtuGoesWhole)
{
	pfq::socket socket = sender("near");
	std::vector<Bytes> all;

	for (const std::size_t size :
	     { 14, 15, 31, 32, 33, 60, 64, 65, 1514, 3700, 3713, 4096, 9000, 65549 }) {
		all.push_back(ether({ payload(65535, size) }));
		all.back().resize(size);
		socket.send(all.back());
	}
	socket.flush();
	EXPECT_TRUE(delivers(far->socket, all));
}

TEST_F(Transmit, AFrameGoesItsCountOfTimesAndNotBeforeItsTime)
{
	for (const bool thread : { false, true }) {
		pfq::socket socket = sender("near", { .thread = thread });
		const auto start = std::chrono::system_clock::now().time_since_epoch();
		const Clock::time_point due = Clock::now() + 200ms;

		socket.send(numbered(0), { .count = 1000 });
		socket.send(numbered(1), { .time = due });
		socket.send(numbered(2));
		socket.flush();

		const std::vector<Captured> got = collect(far->socket, 1002);

		ASSERT_EQ(got.size(), 1002U);
		EXPECT_EQ(got[999].bytes, numbered(0));
		EXPECT_EQ(got[1000].bytes, numbered(1));
		EXPECT_EQ(got[1001].bytes, numbered(2));
		EXPECT_GE(got[1000].header.time_ns * 1ns, start + 200ms);
	}
}

TEST_F(Transmit, WhatCannotBeSentIsRefusedOrCountedWithItsCause)
{
	sh("ip link set near mtu 1500");

	pfq::socket socket = sender("near");
	const Bytes tagged = ether(vlan(1, { payload(1500) }));

	EXPECT_THAT(refusal([&] { socket.send(Bytes(13)); }),
		    HasSubstr("EINVAL: a frame of 13 bytes is a runt"));
	EXPECT_THAT(
		refusal([&] { socket.send(numbered(0, 1515)); }),
		HasSubstr("EMSGSIZE: a frame of 1515 bytes is too long for the MTU of near, 1500"));
	EXPECT_THAT(refusal([&] { socket.send(numbered(0), { .count = 0 }); }),
		    HasSubstr("a count of 0"));
	socket.send(tagged);
	socket.flush();
	EXPECT_TRUE(delivers(far->socket, { tagged }));

	socket.send(numbered(1, 1514), { .count = 3 });
	socket.send(numbered(2));
	sh("ip link set near mtu 1000");
	EXPECT_THAT(refusal([&] { socket.flush(); }),
		    HasSubstr("EMSGSIZE: 3 frames were not sent"));
	EXPECT_TRUE(delivers(far->socket, { numbered(2) }));

	sh("ip link set far down");
	socket.send(numbered(3));
	EXPECT_THAT(refusal([&] { socket.flush(); }),
		    HasSubstr("ENETDOWN: 1 frames were not sent: 1 met a link that was down"));
	sh("ip link set near down");
	EXPECT_THAT(refusal([&] { socket.send(numbered(4)); }),
		    HasSubstr("ENETDOWN: near is down"));
	EXPECT_EQ(socket.stats().sent, 2U);
	EXPECT_EQ(socket.stats().failed, 4U);

	sh("modprobe tun && ip tuntap add tunnel mode tun");
	EXPECT_THAT(refusal([] { sender("tunnel"); }),
		    HasSubstr("tunnel is not an Ethernet device"));
	sh("ip link delete tunnel");
	EXPECT_THAT(refusal([] { sender("nowhere"); }),
		    HasSubstr("ENODEV: there is no device 'nowhere'"));
	EXPECT_THAT(refusal([] { sender("far/500"); }), HasSubstr("far has no transmit queue 500"));
	EXPECT_THAT(refusal([] { sender("far", { .thread = true, .cpu = 9 }); }),
		    HasSubstr("there is no CPU 9"));
	EXPECT_THAT(refusal([] { sender("far", { .cpu = 0 }); }),
		    HasSubstr("needs both PFQ_LANE_THREAD"));
	EXPECT_THAT(refusal([&] { far->socket.send(numbered(0)); }), HasSubstr("add a lane first"));
}

TEST_F(Transmit, ADeviceCanGoWhileFramesAreBeingSentAndTheBooksStillBalance)
{
	const Namespace elsewhere;

	for (const std::string &removal :
	     { "ip link set near netns " + elsewhere.path(), std::string("ip link delete near") }) {
		pfq::socket socket = sender("near", { .thread = true });

		socket.send(numbered(0), { .count = UINT32_MAX });
		ASSERT_TRUE(eventually([&] { return socket.stats().sent > 1000; }));
		sh(removal);
		EXPECT_THAT(refusal([&] { socket.flush(); }), HasSubstr("down or gone"));
		EXPECT_THAT(refusal([&] { socket.send(numbered(0)); }),
			    HasSubstr("ENODEV: the device near was removed"));
		EXPECT_EQ(socket.stats().sent + socket.stats().failed, UINT32_MAX);
		run("ip link delete far");
		add_pair("near", "far");
	}
}

TEST_F(Transmit, AFullLaneMakesItsSenderWaitOrTryAgainUntilItIsCancelled)
{
	pfq::socket socket = sender("near", { .queue_size = 64 << 10, .thread = true });
	pollfd descriptor{ .fd = socket.fd(), .events = POLLOUT };
	std::uint64_t queued = 1;

	socket.send(numbered(0), { .time = Clock::now() + 1h });
	ASSERT_EQ(poll(&descriptor, 1, 10'000), 1);
	while (socket.send(numbered(1), { .wait = false }))
		queued++;
	EXPECT_EQ(poll(&descriptor, 1, 0), 0);

	auto waiting = std::async(std::launch::async, [&] { socket.send(numbered(2)); });

	EXPECT_EQ(waiting.wait_for(100ms), std::future_status::timeout);
	socket.cancel();
	waiting.get();
	EXPECT_TRUE(delivers(far->socket, { numbered(2) }));
	EXPECT_EQ(socket.stats().cancelled, queued);
}

TEST_F(Transmit, NothingIsLeftUnsentByClosingOrByJustExiting)
{
	sender("near").send(numbered(0), { .time = Clock::now() + 50ms });
	EXPECT_TRUE(delivers(far->socket, { numbered(0) }));

	const pid_t child = fork();

	if (child == 0) {
		pfq::socket socket = sender("near");

		socket.send(numbered(1), { .count = 500 });
		socket.send(numbered(2), { .time = Clock::now() + 1h, .count = 7 });
		_exit(0);
	}
	waitpid(child, nullptr, 0);
	EXPECT_TRUE(delivers(far->socket, std::vector(500, numbered(1))));
	EXPECT_THAT(sh("dmesg | tail -n 5"), HasSubstr("closed with 7 frames unsent"));
}

TEST_F(Transmit, AProcessThatExitsWaitsOnceForAllItsSockets)
{
	constexpr int count = 15;
	const auto start = Clock::now();
	const pid_t child = fork();

	if (child == 0) {
		std::vector<pfq::socket> sockets;

		for (int i = 0; i < count; i++) {
			sockets.push_back(sender("near"));
			sockets.back().send(numbered(1));
			sockets.back().send(numbered(2), { .time = Clock::now() + 1h });
		}
		_exit(0);
	}
	waitpid(child, nullptr, 0);
	EXPECT_LT(Clock::now() - start, count * 2s);
	EXPECT_TRUE(delivers(far->socket, std::vector(count, numbered(1))));
}

// A lane with a thread, made through the ABI so that the test can write anywhere in it.
class RawLane {
public:
	static constexpr std::size_t size = 64 << 10;

	RawLane()
	{
		pfq_req_tx_setup setup{ .request = { .size = sizeof(setup) },
					.address = reinterpret_cast<std::uintptr_t>(words),
					.length = size,
					.device = "near",
					.flags = PFQ_LANE_THREAD };

		must(ioctl(socket.fd(), PFQ_IOC_TX_SETUP, &setup), "PFQ_IOC_TX_SETUP");
	}
	~RawLane() { munmap(words, size); }

	void push(std::uint32_t head)
	{
		pfq_req_tx_control request{ .request = { .size = sizeof(request) },
					    .action = PFQ_TX_PUSH };

		__atomic_store_n(words, head, __ATOMIC_SEQ_CST);
		must(ioctl(socket.fd(), PFQ_IOC_TX_CONTROL, &request), "PFQ_IOC_TX_CONTROL");
	}

	pfq::socket socket{ { .flags = PFQ_OPEN_NO_QUEUE } };
	std::uint32_t *words = static_cast<std::uint32_t *>(
		mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
};

TEST_F(Transmit, ARuntAndARecordThatOverrunsAreCounted)
{
	RawLane lane;
	std::uint32_t *records = lane.words + PFQ_TX_DATA / 4;

	records[2] = 64;
	records[22] = 8;
	records[28] = 65;
	lane.push(80 + 24 + 80);
	EXPECT_THAT(refusal([&] { lane.socket.flush(); }), HasSubstr("2 had an impossible length"));
	EXPECT_TRUE(delivers(far->socket, { Bytes(64) }));
}

TEST_F(Transmit, ScribblingOverALaneHarmsNobodyElse)
{
	RawLane lane;
	std::mt19937 random(5);

	far.reset();
	for (int round = 0; round < 200; round++) {
		lane.push(random() >> random() % 20);
		for (std::size_t i = 1; i < RawLane::size / 4; i++)
			lane.words[i] =
				i % 4 == 2 || random() % 64 == 0 ? random() >> random() % 32 : 0;
		lane.socket.cancel();
	}
	lane.words[0] = 0;
	EXPECT_GT(lane.socket.stats().failed, 0U);

	Member other({ .sources = { "far" } });

	sender("near").send(numbered(2));
	EXPECT_EQ(collect(other.socket, 1).back().bytes, numbered(2));
}

TEST_F(Transmit, AStackedDeviceHoldsTheSenderBackBeforeTheQdiscUnderItOverflows)
{
	sh("ip link add link near name upper up type macvlan && tc qdisc add dev near root tbf "
	   "rate 5mbit burst 2k limit 60k");

	pfq::socket socket = sender("upper");

	socket.send(numbered(0), { .count = 5000 });
	socket.flush();
	EXPECT_EQ(collect(far->socket, 5000).size(), 5000U);
}

TEST_F(Transmit, SniffersSeeWhatIsSentButTheSendersOwnGroupDoesNot)
{
	const pfq::join_options both{ .sources = { "near" }, .direction = PFQ_DIRECTION_BOTH };
	Member own(both);
	Member other(both);

	own.socket.add_lane("near");
	own.socket.send(numbered(0));
	own.socket.flush();
	Wire("near").send(numbered(1));
	EXPECT_TRUE(delivers(other.socket, { numbered(0), numbered(1) }));
	EXPECT_TRUE(delivers(own.socket, { numbered(1) }));
}

TEST_F(Transmit, APcapHandleSendsFromSeveralThreadsAndLeavesNothingWaiting)
{
	for (const std::string name : { "near", "pfq:near" }) {
		std::optional<Live> live = Live::open(name);
		const auto send_some = [&](unsigned port) {
			for (std::uint32_t i = 0; i < 500; i++)
				EXPECT_EQ(pcap_inject(*live, numbered(i, 100, port).data(), 100),
					  100);
		};

		EXPECT_EQ(pcap_sendpacket(*live, numbered(7).data(), 64), 0);
		EXPECT_TRUE(delivers(far->socket, { numbered(7) }));
		EXPECT_TRUE(live->take(0).empty());
		EXPECT_EQ(pcap_inject(*live, Bytes(70000).data(), 70000), PCAP_ERROR);
		EXPECT_EQ(pcap_sendpacket(*live, Bytes(5).data(), 5), PCAP_ERROR);

		auto second = std::async(std::launch::async, send_some, 2);

		send_some(1);
		second.get();
		live.reset();

		const auto flows = by_flow(bytes_of(collect(far->socket, 1000)));

		for (const unsigned port : { 1, 2 })
			for (std::uint32_t i = 0; i < 500; i++)
				ASSERT_EQ(flows.at(port).at(i), numbered(i, 100, port));
	}
	sh("pfq exec -- pcap-sender near 3000");
	EXPECT_EQ(collect(far->socket, 3000).size(), 3000U);

	const Live any = Live::open("pfq:any");

	EXPECT_EQ(pcap_inject(any, numbered(0).data(), 64), PCAP_ERROR);
	EXPECT_THAT(pcap_geterr(any), HasSubstr("names no device to send on"));
}

std::vector<std::uint64_t> sent_by_queue()
{
	std::istringstream counts(sh("ethtool -S igb | awk '/tx_queue_._packets/ { print $2 }'"));

	return { std::istream_iterator<std::uint64_t>(counts), {} };
}

TEST(Lanes, ShareFlowsSymmetricallyAmongHardwareQueues)
{
	sh("nic igb stock && ethtool -L igb combined 2 && nic igb stock");

	pfq::socket socket = sender("igb/0");
	const auto queues_used = [&](const std::vector<Layer> &packets) {
		const std::vector<std::uint64_t> before = sent_by_queue();
		std::vector<std::uint64_t> now;

		for (const Layer &packet : packets)
			socket.send(ether(packet));
		socket.flush();
		eventually([&] {
			now = sent_by_queue();
			return now.at(0) + now.at(1) == before[0] + before[1] + packets.size();
		});
		return (now[0] > before[0] ? 1 : 0) + (now[1] > before[1] ? 1 : 0);
	};
	std::vector<Layer> many;

	socket.add_lane("igb/1", { .thread = true });
	for (unsigned port = 1; port <= 6; port++) {
		std::vector<Layer> flow =
			fragments("10.0.0.1", "10.0.0.2", udp(port, 9, payload(300)), port, 104);

		flow.push_back(ip("10.0.0.2", "10.0.0.1", udp(9, port)));
		EXPECT_EQ(queues_used(flow), 1);
	}
	for (unsigned port = 0; port < 100; port++)
		many.push_back(ip("10.0.0.1", "10.0.0.2", udp(port, 9)));
	EXPECT_EQ(queues_used(many), 2);
	sh("ethtool -L igb combined 1");
}

TEST(Lanes, ABusyDriverHoldsTheSenderBackAndARebuiltOneReturnsSkbsToThePool)
{
	sh("nic igb rebuilt && ethtool -G igb tx 80 && ethtool -C igb tx-usecs 2000 && nic igb "
	   "rebuilt");

	Sniffer sniffer("igb-far");
	pfq::socket socket = sender("igb");
	const std::vector<Bytes> all = numbered_frames(3000);
	const std::uint64_t hits = proc_sum("cpus", "pool_hits");

	// The pool that refills is that of the CPU which takes the interrupt.
	for (const int cpu : { 0, 1 }) {
		std::async(std::launch::async, [&] {
			pin_to_cpu(cpu);
			for (const Bytes &frame : std::span(all).subspan(1500 * cpu, 1500))
				socket.send(frame);
			socket.flush();
		}).get();
	}
	EXPECT_TRUE(same_frames(sniffer.stop_after(all), all));
	EXPECT_GT(proc_sum("cpus", "pool_hits") - hits, 1000U);
	sh("ethtool -G igb tx 256 && ethtool -C igb tx-usecs 3");
}

} // namespace
