// SPDX-License-Identifier: GPL-2.0-only OR MIT
// How the commands get a NIC its fast path, and what they say when it cannot have one.
#include "workers.hpp"

using namespace frames;
using testing::ContainsRegex;
using testing::Not;
namespace json = boost::json;

namespace {

const std::string in_use = "virtio_net takes the tap path: it has an address";
const std::string tcpdump = "tcpdump -Z root -n -w /dev/null ";

// Its NIC is virtio_net, whose link comes back at once. The tap path's tests give it an address.
class ToolsOnPort : public testing::Test {
protected:
	void SetUp() override
	{
		if (!has_xdp_path())
			GTEST_SKIP() << "the module has no BTF";
		sh("nic virtio_net stock && ip address flush dev virtio_net");
	}

	void TearDown() override { detach(); }

	static void detach()
	{
		set_linger(0);
		EXPECT_TRUE(soon([] { return !has_program("virtio_net"); }));
		set_linger(30);
	}

	static std::string path() { return proc_table("devices").at(0).at("path"); }

	static std::string serve(const std::string &source = "virtio_net",
				 const std::string &settings = "")
	{
		const std::string config = "[group.42]\nsources = '" + source + "'\n" + settings;

		return "pfq serve " + write_file("port.toml", config).string();
	}
};

TEST_F(ToolsOnPort, EachSaysWhyItTookTheTap)
{
	sh("ip address add 10.9.0.1/24 dev virtio_net");

	Running capture("pfq capture -i virtio_net --json");
	const auto reason_in = [](const std::string &command, const char *pointer) {
		return json::serialize(json::parse(run(command).out).at_pointer(pointer));
	};

	EXPECT_THAT(capture.err(), ContainsRegex(in_use + "[^\n]*pfq-omatic"));
	EXPECT_THAT(sh("pfq status"), HasSubstr(in_use));
	EXPECT_THAT(reason_in("pfq status --json", "/devices/0/path_reason"),
		    HasSubstr("an address"));
	EXPECT_THAT(run("pfq doctor virtio_net").out, ContainsRegex("note +driver +" + in_use));
	EXPECT_THAT(reason_in("pfq doctor --json virtio_net", "/1/path_reason"),
		    HasSubstr("an address"));
	EXPECT_THAT(Running(serve(), "serving").err(), HasSubstr("group 42: " + in_use));
	EXPECT_THAT(run("pfq exec -- true --pcap=virtio_net").err, HasSubstr(in_use));
	EXPECT_THAT(run("pfq capture -i virtio_net --ingress tap -d 0.01").err,
		    Not(HasSubstr("takes")));
	EXPECT_THAT(json::serialize(last_json_line(capture.stop(SIGTERM).out).at("path_reasons")),
		    HasSubstr("{\"virtio_net\":\"it has an address"));
}

TEST_F(ToolsOnPort, ExecAttachesXdpForACommandThatCannot)
{
	const std::string unable = " -- setpriv --bounding-set -sys_admin,-bpf,-net_admin ";

	EXPECT_THAT(run("pfq doctor virtio_net").out,
		    ContainsRegex("ok +driver +virtio_net takes the xdp"));
	sh("pfq exec -- true virtio_net/log /var/virtio_net && PFQ_INGRESS=tap pfq exec -- true "
	   "virtio_net");
	EXPECT_FALSE(has_program("virtio_net"));
	EXPECT_THAT(run("pfq exec -i absent -- true").err,
		    HasSubstr("there is no device 'absent'"));
	for (const auto &[arguments, ready] :
	     { std::pair(unable + tcpdump + "-i virtio_net", +"listening"),
	       { "-n 2" + unable + tcpdump + "-ipfq:virtio_net", "2 capturing" },
	       { "-i virtio_net" + unable + "sh -c 'exec " + tcpdump + "-i $NIC'",
		 "listening" } }) {
		Running command("NIC=virtio_net pfq exec " + arguments, ready);

		EXPECT_EQ(path(), "xdp") << arguments;
		EXPECT_THAT(command.stop(SIGTERM).err, Not(HasSubstr("tap path")));
		detach();
	}
}

TEST_F(ToolsOnPort, ServeResetsTheLinkOnce)
{
	for (const char *settings : { "", "ingress = 'xdp'" }) {
		sh("insmod " + built("tests", "testnic.ko") +
		   " stock=1 xdp=1 && ip link set testnic mtu 1500 up");

		Running server(serve("testnic", settings), "serving");

		EXPECT_EQ(path(), "xdp");
		EXPECT_EQ(read_file("/sys/module/testnic/parameters/resets"), "1\n") << settings;
		server.stop(SIGTERM);
		sh("rmmod testnic");
	}
}

// Joins wait for a member that is attaching XDP just as they do for the link. This one never
// finishes.
TEST_F(ToolsOnPort, ACommandThatWaitsForTheLinkIsNotReadyAndObeysASignal)
{
	const Member attaching(pfq::join_options{});
	pfq_req_bind bind{ .request = { .size = sizeof(bind) },
			   .group = attaching.group,
			   .source = { "virtio_net" } };
	pfq_req_settle settle{ .request = { .size = sizeof(settle) }, .group = attaching.group };

	must(ioctl(pfq_fd(attaching.socket.get()), PFQ_IOC_BIND, &bind), "bind");
	ASSERT_GT(ioctl(pfq_fd(attaching.socket.get()), PFQ_IOC_SETTLE, &settle), 0);
	for (const auto &[command, signal] :
	     { std::pair(std::string("pfq capture -i virtio_net"), SIGINT),
	       { serve(), SIGTERM } }) {
		Process waiting(command);

		ASSERT_TRUE(soon([] { return proc_table("sources").size() == 2; }));

		const Result result = waiting.stop(signal);

		EXPECT_EQ(result.status, 128 + signal);
		EXPECT_EQ(result.err, "");
	}
}

TEST(ToolsOnLro, CountFramesThatCannotBeSplit)
{
	sh("insmod " + built("tests", "testnic.ko") +
	   " stock=1 merging=1 coalesce=10 && "
	   "ip address add 10.9.0.1/24 dev testnic && ethtool -K testnic lro on && ip link set "
	   "testnic up");
	{
		const Member earlier({ .sources = { "testnic" } });

		Wire("testnic").send(bulk_tcp(10));
		earlier.await_seen(1);

		Running capture("pfq capture -i testnic --json");

		Wire("testnic").send(bulk_tcp(10));
		earlier.await_seen(2);
		EXPECT_EQ(last_json_line(capture.stop(SIGTERM).out).at("merged"), 1);
		EXPECT_THAT(sh("pfq status"),
			    ContainsRegex("Split +Merged\ntestnic [^\n]* 0 +2\n"));
		EXPECT_THAT(
			sh("pfq status --prometheus"),
			HasSubstr("pfq_device_merged_total{device=\"testnic\",path=\"tap\"} 2\n"));
		EXPECT_THAT(run("pfq doctor testnic").out,
			    ContainsRegex("problem +lro .*note +merged +2 merged frames"));
	}
	sh("rmmod testnic");
}

} // namespace
