// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What the default path is on a NIC, and what PFQ changes on the device for it.
#include <linux/if_ether.h>

#include <future>

#include "workers.hpp"

using namespace frames;

namespace {

const pfq::join_options on_igb{ .sources = { "igb" }, .promiscuous = true };

unsigned long resets(const std::string &device = "igb")
{
	return std::stoul(read_file("/sys/class/net/" + device + "/carrier_down_count"));
}

std::string settings(const std::string &device = "igb")
{
	return sh("ethtool -k " + device + "; ip -details -oneline link show " + device +
		  " | grep -oE 'promiscuity [0-9]+|prog/xdp'");
}

pfq::path_info explain(const std::string &device)
{
	return pfq::socket({ .flags = PFQ_OPEN_NO_QUEUE }).explain_path(device);
}

class Dedicated : public testing::Test {
protected:
	void SetUp() override
	{
		if (!has_xdp_path())
			GTEST_SKIP() << "the module has no BTF";
		sh("nic igb stock && ip address flush dev igb");
	}

	void TearDown() override
	{
		if (!has_xdp_path())
			return;
		set_linger(0);
		EXPECT_TRUE(soon([] { return !has_program("igb") && !has_program("igb-far"); }));
		EXPECT_TRUE(soon([] { return has_feature("igb", "rx-vlan-offload"); }));
		set_linger(30);
		sh("nic igb stock");
	}
};

TEST_F(Dedicated, APortGetsXdpWithNoFlagAndIsReadyWhenItsLinkIsBack)
{
	const std::vector<Bytes> all = numbered_frames(100);
	const Wire lldp("igb", ETH_P_LLDP), dhcp("igb-far", ETH_P_IP), wire("igb-far");

	sh("ip address add 169.254.1.1/16 dev igb");
	EXPECT_EQ(explain("igb").path, PFQ_INGRESS_XDP);

	auto starting = std::async(std::launch::async, [] {
		Member member(on_igb, 42);

		EXPECT_EQ(read_file("/sys/class/net/igb/carrier"), "1\n");
		return member;
	});
	Member first(on_igb, 42);

	EXPECT_EQ(read_file("/sys/class/net/igb/carrier"), "1\n");

	const Member second = starting.get();

	wire.send(all);
	EXPECT_TRUE(delivers(first.socket, all));
	EXPECT_EQ(first.group_stats().paths, 1U << PFQ_INGRESS_XDP);
	EXPECT_EQ(proc_sum("devices", "kept_from_host"), all.size());
	EXPECT_EQ(explain("igb").reason, "");
	sh("ip address flush dev igb");
}

TEST_F(Dedicated, ARestartResetsNothingAndAfterSigkillAllIsAsItWas)
{
	const std::string before = settings();
	Running first("pfq capture -i igb");
	const unsigned long reset = resets();

	EXPECT_NE(settings(), before);
	first.stop(SIGKILL);
	sh("sleep 1");

	Running second(with_net_raw + public_pfq() + "capture -i igb");

	EXPECT_EQ(proc_table("devices").at(0).at("path"), "xdp");
	EXPECT_EQ(resets(), reset);
	set_linger(1);
	second.stop(SIGKILL);
	EXPECT_TRUE(soon([&] { return settings() == before; })) << settings();
}

TEST_F(Dedicated, APortThatHasComeIntoUseKeepsItsProgramAndItsLink)
{
	for (const std::string use : { "address %s 10.9.0.1/32", "route %s 10.9.1.0/24" }) {
		const auto change = [&](const char *how) {
			sh("ip $(printf '" + use + "' " + how + ") dev igb");
		};
		std::optional<Member> member(on_igb);
		const unsigned long reset = resets();

		change("add");
		set_linger(1);
		member.reset();
		sh("sleep 2");
		EXPECT_TRUE(has_program("igb")) << use;
		EXPECT_EQ(resets(), reset) << use;
		set_linger(30);
		change("delete");
	}
}

TEST_F(Dedicated, APortInUseStaysOnTheTapWithItsLinkUpAndTheReasonIsGiven)
{
	const struct {
		std::string start, end, reason;
	} uses[] = {
		{ "ip address add 10.9.0.1/24 dev igb", "ip address flush dev igb", "an address" },
		{ "ip route add 10.9.1.0/24 dev igb", "ip route flush dev igb", "a route" },
		{ "ip route add 10.9.1.0/24 dev lo && ip route add 10.9.1.0/24 dev igb metric 9",
		  "ip route flush 10.9.1.0/24", "a route" },
		{ "sysctl -q net.ipv6.conf.igb.disable_ipv6=0 && ip route add fd00::/64 dev igb && "
		  "ip route add blackhole fd00::/64 metric 1",
		  "ip -6 route flush fd00::/64 && sysctl -q net.ipv6.conf.igb.disable_ipv6=1",
		  "a route" },
		{ "ip link add link igb name upper type vlan id 5", "ip link delete upper",
		  "on top of it" },
		{ "tc qdisc add dev igb clsact && tc filter add dev igb ingress matchall action ok",
		  "tc qdisc delete dev igb clsact", "a tc or netfilter hook" },
	};
	const unsigned long reset = resets();
	const auto expect_tap = [&](const std::string &reason) {
		EXPECT_THAT(explain("igb").reason, HasSubstr(reason)) << "beforehand";

		const Member member(on_igb);

		EXPECT_EQ(member.group_stats().paths, 1U << PFQ_INGRESS_TAP) << reason;
		EXPECT_THAT(explain("igb").reason, HasSubstr(reason));
		EXPECT_EQ(resets(), reset) << reason;
	};

	for (const auto &use : uses) {
		sh(use.start);
		expect_tap(use.reason);
		sh(use.end);
	}
	for (const auto &[protocol, reason] : { std::pair(ETH_P_ALL, +"a sniffer"),
						{ ETH_P_PPP_DISC, "a packet socket" },
						{ 0, "a packet socket" } }) {
		const Wire user("igb", protocol);

		expect_tap(reason);
	}

	const Member on_any({ .sources = { "any" } });

	expect_tap("\"any\"");
}

TEST_F(Dedicated, WithoutTheRightsNothingIsChanged)
{
	const std::string before = settings();
	const unsigned long reset = resets();

	for (const std::string &command :
	     { with_net_raw + public_pfq(),
	       std::string("setpriv --bounding-set -sys_admin,-bpf pfq ") }) {
		Running capture(command + "capture -i igb --no-promisc");

		EXPECT_THAT(explain("igb").reason, HasSubstr("needs CAP_SYS_ADMIN"));
		EXPECT_EQ(settings() == before, command.starts_with(with_net_raw)) << "GRO";
		capture.stop(SIGKILL);
		EXPECT_TRUE(soon([&] { return settings() == before; }));
	}
	EXPECT_EQ(resets(), reset);
}

TEST_F(Dedicated, ABondHasThePathOfItsPorts)
{
	const std::vector<Bytes> all{ numbered(1), numbered(2, 64, 1000, everyone),
				      ether(vlan(9, ip("::1", "::2", udp(1, 2)))) };

	sh("nic virtio_net stock && ip address flush dev virtio_net && "
	   "modprobe bonding max_bonds=0 && ip link add both up type bond && "
	   "for port in igb virtio_net; do ip link set $port down && "
	   "ip link set $port master both && PFQ_NIC_IN_USE= nic $port stock; done");
	EXPECT_EQ(explain("both").path, PFQ_INGRESS_XDP);
	{
		Member member({ .sources = { "both" }, .promiscuous = true });

		EXPECT_EQ(member.group_stats().paths, 1U << PFQ_INGRESS_XDP);
		for (const char *far : { "igb-far", "virtio_net-far" }) {
			Wire(far).send(all);
			EXPECT_TRUE(delivers(member.socket, all)) << far;
		}
		EXPECT_EQ(proc_sum("devices", "kept_from_host"), 4U);
		sh("ip link delete both");
		EXPECT_TRUE(proc_table("devices").empty());
	}
	set_linger(0);
	EXPECT_TRUE(soon([] { return !has_program("virtio_net"); }));
	sh("ip link set igb up && ip link set virtio_net up");
}

} // namespace
