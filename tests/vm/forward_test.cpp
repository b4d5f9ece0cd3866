// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Forwarding by programs and egress sockets, and docs/sending.md's recipes.
#include <boost/json.hpp>

#include <list>
#include <set>

#include "sniffer.hpp"

using namespace frames;

namespace {

const Bytes web = ether(ip("10.0.0.1", "10.0.0.2", tcp(1024, 80)));
const Bytes dns = ether(ip("10.0.0.1", "10.0.0.2", udp(1024, 53)));
const Bytes shout = ether(arp(), everyone);

// Frames come in on "near", and go out on "a", "b" or "c" to "a-far" and so on.
class Forward : public Veth {
protected:
	void SetUp() override
	{
		Veth::SetUp();
		for (const std::string name : { "a", "b", "c" })
			add_pair("out-" + name, name + "-far");
	}

	void TearDown() override
	{
		Veth::TearDown();
		run("ip link delete a-far; ip link delete b-far; ip link delete c-far");
	}

	static Member on(const std::string &device, const std::string &program = "")
	{
		return Member({ .sources = { device }, .program = program });
	}
};

TEST_F(Forward, EachFunctionSendsAndDeliversWhatItShould)
{
	const std::vector<Bytes> all{ web, dns, shout };
	const std::vector<
		std::tuple<std::string, std::vector<Bytes>, std::vector<Bytes>, std::vector<Bytes>>>
		cases{
			{ R"(forward "out-a" >-> forward "out-a")", all, all, {} },
			{ R"(link ["out-a", "near", "out-b"] >-> udp)", { dns }, all, all },
			{ R"(link ["out-a", "near"])", all, all, {} },
			{ R"(bridge "out-b")", {}, {}, all },
			{ R"(tee "out-a" is_tcp)", { web }, all, {} },
			{ R"(tap "out-a" is_tcp >-> forward "out-b")",
			  { web },
			  { dns, shout },
			  { web } },
		};
	Member a = on("a-far");
	Member b = on("b-far");
	Member back = on("far");

	for (const auto &[program, read, at_a, at_b] : cases) {
		Member member = on("near", program);

		Wire("far").send(all);
		member.await_seen(all.size());
		EXPECT_TRUE(delivers(member.socket, read)) << program;
		EXPECT_TRUE(delivers(a.socket, at_a)) << program;
		EXPECT_TRUE(delivers(b.socket, at_b)) << program;
		EXPECT_EQ(member.group_stats().forwarded, at_a.size() + at_b.size()) << program;
	}
	EXPECT_EQ(back.group_stats().seen, 0U);
}

TEST_F(Forward, FailuresAreCountedAndTheDeviceCanStillBeRemoved)
{
	Member member = on("near", R"(link ["out-a", "out-b", "out-c"])");
	Member a = on("a-far");

	sh("ip link set out-a mtu 1000 && ip link set out-b down && ip link delete out-c");
	Wire("far").send({ numbered(0, 1014), numbered(1, 1015) });
	member.await_seen(2);
	EXPECT_TRUE(delivers(a.socket, { numbered(0, 1014) }));
	EXPECT_EQ(member.group_stats().forwarded, 1U);
	EXPECT_EQ(member.group_stats().forward_failed, 5U);
	EXPECT_THAT(refusal([&] {
			    member.socket.set_program(member.group, R"(link ["out-a", "out-c"])");
		    }),
		    HasSubstr("ENODEV: there is no device 'out-c' to send on"));
	Wire("far").send(web);
	EXPECT_TRUE(delivers(a.socket, { web }));
}

TEST_F(Forward, OutgoingFramesAreMirroredButWhatWasForwardedIsNotForwardedAgain)
{
	Member mirror({ .sources = { "near", "out-a" },
			.program = R"(forward "out-a")",
			.direction = PFQ_DIRECTION_BOTH });
	Member a = on("a-far");

	Wire("far").send(web);
	EXPECT_TRUE(delivers(a.socket, { web }));
	Wire("near").send(dns);
	EXPECT_TRUE(delivers(a.socket, { dns }));
	mirror.await_seen(4);
	EXPECT_EQ(mirror.group_stats().forwarded, 2U);
}

// What tcpdump finds in the segments, if their checksums are right.
std::size_t sound_tcp_bytes(const std::vector<Bytes> &all)
{
	return std::stoul(sh("tcpdump -nvvr " + write_capture("segments.pcap", all) +
			     " | awk '/\\(correct\\)/ { sum += $NF } END { print sum + 0 }'"));
}

TEST_F(Forward, FramesThatWereLeftToOffloadsGoOutAsSoundSegments)
{
	const Neighbour neighbour("near", "far");
	const Bytes data = payload(200'000);

	sh("ip link set out-a mtu 1500 && ethtool -K out-a tx off && tc qdisc add dev out-a root "
	   "pfifo limit 1000");
	for (const auto &[device, direction] :
	     { std::pair{ "near", PFQ_DIRECTION_IN }, { "far", PFQ_DIRECTION_OUT } }) {
		const Member mirror({ .sources = { device },
				      .program = R"(forward "out-a")",
				      .direction = direction });
		Member a = on("a-far");

		EXPECT_EQ(neighbour.tcp_transfer(8000 + direction, data), data);
		EXPECT_GE(sound_tcp_bytes(bytes_of(collect(a.socket, data.size() / 1460))),
			  data.size())
			<< device;
		EXPECT_EQ(mirror.group_stats().forward_failed, 0U);
	}
}

TEST_F(Forward, ALoopBetweenDevicesNeitherOverflowsTheStackNorHangs)
{
	const auto spin = [](const std::vector<std::string> &sources, const std::string &program,
			     std::uint64_t rounds) {
		const Member loop({ .sources = sources, .program = program });

		Wire("far").send(web);
		try {
			Wire("far").send(shout);
		} catch (const std::system_error &error) {
			// The first frame's copies can already have filled the backlog.
			EXPECT_EQ(error.code().value(), ENOBUFS);
		}
		EXPECT_TRUE(eventually([&] { return loop.group_stats().forwarded > rounds; }))
			<< program;
		EXPECT_EQ(sh("echo alive"), "alive\n");
	};

	spin({ "near", "a-far", "b-far" }, R"(link ["out-a", "out-b"])", 5000);

	// This receives the frame on "near" again inside the call that sends it, until tc gives up.
	sh("tc qdisc add dev out-c clsact && tc filter add dev out-c egress matchall action mirred "
	   "ingress redirect dev near");
	spin({ "near" }, R"(forward "out-c")", 4);
}

TEST_F(Forward, ForwardingNeedsAnAdministratorAndEndsWithTheLastOne)
{
	const std::string as_user = "setpriv --reuid 65534 --clear-groups --inh-caps +net_raw "
				    "--ambient-caps +net_raw /run/tmp/";
	std::optional<Member> admin(
		std::in_place,
		pfq::join_options{ .sources = { "near" }, .program = R"(forward "out-a")" }, 42);

	sh("cp -u " PFQ_OUTPUT "/bin/pfq /run/tmp");
	EXPECT_THAT(run(as_user + "pfq bridge near out-b").err, HasSubstr("needs CAP_NET_ADMIN"));
	EXPECT_EQ(run(as_user + "pfq gen -i out-b -n 1 -t 1").status, 0);

	Member egress({ .classes = PFQ_CLASS_BIT(PFQ_CLASS_CONTROL) }, 43,
		      { .flags = PFQ_OPEN_NO_QUEUE });

	egress.socket.set_egress("out-b");
	egress.socket.set_classes(43, PFQ_CLASS_BIT(0));
	EXPECT_THAT(run(as_user + "pfq capture -g 43").err,
		    HasSubstr("taking a share of it needs CAP_NET_ADMIN"));

	Process watcher(as_user + "pfq capture -g 42");

	watcher.await_err("capturing");
	admin.reset();
	Wire("far").send(web);
	ASSERT_TRUE(eventually([] { return proc_sum("groups", "forward_failed") == 1; }));
	EXPECT_EQ(proc_sum("groups", "forwarded"), 0U);
}

TEST_F(Forward, APortMirrorCopiesTheTrafficAndTheHostKeepsIt)
{
	const Neighbour neighbour("near", "far");
	Process mirror(R"(pfq capture -i near -p 'forward "out-a" >-> kernel')");
	Member a = on("a-far", "tcp");
	const Bytes data = payload(200'000);
	std::size_t mirrored = 0;

	mirror.await_err("capturing");
	EXPECT_EQ(neighbour.tcp_transfer(8000, data), data);
	EXPECT_THAT(mirror.stop(SIGINT).out, HasSubstr(" forwarded, and 0 failed"));
	for (const Captured &got : collect(a.socket, 1))
		mirrored += got.bytes.size();
	EXPECT_GT(mirrored, data.size());
}

TEST_F(Forward, AFilteringBridgeLetsThroughWhatItsProgramPassesAndEndsWithADevice)
{
	Process bridge("pfq bridge near out-a -g 5 --json -p 'web = tcp >-> port 80\nmain = par "
		       "web arp -- the rest stays'");

	bridge.await_err("bridging near and out-a on the tap path");

	Member watcher({}, 5);
	Member a = on("a-far");
	Member far = on("far");

	Wire("far").send({ web, dns, shout });
	EXPECT_TRUE(delivers(a.socket, { web, shout }));
	Wire("a-far").send({ dns, web });
	EXPECT_TRUE(delivers(far.socket, { web }));
	EXPECT_TRUE(delivers(watcher.socket, { web, shout, web }));
	sh("ip link delete out-a");

	const Result result = bridge.wait();

	EXPECT_EQ(result.status, 1);
	EXPECT_THAT(result.err, HasSubstr("out-a was removed"));
	EXPECT_THAT(result.out,
		    HasSubstr(R"({"seen":5,"dropped":2,"forwarded":3,"failed":0,"final":true)"));
}

TEST_F(Forward, AThreePortBalancerKeepsEveryConnectionOnOnePortAndHeedsWeights)
{
	Process balancer("pfq-balancer near out-a out-b out-c:2");
	std::list<Member> ports;
	std::map<unsigned, std::set<const Member *>> homes;
	std::vector<std::size_t> shares;
	const Wire wire("far");

	for (const char *device : { "a-far", "b-far", "c-far" })
		ports.push_back(on(device));
	balancer.await_err("balancing");
	for (unsigned port = 1024; port < 1824; port++) {
		wire.send(ether(ip("10.0.0.1", "10.0.0.2", tcp(port, 80))));
		wire.send(ether(ip("10.0.0.2", "10.0.0.1", tcp(80, port))));
	}
	ASSERT_TRUE(eventually([] { return proc_sum("sockets", "delivered") == 3200; }));
	for (Member &port : ports) {
		const std::vector<Captured> all = collect(port.socket, 1);

		shares.push_back(all.size());
		for (const Captured &got : all)
			homes[std::max(got.bytes[34] << 8 | got.bytes[35],
				       got.bytes[36] << 8 | got.bytes[37])]
				.insert(&port);
	}
	EXPECT_EQ(homes.size(), 800U);
	EXPECT_TRUE(std::ranges::all_of(homes,
					[](const auto &home) { return home.second.size() == 1; }));
	EXPECT_NEAR(shares[2], 800, 160);
	EXPECT_THAT(balancer.stop(SIGTERM).out,
		    HasSubstr("out-c:2: " + std::to_string(shares[2]) + " sent, 0 failed"));
}

// Between igb and e1000e, whose far ends are where the traffic starts and stops.
class Bridge : public testing::TestWithParam<std::string> {
protected:
	// The default qdisc reorders flows, and drops when an emulated CPU stalls.
	void SetUp() override
	{
		sh(load() + " && for nic in igb e1000e; do ethtool -K $nic gro off && tc qdisc "
			    "replace dev $nic root pfifo limit 5000; done");
	}

	void TearDown() override
	{
		run("tc qdisc delete dev igb root; tc qdisc delete dev e1000e root");
	}

	// Some settings reset the NICs.
	static void configure(const std::string &command) { sh(command + " && " + load()); }

	static std::string load()
	{
		return "nic igb " + GetParam() + " && nic e1000e " + GetParam();
	}

	static void expect_to_cross(const std::string &from, const std::string &to,
				    const std::vector<Bytes> &all)
	{
		Sniffer sniffer(to + "-far");

		Wire(from + "-far").send(all);
		EXPECT_TRUE(same_frames(sniffer.stop_after(all), all)) << "from " << from;
	}
};

TEST_P(Bridge, FramesCrossBothWaysByteForByteWithTheirTags)
{
	const std::vector<Bytes> all = varied_frames(500);

	for (const std::string offload : { "off", "on" }) {
		configure("ethtool -K igb rxvlan " + offload + " txvlan " + offload +
			  " && ethtool -K e1000e rxvlan " + offload + " txvlan " + offload);

		Process bridge("pfq bridge igb e1000e");

		bridge.await_err(GetParam() == "rebuilt" ? "on the driver path" :
							   "on the tap path");
		expect_to_cross("igb", "e1000e", all);
		expect_to_cross("e1000e", "igb", all);
		EXPECT_THAT(bridge.stop(SIGINT).out,
			    HasSubstr("1000 seen, 0 dropped, 1000 forwarded, 0 failed"));
	}
}

// With no bytes allowed in flight, igb takes one frame per interrupt. Left alone, that limit
// follows the traffic, so the driver is busy at times, or with a slow sender never.
TEST_P(Bridge, ABusyDriversQdiscHoldsTheFramesInOrder)
{
	const std::string bql = "/sys/class/net/igb/queues/tx-0/byte_queue_limits/";

	configure("ethtool -G igb tx 80 && ethtool -C igb tx-usecs 8000 && tc qdisc replace dev "
		  "igb root pfifo limit 5000");

	Process bridge("pfq bridge igb e1000e");

	bridge.await_err("bridging");
	sh("echo 0 >" + bql + "limit_max");
	// A limit takes hold when a frame completes; until then the old one may let everything by.
	expect_to_cross("e1000e", "igb", numbered_frames(1));
	EXPECT_TRUE(eventually([&] { return read_file(bql + "inflight") == "0\n"; }));
	expect_to_cross("e1000e", "igb", numbered_frames(50));
	EXPECT_THAT(sh("tc -s qdisc show dev igb"), testing::Not(HasSubstr(" 0 pkt")));
	sh("echo max >" + bql + "limit_max");
	expect_to_cross("e1000e", "igb", numbered_frames(3000));
	configure("ethtool -G igb tx 256 && ethtool -C igb tx-usecs 3 && tc qdisc delete dev igb "
		  "root");
}

TEST_P(Bridge, ATcpTransferRunsThroughItWithGroOn)
{
	sh("ethtool -K igb gro on && ethtool -K e1000e gro on");

	Process bridge("pfq bridge igb e1000e --exclusive --json");
	const Neighbour neighbour("igb-far", "e1000e-far");
	const Bytes data = payload(1'000'000);

	bridge.await_err("bridging");
	EXPECT_TRUE(neighbour.tcp_transfer(8000, data) == data);

	const boost::json::object totals = last_json_line(bridge.stop(SIGTERM).out);

	EXPECT_EQ(totals.at("forwarded"), totals.at("seen"));
	EXPECT_GT(totals.at("seen").to_number<int>(), 15);
}

// The qdisc keeps the copies until long after the host has merged and freed the originals.
TEST_P(Bridge, AMirrorsCopiesAreUntouchedByTheHostsGro)
{
	sh("ethtool -K igb gro on && ethtool -C igb rx-usecs 2000 && tc qdisc replace dev "
	   "e1000e root tbf rate 2mbit burst 4k limit 10m");

	const Neighbour neighbour("igb", "igb-far");
	const Member mirror({ .sources = { "igb" }, .program = R"(forward "e1000e")" });
	Member far({ .sources = { "e1000e-far" }, .promiscuous = true });
	const Bytes data = payload(300'000);

	sh("ethtool -K e1000e-far gro off");
	EXPECT_TRUE(neighbour.tcp_transfer(8000, data) == data);
	EXPECT_TRUE(eventually([] {
		return sh("tc -s qdisc show dev e1000e").find("backlog 0b") != std::string::npos;
	}));
	EXPECT_GE(sound_tcp_bytes(bytes_of(collect(far.socket, data.size() / 1460))), data.size());
	sh("ethtool -C igb rx-usecs 3");
}

// One instantiation each, so that the drivers are loaded once.
INSTANTIATE_TEST_SUITE_P(Stock, Bridge, testing::Values("stock"));
INSTANTIATE_TEST_SUITE_P(Rebuilt, Bridge, testing::Values("rebuilt"));

} // namespace
