// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Random requests from three threads on shared sockets, while a fourth scribbles over their memory.
// The seed fixes each thread's choices, but not how the threads interleave.
#include <fcntl.h>
#include <linux/filter.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <bit>
#include <csignal>
#include <deque>
#include <random>

#include "engine/checked_program.hpp"
#include "stress.hpp"

namespace {

constexpr std::size_t sockets = 8, regions = 12, region_size = PFQ_MIN_QUEUE_SIZE, threads = 3;
constexpr unsigned requests = _IOC_NR(PFQ_IOC_SET_STATS) + 1;
constexpr int witness_group = 999;

// All that the kernel is pointed at. It lies so far from the rest that no damaged pointer gets
// there.
struct Arena {
	std::array<std::array<std::uint64_t, region_size / 8>, regions> lent;
	std::array<std::array<std::uint8_t, 1 << 16>, threads> scratch;

	static Arena *map()
	{
		return static_cast<Arena *>(mmap(reinterpret_cast<void *>(0x123400000000),
						 sizeof(Arena), // NOLINT(performance-no-int-to-ptr)
						 PROT_READ | PROT_WRITE,
						 MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
						 -1, 0));
	}
};

struct Shared {
	Arena *arena = Arena::map();
	std::array<Descriptor, sockets> fds;
	std::vector<Bytes> programs;
	std::array<std::atomic<unsigned>, requests> accepted{}, refused{};
	std::array<std::atomic<pid_t>, threads> tids{};
};

std::vector<Bytes> compiled_programs()
{
	std::vector<Bytes> all;

	for (const std::string main :
	     { "steer_flow", "inner (snap 70 >-> double_steer_ip) >-> class 1",
	       "when (has_port 1030) kernel >-> steer_rrobin", "incr_fstate m >-> steer_flow",
	       "filter (get_fstate m == 0)", "add_fstate m crc16 >-> par (bpf \"udp\") broadcast",
	       "when (has_port 1031) (link [\"sink\", \"sink2\"]) >-> set_fstate m 1",
	       "par (nets [\"10.0.0.0/8\"]) drop >-> steer_to 3",
	       "filter (not (in_set (named \"s\" (net_set \"\"))))",
	       "add_distinct (named \"m\" (distinct_map key_src_port key_ip_src 50 1))",
	       "incr_fstate (named \"m\" (window_map key_src_port 50 1))" }) {
		pfq_compiled compiled{};

		pfq::detail::checked(pfq_compile(
			("m = flow_map (symmetric key_5tuple) 50 1\nmain = " + main).c_str(),
			&compiled));
		all.emplace_back(reinterpret_cast<std::uint8_t *>(compiled.code),
				 reinterpret_cast<std::uint8_t *>(compiled.code) + compiled.size);
		free(compiled.code);
	}
	return all;
}

class Caller {
public:
	Caller(Shared &shared, unsigned number)
		: shared_(shared), number_(number), random_(stress_seed() * threads + number)
	{
	}

	void step()
	{
		shared_.tids[number_] = gettid();
		fd_ = shared_.fds[below(sockets)];
		used_ = 0;
		if (one_in(40))
			reopen();
		else if (one_in(30))
			look();
		else
			request(one_in(4) ? _IOC_NR(PFQ_IOC_JOIN) : below(requests));
	}

private:
	std::uint32_t below(std::size_t bound) { return random_() % bound; }
	bool one_in(unsigned n) { return below(n) == 0; }
	std::uint32_t seldom(std::size_t bound) { return one_in(4) ? below(bound) : 0; }
	std::int32_t group()
	{
		return one_in(16) ? witness_group : static_cast<std::int32_t>(below(3));
	}
	std::uint64_t classes() { return one_in(3) ? PFQ_CLASS_BIT(PFQ_CLASS_CONTROL) : below(4); }

