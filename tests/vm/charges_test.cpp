// SPDX-License-Identifier: GPL-2.0-only OR MIT
// How much of the host one user can take.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/pfq_lang.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <bit>
#include <deque>

#include "capturer.hpp"
#include "traffic.hpp"

namespace {

using Charges = Veth;

const pfq::open_options no_queue{ .flags = PFQ_OPEN_NO_QUEUE };
const std::vector<sock_filter> returns(PFQ_MAX_FILTER_INSNS, BPF_STMT(BPF_RET | BPF_K, 1));
const pfq::filter_view longest{ returns.data(), returns.size() };

// What the user may still take, to a page. A queue is charged before its memory is looked for.
std::int64_t room()
{
	constexpr std::uint64_t page = 4096;
	const pfq::socket socket(no_queue);
	std::uint64_t fits = PFQ_MIN_QUEUE_SIZE;

	for (std::uint64_t step = PFQ_MAX_QUEUE_SIZE / 2; step >= page; step /= 2) {
		pfq_req_rx_setup setup{ { sizeof(setup) }, page, fits + step };

		if (ioctl(socket.fd(), PFQ_IOC_RX_SETUP, &setup) < 0 && errno != ENOMEM)
			fits += step;
	}
	return static_cast<std::int64_t>(fits);
}

std::string blocking(const std::string &file)
{
	return "s = net_set \"" + file + "\"; main = filter in_set s";
}

// Each step makes one kind of thing, so that no charge can hide the lack of another.
void expect_each_kind_charged(const std::string &list)
{
	constexpr int count = 64;
	std::deque<pfq::socket> owners, readers;
	const auto expect_charged = [](const char *kind, std::int64_t least,
				       const std::function<void(int)> &make) {
		const std::int64_t before = room();

		for (int i = 0; i < count; i++)
			make(i);
		EXPECT_GE(before - room(), count * least) << kind;
	};

	for (int i = 0; i < 9; i++)
		owners.emplace_back(no_queue);
	expect_charged("queues and each CPU's part of a socket", (64 << 10) + 2 * 1024,
		       [&](int) { readers.emplace_back(small); });
	expect_charged("groups", 2048, [&](int i) { owners[0].join(i, {}); });
	expect_charged("members", 8 * 64L, [&](int i) {
		for (std::size_t other = 1; other < owners.size(); other++)
			owners[other].join(i, {});
	});
	expect_charged("classes", 16384, [&](int i) { readers[i].join(i, {}); });
	expect_charged("teams", 16384,
		       [&](int i) { readers[(i + 1) % count].join(i, { .team = 1 }); });
	expect_charged("filters", 8 * 1024L, [&](int i) {
		owners[0].set_group_filter(i, { returns.data(), 1024 });
	});
	expect_charged("programs", 256, [&](int i) { owners[0].set_program(i, "udp"); });
	expect_charged("maps", 1000 * 32L, [&](int i) {
		owners[0].set_program(i, "m = flow_map key_5tuple 1000 0; main = incr_fstate m");
	});
	for (int i = 0; i < count; i++)
		owners[0].set_program(i, blocking(""));
	expect_charged("sets", 2000 * 8L, [&](int i) { owners[0].set_program(i, blocking(list)); });
}

TEST_F(Charges, EachKindOfThingCountsAndAllIsGivenBack)
{
	const std::string list = write_file("charged.txt", frames::block_list(2000));

	// A queue counts for all of a huge page that it touches.
	must(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), "prctl");
	sh("chmod 755 " + scratch().string());
	as_capturer(1000, [&] {
		const std::int64_t start = room();

		expect_each_kind_charged(list);
		EXPECT_TRUE(eventually([&] { return room() == start; }));
	});
	must(prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0), "prctl");
}

