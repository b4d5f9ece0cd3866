// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Each allocation and each copy from user memory fails in turn. The guest looks for leaks at its
// end.
#include <fcntl.h>
#include <linux/filter.h>

#include "stress.hpp"

namespace {

const std::string knobs = "/sys/kernel/debug/fail";

class Faults : public Veth {
protected:
	void SetUp() override
	{
		Veth::SetUp();
		if (!std::filesystem::exists(knobs + "slab"))
			GTEST_SKIP() << "this kernel injects no faults; 'make test-debug' has one "
					"that does";
		set("{slab,_page_alloc,_usercopy}/verbose", "0");
		set("{slab,_page_alloc}/ignore-gfp-wait", "N");
		set("_page_alloc/ignore-gfp-highmem", "N");
		set("_page_alloc/min-order", "0");
	}

	static void set(const std::string &knob, const std::string &value)
	{
		sh("echo " + value + " | tee " + knobs + knob);
	}

	// Returns how many more could have passed, or 0 if the nth has failed.
	static unsigned fail_nth(unsigned n, const std::function<void()> &action)
	{
		const Descriptor knob(must(open("/proc/thread-self/fail-nth", O_RDWR), "fail-nth"));
		const std::string on = std::to_string(n);
		std::array<char, 16> left{};

		must(write(knob, on.data(), on.size()), "fail-nth");
		action();
		// This copy counts too. If it fails, it was the nth.
		const bool read_back = pread(knob, left.data(), left.size() - 1, 0) > 0;

		while (write(knob, "0", 1) != 1)
			;
		return read_back ? std::stoul(left.data()) : 1;
	}

	static std::string state()
	{
		std::string all = read_file("/sys/class/net/near/flags");

		for (const char *table : { "groups", "sources", "sockets", "members", "devices" })
			all += read_file(std::string("/proc/net/pfq/") + table);
		return all;
	}