	// Damages some copies, by a byte or by a word with an extreme value.
	std::uint64_t place(const void *bytes, std::size_t size)
	{
		std::uint8_t *at = &shared_.arena->scratch[number_][used_];
		const std::uint32_t extreme =
			std::array{ 0U,		 1U,	      0x7fffffffU, 0x80000000U,
				    0xffffffffU, 0xffff8880U, 0x10000U }[below(7)];

		memcpy(at, bytes, size);
		used_ += (size + 7) / 8 * 8;
		if (size >= 4 && one_in(10))
			memcpy(at + 4UL * below(size / 4), &extreme, sizeof(extreme));
		if (size >= 1 && one_in(10))
			at[below(size)] = random_();
		return reinterpret_cast<std::uintptr_t>(at);
	}

	std::uint64_t room(std::size_t size) { return place(Bytes(size).data(), size); }
	std::uint64_t region()
	{
		return reinterpret_cast<std::uintptr_t>(&shared_.arena->lent[below(regions)]);
	}

	template <typename Named>
	Named with_device(Named named)
	{
		strcpy(named.device,
		       std::array{ "near", "near", "far", "igb", "virtio_net", "lo", "any",
				   "none" }[below(
			       8)]); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
		return named;
	}

	pfq_source source() { return with_device(pfq_source{ .flags = seldom(4) }); }

	pfq_set_content set_content()
	{
		const std::array<std::uint32_t, 6> list{
			2, 0, 1, below(9), 0x0a000000, 0x0a0000ff
		};

		return { place(list.data(), sizeof(list)), seldom(2), sizeof(list), seldom(3) };
	}

	template <typename Request>
	Request with_program(Request request)
	{
		const Bytes &code = shared_.programs[below(shared_.programs.size())];

		request.program = place(code.data(), code.size());
		request.program_len = one_in(4) ? 0 : code.size();

		const pfq_set_content content = set_content();

		request.sets = one_in(8) ? 0 : place(&content, sizeof(content));
		return request;
	}

	template <typename Request>
	Request with_filter(Request request)
	{
		const std::array<sock_filter, 3> insns{
			{ BPF_STMT(BPF_LD | BPF_B | BPF_ABS, below(80)),
			  BPF_STMT(BPF_ALU | BPF_AND | BPF_K, below(256)),
			  BPF_STMT(BPF_RET | BPF_A, 0) }
		};

		request.filter = place(insns.data(), sizeof(insns));
		request.filter_len = one_in(3) ? insns.size() : 0;
		return request;
	}

	pfq_req_join join()
	{
		const std::array sources{ source(), source() };

		return with_filter(with_program(
			pfq_req_join{ .group = one_in(8) ? PFQ_GROUP_ANY : group(),
				      .weight = seldom(256),
				      .classes = classes(),
				      .policy = seldom(4),
				      .direction = seldom(4),
				      .host = seldom(3),
				      .ingress = one_in(8) ? below(4) : 0,
				      .sources = place(sources.data(), sizeof(sources)),
				      .nr_sources = below(3),
				      .flags = one_in(4) ? 2 * below(16) : 0,
				      .team = below(3),
				      .worker = below(3),
				      .resumer = seldom(1000) }));
	}

	pfq_req_map map()
	{
		const std::vector<pfq_map_entry> entries(
			below(20), { pfq::frame_key(frames::numbered(0, 60, 1024 + below(499)))
					     .value_or(pfq_map_key{}),
				     below(3) });

		return { .group = group(),
			 .action = below(4),
			 .name = "m",
			 .entries = place(entries.data(), entries.size() * sizeof(entries[0])),
			 .count = static_cast<std::uint32_t>(entries.size()),
			 .registers = one_in(8) ? room(20UL * PFQ_REGISTERS) : 0 };
	}

	pfq_req_stats stats(std::int32_t id)
	{
		return { .group = id, .length = below(1024), .stats = room(1024) };
	}

