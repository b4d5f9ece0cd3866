// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Who may do what, and what the kernel gives away.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/pfq_lang.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <bit>
#include <future>

#include "capturer.hpp"
#include "xsk.hpp"

using namespace frames;

namespace {

using Access = Veth;

const std::string counter = "m = flow_map key_5tuple 99 0\nmain = incr_fstate m";

TEST_F(Access, AnotherUsersGroupCanBeJoinedButNeitherChangedNorReadInto)
{
	std::optional<Member> owner;

	as_capturer(1000, [&] {
		owner.emplace(pfq::join_options{ .sources = { "near" }, .program = counter }, 7,
			      small);
	});
	as_capturer(1001, [] {
		Member stranger({}, 7, small);
		pfq::socket &socket = stranger.socket;
		const pfq_map_key key{ .ip_version = 4 };
		const std::function<void()> changes[] = {
			[&] { socket.set_program(7, "drop"); },
			[&] { socket.set_group_filter(7, {}); },
			[&] { socket.bind(7, "far"); },
			[&] { socket.unbind(7, "near"); },
			[&] { socket.pause(7); },
			[&] { (void)socket.program(7); },
			[&] { (void)socket.map(7, "m").lookup(key); },
			[&] { socket.map(7, "m").walk([](auto &) {}); },
			[&] { socket.map(7, "m").set(key, 1); },
			[&] { socket.map(7, "m").erase(key); },
		};

		for (const auto &change : changes)
			EXPECT_THAT(refusal(change),
				    HasSubstr("EPERM: group 7 belongs to user 1000"));
	});
	Wire("far").send(numbered(1));
	EXPECT_TRUE(delivers(owner->socket, { numbered(1) }));
}

TEST_F(Access, AnAdministratorsFirewallDoesNotInheritWhatACapturerWrote)
{
	const pfq_map_key key{ .ip_version = 4 };
	std::optional<Member> owner;

	as_capturer(1000,
		    [&] { owner.emplace(pfq::join_options{ .program = counter }, 7, small); });

	Member root({}, 7, small);

	owner->socket.map(7, "m").set(key, 4);
	root.socket.set_program(7, counter + " >-> steer_flow");
	EXPECT_EQ(root.socket.map(7, "m").lookup(key), 4U);
	root.socket.set_program(7, counter + " >-> kernel");
	EXPECT_EQ(root.socket.map(7, "m").lookup(key), 0U);
	EXPECT_THAT(refusal([&] { owner->socket.map(7, "m").set(key, 4); }),
		    HasSubstr("needs CAP_NET_ADMIN"));
}

TEST_F(Access, NorDoesAGroupWithAnEgressSocket)
{
	const pfq_map_key key{ .ip_version = 4 };
	pfq::socket egress({ .flags = PFQ_OPEN_NO_QUEUE });
	std::optional<Member> owner;

	as_capturer(1000,
		    [&] { owner.emplace(pfq::join_options{ .program = counter }, 7, small); });
	owner->socket.map(7, "m").set(key, 4);
	egress.set_egress("far");
	egress.join(7);
	egress.set_program(7, counter + " >-> steer_flow");
	EXPECT_EQ(egress.map(7, "m").lookup(key), 0U);
}

TEST_F(Access, NorIfTheCapturerHadItsUserIdOrTheGroupAlreadyForwarded)
{
	const pfq_map_key key{ .ip_version = 4 };
	Member root({ .program = counter }, 7, small);
	pfq::socket egress({ .flags = PFQ_OPEN_NO_QUEUE });

	root.socket.map(7, "m").set(key, 3);
	root.socket.set_program(7, counter + " >-> kernel");
	EXPECT_EQ(root.socket.map(7, "m").lookup(key), 3U);
	root.socket.set_program(7, counter);
	as_capturer(0, [&] { Member({}, 7, small).socket.map(7, "m").set(key, 4); });
	egress.set_egress("far");
	egress.join(7);
	root.socket.set_program(7, counter + " >-> kernel");
	EXPECT_EQ(root.socket.map(7, "m").lookup(key), 0U);
}

TEST_F(Access, ACapturerCannotReviveWhatAnAdministratorLeft)
{
	const pfq::join_options exclusive{ .sources = { "near" }, .host = PFQ_HOST_EXCLUSIVE };
	std::optional<Member> creator(std::in_place, exclusive, 7, small), capturer;

	as_capturer(1000, [&] { capturer.emplace(pfq::join_options{}, 7, small); });
	creator.reset();

	const Member watcher({}, 7, small);

	as_capturer(1000,
		    [&] { EXPECT_FALSE(Member(exclusive, 7, small).group_stats().exclusive); });
	EXPECT_TRUE(Member(exclusive, 7, small).group_stats().exclusive);
}

TEST_F(Access, WorkersThatStartTogetherMakeOneSetOfMaps)
{
	std::array<std::optional<Member>, 6> workers; // six maps would be over a user's limit
	std::vector<std::future<void>> starts;

	starts.reserve(workers.size());
	for (auto &worker : workers)
		starts.push_back(std::async(std::launch::async, as_capturer, 1000, [&] {
			worker.emplace(pfq::join_options{ .program = "first_packets 9" }, 7, small);
		}));
	for (auto &start : starts)
		start.get();
	EXPECT_EQ(workers[0]->group_stats().members, workers.size());
}

TEST_F(Access, ASocketReachesOnlyTheNamespaceThatItWasOpenedIn)
{
	const Member outside({ .sources = { "near" }, .program = counter }, 7, small);
	std::optional<pfq::socket> socket;

	Namespace().enter([&] { socket.emplace(pfq::open_options{ .flags = PFQ_OPEN_NO_QUEUE }); });
	socket->join(8);
	for (const std::function<void()> &reach : std::initializer_list<std::function<void()>>{
		     [&] { socket->bind(8, "near"); }, [&] { socket->add_lane("near"); },
		     [&] { socket->set_egress("near"); },
		     [&] { socket->set_program(8, "forward \"near\""); } })
		EXPECT_THAT(refusal(reach), HasSubstr("ENODEV: there is no device 'near'"));
	EXPECT_THAT(refusal([&] { (void)socket->group_stats(7); }), HasSubstr("no group 7"));
	EXPECT_THAT(refusal([&] { socket->map(7, "m").walk([](auto &) {}); }),
		    HasSubstr("no group 7"));
}

// Gives the descriptor to a process that has never had it, and returns the errno of its request.
int request_from_afar(int fd, uid_t user, pfq_req_join request)
{
	std::array<int, 2> ends{};
	alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(fd))> control{};
	char byte = 0;
	iovec data{ &byte, 1 };
	msghdr message{ .msg_iov = &data,
			.msg_iovlen = 1,
			.msg_control = control.data(),
			.msg_controllen = control.size() };
	auto *rights = reinterpret_cast<cmsghdr *>(control.data());
	int status = 0;

