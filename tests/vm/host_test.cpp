// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What groups do to the host's own traffic and devices.
#include <linux/if_ether.h>
#include <linux/net_tstamp.h>
#include <linux/sockios.h>

#include "sniffer.hpp"
#include "workers.hpp"

using namespace frames;

namespace {

class Host : public Veth {
protected:
	void SetUp() override
	{
		Veth::SetUp();
		add_pair("out", "sink");
	}

	void TearDown() override
	{
		Veth::TearDown();
		run("ip link delete out");
	}

	// Sends a blocked datagram and then an allowed one, and returns the first that the host
	// gets.
	static Bytes first_to_reach_host(const Bytes &blocked, const Bytes &allowed)
	{
		const Wire host("near", ETH_P_IP);

		feed({ blocked, allowed });
		return host.receive();
	}

	const Bytes blocked = numbered(1, 64, 80, everyone),
		    allowed = numbered(2, 64, 53, everyone);
};

TEST_F(Host, AMirrorDoesNotOpenAFirewall)
{
	const Running firewall("pfq capture -i near -p @" PFQ_TOP
			       "/examples/programs/firewall.pfq");
	const Running mirror("pfq capture -i near -p 'forward \"out\" >-> kernel'");
	Sniffer sink("sink");

	EXPECT_EQ(first_to_reach_host(blocked, allowed), allowed);
	EXPECT_TRUE(same_frames(sink.stop_after({ blocked, allowed }), { blocked, allowed }));
}

TEST_F(Host, AnObserverDoesNotKeepTheHostCutOff)
{
	Running firewall("pfq capture -i near -g 7 --exclusive");
	const Running observer("pfq capture -g 7 --observe");

	EXPECT_EQ(proc_sum("groups", "exclusive"), 1U);
	firewall.stop(SIGKILL);
	EXPECT_EQ(first_to_reach_host(blocked, allowed), blocked);
}

TEST_F(Host, ABlockListBlocks)
{
	const Member firewall(
		{ .sources = { "near" }, .program = "kernel >-> when (has_port 80) drop" });

	EXPECT_EQ(first_to_reach_host(blocked, allowed), allowed);
	EXPECT_EQ(firewall.group_stats().to_host, 1U);
}

TEST_F(Host, AFragmentDoesNotFollowTheFirstThatAnEarlierProgramPassed)
{
	const std::string program = "inner (port 80) >-> kernel";
	const auto pieces = fragments("10.0.0.1", "10.0.0.2",
				      gre(ip("::1", "::2", tcp(1, 80, payload(99)))), 7, 64);
	Member firewall({ .sources = { "near" }, .program = program });

	feed({ ether(pieces[0]), ether(pieces[1]) });
	firewall.socket.set_program(firewall.group, "unit");
	firewall.socket.set_program(firewall.group, program);
	feed({ ether(pieces[2]) });
	EXPECT_EQ(firewall.group_stats().to_host, 2U);
}

TEST_F(Host, ADeviceThatIsMadeAgainIsSentOnAgain)
{
	const Member program({ .sources = { "near" }, .program = "forward \"out\"" }, 7);
	pfq::socket egress({ .flags = PFQ_OPEN_NO_QUEUE });

	egress.set_egress("out");
	egress.join(7);
	for (const std::string first_name : { "out", "unnamed" }) {
		sh("ip link delete out");
		feed({ blocked });
		add_pair(first_name, "sink");
		if (first_name != "out")
			sh("ip link set unnamed down && ip link set unnamed name out && ip link "
			   "set out up");
		ASSERT_TRUE(eventually(
			[] { return read_file("/sys/class/net/out/operstate") == "up\n"; }));

		const Wire sink("sink", ETH_P_IP);

		feed({ allowed });
		ASSERT_TRUE(soon([] { return frames_received("sink") == 2; })) << first_name;
		EXPECT_EQ(sink.receive(), allowed);
	}
	EXPECT_EQ(program.group_stats().forward_failed, 2U);
	EXPECT_EQ(egress.stats().failed_link, 2U);
}

TEST_F(Host, PacketsOfATunDeviceAreForwardedInEthernetFrames)
{
	const Tun tun;
	const Layer packet = ip("10.7.0.2", "10.7.0.3", udp(1, 2, payload(500)));
	const Member mirror({ .sources = { "tunnel" },
			      .program = "forward \"out\"",
			      .direction = PFQ_DIRECTION_BOTH });
	Sniffer sink("sink");

	tun.receive(packet);
	sh("echo -n hello >/dev/udp/10.7.0.2/9");
	ASSERT_TRUE(soon([&] { return mirror.group_stats().forwarded == 2; }));

	const auto got = sink.stop_after(2, packet.bytes.size() + 14 + 47);

	EXPECT_EQ(got.at(0), ether(packet, {}, mac_of("out")));
	EXPECT_EQ(Bytes(got.at(1).begin() + 42, got.at(1).end()),
		  (Bytes{ 'h', 'e', 'l', 'l', 'o' }));
}

int receive_filter_of_testnic()
{
	hwtstamp_config config{};
	ifreq request{ .ifr_ifrn = { "testnic" } };

	request.ifr_data = reinterpret_cast<char *>(&config);
	must(ioctl(bound_socket(SOCK_DGRAM, 0), SIOCGHWTSTAMP, &request), "SIOCGHWTSTAMP");
	return config.rx_filter;
}

TEST(HostClock, TheNicStampsUntilItsLastUserHasGoneEvenIfThatIsKilled)
{
	sh("insmod " + built("tests", "testnic.ko") + " && ip link set testnic up");

	Running first("pfq capture -i testnic --timestamps adapter");
	Running second("pfq capture -i testnic --timestamps adapter");
	const Member other({ .sources = { "testnic" } });

	first.stop(SIGTERM);
	sh("sleep 0.5");
	EXPECT_EQ(receive_filter_of_testnic(), HWTSTAMP_FILTER_ALL);
	second.stop(SIGKILL);
	EXPECT_TRUE(soon([] { return receive_filter_of_testnic() == HWTSTAMP_FILTER_NONE; }));
	sh("rmmod testnic");
}

} // namespace
