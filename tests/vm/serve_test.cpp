// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <csignal>
#include <future>

#include "fixtures.hpp"

using namespace frames;

namespace {

class Serve : public Veth {
protected:
	void SetUp() override
	{
		Veth::SetUp();
		add_pair("out1", "end1");
		add_pair("out2", "end2");
	}

	void TearDown() override
	{
		server.reset();
		run("ip link delete out1; ip link delete out2");
		Veth::TearDown();
	}

	void start(const std::string &config)
	{
		server.emplace("pfq serve " + write_file("serve.toml", config).string());
		server->await_err("serving group");
	}

	// Returns what the server said about it.
	std::string reload(const std::string &config)
	{
		const std::size_t before = server->err().size();

		write_file("serve.toml", config);
		kill(server->pid(), SIGHUP);
		EXPECT_TRUE(eventually([&] {
			return server->err().find("reloaded", before) != std::string::npos;
		}));
		return server->err().substr(before);
	}

	static std::string sources()
	{
		std::string all;

		for (const Row &row : proc_table("sources"))
			all += row.at("group") + ":" + row.at("source") + " ";
		return all;
	}

	static Member worker() { return Member({ .flags = PFQ_JOIN_EXISTING }, 42); }

	std::optional<Process> server;
};

TEST_F(Serve, HoldsAGroupWhileWorkersComeAndGo)
{
	start("[group.42]\nsources = 'near'\nprogram = 'udp'\nfilter = 'not port 1025'\n");
	EXPECT_EQ(promiscuity("near"), 1U);
	for (int round = 0; round < 2; round++) {
		Member member = worker();

		Wire("far").send(many_flows(3));
		EXPECT_TRUE(delivers(member.socket, { many_flows(3)[0], many_flows(3)[2] }));
	}
	Wire("far").send(many_flows(5));
	EXPECT_TRUE(eventually([] { return proc_sum("groups", "unclaimed") == 5; }));
	EXPECT_EQ(server->stop(SIGTERM).status, 0);
	EXPECT_EQ(sources(), "");
}

TEST_F(Serve, ReloadsUnderTrafficLoseAndRepeatNoPacket)
{
	const std::array<std::string, 3> configs{
		"sources = 'near'\nprogram = 'class 0 >-> steer_flow'\negress = 'out1'",
		"sources = 'near/0'\nprogram = 'class 1 >-> steer_rrobin'\n"
		"egress = [{ device = 'out1', classes = 1 }, { device = 'out2', classes = 1, "
		"weight = 3 }]",
		"sources = ['lo', 'near']\nprogram = 'class 1 >-> steer_flow'\nfilter = 'udp'\n"
		"egress = { device = 'out2', classes = [1] }\n[group.43]\nsources = 'near'",
	};
	std::atomic<bool> reloading = true;

	start("[group.42]\n" + configs[0]);

	auto sender = std::async(std::launch::async, [&] {
		const Wire wire("far");
		std::uint32_t count = 0;

		for (; reloading; count++)
			wire.send(numbered(count, 64, 1024 + count % 100));
		return count;
	});

	for (std::size_t i = 1; i <= 12; i++)
		EXPECT_THAT(reload("[group.42]\n" + configs[i % 3]), HasSubstr("pfq: reloaded"));
	reloading = false;

	const std::uint32_t sent = sender.get();

	eventually([&] { return frames_received("end1") + frames_received("end2") >= sent; });
	EXPECT_EQ(frames_received("end1") + frames_received("end2"), sent);
	EXPECT_GT(frames_received("end1"), 0U);
	EXPECT_GT(frames_received("end2"), 0U);
	EXPECT_EQ(sources(), "42:near ");
	EXPECT_EQ(proc_sum("groups", "members"), 2U);
}

TEST_F(Serve, TurningAWireRoundSendsNoFrameBackWhereItCameFrom)
{
	const std::array<std::string, 2> configs{ "sources = 'near'\negress = 'out1'",
						  "sources = 'out1'\negress = 'near'" };
	Member at_far({ .sources = { "far" }, .program = "port 2001" }),
		at_end({ .sources = { "end1" }, .program = "port 2002" });
	std::atomic<bool> reloading = true;

	start("[group.42]\n" + configs[0]);

	auto sender = std::async(std::launch::async, [&] {
		for (const Wire far("far"), end("end1"); reloading;) {
			far.send(numbered(0, 64, 2001));
			end.send(numbered(0, 64, 2002));
		}
	});

	for (std::size_t i = 1; i <= 4; i++)
		reload("[group.42]\n" + configs[i % 2]);
	reloading = false;
	sender.get();
	EXPECT_GT(at_end.group_stats().dropped, 0U);
	EXPECT_EQ(at_far.group_stats().steered + at_end.group_stats().steered, 0U);
}

TEST_F(Serve, ABadFileLeavesTheOldSetRunning)
{
	const std::string changed = "[group.42]\nsources = 'end1'\nprogram = 'drop'\n";
	const Member other({ .policy = PFQ_POLICY_PRIVATE }, 7);
	const std::pair<std::string, std::string> cases[] = {
		{ "", "has no group" },
		{ changed + "[group.43", "serve.toml:4: " },
		{ changed + "[group.43]\nsources = 'absent'",
		  "group 43: there is no device 'absent'" },
		{ changed + "[group.43]\nsources = 'near/9'", "near has no queue 9" },
		{ changed + "[group.43]\nsources = 'near'\negress = 'absent'",
		  "no device 'absent' to send on" },
		{ changed + "[group.7]\nsources = 'near'", "group 7 is private" },
		{ changed + "exclusive = true", "cannot change while it runs" },
	};

	start("[group.42]\nsources = 'near'\n");

	Member member = worker();

	for (const auto &[config, cause] : cases) {
		EXPECT_THAT(reload(config),
			    testing::AllOf(HasSubstr("not reloaded, and still serving group 42"),
					   HasSubstr(cause)));
		EXPECT_EQ(sources(), "42:near ");
		Wire("far").send(numbered(1));
		EXPECT_TRUE(delivers(member.socket, { numbered(1) }));
	}
}

TEST_F(Serve, AReloadUndoesAProgramLoadedByHand)
{
	start("[group.42]\nsources = 'near'\n");
	sh("pfq lang load -g 42 drop");
	reload("[group.42]\nsources = 'near'\n");
	EXPECT_EQ(worker().socket.program(42), "inner steer_flow");
}

TEST_F(Serve, ARestartTakesOverTheGroupThatItsWorkersKept)
{
	start("[group.42]\nsources = ['near', 'end1']\n");

	Member member = worker();

	server->stop(SIGKILL);
	Wire("far").send(numbered(1));
	EXPECT_TRUE(delivers(member.socket, { numbered(1) }));
	EXPECT_THAT(
		run("pfq serve " +
		    write_file(
			    "serve.toml",
			    "[group.42]\nsources = 'near'\nprogram = 'drop'\npromiscuous = false")
			    .string())
			.err,
		HasSubstr("its workers have near in promiscuous mode"));
	EXPECT_EQ(member.socket.program(42), "inner steer_flow");
	start("[group.42]\nsources = 'near'\nprogram = 'port 1025'\n");
	EXPECT_EQ(sources(), "42:near ");
	Wire("far").send(many_flows(3));
	EXPECT_TRUE(delivers(member.socket, { many_flows(3)[1] }));
}

TEST_F(Serve, TakesUpSourcesAndOutputsThatComeBack)
{
	start("[group.42]\nsources = 'near'\nprogram = 'forward \"out2\"'\negress = 'out1'\n");
	sh("ip link delete near && ip link delete out1 && ip link delete out2");
	server->await_err("group 42: out2 has gone");
	add_pair("near", "far");
	add_pair("out1", "end1");
	add_pair("out2", "end2");
	for (const std::string device : { "near", "out1", "out2" })
		server->await_err("group 42: " + device + " is back");
	Wire("far").send(many_flows(10));
	EXPECT_TRUE(eventually(
		[] { return frames_received("end1") == 10 && frames_received("end2") == 10; }));
}

} // namespace