TEST_F(Charges, OneUserCannotTakeTheHostsMemoryWithGroupsOrFilters)
{
	as_capturer(1000, [] {
		pfq::socket ballast(small), socket(small);
		std::string result;

		// Maps of falling sizes leave less than the smallest to the next request.
		for (unsigned capacity = 1 << 22; capacity >= 256;)
			if (refusal([&] {
				    ballast.join(pfq::any_group,
						 { .program = "incr_fstate (named \"m\" (flow_map "
							      "key_vlan " +
							      std::to_string(capacity) + " 0))" });
			    }) != "not refused")
				capacity /= 4;
		EXPECT_THAT(refusal([&] { socket.join(7, { .classes = ~0ULL }); }),
			    HasSubstr("over the limit"));

		pfq_req_text text{ { sizeof(text) }, PFQ_MAX_GROUP_ID, PFQ_MAX_TEXT };

		EXPECT_EQ(ioctl(socket.fd(), PFQ_IOC_PROGRAM_TEXT, &text) < 0 ? errno : 0, ENOMEM);
		for (int group = PFQ_MAX_GROUP_ID;
		     result.find("over the limit") == std::string::npos; group--) {
			result = refusal([&] { ballast.set_group_filter(group, longest); });
			ASSERT_THAT(result,
				    testing::AnyOf("not refused", HasSubstr("over the limit")));
		}
		as_capturer(1000, [&] { ballast = pfq::socket({ .flags = PFQ_OPEN_NO_QUEUE }); });
		socket.join(7, { .classes = ~0ULL });
	});
}

