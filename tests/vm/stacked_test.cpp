// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Capturing on devices that stand on others: bonds, VLANs and tunnels.
#include <linux/if_ether.h>

#include <future>
#include <latch>

#include "workers.hpp"

using namespace frames;

namespace {

bool has_gro(const std::string &device)
{
	return has_feature(device, "generic-receive-offload");
}

class Bond : public Veth {
protected:
	void SetUp() override
	{
		Veth::SetUp();
		add_pair("other", "other-far");
		sh("modprobe bonding max_bonds=0");
	}

	void TearDown() override
	{
		run("ip link delete both; ip link delete other");
		Veth::TearDown();
	}

	static void make(const std::string &options = "")
	{
		sh("ip link add both up type bond " + options);
		add("near");
	}

	static void add(const std::string &port)
	{
		sh("ip link set " + port + " down && ip link set " + port + " master both");
		ASSERT_TRUE(soon([&] {
			return read_file("/sys/class/net/" + port + "/operstate") == "up\n";
		}));
	}

	const pfq::join_options on_bond{ .sources = { "both" }, .promiscuous = true };
	const std::vector<Bytes> all{ numbered(1), numbered(2, 64, 1000, everyone), numbered(3) };
};

TEST_F(Bond, EachFrameOfAPortComesOnceAsTheBondsWhilePortsComeAndGo)
{
	make();

	Member member(on_bond), on_port({ .sources = { "near" } });

	Wire("far").send(all);
	for (const auto &[reader, device] : { std::pair(&member, +"both"), { &on_port, "near" } }) {
		const std::vector<Captured> got = collect(reader->socket, all.size());

		EXPECT_EQ(bytes_of(got), all);
		EXPECT_EQ(got.at(0).header.ifindex, if_nametoindex(device));
	}
	EXPECT_EQ(proc_sum("devices", "kept_from_host"), 2U);

	sh("ethtool -K other gro on");
	add("other");
	EXPECT_TRUE(soon([] { return !has_gro("other"); }));
	Wire("other-far").send(all);
	EXPECT_TRUE(delivers(member.socket, all));
	EXPECT_EQ(member.group_stats().devices, 1U);

	sh("ip link set other nomaster && ip link set near nomaster && ip link set near up");
	EXPECT_TRUE(soon([] { return has_gro("other"); }));
	ASSERT_TRUE(soon([] { return read_file("/sys/class/net/far/operstate") == "up\n"; }));
	Wire("far").send(all);
	EXPECT_TRUE(delivers(on_port.socket, all));
	EXPECT_TRUE(delivers(member.socket, {}));
	EXPECT_EQ(proc_table("devices").size(), 2U);
}

TEST_F(Bond, APortThatMovesToAnotherNamespaceIsNoLongerCaptured)
{
	const Namespace elsewhere;

	make();

	const Member on_any({ .sources = { "any" } }), member(on_bond);

	sh("ip link set near netns " + elsewhere.path());
	for (const Row &device : proc_table("devices"))
		EXPECT_NE(device.at("device"), "near");
	elsewhere.enter([] { sh("ip link delete near"); });
}

TEST_F(Bond, AStandbyPortGivesItNothingAndASnifferOnItMissesNothing)
{
	make("mode active-backup miimon 100");
	add("other");

	Member member(on_bond);
	const Wire sniffer("both", ETH_P_IP);

	Wire("other-far").send(numbered(9));
	Wire("far").send(all);
	EXPECT_TRUE(delivers(member.socket, all));
	EXPECT_EQ(sniffer.receive(), all[0]);
}

TEST_F(Bond, AFirewallOnItDecidesWhatTheHostGets)
{
	make();

	Member firewall({ .sources = { "both" }, .program = "when (has_port 53) kernel" });
	const std::vector<Bytes> two{ numbered(1, 64, 80, everyone),
				      numbered(2, 64, 53, everyone) };
	const Wire host("both", ETH_P_IP);

	Wire("far").send(two);
	EXPECT_EQ(host.receive(), two[1]);
	EXPECT_TRUE(delivers(firewall.socket, two));
}

using Stacked = Veth;

TEST_F(Stacked, GroIsOffUnderANamedDeviceUntilItsLastGroupIsKilled)
{
	sh("ethtool -K near gro on && ip link add link near name upper up type vlan id 5");
	{
		const Member on_any({ .sources = { "any" } });

		EXPECT_TRUE(has_gro("near"));
	}

	Running first("pfq capture -i upper"), second("pfq capture -i near");

	EXPECT_FALSE(has_gro("upper") || has_gro("near"));
	second.stop(SIGKILL);
	EXPECT_FALSE(has_gro("near"));
	first.stop(SIGKILL);
	EXPECT_TRUE(has_gro("upper") && has_gro("near"));
	EXPECT_FALSE(has_gro("far"));
}

// The NIC under a tunnel is not always known, so there GRO stays on.
TEST_F(Stacked, MergedFramesAreSplitWithTheirTagsAndInsideATunnel)
{
	const std::vector<Bytes> plain = bulk_tcp(100);
	const PatientGro patient("near");
	const Wire wire("far");

	sh("ethtool -K near gro on && ethtool -K far tso off && "
	   "ip address add 10.8.0.1/24 dev near && "
	   "ip link add mirror up type vxlan id 1 dstport 4789");
	{
		Member member({ .sources = { "any" }, .program = "vlan" });
		std::vector<Bytes> tagged;

		for (const Bytes &frame : plain)
			tagged.push_back(ether(vlan(
				5, { Bytes(frame.begin() + ETH_HLEN, frame.end()), ETH_P_IP })));
		wire.send(tagged);
		EXPECT_TRUE(delivers(member.socket, tagged));
		EXPECT_GT(proc_sum("devices", "split"), 0U);
	}

	Member member({ .sources = { "mirror" } });

	for (unsigned i = 0; i < plain.size(); i++)
		wire.send(ether(ip("10.8.0.2", "10.8.0.1",
				   udp(1024, 4789, big_endian(0x0800000000000100, 8) + plain[i]),
				   { .id = i }),
				mac_of("near")));
	EXPECT_TRUE(delivers(member.socket, plain));
	EXPECT_EQ(proc_sum("devices", "merged"), 0U);
	sh("ip link delete mirror");
}

// 'tests/lab/boot --cpus 4' runs this on more than two.
TEST_F(Stacked, EveryCpuRunsTheProgramForOneTunnelAtOnce)
{
	const Bytes frame =
		ether(ip("10.8.0.2", "10.8.0.1",
			 udp(1024, 4789, big_endian(0x0800000000000100, 8) + numbered(1))),
		      mac_of("near"));
	const unsigned cpus = std::thread::hardware_concurrency();

	sh("insmod " + built("tests", "plugin/pfq_meet.ko") +
	   " && ip address add 10.8.0.1/24 dev near && "
	   "ip link add mirror up type vxlan id 1 dstport 4789");
	{
		const Member member({ .sources = { "mirror" }, .program = "filter all_cpus_meet" });
		std::vector<std::future<void>> senders(cpus);
		std::latch ready(cpus);

		for (unsigned cpu = 0; cpu < cpus; cpu++)
			senders[cpu] = std::async(std::launch::async, [&, cpu] {
				const Wire wire("far");

				pin_to_cpu(static_cast<int>(cpu));
				ready.arrive_and_wait();
				wire.send(frame);
			});
		for (auto &sender : senders)
			sender.get();
		member.await_seen(cpus);
		EXPECT_EQ(member.group_stats().steered, cpus);
		EXPECT_EQ(proc_sum("devices", "kept_from_host"), cpus);
	}
	sh("ip link delete mirror && rmmod pfq_meet");
}

} // namespace
