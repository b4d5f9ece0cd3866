// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The same calls and filters on one of libpcap's handles and on one of PFQ's.
#include <netinet/in.h>

#include <random>

#include "live.hpp"
#include "workers.hpp"

using namespace frames;

namespace {

// Each of some packets under each kind of tag, to this host, to another and to all.
std::vector<Bytes> traffic(const Mac &own)
{
	const std::vector<Layer> packets{
		ip("10.0.0.1", "10.0.0.2", tcp(1024, 7000, payload(40))),
		ip("10.0.0.3", "10.0.0.1", udp(53, 1024, payload(300))),
		ip("fd00::1", "fd00::2", tcp(7000, 1024)),
		ip("fd00::1", "fd00::2", extension(0, udp(1, 2))),
		mpls(9, ip("10.0.0.1", "10.0.0.2", tcp(1024, 7000))),
		pppoe(ip("10.0.0.1", "10.0.0.2", tcp(1024, 7000))),
		arp(),
		{ Bytes{ 0x42, 0x42, 3 } + Bytes(43), 46 },
	};
	std::vector<Bytes> all;

	for (const Layer &packet : packets)
		for (const Layer &tagged :
		     { packet, vlan(0xa000 | 100, packet), vlan(0, packet),
		       vlan(7, vlan(100, packet), 0x88a8), vlan(100, packet, 0x9100) })
			all.push_back(ether(tagged, std::array{ other_host, own, everyone }.at(
							    all.size() % 3)));
	return all;
}

const std::vector<std::string> on_any_link{
	"",
	"tcp port 7000",
	"not port 7000",
	"ip6",
	"host 10.0.0.1 and udp",
	"greater 90",
	"len <= 82",
	"ip[8] = 64 and tcp[13] & 16 != 0",
	"inbound and tcp",
	"outbound or udp",
};

const std::vector<std::string> on_ethernet{
	"vlan",
	"not vlan",
	"vlan 100",
	"vlan 0",
	"vlan 100 and tcp port 7000",
	"vlan 7 and vlan 100 and ip",
	"vlan and vlan",
	"tcp or (vlan and tcp)",
	"vlan or tcp",
	"udp and vlan or tcp",
	"ip and vlan",
	"not vlan and ip",
	"vlan and mpls 9 and tcp",
	"mpls",
	"arp",
	"stp",
	"ether proto 0x8100",
	"ether[12:2] = 0x88a8",
	"ether[10:4] = 0x000a0800",
	"ether broadcast",
	"vlan and greater 90",
	"pppoes and tcp",
};

using Outcome = std::vector<std::tuple<Bytes, bpf_u_int32>>;

// libpcap leaves the unused end of a cooked header's address as it finds it.
Outcome outcome_of(const Live &live, std::size_t count)
{
	const int type = pcap_datalink(live);
	Outcome all;

	for (Seen &seen : live.take(count)) {
		if (type == DLT_LINUX_SLL || type == DLT_NETLINK)
			std::fill(&seen.bytes.at(6 + seen.bytes.at(5)), &seen.bytes.at(14), 0);
		if (type == DLT_LINUX_SLL2)
			std::fill(&seen.bytes.at(12 + seen.bytes.at(11)), &seen.bytes.at(20), 0);
		all.emplace_back(seen.bytes, seen.header.len);
	}
	return all;
}

class PcapDifferential : public Veth {
protected:
	static Live open(const std::string &name, int type, int snaplen)
	{
		Live live = Live::open(name, {}, [&](pcap_t *handle) {
			pcap_set_immediate_mode(handle, 1);
			pcap_set_snaplen(handle, snaplen);
			pcap_set_buffer_size(handle, 1 << 20);
		});

		EXPECT_EQ(pcap_set_datalink(live, type), 0) << pcap_geterr(live);
		return live;
	}

