// SPDX-License-Identifier: GPL-2.0-only OR MIT
// How the xdp path comes and goes. What it delivers is in paths_test.cpp.
#include <net/if.h>
#include <sys/ioctl.h>

#include <csignal>
#include <future>

#include "fixtures.hpp"
#include "sniffer.hpp"

using namespace frames;

namespace {

const pfq::join_options by_xdp{ .sources = { "igb" },
				.ingress = PFQ_INGRESS_XDP,
				.promiscuous = true };
const Bytes tagged = ether(vlan(100, ip("10.0.0.1", "10.0.0.2", udp(1, 2, payload(40)))));

bool strips_tags()
{
	return has_feature("igb", "rx-vlan-offload");
}

// Attaching and detaching reset igb.
void await_link()
{
	sh("nic igb stock");
}

class Xdp : public testing::Test {
protected:
	void SetUp() override
	{
		if (!has_xdp_path())
			GTEST_SKIP() << "this kernel's headers give modules no BTF";
		sh("nic igb stock && ethtool -K igb rxvlan on");
	}

	void TearDown() override
	{
		if (!has_xdp_path())
			return;
		EXPECT_TRUE(eventually([] { return !has_program("igb"); }));
		sh("ip link set igb mtu 1500");
	}
};

TEST(XdpWithoutBtf, IsRefusedWithTheReason)
{
	if (has_xdp_path())
		GTEST_SKIP() << "the module has BTF";
	sh("nic igb stock");

	const bool too_old = strverscmp(sh("uname -r").c_str(), "6.0") < 0;

	EXPECT_THAT(refusal([] { Member{ by_xdp }; }),
		    HasSubstr(too_old ? "this kernel is too old" : "built without BTF"));
}

TEST_F(Xdp, TheProgramAndTheStrippingAreAsBeforeOnceTheLastGroupHasGone)
{
	std::optional<Member> first(by_xdp);
	Member second({ .sources = { "igb" }, .promiscuous = true });

	first.reset();
	await_link();
	EXPECT_FALSE(strips_tags());
	Wire("igb-far").send(tagged);
	EXPECT_TRUE(delivers(second.socket, { tagged }));
	EXPECT_EQ(second.group_stats().paths, 1U << PFQ_INGRESS_XDP);

	second.socket.unbind(second.group, "igb");
	EXPECT_FALSE(has_program("igb"));
	EXPECT_TRUE(strips_tags());
}

TEST_F(Xdp, SigkillUnderTrafficDetachesIt)
{
	Process capture("pfq capture -i igb -t 2 --ingress xdp --json");

	capture.await_err("capturing");
	await_link();

	const Process traffic("pfq gen -i igb-far --flows 100 --rate 2000");

	ASSERT_TRUE(eventually([] { return proc_sum("devices", "packets") > 500; }));
	EXPECT_TRUE(has_program("igb"));
	capture.stop(SIGKILL);
	EXPECT_TRUE(eventually([] { return !has_program("igb") && strips_tags(); }));
}

TEST_F(Xdp, TcpdumpTakesItFromTheEnvironment)
{
	Process tcpdump("env PFQ_INGRESS=XDP pfq exec -- tcpdump -nei igb -c 1 vlan 100");

	tcpdump.await_err("listening");
	await_link();
	EXPECT_EQ(proc_table("devices").at(0).at("path"), "xdp");
	Wire("igb-far").send(tagged);
	EXPECT_THAT(tcpdump.wait().out, HasSubstr("vlan 100"));
	EXPECT_THAT(run("PFQ_INGRESS=fast pfq exec -- tcpdump -i igb").err,
		    HasSubstr("no receive path 'fast'"));
}

TEST_F(Xdp, WorkersThatStartTogetherOnTwoDevicesAllSucceed)
{
	std::vector<std::future<Member>> starting;
	std::vector<Member> workers;

	sh("nic virtio_net stock");
	for (const auto &[one, other] :
	     { std::pair(+"igb", +"virtio_net"), { "virtio_net", "igb" }, { "igb", "virtio_net" } })
		starting.push_back(std::async(
			std::launch::async, [sources = std::vector<std::string>{ one, other }] {
				return Member({ .sources = sources, .ingress = PFQ_INGRESS_XDP },
					      42);
			}));
	workers.reserve(starting.size());
	for (auto &worker : starting)
		workers.push_back(worker.get());
	EXPECT_EQ(workers[0].group_stats().members, 3U);
	EXPECT_EQ(workers[0].group_stats().paths, 1U << PFQ_INGRESS_XDP);
	workers.clear();
	EXPECT_FALSE(has_program("virtio_net"));
}

TEST_F(Xdp, RefusalsNameTheCauseAndLeaveNoProgram)
{
	const auto on = [](const char *source) {
		return refusal(
			[&] { Member({ .sources = { source }, .ingress = PFQ_INGRESS_XDP }); });
	};

	sh("nic e1000e stock");
	EXPECT_THAT(on("e1000e"), HasSubstr("its driver has no native XDP"));
	EXPECT_THAT(on("lo"), HasSubstr("not an Ethernet NIC"));
	EXPECT_THAT(on("any"), HasSubstr("name the NICs"));
	EXPECT_THAT(
		run("setpriv --bounding-set -sys_admin,-bpf pfq capture -i igb --ingress xdp").err,
		HasSubstr("needs CAP_SYS_ADMIN"));
	{
		const Member on_tap({ .sources = { "igb" } });

		EXPECT_THAT(on("igb"), HasSubstr("other groups use the tap path"));
	}
	sh("ip link set igb mtu 2000");
	EXPECT_THAT(on("igb"), HasSubstr("its MTU is over 1500"));
	EXPECT_FALSE(has_program("igb"));
}

TEST_F(Xdp, AGroupOnAnyDoesNotKeepItFromAnAdministrator)
{
	Member on_any({ .sources = { "any" }, .ingress = PFQ_INGRESS_TAP });
	Member member(by_xdp);

	EXPECT_EQ(member.group_stats().paths, 1U << PFQ_INGRESS_XDP);
	Wire("igb-far").send(tagged);
	EXPECT_TRUE(delivers(member.socket, { tagged }));
	EXPECT_TRUE(delivers(on_any.socket, { tagged }));
}

TEST_F(Xdp, AUserWhoAsksForTheNicsTimesDoesNotEndIt)
{
	const Member member(by_xdp);

	sh(with_net_raw + public_pfq() + "capture -i any --timestamps adapter -d 0.1");
	EXPECT_EQ(member.group_stats().paths, 1U << PFQ_INGRESS_XDP);
}

TEST_F(Xdp, TheModuleTakesOnlyTheDevicesOwnLink)
{
	const Member member({ .ingress = PFQ_INGRESS_XDP });
	const int igb = static_cast<int>(if_nametoindex("igb"));
	pfq_req_bind bind{ .request = { sizeof(bind) },
			   .group = member.group,
			   .source = { "igb" } };
	const auto settle = [&](pfq_answer answer, int link = 0) {
		pfq_req_settle request{ { sizeof(request) }, member.group, answer, 0, link };

		request.ifindex = answer == PFQ_ANSWER_NONE ? 0 : igb;

		const int result = ioctl(member.socket.fd(), PFQ_IOC_SETTLE, &request);

		return result < 0 ? -errno : result;
	};

	must(ioctl(member.socket.fd(), PFQ_IOC_BIND, &bind), "PFQ_IOC_BIND");
	EXPECT_EQ(settle(PFQ_ANSWER_NONE), igb);
	EXPECT_EQ(settle(PFQ_ANSWER_NONE), -EAGAIN);
	EXPECT_EQ(settle(PFQ_ANSWER_NOT_STAMPING, member.socket.fd()), -EINVAL);
	EXPECT_EQ(settle(PFQ_ANSWER_NOT_STAMPING), -ENOLINK);
	EXPECT_EQ(settle(PFQ_ANSWER_LINK, member.socket.fd()), -EBADF);
	EXPECT_EQ(settle(PFQ_ANSWER_LINK, 100000), -EBADF);
	EXPECT_TRUE(strips_tags());
}

TEST_F(Xdp, AnotherProgramIsLeftWorking)
{
	Process other("xdp-counter copy igb");

	other.await_err("capturing");
	await_link();

	const auto join = [] { return refusal([] { Member(by_xdp, 42); }); };
	auto fellow = std::async(std::launch::async, join);

	EXPECT_THAT(join(), HasSubstr("has another XDP program"));
	EXPECT_THAT(fellow.get(), HasSubstr("has another XDP program"));

	const unsigned long before = frames_received("igb");

	Wire("igb-far").send(std::vector(10, numbered(1, 64, 1000, mac_of("igb"))));
	EXPECT_TRUE(eventually([&] { return frames_received("igb") == before + 10; }));
	EXPECT_THAT(other.stop(SIGTERM).out, HasSubstr("\"packets\":10,"));
}

TEST_F(Xdp, FramesOfADriverThatNeverRunsTheProgramComeThroughTheTap)
{
	const std::vector<Bytes> all = numbered_frames(100);

	sh("insmod " + built("tests", "testnic.ko") + " deaf=1 && ip link set testnic mtu 1500 up");

	Member member({ .sources = { "testnic" }, .ingress = PFQ_INGRESS_XDP });

	Wire("testnic").send(all);
	EXPECT_TRUE(delivers(member.socket, all));
	sh("rmmod testnic");
}

TEST_F(Xdp, ADeviceThatCouldLoseATagOrATailMovesToTheTap)
{
	for (const auto &[command, reason] :
	     { std::pair(+"ethtool -K igb rxvlan on", +"strips VLAN tags again"),
	       { "ip link set igb mtu 1510", "MTU is over 1500" } }) {
		Member member(by_xdp);

		sh(command);
		await_link();
		Wire("igb-far").send({ tagged, numbered(1) });
		EXPECT_TRUE(delivers(member.socket, { tagged, numbered(1) })) << command;
		EXPECT_EQ(member.group_stats().paths, 1U << PFQ_INGRESS_TAP);
		EXPECT_THAT(sh("dmesg | tail"), HasSubstr(reason));
	}
}

TEST_F(Xdp, ProgramsSeeHowAFrameCameAndForwardIt)
{
	pfq::join_options join = by_xdp;
	const Bytes own = numbered(2, 64, 1000, mac_of("igb"));
	const std::vector<Bytes> all{ tagged, own, numbered(3, 1514), numbered(4) };

	sh("nic e1000e stock");
	join.program = "forward \"e1000e\" >-> incoming_host >-> log_packet";

	Member member(join);
	Sniffer sniffer("e1000e-far");

	await_link();
	Wire("igb-far").send(all);
	EXPECT_TRUE(same_frames(sniffer.stop_after(all), all));
	EXPECT_TRUE(delivers(member.socket, { own }));
	EXPECT_THAT(sh("dmesg | tail"), HasSubstr(" on igb: "));
}

TEST_F(Xdp, LargeFramesThatOverflowTheQueueAreCountedAndTheRestAreWhole)
{
	const std::vector<Bytes> all = numbered_frames(100, 1514);

	sh("nic virtio_net stock");

	Member member({ .sources = { "virtio_net" },
			.program = "steer_flow",
			.ingress = PFQ_INGRESS_XDP },
		      pfq::any_group, { .queue_size = 64 << 10, .flags = PFQ_OPEN_SMALL_PAGES });

	Wire("virtio_net-far").send(all);
	member.await_seen(all.size());

	const pfq_socket_stats stats = member.socket.stats();

	EXPECT_EQ(stats.delivered, 19U); // of 1,560 bytes each, in a half
	EXPECT_EQ(stats.lost, 81U);
	EXPECT_TRUE(delivers(member.socket, numbered_frames(19, 1514)));
}

TEST_F(Xdp, AQueueThatMovesBetweenCpusStaysInOrder)
{
	Member member(by_xdp);
	const std::vector<Bytes> all = numbered_frames(10000);

	await_link();

	const Process mover(
		"sh -c 'while :; do for cpu in 0 1; do for irq in /proc/irq/*/igb*; do "
		"echo $cpu >$irq/../smp_affinity_list || exit; done; sleep 0.01; done; done'");

	Wire("igb-far").send(all);
	EXPECT_TRUE(delivers(member.socket, all));
	EXPECT_FALSE(mover.has_ended()) << mover.err();
}

TEST_F(Xdp, UnloadingTheDriverUnderACaptureEndsIt)
{
	Process capture("pfq capture -i igb --ingress xdp");

	capture.await_err("capturing");
	sh("rmmod igb");
	EXPECT_THAT(capture.wait().err, HasSubstr("igb was removed"));
	await_link();
}

} // namespace
