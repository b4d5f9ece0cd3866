// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq status and pfq top.
#include <boost/json.hpp>

#include <future>

#include "fixtures.hpp"

using namespace frames;
using testing::ContainsRegex;
namespace json = boost::json;

namespace {

const std::string program =
	"-- a \"comment\" with \x1b[2J and \xff\r\n"
	"main = inc 3 >-> filter (not (has_port 1024)) >-> when (has_port 1025) (class 5)";

// Of ten frames, the program drops one, nobody claims one, and the filter rejects one. The queue
// has room for three of the rest.
class Status : public Veth {
protected:
	void SetUp() override
	{
		Veth::SetUp();
		member.emplace(pfq::join_options{ .sources = { "near", "lo/0" },
						  .program = program,
						  .weight = 7,
						  .filter = filter.view() },
			       42, pfq::open_options{ .queue_size = 64 << 10 });
		for (unsigned i = 0; i < 10; i++)
			Wire("far").send(numbered(i, 10000, 1024 + i));
		member->await_seen(10);
	}

	const PcapFilter filter{ "not port 1026" };
	std::optional<Member> member;
};

TEST_F(Status, TheJsonHasEachDropByItsReason)
{
	const json::value status = json::parse(sh("pfq status --json"));
	const std::pair<const char *, const char *> expected[] = {
		{ "/devices/0/name", "\"near\"" },
		{ "/devices/0/path", "\"tap\"" },
		{ "/devices/0/packets", "10" },
		{ "/groups/0/policy", "\"shared\"" },
		{ "/groups/0/sources/1/source", "\"lo/0\"" },
		{ "/groups/0/seen", "10" },
		{ "/groups/0/dropped", "1" },
		{ "/groups/0/unclaimed", "1" },
		{ "/groups/0/counters", "{\"3\":10}" },
		{ "/groups/0/members/0/weight", "7" },
		{ "/groups/0/members/0/classes", "[0]" },
		{ "/sockets/0/command", "\"vm-tests\"" },
		{ "/sockets/0/groups", "[42]" },
		{ "/sockets/0/page_size", "4096" },
		{ "/sockets/0/filtered", "1" },
		{ "/sockets/0/delivered", "3" },
		{ "/sockets/0/lost", "4" },
		{ "/sockets/0/fill", "30720" },
		{ "/sockets/0/fill_limit", "30720" },
	};

	for (const auto &[pointer, value] : expected)
		EXPECT_EQ(json::serialize(status.at_pointer(pointer)), value) << pointer;
	EXPECT_EQ(status.at("sockets").as_array().size(), 1U);
	EXPECT_THAT(status.at_pointer("/groups/0/program").as_string().c_str(),
		    testing::StartsWith("-- a \"comment\" with ?[2J and \nmain = inc 3"));
}

TEST_F(Status, TheTextShowsTheProgramOnlyToItsOwner)
{
	const std::string as_nobody = "setpriv --reuid nobody ";
	const std::string binary = "/proc/self/fd/3 status 3<" PFQ_OUTPUT "/bin/pfq";
	const std::string text = sh("pfq status");

	EXPECT_THAT(text, ContainsRegex("near +up +tap +10 +10 +0 +0 +0 +0 +0\n"));
	EXPECT_THAT(text, HasSubstr("\n            main = inc 3"));
	EXPECT_THAT(
		text,
		HasSubstr("10 seen = 1 dropped by the program + 1 steered to nobody + 8 steered"));
	EXPECT_THAT(text, ContainsRegex("vm-tests +42 +64 +small +100% +3 +1 +4 +0\n"));
	for (const char *rights : { "", "--inh-caps +net_raw --ambient-caps +net_raw " })
		EXPECT_THAT(sh(as_nobody + rights + binary),
			    testing::AllOf(HasSubstr("10 seen"),
					   HasSubstr("shown only to the group's owner")));
}

TEST_F(Status, PromtoolAcceptsTheMetrics)
{
	pfq::socket egress({ .flags = PFQ_OPEN_NO_QUEUE });

	sh("ip link add 'a\"b\\c' type veth");
	egress.set_egress("a\"b\\c");
	egress.join(43, { .sources = { "far", "a\"b\\c" } });
	Wire("near").send(numbered(1));
	ASSERT_TRUE(eventually([&] { return egress.stats().failed == 1; }));

	const std::string metrics = sh("pfq status --prometheus");
	const Result checked = run("$PFQ_GUEST_TOOLS/usr/bin/promtool check metrics <" +
				   write_file("metrics", metrics).string());

	EXPECT_EQ(checked.status, 0);
	EXPECT_EQ(checked.out + checked.err, "");
	EXPECT_THAT(metrics,
		    HasSubstr("pfq_device_link_up{device=\"a\\\"b\\\\c\",path=\"tap\"} 0\n"));
	EXPECT_THAT(metrics,
		    HasSubstr("pfq_group_drops_total{group=\"42\",reason=\"unclaimed\"} 1\n"));
	EXPECT_THAT(metrics, HasSubstr("groups=\"42\",reason=\"queue_full\"} 4\n"));
	EXPECT_THAT(metrics, HasSubstr("groups=\"43\",reason=\"send_link\"} 1\n"));
	sh("ip link delete 'a\"b\\c'");
	EXPECT_THAT(sh("pfq status"), ContainsRegex(":gone +0 +0 +0 +1 +0 +0\n"));
}

TEST_F(Status, TheProgramsTextIsCutAsBySnprintf)
{
	std::array<char, 8> text{ "xxxxxxx" };

	EXPECT_EQ(pfq_get_program(member->socket.get(), 42, nullptr, 0), program.size());
	EXPECT_EQ(pfq_get_program(member->socket.get(), 42, text.data(), 5), program.size());
	EXPECT_EQ(std::string(text.data(), 7), std::string("-- a\0xx", 7));
	EXPECT_EQ(member->socket.program(42), program);
	EXPECT_THAT(refusal([&] { return member->socket.program(9); }), HasSubstr("ENOENT"));
	member->socket.set_program(42, "");
	EXPECT_EQ(member->socket.program(42), "");
}

TEST_F(Status, TopShowsRatesFillAndLossesInTmuxAndScrollsAndQuits)
{
	const std::string tmux = "tmux -S " + (scratch() / "tmux").string() + " ";
	const auto shows = [&](const std::string &pattern) {
		std::string screen;

		if (eventually([&] {
			    return testing::Value(screen = sh(tmux + "capture-pane -p"),
						  ContainsRegex(pattern));
		    }))
			return testing::AssertionSuccess();
		return testing::AssertionFailure() << screen;
	};
	std::atomic<bool> sending = true;

	sh(tmux + "new-session -d -x 100 -y 24 'pfq top --interval 0.2; echo ended $?; cat' "
		  ">/dev/null 2>&1");
	EXPECT_TRUE(shows("vm-tests +42 +0 +0 +100% +0 +4\n"));

	auto sender = std::async(std::launch::async, [&] {
		for (const Wire wire("far"); sending; std::this_thread::sleep_for(10ms))
			wire.send(numbered(1, 64, 2000));
	});

	EXPECT_TRUE(shows("near +tap +[1-9][0-9]* .*100% +[1-9][0-9]* +[0-9]+\n"));

	auto reader = std::async(std::launch::async, [&] {
		while (sending)
			member->socket.read(10ms);
	});

	EXPECT_TRUE(shows("vm-tests +42 +[1-9][0-9]* +1 +0% +0 "));
	sending = false;
	sh(tmux + "resize-window -y 5");
	EXPECT_TRUE(shows("the arrows show more"));
	sh(tmux + "send-keys NPage NPage");
	EXPECT_TRUE(shows("vm-tests"));
	sh(tmux + "send-keys q");
	EXPECT_TRUE(shows("ended 0"));
	sh(tmux + "kill-server");
}

using Spread = Veth;

TEST_F(Spread, StatusAndDoctorNameWhatFellBack)
{
	const std::vector<Member> members =
		members_of({ .sources = { "near" }, .program = "inner steer_flow" }, 4, {});
	const Wire wire("far");

	wire.send(many_flows(1200));
	members[0].await_seen(1200);
	EXPECT_THAT(run("pfq doctor near").out, HasSubstr("no worker has much more"));

	wire.send(std::vector(900, ether(ip("::1", "::2", { .bytes = payload(50), .proto = 50 }))));
	wire.send(ether(arp()));
	members[0].await_seen(2101);

	const std::string causes = "901 fell back to an address or MAC pair: 900 ESP, 1 ARP";

	EXPECT_THAT(sh("pfq status"), HasSubstr(causes));
	EXPECT_THAT(run("pfq doctor near").out, HasSubstr(causes));
	EXPECT_EQ(json::parse(sh("pfq status --json")).at_pointer("/groups/0/fallback_causes/0"),
		  json::parse(R"({"protocol": 50, "name": "ESP", "packets": 900})"));
}

} // namespace
