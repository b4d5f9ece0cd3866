// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What libpcap's manual promises, on one of its own handles and on one of PFQ's.
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <net/if.h>
#include <sys/wait.h>

#include <csignal>
#include <future>

#include "fixtures.hpp"
#include "live.hpp"

using namespace frames;
using testing::ElementsAre;

namespace {

const Bytes web = ether(ip("10.0.0.1", "10.0.0.2", tcp(1024, 80)));
const Bytes dns = ether(ip("10.0.0.1", "10.0.0.2", udp(1024, 53)));
const Bytes web6 = ether(ip("fd00::1", "fd00::2", extension(0, tcp(1024, 80))));

void ignore(u_char *, const pcap_pkthdr *, const u_char *) {}

class Conformance : public Veth, public testing::WithParamInterface<std::string> {
protected:
	const std::string name = GetParam() + "near";
	const bool pfq = !GetParam().empty();
	std::array<char, PCAP_ERRBUF_SIZE> error{};

	[[nodiscard]] Live open(const Live::Prepare &prepare = {}) const
	{
		return Live::open(name, {}, prepare);
	}

	[[nodiscard]] Live open(int timeout, bool immediate) const
	{
		return open([&](pcap_t *handle) {
			pcap_set_timeout(handle, timeout);
			pcap_set_immediate_mode(handle, immediate);
		});
	}

