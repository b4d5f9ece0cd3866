// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Bad requests get a cause and a cure, and leave the running groups as they were.
#include <fcntl.h>
#include <linux/filter.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <future>
#include <random>

#include "fixtures.hpp"

using namespace frames;

namespace {

class Refusals : public Veth {
protected:
	void SetUp() override
	{
		Veth::SetUp();
		running = std::make_unique<Member>(settings, 42);
	}

	void TearDown() override
	{
		collect(running->socket, 0);
		Wire("far").send(numbered_frames(10));
		EXPECT_TRUE(delivers(running->socket, numbered_frames(10)));
		EXPECT_EQ(proc_table("groups").size(), 1U);
		EXPECT_EQ(promiscuity("near"), 0U);
		Veth::TearDown();
	}

	const pfq::join_options settings{ .sources = { "near" },
					  .program = "udp >-> steer_flow",
					  .key = 5 };
	std::unique_ptr<Member> running;
};

// Returns the errno's name and the message.
template <typename Request>
std::string raw(int fd, unsigned long command, Request request)
{
	char message[PFQ_MESSAGE_SIZE] = "";

	request.request.size = request.request.size != 0 ? request.request.size : sizeof(request);
	request.request.message = reinterpret_cast<std::uintptr_t>(message);
	return ioctl(fd, command, &request) >= 0 ?
		       "accepted" :
		       strerrorname_np(errno) + std::string(": ") + message;
}

TEST_F(Refusals, AJoinerWithOtherSettingsIsToldTheDifference)
{
	const std::pair<pfq::join_options, std::string> cases[] = {
		{ { .sources = { "far" } }, "group 42 does not capture from far" },
		{ { .sources = { "near/0" } }, "does not capture from near/0" },
		{ { .sources = { "near" }, .promiscuous = true },
		  "does not use promiscuous mode on near" },
		{ { .program = "steer_flow" }, "group 42 has another program" },
		{ { .key = 6 }, "another hash key" },
		{ { .policy = PFQ_POLICY_PRIVATE }, "has the policy 'shared', not 'private'" },
		{ { .direction = PFQ_DIRECTION_BOTH }, "has the direction 'in', not 'both'" },
		{ { .host = PFQ_HOST_EXCLUSIVE }, "'not exclusive', not 'exclusive'" },
		{ { .ingress = PFQ_INGRESS_DRIVER }, "has the receive path 'auto', not 'driver'" },
		{ { .weight = 256 }, "choose from 1 to 255" },
	};

	for (const auto &row : cases)
		EXPECT_THAT(refusal([&] { Member(row.first, 42); }), HasSubstr(row.second));
	EXPECT_EQ(refusal([] {
			  Member({ .program = "main = do\n udp -- the same\n steer_flow" }, 42);
		  }),
		  "not refused");
	EXPECT_THAT(refusal([&] { running->socket.join(42); }), HasSubstr("already in group 42"));

	const Member two({ .sources = { "near", "far" } }, 43);
	EXPECT_THAT(refusal([&] { Member({ .sources = { "near" } }, 43); }),
		    HasSubstr("also captures from far"));
}

TEST_F(Refusals, BadSettingsLeaveNoGroupBehind)
{
	const sock_filter no_return{ BPF_LD | BPF_IMM, 0, 0, 0 };
	const std::pair<pfq::join_options, std::string> cases[] = {
		{ { .sources = { "near", "nowhere" }, .promiscuous = true },
		  "ENODEV: there is no device 'nowhere'" },
		{ { .sources = { "near/x" } }, "as in eth0/3" },
		{ { .sources = { "near/900" } }, "near has no queue 900" },
		{ { .sources = { "near" }, .program = "steer_flwo" },
		  "did you mean 'steer_flow'?" },
		{ { .sources = { "near" }, .filter = { &no_return, 1 } },
		  "does not end in a return" },
	};

	for (const auto &row : cases)
		EXPECT_THAT(refusal([&] { Member{ row.first }; }), HasSubstr(row.second));
	EXPECT_THAT(refusal([] { Member({}, 65536); }), HasSubstr("choose from 0 to 65535"));
	EXPECT_THAT(refusal([] { pfq::socket({ .queue_size = 100 }); }),
		    HasSubstr("choose from 64 KiB to 2 GiB"));
	EXPECT_THAT(refusal([&] { running->socket.set_program(42, "tcp >->"); }),
		    HasSubstr("line 1, column 8"));
	EXPECT_THAT(refusal([] { pfq::socket().set_program(42, "drop"); }),
		    HasSubstr("not in group 42; join it first"));
}

TEST_F(Refusals, PoliciesDecideWhoMayJoin)
{
	const Member alone({ .policy = PFQ_POLICY_PRIVATE }, 1);
	const Member process({ .sources = { "near" }, .policy = PFQ_POLICY_RESTRICTED }, 2);

	EXPECT_THAT(refusal([] { Member({}, 1); }), HasSubstr("EACCES: group 1 is private"));
	EXPECT_EQ(refusal([] { Member({}, 2); }), "not refused");
	EXPECT_THAT(run("pfq capture -g 2").err,
		    HasSubstr("group 2 is restricted to process " + std::to_string(getpid())));
	EXPECT_EQ(run("pfq capture -g 42 -d 0.1").status, 0);
}

TEST_F(Refusals, CapturingNeedsNetRawAndTakingFromTheHostNetAdmin)
{
	const std::string capture = public_pfq() + "capture -d 0.1 -i near ";
	const std::pair<std::string, std::string> cases[] = {
		{ as_nobody + capture, "capturing needs CAP_NET_RAW" },
		{ as_nobody + "unshare -Urn " + capture, "capturing needs CAP_NET_RAW" },
		{ with_net_raw + capture + "--exclusive", "needs CAP_NET_ADMIN" },
		{ with_net_raw + capture + "-p 'when is_tcp kernel'", "needs CAP_NET_ADMIN" },
		{ with_net_raw + capture + "--queue-size 384M", "over the limit" },
	};

	for (const auto &[command, message] : cases) {
		const Result result = run(command);

		EXPECT_EQ(result.status, 1) << command;
		EXPECT_THAT(result.err, HasSubstr(message));
	}
	EXPECT_EQ(run(with_net_raw + capture).status, 0);
}

TEST_F(Refusals, AGroupIsExclusiveOnlyWhileAnAdministratorIsInIt)
{
	auto firewall = std::make_unique<Member>(
		pfq::join_options{ .sources = { "far" }, .host = PFQ_HOST_EXCLUSIVE }, 5);
	Process watcher(with_net_raw + public_pfq() + "capture -g 5");
	const auto kept_from_host = [] {
		const auto before = proc_sum("devices", "kept_from_host");

		Wire("near").send(numbered(1, 64, 1000, everyone));
		return proc_sum("devices", "kept_from_host") > before;
	};

	watcher.await_err("capturing");
	EXPECT_TRUE(kept_from_host());
	firewall.reset();
	EXPECT_FALSE(kept_from_host());
	EXPECT_EQ(running->socket.group_stats(5).exclusive, 0U);
	firewall = std::make_unique<Member>(pfq::join_options{}, 5);
	EXPECT_FALSE(kept_from_host());
	firewall = std::make_unique<Member>(pfq::join_options{ .host = PFQ_HOST_EXCLUSIVE }, 5);
	EXPECT_TRUE(kept_from_host());
}

TEST_F(Refusals, AFirewallThatTcCouldBypassIsRefused)
{
	sh("tc qdisc add dev near clsact && tc filter add dev near ingress matchall action pass");
	EXPECT_THAT(refusal([] { Member({ .sources = { "near" }, .host = PFQ_HOST_EXCLUSIVE }); }),
		    HasSubstr("near has tc ingress filters"));
	EXPECT_THAT(refusal([&] { running->socket.set_program(42, "kernel"); }),
		    HasSubstr("near has tc ingress filters"));
}

// The raw system call changes the user of one thread alone.
TEST_F(Refusals, RightsAreThoseOfWhoeverOpenedTheSocket)
{
	pfq::socket opened_by_root;

	std::async(std::launch::async, [&] {
		struct {
			std::uint32_t version = 0x20080522, pid = 0;
		} header;
		const std::uint32_t net_raw[6] = { 1U << 13, 1U << 13 };

		must(syscall(SYS_setresuid, -1, 1000, -1), "setresuid");
		must(syscall(SYS_capset, &header, net_raw), "capset");

		Member stranger({}, 42);
		EXPECT_THAT(refusal([&] { stranger.socket.set_program(42, "drop"); }),
			    HasSubstr("EPERM: group 42 belongs to user 0"));
		EXPECT_THAT(refusal([&] { stranger.socket.unbind(42, "near"); }),
			    HasSubstr("EPERM"));
		opened_by_root.leave(opened_by_root.join(7, { .host = PFQ_HOST_EXCLUSIVE }));
	}).get();
}

TEST_F(Refusals, RequestsMayBeShortOrLongButHaveNothingUnknown)
{
	struct Longer : pfq_req_leave {
		std::uint64_t future;
	};
	const int fd = running->socket.fd();

	EXPECT_THAT(raw(fd, PFQ_IOC_LEAVE, Longer{ { .group = 9 }, 0 }),
		    HasSubstr("not in group 9"));
	EXPECT_THAT(raw(fd, PFQ_IOC_LEAVE, Longer{ { .group = 42 }, 1 }),
		    HasSubstr("does not know"));
	EXPECT_THAT(raw(fd, PFQ_IOC_LEAVE, pfq_req_leave{ { .size = sizeof(pfq_request) }, 42 }),
		    HasSubstr("not in group 0"));
	EXPECT_THAT(raw(fd, PFQ_IOC_LEAVE, pfq_req_leave{ .group = 42, .reserved = 1 }),
		    HasSubstr("does not know"));
	EXPECT_THAT(raw(fd, _IO(PFQ_IOC_TYPE, 200), pfq_req_leave{}), HasSubstr("ENOTTY"));
	EXPECT_THAT(raw(fd, PFQ_IOC_SET_PROGRAM,
			pfq_req_program{ .group = 42, .program_len = 64, .program = 8 }),
		    HasSubstr("EFAULT"));

	const std::array<std::uint32_t, 14> loop{ 1 };
	EXPECT_THAT(
		raw(fd, PFQ_IOC_SET_PROGRAM,
		    pfq_req_program{ .group = 42,
				     .program_len = sizeof(loop),
				     .program = reinterpret_cast<std::uintptr_t>(loop.data()) }),
		HasSubstr("jumps backwards"));
}

TEST_F(Refusals, AReaderThatScribblesOverItsQueueHarmsNobodyElse)
{
	constexpr std::size_t size = PFQ_MIN_QUEUE_SIZE;
	const Descriptor fd(open("/dev/pfq", O_RDWR));
	auto *control = static_cast<pfq_rx_control *>(
		mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	const pfq_req_rx_setup setup{ .address = reinterpret_cast<std::uintptr_t>(control),
				      .length = size };
	const std::vector<Bytes> all = numbered_frames(3000, 500);
	std::mt19937_64 random(1);

	EXPECT_THAT(raw(fd, PFQ_IOC_RX_SETUP,
			pfq_req_rx_setup{ .address = setup.address, .length = 1 << 30 }),
		    HasSubstr("cannot pin"));
	EXPECT_THAT(raw(fd, PFQ_IOC_RX_SETUP, pfq_req_rx_setup{ .flags = 2 }), HasSubstr("a flag"));
	EXPECT_THAT(raw(fd, PFQ_IOC_RX_SETUP, pfq_req_rx_setup{ .reserved = 1 }),
		    HasSubstr("a flag"));
	ASSERT_EQ(raw(fd, PFQ_IOC_RX_SETUP, setup), "accepted");
	EXPECT_THAT(raw(fd, PFQ_IOC_RX_SETUP, setup), HasSubstr("already has a queue"));

	const pfq_source source{ .device = "near" };
	ASSERT_EQ(raw(fd, PFQ_IOC_JOIN,
		      pfq_req_join{ .group = 7,
				    .sources = reinterpret_cast<std::uintptr_t>(&source),
				    .nr_sources = 1 }),
		  "accepted");

	auto sender = std::async(std::launch::async, [&] { Wire("far").send(all); });
	while (sender.wait_for(0s) != std::future_status::ready)
		__atomic_store_n(&control->head, random() & (1ULL << 63 | ~0ULL >> random() % 64),
				 __ATOMIC_RELAXED);
	munmap(control, size);
	Wire("far").send(numbered(0));

	running->await_seen(all.size() + 1);
	EXPECT_EQ(running->socket.stats().lost, 0U);
	EXPECT_TRUE(
		eventually([&] { return proc_sum("sockets", "offered") == 2 * (all.size() + 1); }));
}

} // namespace
