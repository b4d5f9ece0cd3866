// SPDX-License-Identifier: GPL-2.0-only OR MIT
// When a sleeping reader is woken. An epoll set stands for the sleeper.
#include <poll.h>
#include <sys/epoll.h>

#include <future>

#include "live.hpp"
#include "stress.hpp"

using namespace frames;

namespace {

using Wake = Veth;
using Clock = std::chrono::steady_clock;

constexpr std::size_t crowd = 80;
constexpr auto crowd_gap = 8ms;
constexpr int patience_ms = 15000;

const pfq::join_options steered{ .sources = { "near" }, .program = "steer_flow" };
const pfq::open_options small{ .queue_size = PFQ_MIN_QUEUE_SIZE };

Descriptor sleeper_on(int fd)
{
	Descriptor events(must(epoll_create1(0), "epoll_create1"));
	epoll_event event{ .events = EPOLLIN | EPOLLET };

	must(epoll_ctl(events, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
	return events;
}

bool is_woken(const Descriptor &sleeper, int timeout_ms)
{
	epoll_event event{};

	return epoll_wait(sleeper, &event, 1, timeout_ms) == 1;
}

// A poll() that does not wait sees the queue itself, and owes nothing to a wake-up.
bool spin_until_readable(int fd)
{
	const auto end = Clock::now() + std::chrono::milliseconds(patience_ms);
	pollfd descriptor{ fd, POLLIN, 0 };

	while (poll(&descriptor, 1, 0) != 1)
		if (Clock::now() > end)
			return false;
	return true;
}

struct Rounds {
	unsigned late = 0; // the packets were there before the wake-up
	unsigned hasty = 0; // the wake-up came within a crowd's gap of the last
};

// All in one thread, so that the kernel has finished with the frames when they are seen.
Rounds watch(int fd, const std::function<void(const Wire &)> &send,
	     const std::function<void()> &drain)
{
	Rounds rounds;

	std::async(std::launch::async, [&] {
		const Descriptor sleeper = sleeper_on(fd);
		const Wire wire("far");
		Clock::time_point previous;

		pin_to_cpu(0);
		for (unsigned round = 0; round < 50; round++) {
			const auto start = Clock::now();

			send(wire);
			ASSERT_TRUE(spin_until_readable(fd));
			if (!is_woken(sleeper, 0)) {
				rounds.late++;
				ASSERT_TRUE(is_woken(sleeper, patience_ms));
			}
			rounds.hasty += round != 0 && Clock::now() - previous < crowd_gap;
			previous = start;
			drain();
		}
	}).get();
	return rounds;
}

Rounds watch(pfq::socket &socket, const Bytes &frame)
{
	return watch(
		socket.fd(), [&](const Wire &wire) { wire.send(frame); },
		[&] { EXPECT_EQ(socket.read(0ms).size(), 1U); });
}

// Of a flow that the group steers to this member.
Bytes frame_for(Member &member)
{
	const auto seen = member.group_stats().seen;

	Wire("far").send(many_flows(1500));
	member.await_seen(seen + 1500);
	return collect(member.socket, 1).at(0).bytes;
}

void expect_moderated(const Rounds &rounds)
{
	EXPECT_EQ(rounds.hasty, 0U);
	if (rounds.late == 0)
		GTEST_SKIP() << "this guest never sent two frames within the gap";
}

TEST_F(Wake, ALargeClassIsModeratedUntilItShrinksToEight)
{
	std::vector<Member> members = members_of(steered, crowd, small);
	const Bytes frame = frame_for(members[0]);

	expect_moderated(watch(members[0].socket, frame));
	while (members.size() > 8)
		members.pop_back();
	EXPECT_EQ(watch(members[0].socket, frame).late, 0U);
}

TEST_F(Wake, AnImmediateSocketIsNeverLate)
{
	const std::vector<Member> others = members_of(steered, crowd, small);
	Member member(steered, 42, { .flags = PFQ_OPEN_IMMEDIATE });

	EXPECT_EQ(watch(member.socket, frame_for(member)).late, 0U);
}

TEST_F(Wake, ASocketIsAsPromptAsItsSmallestClass)
{
	std::vector<Member> members = members_of(steered, crowd, small);
	pfq::socket &socket = members[0].socket;
	const Bytes frame = frame_for(members[0]);

	socket.set_classes(42, PFQ_CLASS_BIT(0) | PFQ_CLASS_BIT(1));
	EXPECT_EQ(watch(socket, frame).late, 0U);
	socket.set_classes(42, PFQ_CLASS_BIT(0));

	const int own = socket.join(pfq::any_group, { .sources = { "near" } });

	EXPECT_EQ(watch(socket, frame).late, 0U);
	socket.leave(own);
	expect_moderated(watch(socket, frame));
}

TEST_F(Wake, AQueueThatIsFillingDoesNotWait)
{
	std::vector<Member> members = members_of(steered, crowd, small);
	pfq::socket &socket = members[0].socket;
	const Bytes frame = frame_for(members[0]);

	// An eighth of a half is under 4 KiB: one frame passes it, or the second of two.
	for (const std::size_t count : { 1, 2 }) {
		Bytes padded = frame;

		padded.resize(4096 / count);
		const auto send = [&](const Wire &wire) {
			const auto goal = socket.stats().delivered + count;

			wire.send(std::vector(count, padded));
			ASSERT_TRUE(eventually([&] { return socket.stats().delivered == goal; }));
		};

		EXPECT_EQ(watch(socket.fd(), send, [&] { std::ignore = socket.read(0ms); }).late,
			  0U);
	}
}

TEST_F(Wake, LibpcapsImmediateModeIsHonoured)
{
	const auto open = [](bool immediate) {
		return Live::open("near", { { "PFQ_GROUP", "42" }, { "PFQ_LANG", "steer_flow" } },
				  [&](pcap_t *handle) {
					  pcap_set_buffer_size(handle, 1 << 18);
					  pcap_set_snaplen(handle, 1500);
					  pcap_set_immediate_mode(handle, immediate);
				  });
	};
	const auto watch_handle = [](const Live &live) {
		Wire("far").send(many_flows(1500));
		const Bytes frame = live.bytes(1).at(0);

		return watch(
			pcap_get_selectable_fd(live), [&](const Wire &wire) { wire.send(frame); },
			[&] {
				std::vector<Seen> seen;

				EXPECT_EQ(pcap_dispatch(live, -1, Live::append,
							reinterpret_cast<u_char *>(&seen)),
					  1);
			});
	};
	std::vector<Live> handles;

	handles.reserve(crowd);
	while (handles.size() < crowd)
		handles.push_back(open(false));
	expect_moderated(watch_handle(handles[0]));
	EXPECT_EQ(watch_handle(open(true)).late, 0U);
}

TEST_F(Wake, AWakeUpThatIsNoLongerNeededDoesNotDelayTheNext)
{
	std::vector<Member> members = members_of(steered, crowd, small);
	pfq::socket &socket = members[0].socket;
	const Bytes frame = frame_for(members[0]);
	const Descriptor sleeper = sleeper_on(socket.fd());
	const Wire wire("far");
	const auto is_prompt = [&] {
		EXPECT_FALSE(is_woken(sleeper, 0)); // forgets any for an empty queue
		wire.send(frame);
		EXPECT_TRUE(spin_until_readable(socket.fd()));

		const bool woken = is_woken(sleeper, 0);

		EXPECT_EQ(socket.read(0ms).size(), 1U);
		return woken;
	};

	std::async(std::launch::async, [&] {
		pin_to_cpu(0);
		for (unsigned round = 0; round < 20; round++) {
			ASSERT_TRUE(is_prompt());
			is_prompt(); // the reader takes this one by itself
			std::this_thread::sleep_for(crowd_gap + 2ms);
		}
	}).get();
}

// If each CPU kept the gap for itself, the two in turn would wake the reader twice as often.
TEST_F(Wake, TwoCpusShareTheGap)
{
	std::vector<Member> members = members_of(steered, crowd, small);
	pfq::socket &socket = members[0].socket;
	const Bytes frame = frame_for(members[0]);
	unsigned sent = 0;
	const auto send_from_the_other_cpu = [&](const Wire &wire) {
		pin_to_cpu(static_cast<int>(sent++ % 2));
		wire.send(frame);
	};

	expect_moderated(watch(socket.fd(), send_from_the_other_cpu,
			       [&] { EXPECT_EQ(socket.read(0ms).size(), 1U); }));
}

TEST_F(Wake, SocketsCloseWhileTheirWakeUpsWaitOnBothCpus)
{
	const std::vector<Member> others = members_of(steered, crowd, small);
	const Traffic traffic({ "far" });
	pfq::join_options heavy = steered;

	heavy.weight = PFQ_MAX_WEIGHT;
	for (unsigned round = 0; round < 30; round++) {
		Member member(heavy, 42, { .queue_size = 1 << 20 });
		const Descriptor sleeper = sleeper_on(member.socket.fd());

		for (unsigned wakes = 0; wakes < 3; wakes++) {
			ASSERT_TRUE(is_woken(sleeper, patience_ms));
			std::ignore = member.socket.read(0ms);
		}
		ASSERT_TRUE(spin_until_readable(member.socket.fd()));
	}
}

} // namespace
