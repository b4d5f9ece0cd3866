// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What the host gets during a capture, on every driver and on every receive path.
#include <linux/if_ether.h>
#include <sys/socket.h>

#include "path.hpp"

using namespace frames;

namespace {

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

TEST_P(Path, ARequestComesBeforeTheHostsAnswer)
{
	constexpr std::size_t tcp_flags = 47;
	const Neighbour neighbour(near, far);
	Member member({ .sources = { near }, .program = "tcp", .direction = PFQ_DIRECTION_BOTH });

	EXPECT_EQ(neighbour.tcp_transfer(8002, payload(1)), payload(1));

	const std::vector<Bytes> got = bytes_of(collect(member.socket, 2));

	EXPECT_EQ(got.at(0).at(tcp_flags), 0x02); // SYN
	EXPECT_EQ(got.at(1).at(tcp_flags), 0x12); // SYN and ACK
}

TEST_P(Path, AnExclusiveGroupDecidesWhatTheHostGets)
{
	const Neighbour neighbour(near, far);
	const Descriptor server = bound_socket(SOCK_DGRAM, 9);
	const Wire wire(far);
	const Mac own = mac_of(near);
	Member firewall(
		{ .sources = { near }, .program = "if has_port 1001 then detour else drop" });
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
	const std::pair<std::string, std::string> consumers[] = {
		{ "ip link add br0 type bridge && ip link set " + near + " master br0",
		  "ip link delete br0" },
		{ "ip link add link " + near + " name upper type vlan id 5",
		  "ip link delete upper" },
		{ "tc qdisc add dev " + near + " clsact && tc filter add dev " + near +
			  " ingress matchall action drop",
		  "tc qdisc delete dev " + near + " clsact" },
	};

	EXPECT_TRUE(skipped());
	for (const auto &[add, remove] : consumers) {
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

	const Wire lldp(near, ETH_P_LLDP), unbound_lldp("", ETH_P_LLDP), dhcp("lo", ETH_P_IP),
		sniffer_elsewhere("lo", ETH_P_ALL);
	const Layer neighbour{ payload(50), ETH_P_LLDP };

	sh("ip link set " + near + " promisc on");
	EXPECT_TRUE(skipped());
	wire.send({ ether(neighbour), ether(vlan(7, neighbour)) });
	EXPECT_EQ(lldp.receive(), ether(neighbour));
	EXPECT_EQ(lldp.receive(), ether(neighbour)) << "which the stack has untagged";

	const Wire unbound_sniffer("", ETH_P_IP);

	sh("ip link set " + near + " promisc on"); // which takes more than a tick
	EXPECT_FALSE(skipped());
	EXPECT_EQ(unbound_sniffer.receive(), numbered(1));
	sh("ip link set " + near + " promisc off");
}

TEST_P(Path, AProgramGivesTheHostAFrameForAnotherOnlyIfSomethingCouldWantIt)
{
	const Member member({ .sources = { near }, .program = "kernel", .promiscuous = true });
	const auto before = proc_sum("devices", "kept_from_host");
	const Wire wire(far);

	wire.send({ numbered(1), numbered(2, 64, 1000, everyone) });
	member.await_seen(2);
	EXPECT_TRUE(
		eventually([&] { return proc_sum("devices", "kept_from_host") == before + 1; }));

	const Wire sniffer(near, ETH_P_ALL);

	wire.send(numbered(3));
	EXPECT_EQ(sniffer.receive(), numbered(3));
}

} // namespace