	void request(unsigned number)
	{
		switch (command_ = _IO(PFQ_IOC_TYPE, number)) {
		case PFQ_IOC_RX_SETUP:
			return send(pfq_req_rx_setup{ .address = region(),
						      .length = region_size,
						      .snaplen = seldom(200),
						      .timestamps = below(6),
						      .flags = one_in(4) ? below(3) : 0 });
		case PFQ_IOC_JOIN:
			return send(one_in(2) ? join() :
						pfq_req_join{ .group = group(),
							      .classes = classes(),
							      .team = below(3) });
		case PFQ_IOC_LEAVE:
			return send(pfq_req_leave{ .group = group() });
		case PFQ_IOC_SET_MEMBER:
			return send(pfq_req_member{
				.group = group(), .weight = below(256), .classes = classes() });
		case PFQ_IOC_BIND:
		case PFQ_IOC_UNBIND:
			return send(pfq_req_bind{ .group = group(), .source = source() });
		case PFQ_IOC_SET_PROGRAM:
			return send(with_program(pfq_req_program{ .group = group() }));
		case PFQ_IOC_SET_GROUP_FILTER:
			return send(with_filter(pfq_req_filter{ .group = group() }));
		case PFQ_IOC_SET_FILTER:
			return send(with_filter(pfq_req_filter{}));
		case PFQ_IOC_GROUP_STATS:
			return send(stats(group()));
		case PFQ_IOC_SOCKET_STATS:
			return send(stats(0));
		case PFQ_IOC_PAUSE:
			return send(pfq_req_pause{ .group = group(), .paused = seldom(3) });
		case PFQ_IOC_TX_SETUP:
			return send(with_device(pfq_req_tx_setup{
				.address = region(), .length = region_size, .flags = seldom(8) }));
		case PFQ_IOC_TX_CONTROL:
			return send(pfq_req_tx_control{ .action = below(4), .lane = seldom(3) });
		case PFQ_IOC_SET_EGRESS:
			return send(pfq_req_egress{ .device = "sink" });
		case PFQ_IOC_PROGRAM_TEXT:
			return send(pfq_req_text{
				.group = group(), .length = below(1024), .text = room(1024) });
		case PFQ_IOC_MAP:
			return send(map());
		case PFQ_IOC_SET:
			return send(pfq_req_set{ .group = group(),
						 .write = below(2),
						 .name = "s",
						 .generation = seldom(2),
						 .list = set_content() });
		case PFQ_IOC_SET_STATS:
		case PFQ_IOC_MAP_STATS:
			return send(
				pfq_req_map_stats{ .stats = stats(group()), .index = seldom(2) });
		case PFQ_IOC_SETTLE:
			return send(pfq_req_settle{ .group = group(),
						    .answer = seldom(7),
						    .ifindex = static_cast<int>(seldom(12)),
						    .xdp_link = static_cast<int>(seldom(12)) });
		case PFQ_IOC_PATH:
			return send(with_device(pfq_req_path{ .text = room(PFQ_MESSAGE_SIZE),
							      .stamping = seldom(3) }));
		default:
			(ioctl(fd_, command_, seldom(2)) == 0 ? shared_.accepted :
								shared_.refused)[number]++;
		}
	}

	// A refusal must name its cause, unless the request's own head was damaged.
	template <typename Request>
	void send(Request request)
	{
		const pfq_request head{ .size = sizeof(request),
					.message = room(PFQ_MESSAGE_SIZE) };
		char *message = std::bit_cast<char *>(head.message);

		memset(message, 0, PFQ_MESSAGE_SIZE);
		memcpy(&request, &head, sizeof(head));

		const std::uint64_t placed = place(&request, sizeof(request));
		const bool intact = memcmp(std::bit_cast<void *>(placed), &head, sizeof(head)) == 0;
		const int error = ioctl(fd_, command_, placed) < 0 ? errno : 0;

		(error == 0 ? shared_.accepted : shared_.refused)[_IOC_NR(command_)]++;
		EXPECT_TRUE(error == 0 || error == EINTR || !intact || *message != '\0')
			<< "request " << _IOC_NR(command_) << " gave a bare "
			<< strerrorname_np(error);
	}

	// Other threads may be in the middle of a request on the old socket.
	void reopen()
	{
		pfq_req_tx_control cancel{ .request = { .size = sizeof(cancel) },
					   .action = PFQ_TX_CANCEL };

		if (!one_in(16))
			ioctl(fd_, PFQ_IOC_TX_CONTROL, &cancel);
		must(dup2(Descriptor(must(open("/dev/pfq", O_RDWR), "/dev/pfq")), fd_), "dup2");
		if (!one_in(4))
			request(_IOC_NR(PFQ_IOC_RX_SETUP));
	}