	// Runs the action in a thread, and returns once that sleeps.
	static std::future<int> blocked_in(const std::function<int()> &action,
					   pthread_t *thread = nullptr)
	{
		auto id = std::make_shared<std::atomic<pid_t>>(0);
		auto result = std::async(std::launch::async, [=] {
			if (thread != nullptr)
				*thread = pthread_self();
			*id = gettid();
			return action();
		});

		eventually([&] {
			return read_file("/proc/self/task/" + std::to_string(*id) + "/wchan")
				       .find("poll") != std::string::npos;
		});
		return result;
	}
};

TEST_P(Conformance, CallsKnowWhetherTheHandleIsActivated)
{
	const Live live = Live::create(name);
	bpf_program program{};
	pcap_stat stats{};
	int *types = nullptr;

	for (const auto ask : { pcap_datalink, pcap_datalink_ext, pcap_snapshot, pcap_is_swapped,
				pcap_major_version, pcap_minor_version, pcap_bufsize })
		EXPECT_EQ(ask(live), PCAP_ERROR_NOT_ACTIVATED);
	EXPECT_EQ(pcap_dispatch(live, 1, ignore, nullptr), PCAP_ERROR_NOT_ACTIVATED);
	EXPECT_EQ(pcap_stats(live, &stats), PCAP_ERROR_NOT_ACTIVATED);
	EXPECT_EQ(pcap_setfilter(live, &program), PCAP_ERROR_NOT_ACTIVATED);
	EXPECT_EQ(pcap_setdirection(live, PCAP_D_IN), PCAP_ERROR_NOT_ACTIVATED);
	EXPECT_EQ(pcap_list_datalinks(live, &types), PCAP_ERROR_NOT_ACTIVATED);
	EXPECT_EQ(pcap_fanout(live, 1, "hash"), PCAP_ERROR_NOT_ACTIVATED);
	EXPECT_EQ(pcap_compile(live, &program, "ip", 1, 0), PCAP_ERROR);
	EXPECT_EQ(pcap_dump_open(live, "/dev/null"), nullptr);
	EXPECT_EQ(pcap_fileno(live), PCAP_ERROR);
	EXPECT_EQ(pcap_can_set_rfmon(live), 0);
	EXPECT_EQ(pcap_set_tstamp_precision(live, 7), PCAP_ERROR_TSTAMP_PRECISION_NOTSUP);
	EXPECT_EQ(pcap_set_tstamp_type(live, PCAP_TSTAMP_ADAPTER_UNSYNCED),
		  PCAP_WARNING_TSTAMP_TYPE_NOTSUP);

	ASSERT_EQ(pcap_activate(live), 0);
	EXPECT_EQ(pcap_activate(live), PCAP_ERROR_ACTIVATED);
	for (const auto set :
	     { pcap_set_snaplen, pcap_set_promisc, pcap_set_rfmon, pcap_set_timeout,
	       pcap_set_buffer_size, pcap_set_immediate_mode, pcap_set_tstamp_type,
	       pcap_set_tstamp_precision, pcap_set_protocol_linux })
		EXPECT_EQ(set(live, 1), PCAP_ERROR_ACTIVATED);
	EXPECT_EQ(pcap_datalink(live), DLT_EN10MB);
	EXPECT_EQ(pcap_snapshot(live), 262144);
	EXPECT_EQ(pcap_is_swapped(live), 0);
	EXPECT_GT(pcap_bufsize(live), 0);
	EXPECT_EQ(pcap_file(live), nullptr);
	EXPECT_EQ(pcap_fileno(live), pcap_get_selectable_fd(live));
	EXPECT_EQ(pcap_get_required_select_timeout(live), nullptr);
	EXPECT_EQ(pcap_set_datalink(live, DLT_EN10MB), 0);
	EXPECT_EQ(pcap_set_datalink(live, DLT_RAW), PCAP_ERROR);
	ASSERT_GE(pcap_list_datalinks(live, &types), 1);
	EXPECT_EQ(types[0], DLT_EN10MB);
	pcap_free_datalinks(types);
	EXPECT_EQ(pcap_compile(live, &program, "no such filter", 1, 0), PCAP_ERROR);
	EXPECT_THAT(pcap_geterr(live), HasSubstr("syntax error"));
	EXPECT_EQ(promiscuity("near"), 1U);
}

TEST_P(Conformance, ActivationFailsWithLibpcapsCodes)
{
	EXPECT_THAT(Live::failure(GetParam() + "nowhere"), testing::StartsWith("-5: "));
	EXPECT_EQ(pcap_open_live((GetParam() + "nowhere").c_str(), 100, 0, 1, error.data()),
		  nullptr);
	EXPECT_THAT(error.data(), HasSubstr("nowhere: "));
	EXPECT_EQ(pcap_activate(
			  Live::create(name, [](pcap_t *handle) { pcap_set_rfmon(handle, 1); })),
		  PCAP_ERROR_RFMON_NOTSUP);
	ASSERT_EQ(seteuid(65534), 0);
	EXPECT_EQ(pcap_activate(Live::create(name)), PCAP_ERROR_PERM_DENIED);
	ASSERT_EQ(seteuid(0), 0);
	sh("ip link set near down");
	EXPECT_EQ(pcap_activate(Live::create(name)), PCAP_ERROR_IFACE_NOT_UP);
}

TEST_P(Conformance, EveryWayOfReadingGivesTheFramesInOrder)
{
	const std::unique_ptr<pcap_t, PcapCloser> handle(
		pcap_open_live(name.c_str(), 100, 1, 10, error.data()));
	std::vector<Seen> all;
	auto *user = reinterpret_cast<u_char *>(&all);
	pcap_pkthdr *header = nullptr;
	pcap_pkthdr own{};
	const u_char *frame = nullptr;

	ASSERT_NE(handle, nullptr) << error.data();
	Wire("far").send(numbered_frames(10, 300));
	EXPECT_EQ(pcap_loop(handle.get(), 3, Live::append, user), 0);
	EXPECT_EQ(pcap_dispatch(handle.get(), 1, Live::append, user), 1);
	ASSERT_EQ(pcap_next_ex(handle.get(), &header, &frame), 1);
	Live::append(user, header, frame);
	ASSERT_NE(frame = pcap_next(handle.get(), &own), nullptr);
	Live::append(user, &own, frame);
	EXPECT_EQ(pcap_loop(handle.get(), 4, Live::append, user), 0);

	ASSERT_EQ(all.size(), 10U);
	for (std::uint32_t i = 0; i < all.size(); i++) {
		EXPECT_EQ(number_of(all[i].bytes), i);
		EXPECT_EQ(all[i].header.caplen, 100U);
		EXPECT_EQ(all[i].header.len, 300U);
	}
}

TEST_P(Conformance, FiltersApplyAtOnceAndCanBeReplaced)
{
	const Bytes tagged = ether(vlan(0xa000 | 100, ip("10.0.0.1", "10.0.0.2", udp(1, 2))));
	const std::vector<std::pair<std::string, std::vector<Bytes>>> cases{
		{ "udp port 53", { dns } },
		{ "vlan 100 and udp", { tagged } },
		{ "ip6 protochain 6", { web6 } },
		{ "", { web, dns, web6, tagged } },
	};
	const Live live = open();

	for (const auto &[expression, expected] : cases) {
		live.filter(expression);
		Wire("far").send({ web, dns, web6, tagged });
		EXPECT_EQ(live.bytes(expected.size()), expected) << expression;
	}

	live.filter("");
	Wire("far").send({ web, dns, web });
	ASSERT_TRUE(live.readable(10s));
	live.filter("udp");
	EXPECT_THAT(live.bytes(1), ElementsAre(dns));
}

TEST_P(Conformance, BothDirectionsAreCapturedUnlessOneIsChosen)
{
	const Live both = open();
	const Live in = open();
	const Live out = open();
	const Live only_ip6 =
		open([](pcap_t *handle) { pcap_set_protocol_linux(handle, ETH_P_IPV6); });

	EXPECT_EQ(pcap_setdirection(in, PCAP_D_IN), 0);
	EXPECT_EQ(pcap_setdirection(out, PCAP_D_OUT), 0);
	Wire("near").send(dns);
	Wire("far").send({ web, web6 });
	EXPECT_THAT(both.bytes(3), ElementsAre(dns, web, web6));
	EXPECT_THAT(in.bytes(2), ElementsAre(web, web6));
	EXPECT_THAT(out.bytes(1), ElementsAre(dns));
	EXPECT_THAT(only_ip6.bytes(1), ElementsAre(web6));

	// libpcap loses the first packets after it is given such a filter.
	if (pfq) {
		both.filter("(outbound and udp) or (inbound and ip6 and ifindex " +
			    std::to_string(if_nametoindex("near")) + ")");
		Wire("near").send({ web, web6, dns });
		Wire("far").send({ dns, web6 });
		EXPECT_THAT(both.bytes(2), ElementsAre(dns, web6));
	}
}

TEST_P(Conformance, EachPacketHasItsOwnTimeInTheChosenUnitAlsoInADumpFile)
{
	const auto now = [] { return std::chrono::system_clock::now().time_since_epoch() / 1ns; };
	// Unread, libpcap's own ring lasts for only eight timeouts.
	const Live micro = open(300, false);
	const Live nano = open([](pcap_t *handle) {
		pcap_set_timeout(handle, 300);
		pcap_set_tstamp_precision(handle, PCAP_TSTAMP_PRECISION_NANO);
		pcap_set_snaplen(handle, 200);
	});
	const std::string path = scratch() / "nano.pcap";
	const std::int64_t start = now();
	std::vector<std::int64_t> times;

	EXPECT_EQ(pcap_get_tstamp_precision(micro), PCAP_TSTAMP_PRECISION_MICRO);
	EXPECT_EQ(pcap_get_tstamp_precision(nano), PCAP_TSTAMP_PRECISION_NANO);
	Wire("far").send(numbered_frames(50));
	for (const bool append : { false, true }) {
		pcap_dumper_t *dumper = append ? pcap_dump_open_append(nano, path.c_str()) :
						 pcap_dump_fopen(nano, fopen(path.c_str(), "w"));

		ASSERT_NE(dumper, nullptr) << pcap_geterr(nano);
		EXPECT_EQ(pcap_loop(nano, 25, pcap_dump, reinterpret_cast<u_char *>(dumper)), 0);
		pcap_dump_close(dumper);
	}
	EXPECT_EQ(read_capture(path), numbered_frames(50));
	EXPECT_THAT(run("tcpdump -c 1 -r " + path).err, HasSubstr("snapshot length 200"));
	EXPECT_EQ(pcap_dump_open(nano, "/no/such/file"), nullptr);
	EXPECT_THAT(pcap_geterr(nano), HasSubstr("/no/such/file"));

	PcapReader reader(path);

	while (const auto frame = reader.next())
		times.push_back(static_cast<std::int64_t>(frame->time_ns));
	EXPECT_EQ(std::ranges::adjacent_find(times, std::greater_equal()), times.end());
	EXPECT_GE(times.front(), start);
	EXPECT_LE(times.back(), now());

	const timeval first = micro.take(50).at(0).header.ts;

	EXPECT_GE(first.tv_sec * 1'000'000 + first.tv_usec, start / 1000);
	EXPECT_LE(first.tv_sec * 1'000'000 + first.tv_usec, now() / 1000);
}

// The manual lets libpcap wait for a first packet, and with no timeout for a full buffer.
TEST_P(Conformance, ALonePacketArrivesAndATimeoutEndsAnIdleWait)
{
	for (const auto &[timeout, immediate] : { std::pair{ 0, false },
						  { 1, false },
						  { 1000, false },
						  { 0, true },
						  { 1, true },
						  { 1000, true } }) {
		SCOPED_TRACE(std::to_string(timeout) + " ms, immediate " +
			     std::to_string(immediate));

		const Live live = open(timeout, immediate);
		const auto start = std::chrono::steady_clock::now();

		if (pfq && timeout != 0) {
			EXPECT_EQ(pcap_dispatch(live, -1, ignore, nullptr), 0);
			EXPECT_GE(std::chrono::steady_clock::now() - start, timeout * 1ms);
		}
		if (pfq || timeout != 0 || immediate) {
			auto count =
				blocked_in([&] { return pcap_loop(live, 1, ignore, nullptr); });

			Wire("far").send(dns);
			EXPECT_EQ(count.get(), 0);
		}
	}
}

// libpcap may return with nothing, and runs a new filter again on the first packet, as cut.
using PfqOnly = Conformance;

TEST_P(PfqOnly, AWaitWithNoTimeoutEndsOnlyWithAPacketThatPassesEvenIfItIsCutShort)
{
	const Live live = open([](pcap_t *handle) {
		pcap_set_timeout(handle, 0);
		pcap_set_immediate_mode(handle, 1);
		pcap_set_snaplen(handle, 20);
	});
	pcap_pkthdr header{};

	live.filter("port 80");
	pcap_setdirection(live, PCAP_D_IN);

	auto length = blocked_in([&] {
		return pcap_next(live, &header) != nullptr ? static_cast<int>(header.len) : 0;
	});

	Wire("near").send(web);
	EXPECT_EQ(length.wait_for(100ms), std::future_status::timeout);
	Wire("far").send(web);
	EXPECT_EQ(length.get(), web.size());
}

TEST_P(Conformance, ANonBlockingHandleNeverWaits)
{
	const Live live = open(0, true);
	pcap_pkthdr *header = nullptr;
	const u_char *frame = nullptr;

	EXPECT_EQ(pcap_getnonblock(live, error.data()), 0);
	EXPECT_EQ(pcap_setnonblock(live, 1, error.data()), 0);
	EXPECT_EQ(pcap_getnonblock(live, error.data()), 1);
	EXPECT_EQ(pcap_dispatch(live, -1, ignore, nullptr), 0);
	EXPECT_EQ(pcap_next_ex(live, &header, &frame), 0);
	Wire("far").send(dns);
	ASSERT_TRUE(live.readable(10s));
	EXPECT_EQ(pcap_next_ex(live, &header, &frame), 1);
}

TEST_P(Conformance, TheDescriptorIsReadableExactlyWhileThereArePackets)
{
	const Live live = open(0, true);

	EXPECT_FALSE(live.readable(100ms));
	live.filter("tcp");
	Wire("far").send({ dns, dns });
	EXPECT_FALSE(live.readable(100ms));
	Wire("far").send({ web, web, web });
	ASSERT_TRUE(eventually([&] { return live.stats().ps_recv == 3; }));
	for (int i = 0; i < 3; i++) {
		ASSERT_TRUE(live.readable(10s));
		EXPECT_EQ(pcap_dispatch(live, 1, ignore, nullptr), 1);
	}
	EXPECT_FALSE(live.readable(100ms));
}

pcap_t *to_break;

TEST_P(Conformance, BreakloopEndsAnIdleWaitFromAThreadAndFromASignalHandler)
{
	const Live live = open(0, true);
	const auto loop = [&] { return pcap_loop(live, -1, ignore, nullptr); };
	pthread_t thread{};
	auto result = blocked_in(loop);

	pcap_breakloop(live);
	EXPECT_EQ(result.get(), PCAP_ERROR_BREAK);

	to_break = live;
	// NOLINTNEXTLINE(bugprone-signal-handler): its manual allows it there
	const auto before = std::signal(SIGUSR1, [](int) { pcap_breakloop(to_break); });

	result = blocked_in(loop, &thread);
	pthread_kill(thread, SIGUSR1);
	EXPECT_EQ(result.get(), PCAP_ERROR_BREAK);
	std::signal(SIGUSR1, before);

	pcap_breakloop(live);
	EXPECT_EQ(loop(), PCAP_ERROR_BREAK);
	Wire("far").send(dns);
	EXPECT_THAT(live.bytes(1), ElementsAre(dns));
}

TEST_P(Conformance, BreakloopFromTheCallbackKeepsTheOtherPackets)
{
	const Live live = open();
	const auto stop = [](u_char *handle, const pcap_pkthdr *, const u_char *) {
		pcap_breakloop(reinterpret_cast<pcap_t *>(handle));
	};

	Wire("far").send({ dns, web, web6 });
	EXPECT_EQ(
		pcap_loop(live, -1, stop, reinterpret_cast<u_char *>(static_cast<pcap_t *>(live))),
		PCAP_ERROR_BREAK);
	EXPECT_THAT(live.bytes(2), ElementsAre(web, web6));
}

TEST_P(Conformance, ACaptureOutlastsALinkDownAndEndsWithTheDevice)
{
	const Live live = open(10, true);
	auto result = blocked_in([&] { return pcap_loop(live, 1, ignore, nullptr); });

	sh("ip link set near down && ip link set near up");
	ASSERT_TRUE(eventually([] { return read_file("/sys/class/net/far/operstate") == "up\n"; }));
	Wire("far").send(dns);
	EXPECT_EQ(result.get(), 0);

	result = blocked_in([&] { return pcap_loop(live, -1, ignore, nullptr); });
	sh("ip link delete near");
	EXPECT_EQ(result.get(), PCAP_ERROR);
	EXPECT_THAT(pcap_geterr(live), HasSubstr(pfq ? "near was removed" : "disappeared"));
	if (pfq) {
		EXPECT_EQ(pcap_loop(live, -1, ignore, nullptr), PCAP_ERROR);
	}
}

TEST_P(Conformance, TheBooksBalanceAfterAnOverflow)
{
	const Live live = open([](pcap_t *handle) {
		pcap_set_buffer_size(handle, 512 << 10);
		pcap_set_snaplen(handle, 2000);
	});

	live.filter("udp");
	Wire("far").send(web);
	Wire("far").send(numbered_frames(2000, 1000));
	ASSERT_TRUE(eventually([&] { return live.stats().ps_recv == 2000; }));
	EXPECT_GT(live.stats().ps_drop, 1000U);
	EXPECT_EQ(live.take(1).size() + live.stats().ps_drop, 2000U);
	EXPECT_EQ(live.stats().ps_ifdrop, 0U);
}

TEST_P(Conformance, AHandleSurvivesForkDaemonisingAndDroppingRoot)
{
	std::optional<Live> live = open();
	const Wire wire("far");
	const pid_t child = fork();

	if (child == 0) {
		const bool dropped = setsid() > 0 && chroot("/run/tmp") == 0 &&
				     setgid(65534) == 0 && setuid(65534) == 0;

		live->filter("tcp");
		raise(SIGSTOP);
		_exit(dropped && live->bytes(1) == std::vector(1, web) &&
				      live->stats().ps_recv == 1 ?
			      0 :
			      1);
	}

	int status = 0;

	waitpid(child, &status, WUNTRACED);
	live.reset();
	wire.send({ dns, web });
	kill(child, SIGCONT);
	waitpid(child, &status, 0);
	EXPECT_EQ(status, 0);
}

TEST_P(Conformance, FanoutSharesTheFlowsAndFailsAloud)
{
	// On a slow machine, libpcap's timeout uses up a block for every few frames.
	const auto roomy = [](pcap_t *handle) { pcap_set_buffer_size(handle, 16 << 20); };
	const Live one = open(roomy);
	const Live other = open(roomy);
	const Live misfit = open(roomy);

	ASSERT_EQ(pcap_fanout(one, 9, "hash"), 0) << pcap_geterr(one);
	ASSERT_EQ(pcap_fanout(other, 9, nullptr), 0) << pcap_geterr(other);
	EXPECT_EQ(pcap_fanout(misfit, 9, "lb"), PCAP_ERROR);
	EXPECT_THAT(pcap_geterr(misfit), HasSubstr(pfq ? "group 9 has another program" :
							 "group 9: it has another mode"));
	EXPECT_EQ(pcap_fanout(misfit, 10, pfq ? "rollover" : "steer_flow"), PCAP_ERROR);
	EXPECT_EQ(pcap_fanout(misfit, 65536, "hash"), PCAP_ERROR);
	EXPECT_EQ(pcap_fanout(one, 10, "hash"), PCAP_ERROR);

	Wire("far").send(many_flows(200));
	EXPECT_EQ(misfit.take(200).size(), 200U);
	ASSERT_TRUE(eventually([&] { return one.stats().ps_recv + other.stats().ps_recv >= 200; }));

	const std::size_t share = one.take(one.stats().ps_recv).size();

	EXPECT_NEAR(share, 100, 50);
	EXPECT_EQ(other.take(200 - share).size(), 200 - share);
}

TEST_P(Conformance, LookupnetFindsTheDevicesNetwork)
{
	bpf_u_int32 net = 0;
	bpf_u_int32 mask = 0;

	sh("ip address add 10.7.0.1/16 dev near");
	EXPECT_EQ(pcap_lookupnet(name.c_str(), &net, &mask, error.data()), 0);
	EXPECT_EQ(ntohl(net), 0x0a070000U);
	EXPECT_EQ(ntohl(mask), 0xffff0000U);
}

INSTANTIATE_TEST_SUITE_P(Stock, Conformance, testing::Values(""));
INSTANTIATE_TEST_SUITE_P(Pfq, Conformance, testing::Values("pfq:"));
INSTANTIATE_TEST_SUITE_P(Pcap, PfqOnly, testing::Values("pfq:"));

} // namespace
