// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Rebuilt drivers, and frames that no emulated NIC can carry.
#include <sys/socket.h>

#include <future>

#include "testnic.hpp"

using namespace frames;

namespace {

TEST(RebuiltDrivers, CallTheModuleInPlaceOfTheKernel)
{
	for (const std::string driver : { "ixgbe", "i40e", "igb", "e1000e", "virtio_net" }) {
		const std::string symbols = sh("nm -u " + built("drivers", driver + ".ko"));

		EXPECT_THAT(symbols,
			    testing::ContainsRegex(" pfq_(napi_gro_receive|gro_receive_skb)\n"))
			<< driver;
		EXPECT_THAT(symbols, testing::ContainsRegex(" pfq_+napi_alloc_skb\n")) << driver;
		EXPECT_THAT(symbols,
			    testing::Not(testing::ContainsRegex(
				    " (napi_gro_receive|gro_receive_skb|napi_build_skb)\n")));
	}
}

TEST(RebuiltDrivers, LeaveTheVendorsFolderAsItWas)
{
	EXPECT_THAT(sh("nm -u " + built("tests", "testnic.ko")),
		    HasSubstr(" pfq_napi_gro_frags\n"));
	EXPECT_EQ(sh("ls -A " PFQ_TOP "/tests/vm/testnic | grep -v '^[a-z]*\\.[ch]$'"),
		  "Makefile\n");
}

TEST(RebuiltDrivers, IxgbeAndI40eLoadAndHoldTheModule)
{
	for (const std::string driver : { "ixgbe", "i40e" }) {
		sh("nic " + driver + " rebuilt");
		EXPECT_TRUE(std::filesystem::exists("/sys/module/pfq/holders/" + driver));
		sh("rmmod " + driver);
	}
}

TEST(RebuiltDrivers, APathCanBeInsistedOnButNotChangedUnderOtherGroups)
{
	sh("nic igb rebuilt");
	Member on_tap({ .sources = { "igb" }, .ingress = PFQ_INGRESS_TAP, .promiscuous = true });

	EXPECT_EQ(on_tap.group_stats().paths, 1U << PFQ_INGRESS_TAP);
	EXPECT_THAT(
		refusal([] { Member({ .sources = { "igb" }, .ingress = PFQ_INGRESS_DRIVER }); }),
		HasSubstr("EBUSY: other groups use the tap path on igb"));
	EXPECT_THAT(refusal([] { Member({ .sources = { "lo" }, .ingress = PFQ_INGRESS_DRIVER }); }),
		    HasSubstr("lo has no driver path: rebuild its driver with pfq-omatic"));
	Wire("igb-far").send(numbered_frames(100));
	EXPECT_TRUE(delivers(on_tap.socket, numbered_frames(100)));
}

TEST(RebuiltDrivers, ASourceCanBeOneHardwareQueue)
{
	sh("nic igb rebuilt && ethtool -L igb combined 2 && nic igb rebuilt");
	Member both({ .sources = { "igb" }, .promiscuous = true });
	Member second({ .sources = { "igb/1" } });
	std::vector<Bytes> all;
	std::vector<Bytes> on_second;

	for (unsigned host = 1; host <= 200; host++)
		all.push_back(ether(ip("10.1.0." + std::to_string(host), "10.2.0.1", udp(1, 2))));
	Wire("igb-far").send(all);
	for (const Captured &packet : collect(both.socket, all.size()))
		if (packet.header.queue == 1)
			on_second.push_back(packet.bytes);

	EXPECT_THAT(on_second.size(), testing::AllOf(testing::Gt(40), testing::Lt(160)));
	EXPECT_TRUE(delivers(second.socket, on_second));
	EXPECT_THAT(refusal([] { Member({ .sources = { "igb/2" } }); }),
		    HasSubstr("igb has no queue 2, only 0 to 1"));
	sh("ethtool -L igb combined 1");
}

TEST(RebuiltDrivers, UnloadingOneUnderTrafficEndsItsSource)
{
	sh("nic igb rebuilt");
	Member member({ .sources = { "igb" }, .promiscuous = true });
	auto sender =
		std::async(std::launch::async, [] { Wire("igb-far").send(numbered_frames(3000)); });

	ASSERT_FALSE(member.socket.read(15s).empty());
	sh("rmmod igb");
	EXPECT_THAT(refusal([&] { collect(member.socket, 4000); }),
		    HasSubstr("ENODEV: the device igb was removed"));
	sh("nic igb rebuilt");
	sender.get();
}

class TestNic : public testing::Test {
protected:
	void SetUp() override
	{
		sh("insmod " + built("tests", "testnic.ko") + " && ip link set testnic up");
	}
	void TearDown() override { sh("rmmod testnic"); }
};

TEST_F(TestNic, EveryWayOfReceivingDeliversOnceToBothPfqAndTheHost)
{
	const Mac own = mac_of("testnic");
	const Descriptor server = bound_socket(SOCK_DGRAM, 9);
	Member member({ .sources = { "testnic" }, .program = "udp >-> port 9" });
	const Wire wire("testnic");

	sh("ip address add 10.9.0.1/24 dev testnic");
	ASSERT_EQ(member.group_stats().paths, 1U << PFQ_INGRESS_DRIVER);
	for (unsigned way = 0; way < 6; way++) {
		std::vector<Bytes> all = numbered_frames(200, 300);
		Bytes got(4);

		sh("echo " + std::to_string(way) + " >/sys/module/testnic/parameters/way");
		all.push_back(numbered(way, 300, 1000, own));
		wire.send(all);
		must(recv(server, got.data(), got.size(), 0), "recv");
		EXPECT_EQ(got, big_endian(way, 4));
		EXPECT_TRUE(delivers(member.socket, all)) << "way " << way;
	}
}

// The host empties the pool. This driver's skbs are all small, as with a copy-break.
TEST_F(TestNic, ThePoolRefillsFromSmallSkbs)
{
	const Member member({ .sources = { "testnic" } });
	const Wire wire("testnic");

	wire.send(std::vector(1000, numbered(0, 64, 1000, mac_of("testnic"))));
	member.await_seen(1000);

	const auto misses = proc_sum("cpus", "pool_misses");

	wire.send(numbered_frames(2000));
	member.await_seen(3000);
	EXPECT_LE(proc_sum("cpus", "pool_misses") - misses, 200U);
}

// A stock driver frees what it has sent, so skbs lent to it would never come back.
TEST(RebuiltDrivers, SendingOnAStockDriverLeavesThePoolToTheReceiver)
{
	sh("nic igb rebuilt");
	const Member member({ .sources = { "igb" }, .promiscuous = true });
	pfq::socket sender({ .flags = PFQ_OPEN_NO_QUEUE });

	sender.add_lane("igb-far");

	const auto misses = proc_sum("cpus", "pool_misses");
	const auto spare = proc_sum("cpus", "pool_skbs");

	for (unsigned sent = 0; sent < 4000; member.await_seen(sent)) {
		for (const Bytes &frame : numbered_frames(50))
			sender.send(frame);
		sender.flush();
		sent += 50;
	}
	// A longer batch than any before makes the pool grow, by missing.
	EXPECT_LE(proc_sum("cpus", "pool_misses") - misses + spare,
		  proc_sum("cpus", "pool_skbs") + 40);
}

// The host refuses such a frame to an ordinary socket, but only if its skb is marked.
// Way 4 is netif_rx(), which PFQ does not replace.
TEST_F(TestNic, APoolSkbRoundEmergencyMemoryIsMarkedOnWhicheverDevice)
{
	const Member member({ .sources = { "testnic" } });
	const Descriptor listener = bound_socket(SOCK_DGRAM, 9);
	const auto try_way = [&](int way, const Mac &to) {
		const Wire wire("testnic");
		const auto datagram = [&](std::size_t size) {
			return ether(ip("10.9.0.2", "10.9.0.1", udp(1, 9, payload(size - 42))), to);
		};
		std::array<char, 1000> data{};

		SCOPED_TRACE(testing::PrintToString(std::pair(way, to)));
		pin_to_cpu(0);
		// The driver takes turns with a page of its own and the tail of a compound one.
		for (int turn = 0; turn < 2; turn++) {
			const auto seen = member.group_stats().seen;

			std::ofstream("/sys/module/testnic/parameters/way") << 0;
			wire.send(numbered(0)); // leaves its skb in the pool
			member.await_seen(seen + 1);
			std::ofstream("/sys/module/testnic/parameters/way") << way;

			const auto hits = proc_sum("cpus", "pool_hits");

			wire.send(datagram(933));
			ASSERT_TRUE(
				eventually([&] { return proc_sum("cpus", "pool_hits") > hits; }));
		}
		wire.send(datagram(934));
		EXPECT_EQ(recv(listener, data.data(), data.size(), 0), 934 - 42);
	};

	sh("ip address add 10.9.0.1/24 dev testnic");
	sh("echo 1 >/sys/module/testnic/parameters/switching");
	for (const int way : { 0, 2, 3, 4 })
		for (const Mac &to : { mac_of("testnic"), Mac{} })
			std::async(std::launch::async, try_way, way, to).get();
}

// The driver warns if it has to send while it completes a poll.
TEST_F(TestNic, TheHostDoesNotAnswerUnderTheLocksOfADriverWithoutGro)
{
	const Bytes to_closed_port =
		ether(ip("10.9.0.2", "10.9.0.1", udp(1, 7)), mac_of("testnic"));
	Member member({ .sources = { "testnic" }, .program = "icmp" });

	sh("ip address add 10.9.0.1/24 dev testnic && "
	   "ip neighbour add 10.9.0.2 lladdr 2:0:0:0:0:9 dev testnic");
	sh("echo 2 >/sys/module/testnic/parameters/way");
	Wire("testnic").send(to_closed_port);
	EXPECT_EQ(collect(member.socket, 1).size(), 1U);
}

TEST_F(TestNic, ADriverWithoutGroThatHoldsNoLockCompletesAtOnce)
{
	Member member({ .sources = { "testnic" } });

	sh("echo 3 >/sys/module/testnic/parameters/way");
	Wire("testnic").send(numbered(0));
	EXPECT_EQ(collect(member.socket, 1).size(), 1U);
	EXPECT_EQ(read_file("/sys/module/testnic/parameters/unfinished_polls"), "0\n");
}

TEST_F(TestNic, All256HardwareQueuesCanBeSourcesAndSteeredByOnBothPaths)
{
	for (const pfq_ingress path : { PFQ_INGRESS_DRIVER, PFQ_INGRESS_TAP }) {
		std::vector<Member> members = members_of(
			{ .sources = { "testnic" }, .program = "steer_rx_queue", .ingress = path },
			65, { .queue_size = 64 << 10 });
		Member last_queue({ .sources = { "testnic/255" } });
		std::vector<std::vector<Bytes>> expected(members.size());
		const Wire wire("testnic");

		for (unsigned queue = 0; queue < 256; queue++) {
			expected[queue % members.size()].push_back(numbered(queue, 256 + queue));
			wire.send(numbered(queue, 256 + queue));
		}
		for (unsigned index = 0; index < members.size(); index++)
			ASSERT_THAT(
				bytes_of(collect(members[index].socket, expected[index].size())),
				testing::UnorderedElementsAreArray(expected[index]));
		EXPECT_TRUE(delivers(last_queue.socket, { numbered(255, 511) }));
	}
}

TEST_F(TestNic, AdapterTimestampsAreTheDrivers)
{
	Member member({ .sources = { "testnic" } }, pfq::any_group,
		      { .timestamps = PFQ_TIME_ADAPTER });

	for (const unsigned size : { 777, 778 }) {
		Wire("testnic").send(numbered(0, size));

		const pfq_packet header = collect(member.socket, 1).at(0).header;

		EXPECT_EQ(header.time_ns, size);
		EXPECT_EQ(header.flags, PFQ_PACKET_ADAPTER_TIME);
	}
	EXPECT_THAT(refusal([&] { member.socket.bind(member.group, "lo"); }),
		    HasSubstr("lo cannot timestamp every packet"));
}

TEST_F(TestNic, ADriversPointerToItsStampIsNoTimeOnAnUpperDevice)
{
	const Bytes frame = ether(vlan(5, ip("10.0.0.1", "10.0.0.2", udp(1, 2, payload(100)))));
	const pfq::open_options adapter{ .timestamps = PFQ_TIME_ADAPTER };

	sh("ip link add link testnic name upper up type vlan id 5");

	Member lower({ .sources = { "testnic" }, .ingress = PFQ_INGRESS_TAP }, pfq::any_group,
		     adapter);
	Member upper({ .sources = { "upper" } }, pfq::any_group, adapter);

	Wire("testnic").send(frame);
	EXPECT_EQ(collect(lower.socket, 1).at(0).header.time_ns, frame.size());

	const pfq_packet header = collect(upper.socket, 1).at(0).header;

	EXPECT_EQ(header.flags & PFQ_PACKET_ADAPTER_TIME, 0);
	EXPECT_LE(header.time_ns / 1000000000, std::time(nullptr) + 1U);
}

// It could as well come back into another NIC, whose driver would misread the pointer.
TEST_F(TestNic, NorOnceTheFrameHasBeenSentOn)
{
	const Bytes frame = ether(vlan(5, ip("10.0.0.1", "10.0.0.2", udp(1, 2, payload(100)))),
				  mac_of("testnic"));
	const auto redirect = [](const std::string &from, const std::string &side,
				 const std::string &to) {
		sh("tc qdisc add dev " + from + " clsact && tc filter add dev " + from +
		   " ingress matchall action mirred " + side + " redirect dev " + to);
	};

	sh("ip link add link testnic name upper up type vlan id 5");
	sh("ip link add there up type veth peer name back && ip link set back up");
	redirect("upper", "egress", "there");
	redirect("back", "ingress", "testnic");

	Member member({ .sources = { "testnic" }, .ingress = PFQ_INGRESS_TAP }, pfq::any_group,
		      { .timestamps = PFQ_TIME_ADAPTER });

	Wire("testnic").send(frame);

	const auto packets = collect(member.socket, 2);

	sh("ip link delete there");
	ASSERT_EQ(packets.size(), 2);
	EXPECT_EQ(packets[0].header.flags, PFQ_PACKET_ADAPTER_TIME);
	EXPECT_EQ(packets[1].header.flags, 0);
}

// Whole pages, halves of one, and pages behind a copied head.
class PagePool : public testing::TestWithParam<const char *> {};

TEST_P(PagePool, SkbsComeFromPfqsPoolAndPagesGoBackToTheDrivers)
{
	if (strverscmp(sh("uname -r").c_str(), "5.14") < 0)
		GTEST_SKIP() << "this kernel cannot return an skb's pages to a page_pool";

	const LoadedNic nic(GetParam());
	Member member({ .sources = { "testnic" } });
	// Withheld from the host, this one takes the rest of its batch the slower way to the pool.
	std::vector<Bytes> all{ numbered(0, 300, 1000, mac_of("testnic")) };
	const Member firewall(
		{ .sources = { "testnic" }, .program = "drop", .host = PFQ_HOST_EXCLUSIVE });
	const auto hits = proc_sum("cpus", "pool_hits");

	for (unsigned i = 1; i < 30; i++)
		all.insert(all.begin() + i / 2, numbered(i, std::array{ 64, 1514, 9000 }[i % 3]));
	for (unsigned round = 0; round < 20; round++) {
		std::ofstream("/sys/class/net/testnic/threaded") << round / 10;
		nic.receive_together(all);
		ASSERT_TRUE(delivers(member.socket, all));
	}
	EXPECT_GT(proc_sum("cpus", "pool_hits") - hits, 17 * all.size());
	EXPECT_LT(nic.get("pool_pages"), 200U);
}

INSTANTIATE_TEST_SUITE_P(Buffers, PagePool,
			 testing::Values("buffers=2", "buffers=3", "buffers=2 copy_break=1"));

// A new queue's byte limit is 0, so the first frame of a burst reaches it.
TEST(ByteQueueLimits, ABurstThatReachesTheLimitStillEndsWithADoorbell)
{
	const LoadedNic nic("byte_limits=1");
	const std::vector<Bytes> all = numbered_frames(200, 1000);
	Member member({ .sources = { "testnic" } });
	pfq::socket sender({ .flags = PFQ_OPEN_NO_QUEUE });

	sender.add_lane("testnic");
	for (const Bytes &frame : all)
		sender.send(frame);

	auto flushed = std::async(std::launch::async, [&] { sender.flush(); });

	EXPECT_TRUE(delivers(member.socket, all));
	sh("ip link set testnic down"); // which would end a stalled flush
}

// Both devices split large frames into pages.
class LargeFrames : public TestNic, public testing::WithParamInterface<std::string> {
protected:
	void SetUp() override
	{
		TestNic::SetUp();
		sh("ip link set lo mtu 262144");
	}
};

TEST_P(LargeFrames, AreWholeOrElseVisiblyTruncatedAndCounted)
{
	const pfq::join_options join{ .sources = { GetParam() } };
	Member whole(join);
	Member snapped(join, pfq::any_group, { .snaplen = 65535 });
	Member small(join, pfq::any_group, { .queue_size = 64 << 10 });
	const Wire wire(GetParam());

	for (const std::size_t size : { 65534, 65535, 65536, 65537, 80066, 130000 }) {
		const Bytes frame = ether({ payload(size - 14, size) });

		wire.send(frame);
		EXPECT_TRUE(delivers(whole.socket, { frame }));
		for (Member *member : { &snapped, &small }) {
			const Captured got = collect(member->socket, 1).at(0);

			EXPECT_EQ(got.header.len, size);
			EXPECT_EQ(got.bytes.size(),
				  std::min<std::size_t>(size, member->socket.stats().snaplen));
			EXPECT_TRUE(std::equal(got.bytes.begin(), got.bytes.end(), frame.begin()));
		}
	}
	EXPECT_EQ(whole.socket.stats().truncated, 0U);
	EXPECT_EQ(snapped.socket.stats().truncated, 4U);
	EXPECT_EQ(small.socket.stats().truncated, 6U);
}

// As a sender's segmentation offload leaves them. BIG TCP puts 0 for a length that does not fit.
TEST_P(LargeFrames, OfTcpAreWholeAlsoInATunnel)
{
	Member member({ .sources = { GetParam() }, .program = "inner steer_flow" });
	const Layer large = ip("10.0.0.1", "10.0.0.2", tcp(1024, 80, payload(60000)));
	std::vector<Bytes> all{ ether(large), ether(vlan(5, large)),
				ether(ip("fd00::1", "fd00::2", tcp(1024, 80, payload(65000)))) };

	for (const Tunnel &tunnel : tunnels())
		all.push_back(ether(ip("192.0.2.1", "192.0.2.2", tunnel.wrap(large, 1))));
	all.push_back(ether(large) + payload(70000));
	std::fill_n(&all.back().at(16), 2, 0);
	Wire(GetParam()).send(all);
	EXPECT_TRUE(delivers(member.socket, all));
}

TEST_P(LargeFrames, OfThePublicCapturesAreWhole)
{
	SKIP_WITHOUT_CAPTURES();
	Member member({ .sources = { GetParam() } });

	for (const char *name : { "gso-ipv4.pcap", "bigtcp-ipv4.pcap", "vxlan-mirror-jumbo.pcap",
				  "tcp-large-frames.pcapng" }) {
		const std::vector<Bytes> all = read_capture(captures_folder() / name);

		Wire(GetParam()).send(all);
		EXPECT_TRUE(delivers(member.socket, all)) << name;
	}
}

INSTANTIATE_TEST_SUITE_P(On, LargeFrames, testing::Values("lo", "testnic"),
			 [](const auto &test) { return test.param; });

} // namespace
