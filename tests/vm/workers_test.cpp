// SPDX-License-Identifier: GPL-2.0-only OR MIT
// How the workers of a group share it, come and go, and account for what they lose.
#include "live.hpp"
#include "workers.hpp"

using namespace frames;
namespace json = boost::json;

namespace {

using Workers = Veth;

const std::string capture = "pfq capture --json --queue-size 256K ";

json::value status_of_group()
{
	return json::parse(sh("pfq status --json")).at("groups").at(0);
}

std::vector<Bytes> tunnelled_flows(unsigned count)
{
	std::vector<Bytes> all(count);

	for (unsigned flow = 0; flow < count; flow++)
		all[flow] = ether(ip("10.0.0.1", "10.0.0.2",
				     gre(ip("10.1.0.1", "10.1.0.2", udp(1024 + flow, 9)))));
	return all;
}

TEST_F(Workers, TheThreadsOfOneCommandShareWhatIsNotSteered)
{
	const std::pair<std::string, int> cases[] = { { "", 200 },
						      { "-p ip", 200 },
						      { "-p 'when is_tcp steer_ip'", 200 },
						      { "-p broadcast", 800 } };

	for (const auto &[program, total] : cases) {
		Running threads(capture + "-i near -t 4 " + program);

		feed(tunnelled_flows(100));
		feed(tunnelled_flows(100));

		const json::object end = last_json_line(threads.stop(SIGTERM).out);

		EXPECT_EQ(end.at("packets"), total) << program;
		for (const json::value &socket : end.at("sockets").as_array()) {
			EXPECT_GT(socket.at("packets").as_int64(), 0) << program;
			EXPECT_EQ(socket.at("packets").as_int64() % 2, 0) << program;
		}
	}
}

TEST_F(Workers, JoinersLeaveAGroupWithoutAProgramAsItIs)
{
	Member plain({ .sources = { "near" } }, 42);
	Running threads(capture + "-g 42 -t 3");
	const Live one = Live::open("pfq", { { "PFQ_GROUP", "42" } });
	const Live other = Live::open("pfq", { { "PFQ_GROUP", "42" } });

	feed(many_flows(200));
	EXPECT_EQ(plain.group_stats().has_program, 0U);
	EXPECT_EQ(plain.socket.stats().delivered, 200U);
	EXPECT_EQ(one.stats().ps_recv + other.stats().ps_recv, 200U);
	EXPECT_NEAR(one.stats().ps_recv, 100, 50);
	EXPECT_EQ(threads.packets_at_the_end(), 200);
}

TEST_F(Workers, AJoinerWithAnotherFilterIsRefusedAndTakesNothing)
{
	Running worker(capture + "-i near -g 42 -p steer_flow -f udp");

	feed(many_flows(100));
	for (const char *joiner : { "pfq capture -g 42 -d 0.1 -f 'port 9999'",
				    "timeout 20 pfq exec -g 42 -- tcpdump -i pfq 'port 9999'" }) {
		const Result result = run(joiner);

		EXPECT_EQ(result.status, 1);
		EXPECT_THAT(result.err, HasSubstr("--observe"));
	}
	sh("pfq capture -g 42 -d 0.1 -f udp");

	const Live late = Live::open("pfq", { { "PFQ_GROUP", "42" } });

	feed(many_flows(100));
	EXPECT_THROW(late.filter("ip protochain 6"), std::runtime_error);
	EXPECT_EQ(delivered_by_process().at(worker.pid()), 200U);
	late.filter("udp");
	feed(many_flows(100));
	EXPECT_EQ(worker.packets_at_the_end() + late.stats().ps_recv, 300);
	EXPECT_GT(late.stats().ps_recv, 20U);
}

TEST_F(Workers, AFilterIsJudgedInEachClassThatItsMemberAdds)
{
	Member early(
		{ .sources = { "near" }, .program = "steer_flow", .classes = PFQ_CLASS_BIT(1) },
		42);
	const Running worker(capture + "-g 42");

	early.socket.set_filter(PcapFilter("port 9999").view());
	EXPECT_THAT(refusal([&] { early.socket.set_classes(42, 3); }),
		    HasSubstr("EEXIST: this filter is unlike"));
}

TEST_F(Workers, HandlesThatStartTogetherMaySetTheSameFilterInAnyOrder)
{
	const Live first = Live::open("near", { { "PFQ_GROUP", "42" } });
	const Live second = Live::open("near", { { "PFQ_GROUP", "42" } },
				       [](pcap_t *handle) { pcap_set_snaplen(handle, 99); });
	const Live third = Live::open("near", { { "PFQ_GROUP", "42" } });

	second.filter("udp");
	first.filter("udp");
	EXPECT_THROW(third.filter("tcp"), std::runtime_error);
	third.filter("udp");
}

TEST_F(Workers, ObserversGetACopyOfEveryClassAndTakeNoShare)
{
	Running workers(capture + "-i near -g 42 -t 2 --class 0,1 -p 'udp >-> when (has_port 1024) "
				  "(class 1) >-> steer_flow'");
	Running all(capture + "-g 42 -t 2 --observe");
	Running few("pfq exec -g 42 --observe -- tcpdump -n -i pfq 'port 1024 or port 1025'",
		    "listening on");
	const Live stalled = Live::open(
		"pfq", { { "PFQ_GROUP", "42" }, { "PFQ_OBSERVE", "1" }, { "PFQ_RX_SLOTS", "1" } },
		[](pcap_t *handle) { pcap_set_snaplen(handle, 64); });

	feed({ ether(arp()) });
	feed(many_flows(500));
	EXPECT_GT(stalled.stats().ps_drop, 0U);
	EXPECT_THAT(sh("pfq status"), HasSubstr("observes all"));
	EXPECT_EQ(all.packets_at_the_end(), 500);
	EXPECT_THAT(few.stop(SIGTERM).err, HasSubstr("\n2 packets received by filter"));
	EXPECT_EQ(status_of_group().at("queue_full"), 0);
	EXPECT_EQ(workers.packets_at_the_end(), 500);
	EXPECT_THAT(run("pfq capture -i near -g 43 --observe").err,
		    HasSubstr("no group 43 to observe"));
}

TEST_F(Workers, TheGroupKeepsTheLossesOfAMemberThatWasKilled)
{
	const Member manager({ .sources = { "near" }, .program = "steer_flow" }, 42,
			     { .flags = PFQ_OPEN_NO_QUEUE });
	Running healthy(capture + "-g 42");
	Running stopped("pfq capture -g 42 --queue-size 64K");

	kill(stopped.pid(), SIGSTOP);
	ASSERT_TRUE(eventually([&] {
		return run("grep -L 'State:.T' /proc/" + std::to_string(stopped.pid()) +
			   "/task/*/status")
			.out.empty();
	}));
	feed(many_flows(1000));

	const auto left = static_cast<std::int64_t>(delivered_by_process().at(stopped.pid()));

	stopped.stop(SIGKILL);

	const std::int64_t read = healthy.packets_at_the_end();
	const json::value group = status_of_group();

	EXPECT_EQ(group.at("abandoned"), left);
	EXPECT_EQ(group.at("queue_full"), 1000 - read - left);
	EXPECT_GT(1000 - read - left, 0);
	EXPECT_THAT(sh("pfq status"), HasSubstr(std::to_string(left) + " left unread"));
	EXPECT_THAT(sh("pfq status --prometheus"),
		    HasSubstr("pfq_group_drops_total{group=\"42\",reason=\"abandoned\"} " +
			      std::to_string(left)));
}

TEST_F(Workers, WhatAHandleLeavesOfABatchCountsInTheGroupThatDeliveredIt)
{
	const Member low({ .sources = { "near" },
			   .program = "filter (udp_source < 1034)",
			   .promiscuous = true },
			 1, { .flags = PFQ_OPEN_NO_QUEUE });
	const Member high({ .sources = { "near" },
			    .program = "filter (udp_source >= 1034)",
			    .promiscuous = true },
			  2, { .flags = PFQ_OPEN_NO_QUEUE });
	pcap_pkthdr header{};

	{
		const Live live = Live::open("pfq:near:near:1", { { "PCAP_GROUP_near", "1" },
								  { "PCAP_GROUP_near_1", "2" } });

		feed(many_flows(30));
		for (int i = 0; i < 3; i++)
			pcap_next(live, &header);
		feed(many_flows(30));
	}
	EXPECT_EQ(proc_table("groups").at(0).at("abandoned"), "17");
	EXPECT_EQ(proc_table("groups").at(1).at("abandoned"), "40");
}

TEST_F(Workers, EachComesBackToItsOwnFlowsAndLabelWithItsFirstProgram)
{
	const auto command = [](int number) {
		return capture + "-i near -g 42 --key 1 -p steer_flow -t 2 -d 99" +
		       std::to_string(number);
	};
	std::array<std::optional<Running>, 4> workers;
	const auto shares = [&] {
		std::vector<std::string> all;
		const json::value before = json::parse(sh("pfq status --json")).at("sockets");

		feed(many_flows(800));

		const json::value after = json::parse(sh("pfq status --json")).at("sockets");

		for (const auto &worker : workers)
			for (std::size_t i = 0; i < after.as_array().size(); i++)
				if (after.at(i).at("pid") == worker.value().pid())
					all.push_back(std::to_string(
						after.at(i).at("delivered").as_int64() -
						before.at(i).at("delivered").as_int64()));
		return all;
	};
	const std::string series =
		"pfq status --prometheus | grep -o '^pfq_socket_delivered_total{.*}' | sort";

	for (int i = 0; i < 4; i++)
		workers[i].emplace(command(i));

	const auto first = shares();
	const std::string labels = sh(series);

	for (const auto &order : { std::array{ 3, 1 }, std::array{ 1, 3 } }) {
		workers[1].reset();
		workers[3].reset();
		for (const int i : order)
			workers[i].emplace(command(i));
		EXPECT_EQ(shares(), first);
		sh("pfq lang load -g 42 'udp >-> steer_flow'");
	}
	EXPECT_EQ(sh(series), labels);
	EXPECT_EQ(status_of_group().at("program"), "udp >-> steer_flow");
	EXPECT_THAT(run("pfq capture -g 42 -p steer_ip").err, HasSubstr("another program"));
}

} // namespace