	request.request.size = sizeof(request);
	must(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data()), "socketpair");

	const Descriptor near(ends[0]), far(ends[1]);
	const auto child = static_cast<pid_t>(must(fork(), "fork"));

	if (child == 0) {
		close(fd);
		if (setuid(user) != 0 || recvmsg(far, &message, 0) != 1)
			_exit(255);
		memcpy(&fd, CMSG_DATA(rights), sizeof(fd));
		_exit(ioctl(fd, PFQ_IOC_JOIN, &request) < 0 ? errno : 0);
	}
	*rights = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
	must(sendmsg(near, &message, 0), "sendmsg");
	waitpid(child, &status, 0);
	return WEXITSTATUS(status);
}

TEST_F(Access, APassedDescriptorHasItsOpenersRightsAndNoMore)
{
	const Member restricted({}, pfq::any_group, small);
	const pfq::socket roots(small);
	std::optional<pfq::socket> capturers;

	as_capturer(1000, [&] { capturers.emplace(small); });
	EXPECT_EQ(request_from_afar(roots.fd(), 65534, { .group = 7, .host = PFQ_HOST_EXCLUSIVE }),
		  0);
	EXPECT_EQ(request_from_afar(capturers->fd(), 0, { .group = 8, .host = PFQ_HOST_EXCLUSIVE }),
		  EPERM);
	EXPECT_EQ(request_from_afar(roots.fd(), 0, { .group = restricted.group }), EACCES);
}

bool has_kernel_address(std::span<const std::uint8_t> bytes)
{
	for (std::size_t at = 0; at + 8 <= bytes.size(); at += 4) {
		std::uint64_t word = 0;

		memcpy(&word, &bytes[at], sizeof(word));
		if (word >> 47 == 0x1ffff)
			return true;
	}
	return false;
}

// Into memory that was filled in two ways. Each byte must come out the same: so it was written.
template <typename Request>
void expect_clean(int fd, unsigned long command, const std::function<Request(std::uint64_t)> &into,
		  std::size_t size)
{
	std::array<Bytes, 2> answers{ Bytes(size, 0x55), Bytes(size, 0xff) };

	for (Bytes &answer : answers) {
		Request request = into(reinterpret_cast<std::uintptr_t>(answer.data()));

		reinterpret_cast<pfq_request &>(request).size = sizeof(request);
		ioctl(fd, command, &request);
		sh("true"); // leaves other things on the kernel's stack and in its slabs
	}
	EXPECT_EQ(answers[0], answers[1]) << _IOC_NR(command);
	EXPECT_FALSE(has_kernel_address(answers[0])) << _IOC_NR(command);
}

