// SPDX-License-Identifier: GPL-2.0-only OR MIT
// libpcap-pfq's device names, settings, fan-out and channels.
#include "fixtures.hpp"
#include "live.hpp"

using namespace frames;
using testing::ElementsAre;

namespace {

const Bytes web = ether(ip("10.0.0.1", "10.0.0.2", tcp(1024, 80, payload(300))));
const Bytes dns = ether(ip("10.0.0.1", "10.0.0.2", udp(1024, 53, payload(300))));

class PcapSettings : public Veth {
protected:
	void SetUp() override
	{
		Veth::SetUp();
		add_pair("Near.2", "far2");
	}

	void TearDown() override
	{
		Veth::TearDown();
		run("ip link delete far2");
	}
};

// Each as "ID:DEVICES".
std::vector<std::string> groups()
{
	std::vector<std::string> all;

	for (const Row &row : proc_table("groups"))
		all.push_back(row.at("group") + ":" + row.at("devices"));
	return all;
}

TEST_F(PcapSettings, NamesAndVariablesChooseTheDriverAndTheGroups)
{
	const std::string file =
		write_file("groups.conf", "def_group = 5\ngroup_near = 6\ngroup_near:1 = 7\n");
	const std::vector<std::tuple<std::string, Variables, std::vector<std::string>>> cases{
		{ "near", {}, {} },
		{ "near", { { "PFQ_GROUP", "" }, { "PFQ_CAPLEN", "bad" } }, {} },
		{ "near", { { "PCAP_GROUP", "3" } }, {} },
		{ "near", { { "PCAP_DRIVER", "PFQ" } }, { "65535:1" } },
		{ "near", { { "PFQ_LANG", "main = tcp" } }, { "65535:1" } },
		{ "near", { { "PFQ_GROUP", " 3 " } }, { "3:1" } },
		{ "near", { { "PFQ_CONFIG", file } }, { "6:1" } },
		{ "pfq:near/0", {}, { "65535:1" } },
		{ "pfq:near:Near.2", {}, { "65535:2" } },
		{ "pfq:near^Near.2",
		  { { "PCAP_DEF_GROUP", "42" }, { "PCAP_GROUP_near", "11" } },
		  { "11:1", "42:1" } },
		{ "pfq:near^Near.2",
		  { { "PCAP_GROUP_NEAR_2", "65535" } },
		  { "65534:1", "65535:1" } },
		{ "pfq:near:1", { { "PCAP_CONFIG", file } }, { "7:1" } },
		{ "pfq:near:near:1:Near.2", { { "PCAP_CONFIG", file } }, { "5:1", "6:1", "7:1" } },
		{ "pfq:near:1",
		  { { "PCAP_CONFIG", file }, { "PCAP_GROUP_near_1", "8" } },
		  { "8:1" } },
		{ "pfq:near", { { "PCAP_CONFIG", file }, { "PCAP_DEF_GROUP", "1" } }, { "1:1" } },
		{ "pfq:near",
		  { { "PCAP_DEF_GROUP", "1" }, { "PCAP_GROUP", "2" }, { "PFQ_GROUP", "3" } },
		  { "3:1" } },
	};

	for (const auto &[name, variables, expected] : cases) {
		SCOPED_TRACE(name + " with " + testing::PrintToString(variables));

		const Live live = Live::open(name, variables);

		EXPECT_EQ(groups(), expected);
		Wire("far").send(web);
		EXPECT_THAT(live.bytes(1), ElementsAre(web));
	}
}

TEST_F(PcapSettings, AFileMeansTheSameHoweverItIsSavedAndTheEnvironmentOverridesIt)
{
	const std::string clean = "def_group = 4\ncaplen = 90\ncaplen@4 = 100\ncaplen@5 = "
				  "110\nrx_slots = 1000\nfanout = lb\n"
				  "> web = tcp >-> port 80\n> main = web\n>   >-> steer_flow\n";
	const std::string messy = "\xef\xbb\xbf# comment\r\n\r\n\tDEF_GROUP=4 # why\r\nCapLen   "
				  "=90\r\ncaplen @ 4 = 100\r\nRX_SLOTS= 1000 \r\n"
				  "rx_slots= 1000\r\n >web = tcp >-> port 80 -- why\r\n\r\n>main = "
				  "web # why\r\nfanout=LB\r\n> >-> steer_flow";

	for (const std::string &content : { clean, messy }) {
		const std::string file = write_file("pcap.conf", content);
		const Live live = Live::open("near", { { "PFQ_CONFIG", file } });

		EXPECT_THAT(groups(), ElementsAre("4:1"));
		EXPECT_EQ(pcap_snapshot(live), 100);
		EXPECT_NEAR(pcap_bufsize(live), 1000 * 144, 4096);
		Wire("far").send({ dns, web });
		EXPECT_THAT(live.bytes(1), ElementsAre(Bytes(web.begin(), web.begin() + 100)));

		const Live other = Live::open("near", { { "PFQ_CONFIG", file },
							{ "PFQ_GROUP", "5" },
							{ "PCAP_CAPLEN", "70" },
							{ "PFQ_CAPLEN", "60" },
							{ "PFQ_LANG", "udp" },
							{ "PFQ_RX_SLOTS", "2000" } });

		EXPECT_NEAR(pcap_bufsize(other), 2000 * 104, 4096);
		Wire("far").send({ web, dns });
		EXPECT_THAT(other.bytes(1), ElementsAre(Bytes(dns.begin(), dns.begin() + 60)));
	}
}

TEST_F(PcapSettings, TheDefaultFileIsReadForPfqHandlesOnly)
{
	const std::string capture = "pfq exec -- tcpdump -i near -d; LD_PRELOAD=" PFQ_OUTPUT
				    "/lib/libpcap-pfq.so tcpdump -i near -d";

	EXPECT_EQ(sh("unshare -m sh -c 'mount -t tmpfs none /etc; echo caplen = 77 "
		     ">/etc/pcap.conf; " +
		     capture + "' | tr -s ' '"),
		  "(000) ret #77\n(000) ret #262144\n");
}

TEST_F(PcapSettings, AGroupWithNoProgramSplitsTunnelsByInnerFlow)
{
	const Live one = Live::open("pfq:near", { { "PFQ_GROUP", "42" } });
	const Live other = Live::open("pfq", { { "PFQ_GROUP", "42" }, { "PFQ_WEIGHT", "3" } });
	const Wire wire("far");

	for (unsigned flow = 0; flow < 400; flow++)
		wire.send(ether(ip("10.0.0.1", "10.0.0.2",
				   gre(ip("10.1.0.1", "10.1.0.2", tcp(1024 + flow, 80))))));
	ASSERT_TRUE(eventually([&] { return one.stats().ps_recv + other.stats().ps_recv == 400; }));
	EXPECT_NEAR(one.stats().ps_recv, 100, 50);
}

TEST_F(PcapSettings, ClassesAndExclusivityReachTheGroup)
{
	const Live first = Live::open("near", { { "PFQ_GROUP", "1" },
						{ "PFQ_EXCLUSIVE", "Yes" },
						{ "PFQ_LANG", "when is_udp (class 2)" } });
	const Live second = Live::open("pfq", { { "PFQ_GROUP", "1" }, { "PFQ_CLASS", "1, 2" } });

	Wire("far").send({ web, dns });
	EXPECT_THAT(first.bytes(1), ElementsAre(web));
	EXPECT_THAT(second.bytes(1), ElementsAre(dns));
	EXPECT_EQ(proc_sum("groups", "exclusive"), 1U);
}

TEST_F(PcapSettings, TheCreatorsFilterServesMembersWithoutOneAndCutsNothing)
{
	const Variables group{ { "PFQ_GROUP", "1" }, { "PFQ_LANG", "broadcast" } };
	const Live creator =
		Live::open("near", group, [](pcap_t *handle) { pcap_set_snaplen(handle, 64); });
	const Live bare = Live::open("pfq", group);
	const Live own = Live::open("pfq", group);

	creator.filter("tcp");
	bare.filter("");
	own.filter("udp and inbound");
	Wire("far").send({ web, dns });
	EXPECT_EQ(creator.take(1).at(0).header.caplen, 64U);
	EXPECT_THAT(bare.bytes(1), ElementsAre(web));
	EXPECT_THAT(own.bytes(1), ElementsAre(dns));
}

TEST_F(PcapSettings, AGroupThatCannotBeHadIsAnErrorThatNamesTheConflict)
{
	const Live taken = Live::open("near", { { "PFQ_GROUP", "1" } });
	const Live ordinary = Live::open("near", { { "PCAP_GROUP", "1" } });

	EXPECT_THAT(Live::failure("far2", { { "PFQ_GROUP", "1" } }),
		    HasSubstr("-1: group 1 does not capture from far2"));
	EXPECT_THAT(Live::failure("near", { { "PFQ_GROUP", "1" }, { "PFQ_LANG", "tcp" } }),
		    HasSubstr("group 1 has another program"));
	EXPECT_THAT(Live::failure("pfq", { { "PFQ_GROUP", "2" } }),
		    HasSubstr("there is no group 2 to join"));
	EXPECT_THAT(Live::failure("pfq"), HasSubstr("'pfq' alone joins a group"));
	EXPECT_THAT(Live::failure("pfq:near", { { "PCAP_GROUP", "2" }, { "PCAP_FANOUT", "cpu" } }),
		    HasSubstr("PCAP_FANOUT: only AF_PACKET has"));
	EXPECT_THAT(Live::failure("far2", { { "PCAP_GROUP", "1" } }),
		    HasSubstr("PCAP_GROUP: cannot join fan-out group 1"));
	EXPECT_THAT(
		Live::failure("near", { { "PCAP_GROUP", "2" }, { "PCAP_FANOUT", "steer_flow" } }),
		HasSubstr("a program needs PFQ"));
	EXPECT_THAT(Live::failure("pfq:near^nowhere", { { "PCAP_GROUP_near", "3" } }),
		    HasSubstr("no device 'nowhere'"));
	EXPECT_THAT(groups(), ElementsAre("1:1"));
}

TEST_F(PcapSettings, AHandleGoesOnWithItsOtherDevicesAfterOneError)
{
	const Live live = Live::open("pfq:near:Near.2");

	sh("ip link delete far2");
	EXPECT_THROW(static_cast<void>(live.take(1)), std::runtime_error);
	Wire("far").send(web);
	EXPECT_THAT(live.bytes(1), ElementsAre(web));
}

TEST_F(PcapSettings, OrdinaryHandlesFanOutInEveryModeWithNoModule)
{
	sh("nic unload && unload-pfq");
	for (const char *mode : { "hash", "lb", "cpu", "rollover", "RND", "qm" }) {
		const Variables settings{ { "PCAP_GROUP", "8" },
					  { "PCAP_FANOUT", mode },
					  { "PCAP_CAPLEN", "50" } };
		const Live one = Live::open("near", settings);
		const Live other = Live::open("near", settings);

		Wire("far").send(many_flows(100));
		EXPECT_EQ(one.stats().ps_recv + other.stats().ps_recv, 100U) << mode;
		EXPECT_EQ(pcap_snapshot(one), 50);
		if (mode == std::string("lb")) {
			EXPECT_EQ(one.stats().ps_recv, 50U);
		}
	}
	sh("insmod " + built("kernel", "pfq.ko"));
}

TEST(PcapTimestamps, TheAdaptersAreOfferedWhereItHasThem)
{
	sh("insmod " + built("tests", "testnic.ko") + " && ip link set testnic up");
	for (const char *name : { "testnic", "pfq:testnic" }) {
		int *types = nullptr;
		const Live live = Live::open(name, {}, [&](pcap_t *handle) {
			const int count = pcap_list_tstamp_types(handle, &types);

			EXPECT_THAT(std::vector(types, types + count),
				    testing::Contains(PCAP_TSTAMP_ADAPTER_UNSYNCED));
			pcap_free_tstamp_types(types);
			EXPECT_EQ(pcap_set_tstamp_type(handle, PCAP_TSTAMP_ADAPTER_UNSYNCED), 0);
			pcap_set_tstamp_precision(handle, PCAP_TSTAMP_PRECISION_NANO);
		});

		pcap_setdirection(live, PCAP_D_IN);
		Wire("testnic").send(numbered(0, 777));
		EXPECT_EQ(live.take(1).at(0).header.ts.tv_usec, 777) << name;
	}
	sh("rmmod testnic");
}

std::string affinity_of(const std::string &interrupt)
{
	return sh("cat /proc/irq/*/" + interrupt + "/../smp_affinity_list");
}

TEST(PcapChannels, CallsAndSettingsSetChannelsAndInterrupts)
{
	std::array<char, PCAP_ERRBUF_SIZE> error{};
	pcap_channels channels{ .combined_count = 4 };
	cpu_set_t cpus{};

	sh("nic igb rebuilt && nic virtio_net stock");
	ASSERT_EQ(pcap_set_channels("igb", &channels, PCAP_COMBINED_CHANNELS, error.data()), 0)
		<< error.data();
	EXPECT_EQ(sh("ls /sys/class/net/igb/queues | grep -c rx"), "4\n");
	CPU_SET(1, &cpus);
	EXPECT_EQ(pcap_channel_setaffinity("igb", 2, sizeof(cpus), &cpus, error.data()), 0)
		<< error.data();
	EXPECT_EQ(affinity_of("igb-*[rR]x-2"), "1\n");
	CPU_ZERO(&cpus);
	EXPECT_EQ(pcap_channel_getaffinity("igb", 2, sizeof(cpus), &cpus, error.data()), 0);
	EXPECT_TRUE(CPU_COUNT(&cpus) == 1 && CPU_ISSET(1, &cpus));
	EXPECT_EQ(pcap_channel_getaffinity("virtio_net", 0, sizeof(cpus), &cpus, error.data()), 0)
		<< error.data();
	EXPECT_EQ(pcap_channel_setaffinity("igb", 4, sizeof(cpus), &cpus, error.data()),
		  PCAP_ERROR);
	EXPECT_STREQ(error.data(), "igb has no channel 4, only 0 to 3");
	EXPECT_EQ(pcap_get_channels("lo", &channels, error.data()), PCAP_ERROR);
	EXPECT_THAT(error.data(), HasSubstr("lo has no channels"));

	const std::string file =
		write_file("nic.conf", "combined_channels@igb = 2\nirq@igb.0 = 0\nirq@igb.1 = 0\n");

	Live::open("igb", { { "PFQ_CONFIG", file }, { "PCAP_IRQ_igb_1", "1" } });
	EXPECT_EQ(pcap_get_channels("igb", &channels, error.data()), 0);
	EXPECT_EQ(channels.combined_count, 2U);
	EXPECT_EQ(affinity_of("igb-*[rR]x-0") + affinity_of("igb-*[rR]x-1"), "0\n1\n");
	EXPECT_THAT(Live::failure("igb", { { "PCAP_CHANNEL_igb", "99" } }),
		    HasSubstr("PCAP_CHANNEL_igb: igb can have 8 combined channels, not 99"));
	EXPECT_THAT(Live::failure("igb", { { "PCAP_IRQ_igb_0", "9" } }),
		    HasSubstr("cannot move channel 0 of igb"));

	Live::open("igb", { { "PCAP_CHANNEL_igb", "1" } });
	EXPECT_EQ(sh("ls /sys/class/net/igb/queues | grep -c rx"), "1\n");
	sh("ethtool -G igb rx 4096; nic igb rebuilt");
}

} // namespace
