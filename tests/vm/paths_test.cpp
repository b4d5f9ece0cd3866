// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What must hold on every driver and on every receive path.
#include <future>
#include <random>

#include "engine/offline_group.hpp"
#include "live.hpp"
#include "path.hpp"

using namespace frames;

namespace {

std::vector<Bytes> tagged_frames()
{
	const Layer web = ip("10.0.0.1", "10.0.0.2", tcp(1024, 80, payload(300), 0x02));
	const Layer dns = ip("fd00::1", "fd00::2", udp(1024, 53));

	return { ether(web),
		 ether(vlan(100, web)),
		 ether(vlan(0xa000 | 100, dns)),
		 ether(vlan(0x1000 | 200, web)),
		 ether(vlan(0, web)),
		 ether(vlan(0xe000, dns)),
		 ether(vlan(100, vlan(7, web), 0x88a8)),
		 ether(vlan(100, vlan(7, dns), 0x9100)),
		 ether(vlan(4095, vlan(2, vlan(3, web)))),
		 ether(vlan(100, arp()), everyone),
		 ether(mpls(16, web)),
		 ether(dns) };
}

// The smallest sizes have no room for IP. Every third frame has a tag, which a NIC may strip.
std::vector<Bytes> frames_of_sizes(std::size_t smallest, std::size_t largest, std::size_t step)
{
	std::vector<Bytes> all;

	for (std::size_t size = largest; size >= smallest; size -= step) {
		if (size < 64)
			all.push_back(ether({ payload(size - 14, size) }));
		else if (all.size() % 3 == 1)
			all.push_back(ether(vlan(5, ip("10.0.0.1", "10.0.0.2",
						       udp(1, 2, payload(size - 46, size))))));
		else
			all.push_back(numbered(size, size));
	}
	return all;
}

TEST_P(Path, StatisticsNameThePath)
{
	const Member member(everything);

	const auto [path, name] = xdp	  ? std::pair(PFQ_INGRESS_XDP, +"xdp") :
				  rebuilt ? std::pair(PFQ_INGRESS_DRIVER, +"driver") :
					    std::pair(PFQ_INGRESS_TAP, +"tap");

	EXPECT_EQ(member.group_stats().paths, 1U << path);
	EXPECT_EQ(proc_table("devices").at(0).at("path"), name);
}

TEST_P(Path, GeneratedFramesComeOutByteForByteAndInOrder)
{
	Member member(everything);

	expect_whole(member, varied_traffic());
	expect_whole(member, frames_of_sizes(14, 1514, 7));
	allow_jumbo_frames();
	expect_whole(member, frames_of_sizes(1515, 9114, 149));
	EXPECT_EQ(member.socket.stats().truncated, 0U);
}

TEST_P(Path, PublicCapturesComeOutByteForByteAndInOrder)
{
	SKIP_WITHOUT_CAPTURES();
	Member member(everything);

	expect_captures_whole(member);
	allow_jumbo_frames();
	expect_captures_whole(member);
	set_vlan_offload("off");
	expect_captures_whole(member, "vlan");
	expect_captures_whole(member, "qinq");
	set_vlan_offload("on");
	EXPECT_EQ(member.socket.stats().truncated, 0U);
}

TEST_P(Path, VlanTagsAreThoseOfTheWire)
{
	Member member(everything);

	for (const char *offload : { "off", "on" }) {
		set_vlan_offload(offload);
		Wire(far).send(tagged_frames());
		EXPECT_TRUE(delivers(member.socket, tagged_frames())) << "offload " << offload;
	}
}

std::vector<Bytes> chosen_by_libpcap(const std::string &expression)
{
	std::vector<Bytes> all;

	Namespace().enter([&] {
		sh("echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6");
		sh("ip link add name near up type veth peer name far && ip link set far up");

		const Live stock = Live::open("near", {}, [](pcap_t *handle) {
			pcap_set_immediate_mode(handle, 1);
			pcap_set_snaplen(handle, 2000);
		});

		stock.filter(expression);
		Wire("far").send(tagged_frames());
		all = stock.bytes(0);
	});
	return all;
}

TEST_P(Path, FiltersChooseWhatLibpcapChoosesOnALiveDevice)
{
	const auto expressions = { "vlan 100",
				   "tcp port 80",
				   "vlan and vlan 7",
				   "not vlan",
				   "ether[12:2] = 0x8100 and greater 84",
				   "ether[340:2] != 0" };
	static std::map<std::string, std::vector<Bytes>> chosen;
	Member member(everything);
	const Wire wire(far);
	std::uint64_t sent = 0;

	for (const char *expression : expressions) {
		if (!chosen.contains(expression)) {
			chosen[expression] = chosen_by_libpcap(expression);
		}
		ASSERT_THAT(chosen[expression].size(),
			    testing::AllOf(testing::Gt(0), testing::Lt(12)))
			<< expression;

		member.socket.set_filter(PcapFilter(expression).view());
		wire.send(tagged_frames());
		member.await_seen(sent += tagged_frames().size());
		EXPECT_TRUE(delivers(member.socket, chosen[expression])) << expression;
	}
}

TEST_P(Path, RaisingTheMtuDuringACaptureGivesWholeJumboFrames)
{
	Member member(everything);
	std::vector<Bytes> all;

	if (!can_take_jumbo_frames()) {
		EXPECT_NE(run("ip link set " + near + " mtu 9100").status, 0);
		GTEST_SKIP() << "the driver takes no jumbo frames under XDP";
	}
	allow_jumbo_frames();
	for (const std::size_t size : { 60, 255, 256, 1514, 1600, 2048, 2049, 3073, 4097, 9000 })
		all.push_back(numbered(size, size));
	all.push_back(ether(vlan(9, ip("10.0.0.1", "10.0.0.2", udp(1, 2, payload(8000))))));
	all.push_back(numbered(0, largest_frame()));
	Wire(far).send(all);
	EXPECT_TRUE(delivers(member.socket, all));
}

// Frames for the host take another way through the module than those for other hosts.
TEST_P(Path, ANumberedFlowStaysInOrderAcrossSwapsAndFlushes)
{
	const Mac own = mac_of(near);
	Member member(everything);
	std::vector<Bytes> all(4000);

	for (std::uint32_t i = 0; i < all.size(); i++)
		all[i] = numbered(i, 60 + i % 200, 1000, i % 37 == 0 ? own : other_host);

	auto sender = std::async(std::launch::async, [&] { send_in_order(all); });
	auto swapper = std::async(std::launch::async, [&] {
		for (int i = 0; sender.wait_for(5ms) != std::future_status::ready; i++)
			member.socket.set_program(member.group,
						  i % 2 != 0 ? "steer_flow" : "udp >-> steer_ip");
	});

	EXPECT_TRUE(delivers(member.socket, all));
	swapper.get();
	sender.get();
}

TEST_P(Path, SteeringKeepsFlowsTogetherAndInOrderAndTheHashIsTheInterpreters)
{
	pfq::join_options join = everything;
	std::vector<Bytes> all;

	for (const Bytes &frame : many_flows(300)) {
		all.push_back(frame);
		if (all.size() % 32 < 8)
			all.back().resize(1000);
		if (all.size() % 7 == 0)
			all.push_back(tagged_frames()[all.size() % tagged_frames().size()]);
	}
	all = for_the_cable(all);
	join.key = 7;

	const auto shares = [&](const char *program) {
		join.program = program;

		std::vector<Member> members = members_of(join, 3, { .queue_size = 1 << 20 });
		std::vector<std::vector<std::pair<std::uint32_t, Bytes>>> got;

		send_in_order(all);
		members.front().await_seen(all.size());
		for (Member &member : members) {
			got.emplace_back();
			for (const Captured &packet :
			     collect(member.socket, member.socket.stats().delivered))
				got.back().emplace_back(packet.header.hash, packet.bytes);
			EXPECT_GT(got.back().size(), 50U);
		}
		EXPECT_EQ(members.front().group_stats().steered, all.size());
		return got;
	};

	EXPECT_TRUE(shares("steer_flow") == shares("inc 0 >-> steer_flow"));
}

TEST_P(Path, EveryEncapsulationIsSteeredAsOnAFile)
{
	const std::vector<Bytes> all = for_the_cable(varied_traffic());
	const std::string program = "inner steer_flow";
	Member member({ .sources = { near }, .program = program, .key = 7, .promiscuous = true });
	OfflineGroup offline(program, 7);

	send_in_order(all);

	const std::vector<Captured> got = collect(member.socket, all.size());

	ASSERT_TRUE(bytes_of(got) == all);
	for (std::size_t i = 0; i < all.size(); i++)
		ASSERT_EQ(got[i].header.hash, offline.run(all[i]).verdict.labels.hash) << i;
	EXPECT_EQ(member.group_stats().fallbacks, offline.counters().fallbacks.total);
}

TEST_P(Path, TimesNeverGoBackwardsAndAreThoseOfTheCapture)
{
	const auto now = [] {
		return static_cast<std::uint64_t>(
			std::chrono::system_clock::now().time_since_epoch() / 1ns);
	};
	std::vector<Member> members;
	std::vector<Bytes> all(600);

	for (const pfq_timestamps mode : { PFQ_TIME_BATCH, PFQ_TIME_SPREAD, PFQ_TIME_PACKET })
		members.emplace_back(
			everything, pfq::any_group,
			pfq::open_options{ .queue_size = 4 << 20, .timestamps = mode });
	for (std::uint32_t i = 0; i < all.size(); i++)
		all[i] = numbered(i, i % 10 == 0 ? 1514 : 60);

	const std::uint64_t start = now();

	send_in_order(all);
	for (Member &member : members) {
		std::vector<std::uint64_t> times{ start - 1000000 }; // a batch's length at 1 Gb/s

		for (const Captured &packet : collect(member.socket, all.size()))
			times.push_back(packet.header.time_ns);
		times.push_back(now());
		EXPECT_EQ(times.size(), all.size() + 2);
		EXPECT_TRUE(std::ranges::is_sorted(times)) << "member " << &member - members.data();
	}
}

TEST_P(Path, TwoGroupsEachGetEverything)
{
	const std::vector<Bytes> all = many_flows(500);
	Member first(everything);
	Member second({ .sources = { near }, .program = "steer_flow" });

	Wire(far).send(all);
	EXPECT_TRUE(delivers(first.socket, all));
	EXPECT_TRUE(delivers(second.socket, all));
}

TEST_P(Path, BulkTcpArrivesAsItWasSentWhetherGroIsTurnedOffOrItsFramesAreSplit)
{
	if (veth && strverscmp(sh("uname -r").c_str(), "5.13") < 0)
		GTEST_SKIP() << "this kernel's veth has no GRO without an XDP program";

	const std::vector<Bytes> all = bulk_tcp(1000);
	const auto has_gro = [&] { return has_feature(near, "generic-receive-offload"); };
	const auto expect_wire_frames = [&](Member &member) {
		send_in_order(all);
		EXPECT_TRUE(delivers(member.socket, all));
	};
	const PatientGro patient(near);

	if (veth)
		sh("ethtool -K near gro on && ethtool -K far tso off");
	{
		Member member({ .sources = { near },
				.program = "filter (frame_len <= 1514)",
				.promiscuous = true });

		EXPECT_FALSE(has_gro());
		expect_wire_frames(member);
		EXPECT_EQ(proc_sum("devices", "split"), 0U);

		sh("ethtool -K " + near + " gro on");
		expect_wire_frames(member);
		EXPECT_EQ(proc_sum("devices", "split") > 0, !rebuilt && !xdp);
		EXPECT_EQ(proc_sum("devices", "merged"), 0U);
	}
	EXPECT_TRUE(has_gro());
}

TEST_P(Path, OnlyARebuiltDriverUsesThePoolAndItServesNearlyEverySkb)
{
	const Member member(everything);
	const Wire wire(far);

	// Steady state begins once the buffers that the ring was first filled with are used up.
	for (const unsigned seen : { 2500, 5000 }) {
		wire.send(numbered_frames(2500, 300));
		member.await_seen(seen);
	}

	const auto hits = proc_sum("cpus", "pool_hits");
	const auto misses = proc_sum("cpus", "pool_misses");
	const auto spare = proc_sum("cpus", "pool_skbs");

	wire.send(numbered_frames(4000));
	member.await_seen(9000);
	wire.send(numbered_frames(3000, 1000));
	member.await_seen(12000);
	// Skbs round page_pool buffers, which virtio_net has in Linux 7, are left to the kernel.
	if (rebuilt &&
	    run("nm -u " + built("drivers", near + ".ko") + " | grep -q page_pool_alloc").status !=
		    0) {
		// A longer batch than any before makes the pool grow, by missing.
		const auto growth = std::max(proc_sum("cpus", "pool_skbs"), spare) - spare;

		EXPECT_GE(proc_sum("cpus", "pool_hits") - hits + growth, 6930U);
		EXPECT_LE(proc_sum("cpus", "pool_misses") - misses, 70 + growth)
			<< read_file("/proc/net/pfq/cpus");
	} else {
		EXPECT_EQ(proc_sum("cpus", "pool_hits"), hits);
	}
}

// Of each flow's frames, some are tagged and some are cut.
TEST_P(Path, ACutOffPassesTheFirstOfEachFlowInOrder)
{
	Member member({ .sources = { near },
			.program = "first_packets 5 >-> steer_flow",
			.promiscuous = true },
		      pfq::any_group, { .snaplen = 100 });
	std::mt19937 random(1);
	std::array<unsigned, 60> counts{};
	std::vector<Bytes> all, expected;

	for (std::uint32_t i = 0; i < 600; i++) {
		const unsigned flow = random() % counts.size();
		const Layer packet = ip("10.0.0.1", "10.0.0.2",
					udp(flow, 9, payload(random() % 4 == 0 ? 200 : 20, i)));

		all.push_back(ether(random() % 8 == 0 ? vlan(5, packet) : packet));
		if (counts[flow]++ < 5)
			expected.emplace_back(all.back())
				.resize(std::min<std::size_t>(all.back().size(), 100));
	}
	send_in_order(all);
	member.await_seen(all.size());
	EXPECT_TRUE(bytes_of(collect(member.socket, expected.size())) == expected);
	EXPECT_EQ(member.group_stats().steered, expected.size());
}

} // namespace

// One instantiation each, so that a driver's tests run together and it is loaded once.
#define ON(name, ...) INSTANTIATE_TEST_SUITE_P(name, Path, testing::Values(Link{ __VA_ARGS__ }))
ON(Veth, "veth", "stock");
ON(StockIgb, "igb", "stock");
ON(XdpIgb, "igb", "stock", true);
ON(RebuiltIgb, "igb", "rebuilt");
ON(RebuiltE1000e, "e1000e", "rebuilt");
ON(StockVirtio, "virtio_net", "stock");
ON(XdpVirtio, "virtio_net", "stock", true);
ON(RebuiltVirtio, "virtio_net", "rebuilt");