	// libpcap runs a new filter again by itself for a while, where ancillary loads fail. So the
	// traffic is sent once before it counts.
	static void compare(const std::string &device, int type,
			    const std::vector<std::string> &filters,
			    const std::function<void()> &send, int snaplen = 1000,
			    bool optimise = true)
	{
		const Live stock = open(device, type, snaplen),
			   pfq = open("pfq:" + device, type, snaplen);
		std::size_t total = 0;

		EXPECT_EQ(pcap_snapshot(pfq), pcap_snapshot(stock));
		for (const std::string &filter : filters) {
			stock.filter(filter, optimise);
			pfq.filter(filter);
			send();
			outcome_of(stock, 0);
			outcome_of(pfq, 0);
			send();

			const Outcome expected = outcome_of(stock, 0);
			const Outcome got = outcome_of(pfq, 0);

			EXPECT_EQ(got.size(), expected.size())
				<< "'" << filter << "' on " << device << " as " << type;
			EXPECT_TRUE(got.size() != expected.size() || got == expected)
				<< "'" << filter << "' on " << device << " as " << type << ": "
				<< testing::PrintToString(*std::ranges::mismatch(got, expected).in1)
				<< " for "
				<< testing::PrintToString(
					   *std::ranges::mismatch(got, expected).in2);
			total += expected.size();
		}
		EXPECT_GE(total, filters.size());
	}
};

TEST_F(PcapDifferential, FiltersMatchTheSameFramesInBothDirections)
{
	const auto all = traffic(mac_of("near"));
	const Wire far("far"), near("near");
	const auto send = [&] {
		far.send(all);
		near.send(all);
	};

	compare("near", DLT_EN10MB, on_any_link, send);
	compare("near", DLT_EN10MB, on_ethernet, send);
	compare("near", DLT_EN10MB, { "ifindex " + std::to_string(if_nametoindex("near")), "tcp" },
		send, 40);
}

// On its own handles, libpcap's optimiser changes what one in a hundred of these match.
TEST_F(PcapDifferential, SoDoRandomOnes)
{
	const std::array terms{ "vlan", "vlan 100", "not vlan",	 "tcp",		  "udp",
				"ip",	"not ip6",  "port 7000", "host 10.0.0.1", "less 90" };
	const auto all = traffic(mac_of("near"));
	std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the test is to repeat
	std::vector<std::string> filters(40);
	const Wire far("far");

	for (std::string &filter : filters) {
		const auto term = [&] { return std::string(terms.at(random() % terms.size())); };
		const auto joint = [&] { return random() % 2 == 0 ? " and " : " or "; };

		filter = term() + joint();
		filter += "(" + term();
		filter += joint() + term();
		filter += std::string(")") + joint() + "vlan or " + term();
	}
	compare(
		"near", DLT_EN10MB, filters, [&] { far.send(all); }, 1000, false);
}

TEST_F(PcapDifferential, EveryPlaceThatTakesAnExpressionAgrees)
{
	const auto all = traffic(mac_of("near"));

	for (const std::string filter : { "tcp port 7000", "not port 7000", "vlan 100 and ip" }) {
		const Live stock = open("near", DLT_EN10MB, 1000);
		const std::string config = write_file(
			"serve.toml", "[group.5]\nsources = ['near']\nfilter = '" + filter + "'\n");
		const Running server("pfq serve " + config, "serving");
		Running served("pfq capture -g 5 --json");
		Running filtered("pfq capture -i near --json -f '" + filter + "'");
		Running program("pfq capture -i near --json -p 'bpf \"" + filter + "\"'");

		stock.filter(filter);
		feed(all);
		for (Running *capture : { &served, &filtered, &program })
			EXPECT_EQ(capture->packets_at_the_end(), stock.stats().ps_recv) << filter;
	}
}

TEST_F(PcapDifferential, OtherLinkTypesHaveTheSameBytes)
{
	const Tun tun;
	const Namespace elsewhere;
	auto all = traffic(mac_of("near"));
	const Descriptor sender = bound_socket(SOCK_DGRAM, 0);
	const sockaddr_in peer{ AF_INET, htons(7000), { htonl(0x0a070002) } };
	const auto send_tunnelled = [&] {
		tun.receive(ip("10.0.0.1", "10.0.0.2", tcp(1024, 7000, payload(99))));
		tun.receive(ip("fd00::1", "fd00::2", udp(1, 2)));
		sendto(sender, "hello", 5, 0, reinterpret_cast<const sockaddr *>(&peer),
		       sizeof(peer));
	};
	std::optional<Wire> outside;
	std::vector<std::string> cooked = on_any_link;

	// Linux gives a cooked socket the protocol behind an inner tag, but leaves that tag in
	// place.
	std::erase_if(all, [](const Bytes &frame) { return frame.at(13) == 0xa8; });
	compare("tunnel", DLT_RAW, on_any_link, send_tunnelled);
	sh("ip link set far netns " + elsewhere.path());
	elsewhere.enter([&] {
		sh("ip link set far up");
		outside.emplace("far");
	});
	ASSERT_TRUE(
		eventually([] { return read_file("/sys/class/net/near/operstate") == "up\n"; }));
	cooked.insert(cooked.end(),
		      { "arp", "stp", "ifindex " + std::to_string(if_nametoindex("tunnel")) });
	for (const int type : { DLT_LINUX_SLL, DLT_LINUX_SLL2 }) {
		const auto send = [&] {
			outside->send(all);
			send_tunnelled();
		};

		compare("any", type, cooked, send);
		compare("any", type, { "link[3] = 1 or link[9] = 1" }, send);
		compare("any", type, { "" }, send, 40);
	}
	EXPECT_THAT(run("pfq exec -- tcpdump -i any -d ip").out, HasSubstr("ret"));
}

TEST_F(PcapDifferential, NetlinkMessagesAreNotPassedOffAsEthernet)
{
	if (run("ip link add monitor up type nlmon").status != 0)
		GTEST_SKIP() << "this kernel has no nlmon";
	compare("monitor", DLT_NETLINK, { "" }, [] { sh("ip link show lo"); });
	compare("any", DLT_LINUX_SLL2, { "" }, [] { sh("ip link show lo"); });
	sh("ip link delete monitor");
}

// What each call returns, in order.
std::vector<int> answers_of(const std::string &name, int timeout)
{
	const Live live = Live::create(name, [&](pcap_t *handle) {
		pcap_set_timeout(handle, timeout);
		pcap_set_promisc(handle, 0);
	});
	std::array<char, PCAP_ERRBUF_SIZE> error{};
	std::vector<int> all{ pcap_activate(live), pcap_datalink(live), pcap_snapshot(live),
			      pcap_getnonblock(live, error.data()) };
	pcap_pkthdr *header = nullptr;
	const u_char *frame = nullptr;
	int *types = nullptr;
	const int count = pcap_list_datalinks(live, &types);

	all.insert(all.end(), types, types + std::max(count, 0));
	pcap_free_datalinks(types);
	if (pcap_getnonblock(live, error.data()) == 1)
		all.push_back(pcap_next_ex(live, &header, &frame));
	for (const int type : { DLT_RAW, DLT_LINUX_SLL2, DLT_DOCSIS, DLT_EN10MB, DLT_LINUX_SLL }) {
		all.insert(all.end(), { pcap_set_datalink(live, type), pcap_datalink(live) });
		for (const char *filter : { "vlan 4096", "vlan", "ifindex 1", "inbound", "ifindex",
					    "ether src 2:0:0:0:0:1" }) {
			bpf_program program{};

			all.push_back(pcap_compile(live, &program, filter, 1, 0));
			pcap_freecode(&program);
		}
	}
	all.insert(all.end(), { pcap_setnonblock(live, 0, error.data()),
				pcap_getnonblock(live, error.data()) });
	return all;
}

TEST_F(PcapDifferential, CallsGiveTheSameAnswers)
{
	const Tun tun;

	for (const std::string device : { "near", "lo", "tunnel", "any" })
		for (const int timeout : { 10, -1 })
			EXPECT_EQ(answers_of("pfq:" + device, timeout), answers_of(device, timeout))
				<< device << ", " << timeout;

	const Member member({ .sources = { "tunnel" } }, 42);

	EXPECT_EQ(pcap_datalink(Live::open("pfq:", { { "PFQ_GROUP", "42" } })), DLT_RAW);
}

} // namespace
