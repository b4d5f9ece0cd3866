// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What the drivers of real cards do, and those of QEMU's do not. The test NIC plays each.
#include <linux/net_tstamp.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstring>
#include <thread>

#include "testnic.hpp"

using namespace frames;

namespace {

pfq::join_options on(pfq_ingress path)
{
	return { .sources = { "testnic" }, .ingress = path };
}

unsigned long in_devices(const std::string &column)
{
	return std::stoul(proc_table("devices").at(0).at(column));
}

std::string path_in_use()
{
	return proc_table("devices").at(0).at("path");
}

// As ptp4l would.
void start_stamping()
{
	hwtstamp_config config{ .rx_filter = HWTSTAMP_FILTER_PTP_V2_EVENT };
	ifreq request{ .ifr_ifrn = { "testnic" } };

	request.ifr_data = reinterpret_cast<char *>(&config);
	must(ioctl(bound_socket(SOCK_DGRAM, 0), SIOCSHWTSTAMP, &request), "SIOCSHWTSTAMP");
}

class XdpQuirks : public testing::Test {
protected:
	void SetUp() override
	{
		if (!has_xdp_path())
			GTEST_SKIP() << "the module has no xdp path on this kernel";
	}
};

TEST_F(XdpQuirks, AFrameWithAnEmptyHeadIsWholeAndIsJudgedByItsAddress)
{
	const LoadedNic nic("xdp=1 stock=1 empty_head=1");
	Member every(on(PFQ_INGRESS_XDP));
	Member own({ .sources = { "testnic" }, .program = "filter is_incoming_host" });
	const Bytes for_host = numbered(3, 900, 1000, mac_of("testnic"));
	const std::vector<Bytes> all{ numbered(0), numbered(1, 1514), for_host, numbered(2, 300) };

	Wire("testnic").send(all);
	EXPECT_TRUE(delivers(every.socket, all));
	every.await_seen(all.size());
	EXPECT_EQ(path_in_use(), "xdp");
	EXPECT_EQ(in_devices("kept_from_host"), 3U);
	EXPECT_TRUE(delivers(own.socket, { for_host }));
}

TEST_F(XdpQuirks, FramesHaveNoTrailerOnceAMemberWantsTheAdaptersTime)
{
	const LoadedNic nic("xdp=1 stock=1 trailer=1");
	Member first(on(PFQ_INGRESS_XDP));

	start_stamping();

	Member timed({ .sources = { "testnic" } }, pfq::any_group,
		     { .timestamps = PFQ_TIME_ADAPTER });

	EXPECT_EQ(path_in_use(), "tap");
	Wire("testnic").send(numbered(0, 777));
	EXPECT_TRUE(delivers(first.socket, { numbered(0, 777) }));
	EXPECT_EQ(collect(timed.socket, 1).at(0).header.time_ns, 777U);
}

TEST_F(XdpQuirks, NorSoonAfterAnotherProgramHasTurnedStampingOn)
{
	const LoadedNic nic("xdp=1 stock=1 trailer=1");
	Member member(on(PFQ_INGRESS_XDP));
	const Wire wire("testnic");

	wire.send(numbered(0));
	EXPECT_TRUE(delivers(member.socket, { numbered(0) }));
	start_stamping();
	for (unsigned i = 0; i < 100 && path_in_use() == "xdp"; i++) {
		wire.send(numbered(0));
		collect(member.socket, 1);
		std::this_thread::sleep_for(10ms);
	}
	EXPECT_EQ(path_in_use(), "tap");
	wire.send(numbered_frames(10));
	EXPECT_TRUE(delivers(member.socket, numbered_frames(10)));
}

TEST_F(XdpQuirks, APollEndsInAFloodThoughDropsDoNotCountAgainstItsBudget)
{
	const LoadedNic nic("xdp=1 stock=1 free_drops=1 flood_ms=600");
	const Member member(on(PFQ_INGRESS_XDP));

	Wire("testnic").send(numbered(0));
	std::this_thread::sleep_for(700ms);
	member.await_seen(frames_received("testnic"));
	EXPECT_GT(member.group_stats().seen, 1000U);
	EXPECT_LT(nic.get("longest_poll_ms"), 300U);
	EXPECT_EQ(path_in_use(), "xdp");
}

// They are longer than the MTU, as on a mirror port, so they get on the cable by way of tc.
TEST_F(XdpQuirks, FramesThatSkipTheProgramComeThroughTheTapOnce)
{
	const LoadedNic nic("xdp=1 stock=1 one_buffer=1");
	Member member(on(PFQ_INGRESS_XDP));
	const Mac own = mac_of("testnic");
	const std::vector<Bytes> all{ numbered(0),
				      numbered(1, 3000),
				      numbered(2, 1514, 1000, own),
				      numbered(3, 9000, 1000, own),
				      numbered(4, 2000, 1000, own),
				      numbered(5) };

	sh("ip link add feed mtu 9000 up type dummy && tc qdisc add dev feed clsact && "
	   "tc filter add dev feed egress matchall action mirred egress redirect dev testnic");
	Wire("feed").send(all);
	sh("ip link delete feed");
	EXPECT_THAT(bytes_of(collect(member.socket, all.size())),
		    testing::UnorderedElementsAreArray(all));
}

TEST_F(XdpQuirks, AutoTakesAPortThatNothingElseUses)
{
	const LoadedNic nic("xdp=1 stock=1");
	const Member member(on(PFQ_INGRESS_AUTO));

	EXPECT_EQ(path_in_use(), "xdp");
	EXPECT_EQ(nic.get("resets"), 1U);
}

TEST_F(XdpQuirks, AutoDoesNotResetAPortThatHasRulesOrStamps)
{
	for (const bool stamps : { false, true }) {
		const LoadedNic nic(stamps ? "xdp=1 stock=1" : "xdp=1 stock=1 rules=1");

		if (stamps)
			start_stamping();

		const Member member(on(PFQ_INGRESS_AUTO));

		EXPECT_EQ(path_in_use(), "tap") << "stamps " << stamps;
		EXPECT_EQ(nic.get("resets"), 0U) << "stamps " << stamps;
	}
}

std::string name_of(const testing::TestParamInfo<pfq_ingress> &test)
{
	return test.param == PFQ_INGRESS_TAP ? "Tap" : "Driver";
}

class Quirks : public testing::TestWithParam<pfq_ingress> {
protected:
	void SetUp() override { set_linger(1); }
	void TearDown() override { set_linger(30); }
};

TEST_P(Quirks, TheAdaptersTimeIsReadBeforeItsBufferIsReused)
{
	const LoadedNic nic("buffers=1 reuse_stamps=1");
	Member member(on(GetParam()), pfq::any_group, { .timestamps = PFQ_TIME_ADAPTER });
	std::vector<Bytes> all;

	for (unsigned size = 100; size < 200; size++)
		all.push_back(numbered(size, size));
	nic.receive_together(all);

	const auto packets = collect(member.socket, all.size());

	ASSERT_EQ(packets.size(), all.size());
	for (const Captured &packet : packets)
		ASSERT_EQ(packet.header.time_ns, packet.header.len);
}

TEST_P(Quirks, ADedicatedPortMergesNothingWhileAGroupIsBound)
{
	for (const std::string feature : { "large-receive-offload", "rx-gro-hw" }) {
		const LoadedNic nic("merging=1 buffers=1");

		SCOPED_TRACE(feature);
		sh("ethtool -K testnic " + (feature == "rx-gro-hw" ? feature : "lro") + " on");
		{
			Member member(on(GetParam()));

			ASSERT_FALSE(has_feature("testnic", feature));
			nic.receive_together(bulk_tcp(20));
			EXPECT_TRUE(delivers(member.socket, bulk_tcp(20)));
		}
		EXPECT_TRUE(eventually([&] { return has_feature("testnic", feature); }));
		EXPECT_EQ(nic.get("resets"), 3U);
	}
}

TEST_P(Quirks, OnAPortInUseHardwareGroStaysOnAndItsFramesAreSplit)
{
	const LoadedNic nic("merging=1 buffers=1");

	sh("ethtool -K testnic rx-gro-hw on && ip address add 10.9.0.1/24 dev testnic");

	Member member(on(GetParam()));

	nic.receive_together(bulk_tcp(20));
	EXPECT_EQ(frames_received("testnic"), 1U);
	ASSERT_TRUE(eventually([&] { return member.group_stats().seen > 0; }));
	EXPECT_EQ(nic.get("resets"), 1U);
	if (GetParam() == PFQ_INGRESS_DRIVER || strverscmp(sh("uname -r").c_str(), "6.10") > 0) {
		EXPECT_TRUE(delivers(member.socket, bulk_tcp(20)));
		return;
	}

	// This kernel's own GRO has lost the IP IDs.
	const auto packets = collect(member.socket, 1);

	ASSERT_EQ(packets.size(), 1U);
	EXPECT_EQ(packets[0].bytes.size(), 54U + 20 * 1460);
	EXPECT_EQ(packets[0].header.flags, PFQ_PACKET_MERGED);
	EXPECT_EQ(in_devices("merged"), 1U);
}

// LRO gives only the mean size of its segments, whether or not it claims that they can be split.
TEST_P(Quirks, OnAPortInUseLroStaysOnAndItsFramesAreFlaggedAndCounted)
{
	const LoadedNic nic("merging=1 buffers=1");

	sh("ethtool -K testnic lro on && ip address add 10.9.0.1/24 dev testnic");

	Member member(on(GetParam()));

	for (const unsigned typed : { 0, 1 }) {
		SCOPED_TRACE(typed);
		nic.set("lro_type", typed);
		nic.receive_together(bulk_tcp(20));

		const auto packets = collect(member.socket, 1);

		ASSERT_EQ(packets.size(), 1U);
		EXPECT_EQ(packets[0].bytes.size(), 54U + 20 * 1460);
		EXPECT_EQ(packets[0].header.flags, PFQ_PACKET_MERGED);
		EXPECT_EQ(in_devices("merged"), typed + 1);
	}
	Wire("testnic").send(numbered(0));
	EXPECT_EQ(collect(member.socket, 1).at(0).header.flags, 0);
	EXPECT_EQ(nic.get("resets"), 1U);
}

INSTANTIATE_TEST_SUITE_P(On, Quirks, testing::Values(PFQ_INGRESS_TAP, PFQ_INGRESS_DRIVER), name_of);

} // namespace
