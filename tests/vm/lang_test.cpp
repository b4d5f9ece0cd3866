// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq-lang in the module.
#include <atomic>
#include <csignal>
#include <future>
#include <numeric>

#include "engine/offline_group.hpp"
#include "fixtures.hpp"

using namespace frames;

namespace {

using Lang = Veth;

// Sends the frames, and expects at each socket the file that pfq lang run writes for it.
void expect_as_offline(const std::string &program, const std::vector<Bytes> &all)
{
	std::vector<Member> members =
		members_of({ .sources = { "near" }, .program = program, .key = 9, .classes = 7 }, 3,
			   { .queue_size = 4 << 20 });
	const std::string summary =
		sh("cd " + scratch().string() +
		   "; pfq lang run --sockets 3 --class 0-2 --key 9 -w out @" +
		   write_file("program", program).string() + " " + write_capture("in.pcap", all));

	std::async(std::launch::async, [&] {
		pin_to_cpu(0); // steer_rrobin counts on each CPU
		Wire("far").send(all);
	}).get();
	members[0].await_seen(all.size());

	const pfq_group_stats stats = members[0].group_stats();

	for (unsigned member = 0; member < 3; member++) {
		const std::vector<Bytes> got = bytes_of(collect(members[member].socket, 0));

		EXPECT_TRUE(got ==
			    read_capture(scratch() / ("out-" + std::to_string(member) + ".pcap")))
			<< program;
	}
	EXPECT_GT(stats.steered, 0U) << program;
	EXPECT_THAT(summary, HasSubstr(" = " + std::to_string(stats.dropped) + " dropped"));
	for (const auto &[value, text] :
	     { std::pair<std::int64_t, std::string>(
		       stats.to_host, "\n" + std::to_string(stats.to_host) + " given"),
	       { stats.stray_fragments,
		 "\n" + std::to_string(stats.stray_fragments) + " fragments" },
	       { stats.counters[0], "counter 0 = " + std::to_string(stats.counters[0]) + "\n" } })
		EXPECT_TRUE(value == 0 || summary.find(text) != std::string::npos)
			<< text << " is not in " << summary;
}

TEST_F(Lang, TheModuleAndLangRunGiveTheSameVerdicts)
{
	std::vector<Bytes> all = varied_traffic();

	all.push_back(
		ether(fragments("10.0.0.1", "10.0.0.2", udp(1, 2, payload(200)), 999, 64)[1]));
	all.push_back(ether(ip("10.0.0.1", "10.0.0.2", tcp(1024, 22))));
	for (const auto &example :
	     std::filesystem::directory_iterator(PFQ_TOP "/examples/programs"))
		if (example.path().extension() == ".pfq")
			expect_as_offline(sh("pfq lang show @" + example.path().string()), all);
	for (const char *program :
	     { "steer_flow", "inner (snap 70 >-> steer_flow)", "shift double_steer_ip",
	       "steer_rrobin >-> inv arp", "inner (dedup 60000) >-> sample 2 >-> first_packets 2",
	       "share 1 3 >-> first_bytes 30 >-> filter (payload_len * 3 mod 4 < 3)",
	       R"(par steer_vlan (steer_key key_ip_src <> key_dst_port) >-> when (any_bit crc16 1) (dec 0 >-> steer_to 5))",
	       R"(par (bpf "vlan and ip6") (bloom_filter 512 ["192.168.1.0"] 24) >-> double_steer_field 30 60 20)",
	       R"(filter (vlan_id [0, 5] && tcp_source > tcp_dest xor is_ip_multicast) >-> steer_local_link "02:00:00:00:00:0a")" })
		expect_as_offline(program, all);
}

TEST_F(Lang, TheyAlsoAgreeOnThePublicCaptures)
{
	SKIP_WITHOUT_CAPTURES();
	std::vector<Bytes> all;

	for (const auto &file : public_captures())
		std::ranges::copy_if(read_capture(file), std::back_inserter(all),
				     [](const Bytes &frame) { return frame.size() < 65536; });
	expect_as_offline("inner steer_flow", all);
	expect_as_offline("par steer_voip double_steer_mac", all);
}

TEST_F(Lang, SwappingProgramsAThousandTimesUnderTrafficLosesNoPacket)
{
	std::vector<Member> members =
		members_of({ .sources = { "near" }, .program = "steer_flow >-> mark 1" }, 2,
			   { .queue_size = 64 << 20 });
	std::atomic<bool> swapping = true;
	std::atomic<std::uint32_t> sent = 0;
	auto sender = std::async(std::launch::async, [&] {
		for (const Wire wire("far"); swapping && sent < 200000; sent++)
			wire.send(numbered(sent, 64, sent % 1000));
	});
	std::vector<std::uint32_t> numbers;
	std::set<std::uint32_t> marks;

	for (int i = 0; i < 1000; i++) {
		for (const std::uint32_t before = sent; sent == before && before < 200000;)
			std::this_thread::yield();
		members[0].socket.set_program(42, (i % 2 == 0 ? "inner steer_flow >-> mark " :
								"udp >-> steer_rrobin >-> mark ") +
							  std::to_string(i));
	}
	swapping = false;
	sender.get();
	members[0].await_seen(sent);
	for (Member &member : members) {
		member.socket.leave(42);
		for (const Captured &packet : collect(member.socket, 0)) {
			numbers.push_back(number_of(packet.bytes));
			marks.insert(packet.header.mark);
		}
	}
	std::ranges::sort(numbers);
	std::vector<uint32_t> all(sent);
	std::iota(all.begin(), all.end(), 0);
	EXPECT_TRUE(numbers == all);
	EXPECT_GT(marks.size(), 100U);
}

TEST_F(Lang, AFragmentDoesNotFollowAVerdictOfTheProgramBefore)
{
	const std::vector<Layer> pieces =
		fragments("::1", "::2", gre(ip("::3", "::4", udp(1, 2, payload(200)))), 1, 128);
	Member member({ .sources = { "near" }, .program = "inner (mark 5)" });

	Wire("far").send(ether(pieces[0]));
	member.await_seen(1);
	member.socket.set_program(member.group, "inner steer_flow");
	Wire("far").send(ether(pieces[1]));
	EXPECT_EQ(collect(member.socket, 2).at(1).header.mark, 0U);
}

TEST_F(Lang, RestartingOneWorkerOfFourCostsTheOthersNoPacketAndNoFlow)
{
	const pfq::join_options join{ .sources = { "near" }, .program = "steer_flow", .key = 3 };
	const std::string command = "pfq capture -g 42";
	std::vector<Member> steady = members_of(join, 1, { .queue_size = 64 << 20 });
	auto worker = std::make_unique<Process>(command);
	OfflineGroup offline("steer_flow", 3);
	std::atomic<bool> restarting = true;
	std::uint32_t sent = 0;

	worker->await_err("capturing");
	std::ranges::move(members_of(join, 2, { .queue_size = 64 << 20 }),
			  std::back_inserter(steady));
	for (unsigned member = 0; member < 4; member++)
		offline.set_member(member);

	auto sender = std::async(std::launch::async, [&] {
		for (const Wire wire("far"); restarting && sent < 200000; sent++)
			wire.send(numbered(sent, 64, sent % 500));
	});
	worker->stop(SIGKILL);
	worker = std::make_unique<Process>(command);
	worker->await_err("capturing");
	restarting = false;
	sender.get();

	const Wire wire("far");
	const std::uint32_t settled = sent;

	for (; sent < settled + 500; sent++)
		wire.send(numbered(sent, 64, sent % 500));
	steady[0].await_seen(sent);

	std::vector<unsigned> home(500);
	for (unsigned flow = 0; flow < 500; flow++)
		home[flow] = offline.run(numbered(0, 64, flow)).members.at(0);
	for (const unsigned member : { 0, 2, 3 }) {
		std::uint32_t own = 0;
		std::uint32_t due = 0;
		std::uint32_t borrowed = 0;

		for (const Captured &packet :
		     collect(steady[member == 0 ? 0 : member - 1].socket, 0)) {
			const std::uint32_t number = number_of(packet.bytes);

			ASSERT_TRUE(home[number % 500] == member ||
				    (home[number % 500] == 1 && number < settled));
			(home[number % 500] == member ? own : borrowed)++;
		}
		for (std::uint32_t number = 0; number < sent; number++)
			due += home[number % 500] == member ? 1 : 0;
		EXPECT_EQ(own, due);
		EXPECT_GT(borrowed, 0U);
	}
}

TEST_F(Lang, EveryMemberOfALargeGroupGetsItsShare)
{
	std::vector<Member> members;
	OfflineGroup offline("steer_flow", 5);

	for (const unsigned size : { 31, 32, 33, 64, 65, 256 }) {
		std::vector<std::vector<Bytes>> expected(size);

		while (members.size() < size) {
			offline.set_member(members.size());
			members.emplace_back(pfq::join_options{ .sources = { "near" },
								.program = "steer_flow",
								.key = 5 },
					     42, pfq::open_options{ .queue_size = 64 << 10 });
		}
		for (const Bytes &frame : many_flows(size * 16))
			expected[offline.run(frame).members.at(0)].push_back(frame);
		Wire("far").send(many_flows(size * 16));
		for (unsigned member = 0; member < size; member++)
			ASSERT_TRUE(!expected[member].empty() &&
				    delivers(members[member].socket, expected[member]))
				<< member << " of " << size;
	}
}

// A veth polls each of its queues, but does not say which one a frame came on.
TEST_F(Lang, AVethWith128QueuesLosesNothing)
{
	add_pair("wide", "wide-far", "numtxqueues 128 numrxqueues 128");
	sh("ethtool -K wide gro on && ethtool -K wide-far tso off");
	pfq::join_options each_queue;

	for (unsigned queue = 0; queue < 128; queue++)
		each_queue.sources.push_back("wide/" + std::to_string(queue));

	Member member(each_queue);

	Wire("wide-far").send(many_flows(3000));
	EXPECT_EQ(collect(member.socket, 3000).size(), 3000U);
	sh("ip link delete wide");
}

TEST_F(Lang, FunctionsSeeHowAFrameCameAndLogWithinALimit)
{
	Member member(
		{ .sources = { "near" },
		  .program =
			  R"(when is_incoming_host (mark 1) >-> when is_outgoing (mark 2) >-> put_state 3 >-> log_packet >-> log_msg "%s%n")",
		  .direction = PFQ_DIRECTION_BOTH });
	std::vector<unsigned> marks;

	Wire("far").send({ numbered(0), numbered(1, 64, 1000, mac_of("near")) });
	Wire("near").send(numbered(2));
	for (const Captured &packet : collect(member.socket, 3))
		marks.push_back(packet.header.mark * 10 + packet.header.state);
	EXPECT_THAT(marks, testing::ElementsAre(3, 13, 23));

	Wire("far").send(numbered_frames(500));
	member.await_seen(503);
	EXPECT_THAT(sh("dmesg"),
		    HasSubstr(" on near: 10.9.0.2.1000 > 10.9.0.1.9, protocol 17, 64 bytes\n"));
	EXPECT_THAT(std::stoi(sh("dmesg | grep -c 'on near: %s%n$'")),
		    testing::AllOf(testing::Gt(0), testing::Lt(100)));
}

TEST(LangOnIgb, SteerRssUsesTheNicsHash)
{
	sh("nic igb rebuilt");
	Member member({ .sources = { "igb" }, .program = "steer_rss", .promiscuous = true });
	std::set<std::uint32_t> hashes;

	// One pair of addresses, which is all that the fallback would hash.
	for (unsigned port = 1; port <= 20; port++)
		Wire("igb-far").send(ether(ip("10.0.0.1", "10.0.0.2", tcp(port, 80))));
	for (const Captured &packet : collect(member.socket, 20))
		hashes.insert(packet.header.hash);
	EXPECT_EQ(hashes.size(), 20U);
}

TEST_F(Lang, LoadReplacesASharedGroupsProgramUnlessItIsRefused)
{
	Member member({ .sources = { "near" }, .program = "drop" }, 42);
	const std::vector<Bytes> all = many_flows(2);

	sh("pfq lang load -g 42 'port 1025'");
	EXPECT_THAT(run("pfq lang load -g 42 'port 1024 >->'").err, HasSubstr("line 1, column 14"));
	EXPECT_THAT(run("pfq lang load -g 43 unit").err, HasSubstr("there is no group 43"));
	Wire("far").send(all);
	EXPECT_TRUE(delivers(member.socket, { all[1] }));
	EXPECT_EQ(member.group_stats().members, 1U);
}

TEST_F(Lang, APluginAddsTypedFunctionsAndStaysWhileTheyAreUsed)
{
	const std::string program =
		R"(port 53 >-> when (dns_asks "www" && dns_rcode == 3) (mark 1) >-> steer_dns_id)";
	const auto dns = [](unsigned sport, unsigned id, unsigned rcode, const Bytes &name) {
		return ether(vlan(
			1, ip("::1", "::2",
			      udp(sport, 53, big_endian(id << 16 | rcode, 4) + Bytes(8) + name))));
	};

	EXPECT_THAT(refusal([&] { pfq::check_program(program); }),
		    HasSubstr("unknown name 'dns_asks'"));
	sh("insmod " + built("plugin", "pfq_dns.ko"));
	EXPECT_THAT(sh("pfq lang list"), HasSubstr("dns_asks :: Text -> Predicate"));
	EXPECT_THAT(refusal([] { pfq::check_program("filter dns_asks 5"); }),
		    HasSubstr("expected a string, but found a number"));
	EXPECT_THAT(refusal([] { pfq::check_program("steer_dsn_id"); }),
		    HasSubstr("did you mean 'steer_dns_id'"));
	EXPECT_THAT(run("pfq lang run steer_dns_id " + write_capture("in.pcap", {})).err,
		    HasSubstr("runs only in the kernel"));

	Member member({ .sources = { "near" }, .program = program });

	Wire("far").send({ dns(1, 7, 3, { 3, 'W', 'w', 'w', 0 }),
			   dns(2, 7, 0, { 3, 'w', 'w', 'w', 0 }),
			   ether(ip("::1", "::2", tcp(1, 53))), dns(1, 8, 3, { 3, 'w', 'w' }) });

	const std::vector<Captured> got = collect(member.socket, 3);

	ASSERT_EQ(got.size(), 3U);
	EXPECT_THAT((std::array{ got[0].header.mark, got[1].header.mark, got[2].header.mark }),
		    testing::ElementsAre(1, 0, 0));
	EXPECT_EQ(got[0].header.hash, got[1].header.hash);
	EXPECT_NE(got[0].header.hash, got[2].header.hash);

	EXPECT_THAT(run("rmmod pfq_dns").err, HasSubstr("in use"));
	member.socket.set_program(member.group, "unit");
	sh("rmmod pfq_dns");
	EXPECT_TRUE(proc_table("functions").empty());
}

} // namespace