	void look()
	{
		pollfd events{ fd_, POLLIN | POLLOUT };

		poll(&events, 1, 1);
		proc_table(std::array{ "groups", "sources", "sockets", "members",
				       "devices" }[below(5)]);
	}

	Shared &shared_;
	unsigned number_;
	std::mt19937 random_;
	int fd_ = -1;
	unsigned long command_ = 0;
	std::size_t used_ = 0;
};

// Most of it is nearly right, since that gets further than noise: a small fill, or a small record.
void scribble(Arena &arena, std::mt19937_64 &random)
{
	auto &words = arena.lent[random() % regions];
	const std::size_t half = (PFQ_TX_DATA + random() % 2 * (region_size - PFQ_TX_DATA) / 2) / 8;
	const auto poke = [&](std::size_t at, std::uint64_t value) {
		__atomic_store_n(&words[at], value, __ATOMIC_RELAXED);
	};

	for (int i = 0; i < 8; i++)
		poke(random() % (i % 2 != 0 ? sizeof(pfq_rx_control) / 8 : words.size()),
		     random() >> random() % 64);
	poke(half, random() % 16 == 0 ? random() >> random() % 64 : 0);
	poke(half + 1, random() % 3 << 32 | random() % (random() % 8 == 0 ? 40000 : 100));
	poke(0, random() << 63 | random() >> (random() % 8 == 0 ? random() % 64 : 57));
}

using AbiFuzzer = Veth;

TEST_F(AbiFuzzer, HarmsNeitherTheKernelNorAnotherGroup)
{
	sh("nic igb rebuilt && nic virtio_net stock");
	add_pair("calm", "calm-far");

	// What is forwarded must not come back: a loop can starve the debug kernel's tasks.
	const Namespace beyond;

	for (const std::string name : { "sink", "sink2" }) {
		add_pair(name, name + "-far");
		sh("ip link set " + name + "-far netns " + beyond.path() + " up");
	}

	Member witness({ .sources = { "calm" }, .policy = PFQ_POLICY_PRIVATE }, witness_group);
	const Member on_xdp({ .sources = { "virtio_net" },
			      .policy = PFQ_POLICY_PRIVATE,
			      .ingress = has_xdp_path() ? PFQ_INGRESS_XDP : PFQ_INGRESS_TAP,
			      .flags = PFQ_JOIN_PAUSED },
			    witness_group + 1);
	struct sigaction interrupt {};
	Reader reader(witness.socket);
	Shared shared;

	ASSERT_NE(shared.arena, MAP_FAILED);
	interrupt.sa_handler = [](int) {};
	sigaction(SIGUSR1, &interrupt, nullptr);
	shared.programs = compiled_programs();
	for (Descriptor &fd : shared.fds)
		fd = Descriptor(must(open("/dev/pfq", O_RDWR), "/dev/pfq"));
	{
		const Traffic traffic({ "far", "igb-far", "virtio_net-far", "calm-far" });
		const Repeater scribbler([&, random = std::mt19937_64(stress_seed())]() mutable {
			scribble(*shared.arena, random);
			tgkill(getpid(), shared.tids[random() % threads],
			       random() % 8 == 0 ? SIGUSR1 : 0); // ends a flush
			std::this_thread::sleep_for(2ms);
		});
		std::deque<Repeater> callers;

		for (unsigned number = 0; number < threads; number++)
			callers.emplace_back(
				[caller = Caller(shared, number)]() mutable { caller.step(); });
		std::this_thread::sleep_until(end_of_stress());
		EXPECT_TRUE(eventually(
			[&] { return std::ranges::all_of(shared.accepted, std::identity()); }));
	}
	std::cout << "accepted/refused by request:";
	for (unsigned number = 0; number < requests; number++)
		std::cout << ' ' << shared.accepted[number] << '/' << shared.refused[number];
	std::cout << '\n';

	witness.await_seen(frames_received("calm"));
	reader.finish();
	EXPECT_EQ(witness.socket.stats().delivered, frames_received("calm"));
	munmap(shared.arena, sizeof(Arena));
	sh("for name in calm sink sink2; do ip link delete $name; done");
}

} // namespace