	// The action gets a fresh subject each time. If it is refused, it must have changed
	// nothing.
	template <typename Make, typename Action>
	static void fail_each(const std::string &name, Make make, Action action)
	{
		unsigned n = 0, refusals = 0;

		for (bool failed = true; failed;) {
			auto subject = make();
			const std::string before = state();
			std::string result;

			failed = fail_nth(++n,
					  [&] { result = refusal([&] { action(subject); }); }) == 0;
			if (result == "not refused")
				continue;
			refusals++;
			EXPECT_TRUE(failed) << name << ": " << result;
			EXPECT_THAT(result,
				    testing::ContainsRegex("^(ENOMEM|EFAULT|ENOSPC|ENFILE): ."))
				<< name << ", fault " << n;
			EXPECT_EQ(state(), before) << name << ", fault " << n;
		}
		EXPECT_GT(refusals, 0U) << name;
		std::cout << name << ": " << n - 1 << " faults, " << refusals << " refusals\n";
	}
};

const pfq::open_options small{ .queue_size = 64 << 10 };
const sock_filter accept_all = BPF_STMT(BPF_RET | BPF_K, 0xffff);
const std::string program =
	"m = flow_map key_5tuple 500 1\nn = flow_map key_vlan 9 1\n"
	"main = incr_fstate m >-> incr_fstate n >-> link [\"far\", \"lo\"] >-> kernel";

TEST_F(Faults, InEveryRequest)
{
	using Socket = pfq::socket;
	const auto bare = [] { return Socket({ .flags = PFQ_OPEN_NO_QUEUE }); };
	const auto reader = [] { return Socket(small); };
	const auto member = [] {
		Socket socket(small);

		socket.join(7,
			    { .program = "m = flow_map key_5tuple 500 1\nmain = incr_fstate m" });
		return socket;
	};
	std::vector<pfq_map_entry> entries(9, { { .ip_version = 4 }, 1 });

	fail_each(
		"open", [] { return std::optional<Socket>(); },
		[](auto &socket) { socket.emplace(small); });
	fail_each("create", reader, [](Socket &s) {
		s.join(7, { .sources = { "near", "far" },
			    .program = program,
			    .promiscuous = true,
			    .classes = 3,
			    .filter = { &accept_all, 1 } });
	});
	fail_each(
		"join", [&] { return std::pair(member(), reader()); },
		[](auto &pair) { pair.second.join(7, { .classes = 6, .team = 1 }); });
	fail_each("classes", member, [](Socket &s) { s.set_classes(7, 6); });
	fail_each("bind", member, [](Socket &s) { s.bind(7, "near", PFQ_JOIN_PROMISC); });
	fail_each("program", member, [](Socket &s) { s.set_program(7, program); });
	fail_each("group's filter", member, [](Socket &s) {
		s.set_group_filter(7, { &accept_all, 1 });
	});
	fail_each("socket's filter", member, [](Socket &s) { s.set_filter({ &accept_all, 1 }); });
	fail_each("text", member, [](Socket &s) { (void)s.program(7); });
	fail_each("statistics", member,
		  [](Socket &s) { (void)s.stats(), (void)s.group_stats(7), (void)s.map_stats(7); });
	fail_each("entries", member, [&](Socket &s) {
		s.map(7, "m").set(entries), s.map(7, "m").walk([](auto &) {});
	});
	fail_each("egress", bare, [](Socket &s) { s.set_egress("near"); });
	fail_each("lane", bare, [](Socket &s) {
		s.add_lane("near", { .queue_size = 64 << 10, .thread = true });
	});
}

TEST_F(Faults, InClosingChangeNothing)
{
	for (unsigned n = 1, left = 0; left == 0; n++) {
		std::optional<Member> member(std::in_place,
					     pfq::join_options{ .sources = { "near" },
								.program = program,
								.promiscuous = true },
					     7, small);

		member->socket.add_lane("lo", { .queue_size = 64 << 10 });
		member->socket.send(frames::numbered(0));
		left = fail_nth(n, [&] { member.reset(); });
		EXPECT_TRUE(proc_table("sockets").empty() && proc_table("devices").empty()) << n;
	}
}

// The module's own allocations are the last of a load.
TEST_F(Faults, InLoadingLeaveItUnloadedOrWorking)
{
	constexpr unsigned plenty = 1'000'000, last = 150;
	// A fault in reading the build machine's files would cut the guest off from them.
	const std::string file = write_file("pfq.ko", read_file(built("kernel", "pfq.ko")));
	unsigned refusals = 0;

	sh("strip -g " + file + " && nic unload && unload-pfq");

	const unsigned total = plenty - fail_nth(plenty, [&] { EXPECT_EQ(load_module(file), 0); });

	for (unsigned n = total - last; n <= total; n++) {
		int error = 0;

		unload_module("pfq");
		fail_nth(n, [&] { error = load_module(file); });
		refusals += error != 0 ? 1 : 0;
		EXPECT_EQ(std::filesystem::exists("/proc/net/pfq"), error == 0) << n;
		EXPECT_EQ(refusal([] { pfq::socket({ .flags = PFQ_OPEN_NO_QUEUE }); }) ==
				  "not refused",
			  error == 0)
			<< n;
	}
	load_module(file);
	std::cout << refusals << " of the last " << last << " of " << total
		  << " faults were refusals\n";
	EXPECT_GT(refusals, 10U);
}

// Softirqs are not counted in turn, so here one allocation in five that cannot wait fails.
TEST_F(Faults, OnThePacketPathAreCounted)
{
	sh("nic igb rebuilt && nic virtio_net stock");
	add_pair("sink", "sink-far");

	const Member on_xdp({ .sources = { "virtio_net" },
			      .ingress = PFQ_INGRESS_XDP,
			      .flags = PFQ_JOIN_PAUSED });
	Member member({ .sources = { "near", "igb", "virtio_net" },
			.program = "link [\"sink\", \"lo\"]",
			.promiscuous = true });
	Reader reader(member.socket);
	Traffic traffic({ "far", "igb-far", "virtio_net-far" });

	member.socket.add_lane("sink");
	set("{slab,_page_alloc}/ignore-gfp-wait", "Y");
	set("{slab,_page_alloc}/times", "-1");
	set("slab/probability", "20");
	for (const std::size_t size : { 60, 1500, 9000 })
		member.socket.send(frames::numbered(0, size), { .count = 200 });
	pfq_flush(member.socket.get());
	EXPECT_TRUE(eventually([&] { return member.group_stats().forward_failed > 300; }));
	set("slab/probability", "0");

	traffic.stop();
	member.socket.pause(member.group);
	reader.finish();

	const pfq_group_stats stats = member.group_stats();

	EXPECT_EQ(stats.forwarded + stats.forward_failed, 2 * stats.seen);
	EXPECT_EQ(member.socket.stats().offered, stats.seen);
	EXPECT_EQ(member.socket.stats().sent + member.socket.stats().failed, 600U);
	sh("ip link delete sink");
}

} // namespace