TEST_F(Charges, AQueueIsChargedForAllOfTheHugePageThatItPins)
{
	constexpr std::size_t huge = 2 << 20;
	const std::size_t most = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 8 / huge;

	as_capturer(1000, [&] {
		std::deque<Descriptor> sockets;
		std::size_t held = 0;

		for (int error = 0; error != ENOMEM;) {
			void *const area = mmap(nullptr, 2 * huge, PROT_READ | PROT_WRITE,
						MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			pfq_req_rx_setup setup{ { sizeof(setup) },
						(std::bit_cast<std::uintptr_t>(area) + huge) &
							-huge,
						PFQ_MIN_QUEUE_SIZE };
			pfq_socket_stats stats{};
			pfq_req_stats query{
				{ sizeof(query) }, 0, sizeof(stats), std::bit_cast<__u64>(&stats)
			};
			const int fd = sockets.emplace_back(open("/dev/pfq", O_RDWR));

			madvise(area, 2 * huge, MADV_HUGEPAGE);
			error = ioctl(fd, PFQ_IOC_RX_SETUP, &setup) < 0 ? errno : 0;
			must(ioctl(fd, PFQ_IOC_SOCKET_STATS, &query), "statistics");
			held += stats.page_size == huge;
			munmap(area, 2 * huge);
			ASSERT_LE(held, most);
		}
		EXPECT_GE(held, most / 2);
	});
}

TEST_F(Charges, ALaneIsChargedForThePagesThatItKeepsAndABatchThatWaits)
{
	constexpr std::size_t size = 1 << 20, each = 2 * size + (640 << 10);
	const std::size_t most = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 8 / each;

	as_capturer(1000, [&] {
		std::deque<pfq::socket> senders;
		std::string result;

		do {
			senders.emplace_back(pfq::open_options{ .flags = PFQ_OPEN_NO_QUEUE });
			result = refusal(
				[&] { senders.back().add_lane("near", { .queue_size = size }); });
		} while (result == "not refused");
		EXPECT_THAT(result, HasSubstr("over the limit"));
		EXPECT_LE(senders.size() - 1, most);
		EXPECT_GE(senders.size(), most / 2);
	});
}

TEST_F(Charges, ACapturerHasOnlyAFewTransmitThreads)
{
	const pfq::lane_options threaded{ .queue_size = 64 << 10, .thread = true };
	const auto add_nine = [&] {
		pfq::socket first(small), second(small);

		for (int i = 0; i < 8; i++)
			first.add_lane("near", threaded);
		second.add_lane("near");
		return refusal([&] { second.add_lane("near", threaded); });
	};

	as_capturer(1000, [&] {
		const Member keeps_the_account({}, pfq::any_group, small);

		for (int round = 0; round < 2; round++)
			EXPECT_THAT(add_nine(), HasSubstr("already has 8 transmit threads"));
	});
	EXPECT_EQ(add_nine(), "not refused");
}

TEST_F(Charges, ACapturerLeavesPlacesOnADeviceForAdministrators)
{
	const pfq::join_options near{ .sources = { "near" }, .classes = watching };
	std::optional<pfq::socket> capturers;
	pfq::socket roots(small);

	as_capturer(1000, [&] {
		capturers.emplace(small);
		for (int group = 0; group < 96; group++)
			capturers->join(group, near);
		EXPECT_THAT(refusal([&] { capturers->join(96, near); }),
			    HasSubstr("near already has 96 groups"));
	});
	for (int group = 96; group < PFQ_MAX_DEVICE_GROUPS; group++)
		roots.join(group, near);
}

// A thousand sockets are slow to close.
using StressCharges = Veth;

TEST_F(StressCharges, ACapturerCannotCrowdAGroupWithWatchers)
{
	const pfq::join_options watcher{ .classes = watching };
	const rlimit files{ 4096, 4096 };

	must(setrlimit(RLIMIT_NOFILE, &files), "setrlimit");

	std::vector<Member> members = members_of(watcher, 1023, no_queue);

	as_capturer(1000, [&] {
		members.emplace_back(watcher, 42, no_queue);
		EXPECT_THAT(refusal([&] { Member(watcher, 42, no_queue); }),
			    HasSubstr("already has 1024 members"));
	});
	members.emplace_back(watcher, 42, no_queue);
}

const auto too_many_instructions = HasSubstr("instructions, over the limit of 262144");

TEST_F(Charges, OneUsersInstructionsAreBoundedAndOnlyThoseThatRunCount)
{
	const auto use_up = [](pfq::socket &socket, int first) {
		for (unsigned i = 0; i < PFQ_MAX_USER_INSNS / PFQ_MAX_FILTER_INSNS; i++)
			socket.join(first + static_cast<int>(i),
				    { .classes = watching, .filter = longest });
	};

	as_capturer(1000, [&] {
		pfq::socket socket(small), other(small);

		use_up(socket, 100);
		for (const pfq::join_options &more :
		     { pfq::join_options{ .program = "udp", .classes = watching },
		       { .classes = watching, .filter = longest },
		       { .classes = 1 } })
			EXPECT_THAT(refusal([&] { other.join(7, more); }), too_many_instructions);
		EXPECT_THAT(refusal([&] { other.set_filter(longest); }), too_many_instructions);
		other.join(100, { .classes = watching, .filter = longest });
		socket.set_group_filter(100, longest);
		socket.leave(101);
		EXPECT_THAT(refusal([&] { other.join(7, { .program = "dedup 1 >-> dedup 2" }); }),
			    too_many_instructions);
		other.join(7, { .program = "dedup 1" });
		other.set_program(7, "dedup 2");
	});

	pfq::socket roots(small);

	use_up(roots, 100);
	roots.set_filter(longest);
}

TEST_F(Charges, OneUserCannotMakeEachChangeTakeLong)
{
	const pfq::join_options all{ .classes = ~0ULL };
	std::vector<Member> members = members_of(all, PFQ_MAX_ENROLMENTS / 63, small);

	as_capturer(1000, [&] {
		EXPECT_THAT(refusal([&] { Member(all, 42, small); }),
			    HasSubstr("would be in 1071 classes between them"));
		members.emplace_back(pfq::join_options{ .classes = 0xffff }, 42, small);
	});
	members.emplace_back(all, 42, small);
}

} // namespace
