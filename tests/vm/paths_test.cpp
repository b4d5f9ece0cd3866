// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What must hold on every driver and on both receive paths.
#include <linux/if_ether.h>
#include <sys/socket.h>

#include <future>

#include "fixtures.hpp"

using namespace frames;

namespace {

struct Link {
	std::string driver, build;
};

std::ostream &operator<<(std::ostream &out, const Link &link)
{
	return out << link.build << ' ' << link.driver;
}

class Path : public Veth, public testing::WithParamInterface<Link> {
protected:
	const bool veth = GetParam().driver == "veth";
	const bool rebuilt = GetParam().build == "rebuilt";
	const std::string near = veth ? "near" : GetParam().driver;
	const std::string far = veth ? "far" : near + "-far";
	const pfq::join_options everything{ .sources = { near }, .promiscuous = true };

	// The tap sees what GRO has merged. The driver path comes before it.
	void SetUp() override
	{
		if (veth)
			Veth::SetUp();
		else
			configure(std::string("ethtool -K ") + near +
				  (rebuilt ? " gro on" : " gro off"));
	}

	void TearDown() override
	{
		if (veth)
			Veth::TearDown();
		else if (jumbo_)
			configure("ip link set " + near + " mtu 1500");
	}

	// Some settings reset the NIC.
	void configure(const std::string &command) const
	{
		const std::string ready = veth ? "true" : "nic " + near + " " + GetParam().build;

		sh(ready + " && " + command + " && " + ready);
	}

	void allow_jumbo_frames()
	{
		jumbo_ = true;
		if (!veth)
			configure("ip link set " + near + " mtu 9100");
	}

	[[nodiscard]] std::size_t largest_frame() const
	{
		if (veth)
			return 65549;
		return jumbo_ ? 9114 : 1514;
	}

	// Those that fit, padded as a NIC would pad them.
	[[nodiscard]] std::vector<Bytes> for_the_cable(std::vector<Bytes> all) const
	{
		std::erase_if(all,
			      [&](const Bytes &frame) { return frame.size() > largest_frame(); });
		for (Bytes &frame : all)
			frame.resize(std::max<std::size_t>(frame.size(), veth ? 0 : 60));
		return all;
	}

	// Whenever virtio's small ring has been full, QEMU's cable swaps two frames.
	void send_in_order(const std::vector<Bytes> &all) const
	{
		constexpr unsigned long burst = 64;
		const unsigned long before = frames_received(near);
		const Wire wire(far);

		for (unsigned long sent = 0; sent < all.size(); sent++) {
			if (near == "virtio_net" && sent % burst == 0)
				eventually([&] {
					return frames_received(near) - before + burst >= sent;
				});
			wire.send(all[sent]);
		}
	}

	void expect_captures_whole(Member &member, const std::string &prefix = "") const
	{
		for (const auto &file : public_captures()) {
			if (!file.filename().string().starts_with(prefix))
				continue;

			const std::vector<Bytes> all = for_the_cable(read_capture(file));

			send_in_order(all);
			ASSERT_TRUE(delivers(member.socket, all)) << file;
		}
	}

