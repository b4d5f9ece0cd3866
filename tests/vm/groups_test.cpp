// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <future>

#include "engine/offline_group.hpp"
#include "workers.hpp"

using namespace frames;

namespace {

using Groups = Veth;

const pfq::open_options small{ .queue_size = 256 << 10 };

TEST_F(Groups, SteeringIsThatOfTheOfflineEngineWithTheSameKey)
{
	std::vector<Member> members =
		members_of({ .sources = { "near" }, .program = "steer_flow", .key = 77 }, 4, small);
	OfflineGroup offline("steer_flow", 77);
	std::vector<Bytes> expected[4];

	members[3].socket.set_weight(members[3].group, 3);
	for (unsigned member = 0; member < 4; member++)
		offline.set_member(member, member == 3 ? 3 : 1);
	for (const Bytes &frame : many_flows(1200))
		expected[offline.run(frame).members.at(0)].push_back(frame);

	Wire("far").send(many_flows(1200));
	for (unsigned member = 0; member < 4; member++) {
		EXPECT_NEAR(expected[member].size(), member == 3 ? 600 : 200, 60);
		EXPECT_TRUE(delivers(members[member].socket, expected[member]));
	}
}

TEST_F(Groups, ClassesAndMarksReachTheReaderAndTheBooksBalance)
{
	Member plain({ .sources = { "near" },
		       .program = "ip >-> when is_tcp (class 2 >-> mark 42) >-> when (has_port 7) "
				  "(class 9)" });
	Member control_plane({ .classes = PFQ_CLASS_BIT(PFQ_CLASS_CONTROL_PLANE) }, plain.group);
	const Member manager({}, plain.group, { .flags = PFQ_OPEN_NO_QUEUE });
	const Bytes web = ether(ip("10.0.0.1", "10.0.0.2", tcp(1024, 80)));

	Wire("far").send({ ether(arp()), numbered(1, 64, 7), web, numbered(2) });
	EXPECT_TRUE(delivers(plain.socket, { numbered(2) }));

	const pfq_packet header = collect(control_plane.socket, 1).at(0).header;
	const pfq_group_stats stats = manager.group_stats();

	EXPECT_THAT((std::array<unsigned, 4>{ header.mark, header.class_id, header.group,
					      header.ifindex }),
		    testing::ElementsAre(42, 2, plain.group, if_nametoindex("near")));
	EXPECT_THAT((std::array{ stats.seen, stats.dropped, stats.unclaimed, stats.steered }),
		    testing::ElementsAre(4, 1, 1, 2));
	EXPECT_EQ(proc_table("groups").at(0).at("unclaimed"), "1");
	EXPECT_EQ(proc_table("members").size(), 3U);

	plain.socket.set_classes(plain.group, PFQ_CLASS_BIT(9));
	Wire("far").send({ numbered(3), numbered(4, 64, 7) });
	EXPECT_TRUE(delivers(plain.socket, { numbered(4, 64, 7) }));
}

TEST_F(Groups, ASocketInSeveralGroupsGetsOneCopyInOrder)
{
	const PcapFilter even("udp[0:2] & 1 = 0");
	const PcapFilter thirds("udp[0:2] % 3 = 0");
	Member member({ .sources = { "near" }, .filter = even.view() });
	std::vector<Bytes> expected;

	member.socket.join(pfq::any_group,
			   { .sources = { "near", "any" }, .filter = thirds.view() });
	for (const Bytes &frame : many_flows(600))
		if (const auto sport = 1024 + number_of(frame); sport % 2 == 0 || sport % 3 == 0)
			expected.push_back(frame);

	Wire("far").send(many_flows(600));
	EXPECT_TRUE(delivers(member.socket, expected));
	member.await_seen(600);
	member.socket.leave(member.group);
	EXPECT_EQ(member.socket.stats().filtered, 200U);
	EXPECT_EQ(member.socket.stats().offered, 600U);
}

TEST_F(Groups, AMembersOwnFilterReplacesTheGroups)
{
	const PcapFilter first("udp src port 1024");
	Member creator({ .sources = { "near" }, .filter = first.view() });
	Member own({}, creator.group);
	const std::vector<Bytes> all = many_flows(2);

	own.socket.set_filter(PcapFilter("udp src port 1025").view());
	Wire("far").send(all);
	EXPECT_TRUE(delivers(creator.socket, { all[0] }));
	EXPECT_TRUE(delivers(own.socket, { all[1] }));

	own.socket.set_filter({});
	creator.socket.set_group_filter(creator.group, {});
	Wire("far").send(all);
	EXPECT_TRUE(delivers(own.socket, all));
}

TEST_F(Groups, AJoinersGroupFilterMustBeTheGroups)
{
	const PcapFilter udp("udp"), tcp("tcp");
	Member creator({ .filter = udp.view() }, 7);

	EXPECT_EQ(Member({ .filter = udp.view() }, 7).group_stats().members, 2U);
	EXPECT_THAT(refusal([&] { Member({ .filter = tcp.view() }, 7); }),
		    HasSubstr("EEXIST: group 7 has another filter"));
	creator.socket.set_group_filter(7, {});
	EXPECT_THAT(refusal([&] { Member({ .filter = udp.view() }, 7); }),
		    HasSubstr("EEXIST: group 7 has no filter"));
}

TEST_F(Groups, HoldTheirStatedNumbersOfMembersAndOfGroups)
{
	std::vector<Member> members = members_of({ .sources = { "near" } }, PFQ_MAX_MEMBERS, small);

	EXPECT_THAT(refusal([&] { Member({}, members[0].group); }),
		    HasSubstr("already has 256 members"));
	for (int i = 1; i < PFQ_MAX_DEVICE_GROUPS; i++)
		members.emplace_back(pfq::join_options{ .sources = { "near" } }, pfq::any_group,
				     small);
	EXPECT_THAT(refusal([] { Member({ .sources = { "near" } }); }),
		    HasSubstr("near already has 128 groups"));

	Wire("far").send(numbered_frames(20));
	for (Member &member : members)
		ASSERT_TRUE(delivers(member.socket, numbered_frames(20)));
}

TEST_F(Groups, OutgoingPacketsComeOnlyOnRequest)
{
	Member in({ .sources = { "near" } });
	Member out({ .sources = { "near" }, .direction = PFQ_DIRECTION_OUT });
	Member both({ .sources = { "near" }, .direction = PFQ_DIRECTION_BOTH });

	Wire("near").send(numbered(1));
	Wire("far").send(numbered(2));
	EXPECT_TRUE(delivers(in.socket, { numbered(2) }));
	EXPECT_TRUE(delivers(out.socket, { numbered(1) }));

	const std::vector<Captured> got = collect(both.socket, 2);

	EXPECT_EQ(got.at(0).header.flags, PFQ_PACKET_OUTGOING);
	EXPECT_EQ(got.at(1).header.flags, 0);
}

TEST_F(Groups, OnePingOnLoopbackIsTwoPackets)
{
	Member member({ .sources = { "lo" }, .direction = PFQ_DIRECTION_BOTH });

	sh("busybox ping -c 1 127.0.0.1");
	EXPECT_EQ(collect(member.socket, 2).size(), 2U);
}

TEST_F(Groups, AnyCoversDevicesThatComeLaterAndThoseWithoutEthernet)
{
	Member member({ .sources = { "any" }, .direction = PFQ_DIRECTION_BOTH });
	const Layer packet = ip("10.7.0.2", "10.7.0.3", udp(1, 2, payload(500)));
	const Tun tun;

	tun.receive(packet);
	sh("echo -n hello >/dev/udp/10.7.0.2/9");

	const std::vector<Captured> got = collect(member.socket, 2);

	EXPECT_EQ(got.at(0).bytes, ether(packet, {}, {}));
	EXPECT_EQ(got.at(0).header.flags, PFQ_PACKET_COOKED);
	EXPECT_EQ(got.at(1).header.flags, PFQ_PACKET_COOKED | PFQ_PACKET_OUTGOING);
	EXPECT_EQ(got.at(1).bytes.size(), 14U + 20 + 8 + 5);
	EXPECT_EQ(got.at(1).bytes.at(14), 0x45);
}

TEST_F(Groups, SourcesCanBeBoundAndUnboundWhileRunning)
{
	Member member({});
	const Wire wire("far");

	wire.send(numbered(1));
	member.socket.bind(member.group, "near");
	wire.send(numbered(2));
	member.await_seen(1);
	member.socket.unbind(member.group, "near");
	wire.send(numbered(3));
	EXPECT_TRUE(delivers(member.socket, { numbered(2) }));
	EXPECT_THAT(refusal([&] { member.socket.unbind(member.group, "near"); }),
		    HasSubstr("is not bound"));
}

TEST_F(Groups, WorkersThatStartTogetherAllSucceed)
{
	const auto start = [] {
		return Member({ .sources = { "near" }, .program = "steer_flow" }, 42, small);
	};
	std::vector<std::future<Member>> workers(8);
	std::vector<Member> members;

	for (auto &worker : workers)
		worker = std::async(std::launch::async, start);
	std::ranges::transform(workers, std::back_inserter(members), &std::future<Member>::get);
	EXPECT_EQ(members[0].group_stats().members, 8U);
}

TEST_F(Groups, APausedGroupSeesNothingUntilItIsResumed)
{
	Member member({ .sources = { "near" }, .flags = PFQ_JOIN_NEW | PFQ_JOIN_PAUSED }, 42);
	const Wire wire("far");

	EXPECT_THAT(refusal([] { Member({ .flags = PFQ_JOIN_NEW }, 42); }),
		    HasSubstr("EEXIST: group 42 already exists"));
	EXPECT_THAT(refusal([] { Member({ .flags = PFQ_JOIN_EXISTING }, 43); }),
		    HasSubstr("ENOENT: there is no group 43"));

	// A frame for everyone is handled before the send returns.
	wire.send(numbered(0, 64, 1000, everyone));
	EXPECT_EQ(member.group_stats().paused, 1U);
	member.socket.resume(42);
	wire.send(numbered(1, 64, 1000, everyone));
	member.socket.pause(42);
	wire.send(numbered(2, 64, 1000, everyone));
	EXPECT_TRUE(delivers(member.socket, { numbered(1, 64, 1000, everyone) }));
	EXPECT_EQ(member.group_stats().seen, 1U);
}

} // namespace