TEST_F(Access, NoAnswerHasAKernelAddressOrAStrayByte)
{
	Member member({ .sources = { "near" }, .program = counter }, 7, small);
	const int fd = member.socket.fd();

	Wire("far").send(numbered(1));
	member.await_seen(1);
	expect_clean<pfq_req_stats>(
		fd, PFQ_IOC_SOCKET_STATS,
		[](auto at) {
			return pfq_req_stats{ {}, 0, 1024, at };
		},
		1024);
	expect_clean<pfq_req_stats>(
		fd, PFQ_IOC_GROUP_STATS,
		[](auto at) {
			return pfq_req_stats{ {}, 7, 1024, at };
		},
		1024);
	expect_clean<pfq_req_map_stats>(
		fd, PFQ_IOC_MAP_STATS,
		[](auto at) {
			return pfq_req_map_stats{ { {}, 7, 1024, at } };
		},
		1024);
	expect_clean<pfq_req_text>(
		fd, PFQ_IOC_PROGRAM_TEXT,
		[](auto at) {
			return pfq_req_text{ {}, 7, 1024, at };
		},
		counter.size());
	expect_clean<pfq_req_leave>(
		fd, PFQ_IOC_LEAVE,
		[](auto at) {
			return pfq_req_leave{ { .message = at }, 8 };
		},
		PFQ_MESSAGE_SIZE);
	member.socket.map(7, "m").walk([](const pfq_map_entry &entry) {
		pfq_map_key expected = pfq::frame_key(numbered(1)).value_or(pfq_map_key{});

		memset(expected.eth_src, 0,
		       offsetof(pfq_map_key, src_port) - offsetof(pfq_map_key, eth_src));
		EXPECT_EQ(memcmp(&entry.key, &expected, sizeof(expected)), 0);
	});
	EXPECT_THAT(sh("cat /proc/net/pfq/*"),
		    testing::Not(testing::ContainsRegex("ffff[0-9a-f]{12}")));
}

TEST_F(Access, ThePointerThatAfXdpLeavesInAFrameIsNoAdapterTime)
{
	const Member owner({ .sources = { "near" } }, 42);
	Member member({}, 42, { .timestamps = PFQ_TIME_ADAPTER });

	if (!send_asking_for_time("far", numbered(0, 64)))
		GTEST_SKIP() << "this kernel's AF_XDP has no transmit metadata";

	const pfq_packet header = collect(member.socket, 1).at(0).header;

	EXPECT_EQ(header.flags, 0);
	EXPECT_LE(header.time_ns / 1000000000, std::time(nullptr) + 1U);
}

TEST_F(Access, TheKernelWritesNothingIntoAQueueButItsRecords)
{
	constexpr std::size_t size = PFQ_MIN_QUEUE_SIZE;
	const Descriptor fd(open("/dev/pfq", O_RDWR));
	auto *memory = static_cast<std::uint8_t *>(
		mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	const pfq_source source{ .device = "near" };
	pfq_req_rx_setup setup{
		{ sizeof(setup) }, reinterpret_cast<std::uintptr_t>(memory), size, 70, PFQ_TIME_NONE
	};
	pfq_req_join join{ .request = { sizeof(join) },
			   .group = 7,
			   .sources = reinterpret_cast<std::uintptr_t>(&source),
			   .nr_sources = 1 };
	Bytes expected(size - PFQ_RX_DATA, 0x55);
	std::size_t at = 0;

	memset(memory, 0x55, size);
	must(ioctl(fd, PFQ_IOC_RX_SETUP, &setup), "set-up");
	must(ioctl(fd, PFQ_IOC_JOIN, &join), "join");
	for (std::uint32_t len = 46; len < 80; len++) {
		const pfq_packet header{ .caplen = std::min(len, 70U),
					 .len = len,
					 .ifindex = if_nametoindex("near"),
					 .header_len = sizeof(header),
					 .group = 7 };

		Wire("far").send(numbered(len, len));
		memcpy(&expected[at], &header, sizeof(header));
		memcpy(&expected[at + sizeof(header)], numbered(len, len).data(), header.caplen);
		at += (sizeof(header) + header.caplen + 7) / 8 * 8;
	}
	EXPECT_TRUE(eventually([&] {
		return std::equal(expected.begin(), expected.end(), memory + PFQ_RX_DATA);
	}));
	EXPECT_FALSE(has_kernel_address({ memory, PFQ_RX_DATA }));
	munmap(memory, size);
}

} // namespace
