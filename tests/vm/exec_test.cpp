// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq exec with copies that die or become daemons, and with commands that get round the layer.
#include <dlfcn.h>

#include "live.hpp"
#include "workers.hpp"

using namespace frames;

namespace {

class Exec : public Veth {
protected:
	static bool says(const Process &process, const std::string &text, std::size_t times = 1)
	{
		return soon([&] {
			const std::string all = process.err();
			std::size_t count = 0;

			for (auto at = all.find(text); at != std::string::npos;
			     at = all.find(text, at + 1))
				count++;
			return count >= times;
		});
	}

	static void expect_failure(const std::string &command, const std::string &cause)
	{
		const Result result = run("timeout 30 " + command);

		EXPECT_THAT(result.status, testing::AnyOf(1, 137)) << command;
		EXPECT_THAT(result.err, HasSubstr(cause)) << command;
	}

	const std::string tcpdump = "tcpdump -Z root -n -i near -w /dev/null";
};

TEST_F(Exec, CopiesShareWhatIsNotSteeredAndADeathIsReportedAtOnce)
{
	Running team("pfq exec -n 2 -p udp -- " + tcpdump, "2 capturing");

	ASSERT_TRUE(says(team, "listening on", 2));
	feed(many_flows(200));
	EXPECT_EQ(proc_sum("sockets", "delivered"), 200U);
	EXPECT_NEAR(delivered_by_process().begin()->second, 100, 50);
	kill(delivered_by_process().begin()->first, SIGKILL);
	EXPECT_TRUE(says(team, "was killed by signal 9")) << team.err();
	EXPECT_EQ(team.stop(SIGTERM).status, 137);
}

TEST_F(Exec, ACopyIsRestartedWithItsFlowsAfterAWaitThatGrows)
{
	Process team("pfq exec -n 3 --restart -- tcpdump -Z root -U -n -i near -w " +
		     scratch().string() + "/part{}.{run}");
	const auto part = [](const std::string &name) { return scratch() / ("part" + name); };
	const auto end = [&](const std::string &name) {
		sh("pkill -KILL -f '^tcpdump.*" + part(name).string() + "$'");
	};
	const auto feed_all = [&](const std::vector<std::string> &names) {
		feed(many_flows(90));
		ASSERT_TRUE(eventually([&] {
			return std::ranges::all_of(names,
						   [&](const std::string &name) {
							   return std::filesystem::file_size(
									  part(name)) > 24;
						   }) &&
			       proc_sum("sockets", "fill") == 0;
		}));
		sh("sleep 0.5");
	};

	ASSERT_TRUE(says(team, "3 capturing") && says(team, "listening on", 3)) << team.err();
	feed_all({ "0.0", "1.0", "2.0" });
	end("2.0");
	end("1.0");
	ASSERT_TRUE(says(team, "listening on", 5)) << team.err();
	end("2.1");
	ASSERT_TRUE(says(team, "listening on", 6)) << team.err();
	feed_all({ "1.1", "2.2" });
	EXPECT_EQ(team.stop(SIGTERM).status, 0);
	EXPECT_THAT(team.err(),
		    HasSubstr("copy 2 was killed by signal 9 (Killed); it restarts in 500 ms"));
	EXPECT_EQ(read_capture(part("1.1")), read_capture(part("1.0")));
	EXPECT_EQ(read_capture(part("2.2")), read_capture(part("2.0")));
}

TEST_F(Exec, NeitherAnotherTeamNorAnInheritedChildIsTakenForACopy)
{
	const std::string command =
		"pfq exec -n 1 -- sh -c '[ -n \"$QUIT\" ] || exec " + tcpdump + "'";
	Running team(command, "1 capturing");
	const Result result =
		run("QUIT=1 timeout 30 bash -c 'sleep 40 & echo $!; exec \"$@\"' - " + command);

	kill(std::stoi(result.out), SIGKILL);
	EXPECT_EQ(result.status, 1);
	EXPECT_THAT(result.err, HasSubstr("copy 0 ended with status 0 before all had joined"));
	EXPECT_EQ(team.stop(SIGTERM).status, 0);
}

TEST_F(Exec, DaemonsAreLeftCapturing)
{
	EXPECT_EQ(run("pfq exec -n 2 -- setsid -f " + tcpdump).status, 0);
	ASSERT_TRUE(soon([] { return delivered_by_process().size() == 2; }));
	EXPECT_EQ(proc_sum("groups", "paused"), 0U);
	Wire("far").send(many_flows(200));
	EXPECT_TRUE(soon([] { return proc_sum("sockets", "delivered") == 200; }));
	for (const auto &[pid, count] : delivered_by_process())
		kill(pid, SIGKILL);
	EXPECT_TRUE(eventually([] { return proc_table("sockets").empty(); }));
}

TEST_F(Exec, DaemonsAreRestartedAndStoppedOnRequest)
{
	Process team("pfq exec -n 2 --restart -- setsid -f " + tcpdump);

	ASSERT_TRUE(says(team, "2 capturing") && says(team, "listening on", 2)) << team.err();
	kill(delivered_by_process().begin()->first, SIGKILL);
	EXPECT_TRUE(says(team, "was killed by signal 9") && says(team, "listening on", 3))
		<< team.err();
	EXPECT_EQ(team.stop(SIGTERM).status, 0);
	EXPECT_TRUE(proc_table("sockets").empty());
}

TEST_F(Exec, ThePauseEndsWithTheProcessThatWouldHaveEndedIt)
{
	Process team("pfq exec -n 2 -- sh -c '[ {} = 0 ] && exec " + tcpdump +
		     "; while kill -0 $PPID; do sleep 0.2; done'");

	team.await_err("listening on");
	EXPECT_EQ(proc_sum("groups", "paused"), 1U);
	team.stop(SIGKILL);
	EXPECT_TRUE(soon([] { return proc_sum("groups", "paused") == 0; }));
	kill(delivered_by_process().begin()->first, SIGKILL);
	EXPECT_TRUE(eventually([] { return proc_table("sockets").empty(); }));
}

TEST_F(Exec, ACommandThatCapturesWithoutTheLayerFailsWithTheCause)
{
	const std::string pfq = public_pfq();
	const std::string folder = std::filesystem::path(pfq).parent_path();
	const std::string as_user = with_net_raw + "env LD_LIBRARY_PATH=" + folder + " " + pfq;
	const std::string capable = folder + "/capable";

	sh("cp /usr/bin/tcpdump " + capable + " && setcap cap_net_raw+ep " + capable +
	   " && cp " PFQ_OUTPUT "/lib/libpcap-pfq.so.1 " + folder);
	expect_failure("pfq exec -- env -i /usr/bin/" + tcpdump,
		       "would capture without PFQ: its environment was cleared");
	expect_failure(as_user + " exec -n 2 -- " + capable + " -i near",
		       "would capture without PFQ: it has file capabilities");
	for (const std::string copies : { "", "-n 2" }) {
		expect_failure("pfq exec " + copies + " -- sh -c 'env -i /usr/bin/" + tcpdump + "'",
			       "tcpdump is capturing without PFQ: its environment was cleared");
		expect_failure(as_user + " exec " + copies + " -- sh -c '" + capable + " -i near'",
			       "is capturing without PFQ: it has file capabilities");
	}
}

TEST_F(Exec, AProgramThatLoadsLibpcapByItselfGetsTheLayer)
{
	Dl_info real{};

	ASSERT_NE(dladdr(reinterpret_cast<void *>(pcap_lib_version), &real), 0);

	void *library = dlopen(basename(real.dli_fname), RTLD_NOW);

	EXPECT_EQ(dlsym(library, "pcap_activate"), reinterpret_cast<void *>(pcap_activate));
	EXPECT_EQ(dlsym(library, "pcap_geterr"), reinterpret_cast<void *>(pcap_geterr));
	dlclose(library);

	// Only this program's own run path leads to it.
	library = dlopen("libpfq.so.1", RTLD_NOW);
	ASSERT_NE(library, nullptr) << dlerror();
	dlclose(library);
}

} // namespace