	// Virtio never strips tags.
	void set_vlan_offload(const std::string &state) const
	{
		if (near != "virtio_net")
			configure("ethtool -K " + near + " rxvlan " + state);
	}

private:
	bool jumbo_ = false;
};

std::vector<Bytes> tagged_frames()
{
	const Layer web = ip("10.0.0.1", "10.0.0.2", tcp(1024, 80, payload(300), 0x02));
	const Layer dns = ip("fd00::1", "fd00::2", udp(1024, 53));

	return { ether(web),
		 ether(vlan(100, web)),
		 ether(vlan(0xa000 | 100, dns)),
		 ether(vlan(0x1000 | 200, web)),
		 ether(vlan(0, web)),
		 ether(vlan(0xe000, dns)),
		 ether(vlan(100, vlan(7, web), 0x88a8)),
		 ether(vlan(100, vlan(7, dns), 0x9100)),
		 ether(vlan(4095, vlan(2, vlan(3, web)))),
		 ether(vlan(100, arp()), everyone),
		 ether(mpls(16, web)),
		 ether(dns) };
}

TEST_P(Path, StatisticsNameThePath)
{
	const Member member(everything);

	EXPECT_EQ(member.group_stats().paths,
		  1U << (rebuilt ? PFQ_INGRESS_DRIVER : PFQ_INGRESS_TAP));
	EXPECT_EQ(proc_table("devices").at(0).at("path"), rebuilt ? "driver" : "tap");
}

TEST_P(Path, PublicCapturesComeOutByteForByteAndInOrder)
{
	SKIP_WITHOUT_CAPTURES();
	Member member(everything);

	expect_captures_whole(member);
	allow_jumbo_frames();
	expect_captures_whole(member);
	set_vlan_offload("off");
	expect_captures_whole(member, "vlan");
	expect_captures_whole(member, "qinq");
	set_vlan_offload("on");
	EXPECT_EQ(member.socket.stats().truncated, 0U);
}

TEST_P(Path, VlanTagsAreThoseOfTheWire)
{
	Member member(everything);

	for (const char *offload : { "off", "on" }) {
		set_vlan_offload(offload);
		Wire(far).send(tagged_frames());
		EXPECT_TRUE(delivers(member.socket, tagged_frames())) << "offload " << offload;
	}
}

TEST_P(Path, FiltersChooseWhatTcpdumpChoosesFromAFile)
{
	const std::string file = write_capture("tagged.pcap", tagged_frames());
	const std::string chosen = scratch() / "chosen.pcap";
	const std::string tcpdump = "tcpdump -r " + file + " -w - >" + chosen + " '";
	Member member(everything);
	const Wire wire(far);
	std::uint64_t sent = 0;

	for (const char *expression :
	     { "vlan 100", "tcp port 80", "vlan and vlan 7", "not vlan",
	       "ether[14] & 0xe0 = 0xa0 and greater 84", "ether[340:2] != 0" }) {
		sh(tcpdump + expression + "'");
		ASSERT_THAT(read_capture(chosen).size(),
			    testing::AllOf(testing::Gt(0), testing::Lt(12)));

		member.socket.set_filter(PcapFilter(expression).view());
		wire.send(tagged_frames());
		member.await_seen(sent += tagged_frames().size());
		EXPECT_TRUE(delivers(member.socket, read_capture(chosen))) << expression;
	}
}

TEST_P(Path, RaisingTheMtuDuringACaptureGivesWholeJumboFrames)
{
	Member member(everything);
	std::vector<Bytes> all;

	allow_jumbo_frames();
	for (const std::size_t size : { 60, 255, 256, 1514, 1600, 2048, 2049, 3073, 4097, 9000 })
		all.push_back(numbered(size, size));
	all.push_back(ether(vlan(9, ip("10.0.0.1", "10.0.0.2", udp(1, 2, payload(8000))))));
	all.push_back(numbered(0, largest_frame()));
	Wire(far).send(all);
	EXPECT_TRUE(delivers(member.socket, all));
}

// Frames for the host take another way through the module than those for other hosts.
TEST_P(Path, ANumberedFlowStaysInOrderAcrossSwapsAndFlushes)
{
	const Mac own = mac_of(near);
	Member member(everything);
	std::vector<Bytes> all(4000);

	for (std::uint32_t i = 0; i < all.size(); i++)
		all[i] = numbered(i, 60 + i % 200, 1000, i % 37 == 0 ? own : other_host);

	auto sender = std::async(std::launch::async, [&] { send_in_order(all); });
	auto swapper = std::async(std::launch::async, [&] {
		for (int i = 0; sender.wait_for(5ms) != std::future_status::ready; i++)
			member.socket.set_program(member.group,
						  i % 2 != 0 ? "steer_flow" : "udp >-> steer_ip");
	});

	EXPECT_TRUE(delivers(member.socket, all));
	swapper.get();
	sender.get();
}

TEST_P(Path, TwoGroupsEachGetEverything)
{
	const std::vector<Bytes> all = many_flows(500);
	Member first(everything);
	Member second({ .sources = { near }, .program = "steer_flow" });

	Wire(far).send(all);
	EXPECT_TRUE(delivers(first.socket, all));
	EXPECT_TRUE(delivers(second.socket, all));
}

TEST_P(Path, TheHostKeepsItsTrafficWithAndWithoutACapture)
{
	const Neighbour neighbour(near, far);
	const Bytes file = payload(1 << 20);

	EXPECT_TRUE(neighbour.tcp_transfer(8000, file) == file);

	const Member member(
		{ .sources = { near }, .program = "tcp >-> steer_flow", .promiscuous = true });
	const Member dropping({ .sources = { near }, .program = "drop" });

	EXPECT_TRUE(neighbour.tcp_transfer(8001, file) == file);
	EXPECT_GT(member.socket.stats().bytes, file.size());
	EXPECT_EQ(member.socket.stats().lost, 0U);
}

TEST_P(Path, AnExclusiveGroupDecidesWhatTheHostGets)
{
	const Neighbour neighbour(near, far);
	const Descriptor server = bound_socket(SOCK_DGRAM, 9);
	const Wire wire(far);
	const Mac own = mac_of(near);
	Member firewall({ .sources = { near }, .program = "when (has_port 1001) kernel >-> drop" });
	Bytes got(4);

	wire.send({ numbered(1, 64, 1000, own), numbered(2, 64, 1001, own),
		    numbered(3, 64, 1002, own) });
	firewall.await_seen(3);
	EXPECT_EQ(firewall.group_stats().to_host, 1U);
	EXPECT_EQ(firewall.group_stats().dropped, 3U);

	firewall.socket.set_program(firewall.group, "drop");
	wire.send(numbered(4, 64, 1000, own));
	for (const unsigned number : { 2, 4 }) {
		must(recv(server, got.data(), got.size(), 0), "recv");
		EXPECT_EQ(got, big_endian(number, 4));
	}
}

TEST_P(Path, FramesForOtherHostsSkipTheStackOnlyIfNothingElseCouldWantThem)
{
	Member member(everything);
	const Wire wire(far);
	const auto skipped = [&] {
		const auto before = proc_sum("devices", "kept_from_host");
		const auto seen = member.group_stats().seen;

		// The broadcast always reaches the host, and after the other.
		wire.send({ numbered(1), numbered(2, 64, 1000, everyone) });
		member.await_seen(seen + 2);
		return proc_sum("devices", "kept_from_host") - before == 1;
	};
	const std::pair<std::string, std::string> bystanders[] = {
		{ "ip link add br0 type bridge && ip link set " + near + " master br0",
		  "ip link delete br0" },
		{ "ip link add link " + near + " name upper type vlan id 5",
		  "ip link delete upper" },
		{ "tc qdisc add dev " + near + " clsact && tc filter add dev " + near +
			  " ingress matchall action drop",
		  "tc qdisc delete dev " + near + " clsact" },
	};

	EXPECT_TRUE(skipped());
	for (const auto &[add, remove] : bystanders) {
		sh(add);
		EXPECT_FALSE(skipped()) << add;
		sh(remove);
	}
	for (const auto &[device, protocol] :
	     { std::pair(near, ETH_P_ALL), { near, ETH_P_IP }, { "", ETH_P_ALL } }) {
		const Wire sniffer(device, protocol);

		EXPECT_FALSE(skipped()) << "a sniffer on '" << device << "'";
		EXPECT_EQ(sniffer.receive(), numbered(1));
	}
	EXPECT_TRUE(skipped());

	const Wire unbound_sniffer("", ETH_P_IP);

	sh("ip link set " + near + " promisc on");
	EXPECT_FALSE(skipped());
	sh("ip link set " + near + " promisc off");
}

TEST_P(Path, OnlyARebuiltDriverUsesThePoolAndItServesNearlyEverySkb)
{
	const Member member(everything);
	const Wire wire(far);

	// Steady state begins once the buffers that the ring was first filled with are used up.
	for (const unsigned seen : { 2500, 5000 }) {
		wire.send(numbered_frames(2500, 300));
		member.await_seen(seen);
	}

	const auto hits = proc_sum("cpus", "pool_hits");
	const auto misses = proc_sum("cpus", "pool_misses");

	wire.send(numbered_frames(4000));
	member.await_seen(9000);
	wire.send(numbered_frames(3000, 1000));
	member.await_seen(12000);
	// Skbs round page_pool buffers, which virtio_net has in Linux 7, are left to the kernel.
	if (rebuilt &&
	    run("nm -u " + built("drivers", near + ".ko") + " | grep -q page_pool_alloc").status !=
		    0) {
		EXPECT_GE(proc_sum("cpus", "pool_hits") - hits, 6930U);
		EXPECT_LE(proc_sum("cpus", "pool_misses") - misses, 70U);
	} else {
		EXPECT_EQ(proc_sum("cpus", "pool_hits"), hits);
	}
}

// One instantiation each, so that a driver's tests run together and it is loaded once.
#define ON(name, driver, build) \
	INSTANTIATE_TEST_SUITE_P(name, Path, testing::Values(Link{ driver, build }))
ON(Veth, "veth", "stock");
ON(StockIgb, "igb", "stock");
ON(RebuiltIgb, "igb", "rebuilt");
ON(RebuiltE1000e, "e1000e", "rebuilt");
ON(StockVirtio, "virtio_net", "stock");
ON(RebuiltVirtio, "virtio_net", "rebuilt");

} // namespace
