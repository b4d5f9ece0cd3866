// SPDX-License-Identifier: GPL-2.0-only OR MIT
// All three paths at once, with readers killed, programs swapped and links flapping.
#include <csignal>
#include <deque>
#include <random>

#include "stress.hpp"

namespace {

// Each counts every packet in counter 0, and gives a packet to one member at most.
const std::array programs{
	"inc 0 >-> steer_flow",
	"inc 0 >-> when (any_bit udp_source 1) drop >-> steer_rrobin",
	"inc 0 >-> when (any_bit udp_source 2) (class 5) >-> inner steer_ip",
	"inc 0 >-> inc 1 >-> forward \"sink\" >-> steer_flow",
	"m = flow_map key_5tuple 300 1\nmain = inc 0 >-> incr_fstate m >-> filter (get_fstate m < "
	"4) >-> steer_flow",
	"inc 0 >-> dedup 5 >-> sample 2 >-> steer_flow",
};

// In KiB.
struct KernelMemory {
	long objects; // live slab objects, vmalloc and per-CPU areas
	long pages; // all that is neither free nor anybody's
};

// MemFree leaves out the free pages on each CPU's own lists, which come and go by tens of
// megabytes. The pools in which the debugging options keep each new stack trace for ever do not
// count.
KernelMemory kernel_memory()
{
	sh("sync; echo 3 >/proc/sys/vm/drop_caches; echo 1 >/proc/sys/vm/stat_refresh\n"
	   "for cache in /sys/kernel/slab/*/shrink; do echo 1 >$cache; done; echo 1 "
	   ">/proc/sys/vm/compact_memory");

	const std::string objects =
		sh("awk '/^(VmallocUsed|Percpu):/ { sum += $2 } "
		   "/ : tunables / { sum += $2 * $4 / 1024 } END { print int(sum) }' "
		   "/proc/meminfo /proc/slabinfo");
	const std::string pages =
		sh("awk '/^MemTotal:/ { sum += $2 } /^(MemFree|Cached|AnonPages):/ { sum -= $2 } "
		   "/^ +count:/ { sum -= 4 * $2 } /^pools:/ { sum -= 16 * $2 } END { print sum }' "
		   "/proc/meminfo /proc/zoneinfo $(find /sys/kernel/debug -path "
		   "'*/stackdepot/stats')");

	return { std::stol(objects), std::stol(pages) };
}

class Round {
public:
	explicit Round(std::vector<std::pair<std::string, pfq_ingress>> devices)
		: devices_(std::move(devices))
	{
		for (const auto &[device, path] : devices_) {
			witnesses_.emplace_back(pfq::join_options{
				.sources = { device }, .ingress = path, .promiscuous = true });
			readers_.emplace_back(witnesses_.back().socket);
			for (const int group : { churned, killed })
				manager_.bind(group, device);
		}
		manager_.add_lane("sink", { .queue_size = 64 << 10, .thread = true });
	}

	void run_until(std::chrono::steady_clock::time_point end)
	{
		const unsigned long before = frames_received("near");
		std::vector<std::string> far_ends;

		for (const auto &[device, path] : devices_)
			far_ends.push_back(device == "near" ? "far" : device + "-far");
		{
			const Traffic traffic(far_ends);
			const std::array others{ Repeater([this] { kill_a_reader(); }),
						 Repeater(
							 [this, n = 0U]() mutable { flap(n++); }) };

			while (std::chrono::steady_clock::now() < end)
				change_something();
		}
		await_quiet();
		EXPECT_EQ(witnesses_[0].group_stats().seen, frames_received("near") - before);
		check_the_books();
	}

private:
	static constexpr int churned = 42, killed = 43;

	static pfq::socket make_groups()
	{
		pfq::socket socket({ .flags = PFQ_OPEN_NO_QUEUE });

		for (const int group : { churned, killed })
			socket.join(group, { .program = programs[0] });
		return socket;
	}

	void kill_a_reader()
	{
		Process victim("exec pfq capture -t 2 --queue-size 256K -g " +
			       std::to_string(killed));

		victim.await_err("capturing");
		std::this_thread::sleep_for(200ms);
		victim.stop(SIGKILL);
		kills_++;
	}

	void flap(unsigned turn)
	{
		const std::string device =
			turn % 4 < devices_.size() ? devices_[turn % 4].first : "sink";

		sh("ip link set " + device + " down && ip link set " + device + " up");
		flaps_++;
		std::this_thread::sleep_for(1500ms);
	}

	void retire_member()
	{
		pfq::socket &socket = members_.front().socket;

		socket.leave(churned);
		EXPECT_EQ(collect(socket, 0).size(), socket.stats().delivered);
		offered_ += socket.stats().offered;
		members_.pop_front();
	}

	// These members never read until they leave, so their queues overflow.
	void change_something()
	{
		const Bytes frame = frames::numbered(0);

		manager_.set_program(random_() % 2 != 0 ? churned : killed,
				     programs[random_() % programs.size()]);
		swaps_++;
		if (members_.size() > random_() % 6)
			retire_member();
		else
			members_.emplace_back(pfq::join_options{}, churned,
					      pfq::open_options{ .queue_size = 64 << 10 });
		queued_ += pfq_send_at(manager_.get(), frame.data(), frame.size(), 0, 9, 0) == 0 ?
				   9 :
				   0;
		if (random_() % 8 == 0)
			manager_.cancel();
		std::this_thread::sleep_for(50ms);
	}

	void await_quiet()
	{
		for (std::uint64_t last = -1, seen = 0; last != seen;
		     seen = proc_sum("groups", "seen")) {
			last = seen;
			std::this_thread::sleep_for(1s);
		}
		while (!members_.empty())
			retire_member();
		pfq_flush(manager_.get());
	}

	void check_the_books()
	{
		const pfq_socket_stats sending = manager_.stats();
		std::uint64_t seen = 0;

		for (std::size_t i = 0; i < witnesses_.size(); i++) {
			const pfq_group_stats stats = witnesses_[i].group_stats();

			readers_[i].finish();
			EXPECT_EQ(stats.paths, 1U << devices_[i].second);
			EXPECT_EQ(stats.seen, witnesses_[i].socket.stats().offered);
			std::cout << devices_[i].first << ": " << stats.seen << " packets; ";
			seen += stats.seen;
		}
		std::cout << kills_ << " kills, " << swaps_ << " swaps, " << flaps_ << " flaps\n";
		EXPECT_EQ(proc_sum("devices", "packets"), seen);
		for (const int group : { churned, killed }) {
			const pfq_group_stats stats = manager_.group_stats(group);

			EXPECT_EQ(stats.dropped + stats.unclaimed + stats.steered, seen);
			EXPECT_EQ(stats.counters[0], seen);
			EXPECT_EQ(stats.counters[1], stats.forwarded + stats.forward_failed);
		}
		EXPECT_EQ(manager_.group_stats(churned).steered, offered_);
		EXPECT_EQ(sending.sent + sending.failed + sending.cancelled, queued_);
	}

	std::vector<std::pair<std::string, pfq_ingress>> devices_;
	pfq::socket manager_ = make_groups();
	std::deque<Member> witnesses_, members_;
	std::deque<Reader> readers_;
	std::mt19937 random_{ stress_seed() };
	std::uint64_t offered_ = 0, queued_ = 0, kills_ = 0, swaps_ = 0, flaps_ = 0;
};

using Soak = Veth;

// The first round fills the pools and the kernel's own caches.
TEST_F(Soak, TheBooksBalanceToThePacketAndKernelMemoryEndsWhereItBegan)
{
	std::vector<std::pair<std::string, pfq_ingress>> devices{ { "near", PFQ_INGRESS_TAP },
								  { "igb", PFQ_INGRESS_DRIVER } };

	sh("nic igb rebuilt && nic virtio_net stock");
	add_pair("sink", "sink-far");
	if (has_xdp_path())
		devices.emplace_back("virtio_net", PFQ_INGRESS_XDP);
	Round(devices).run_until(std::chrono::steady_clock::now() +
				 (end_of_stress() - std::chrono::steady_clock::now()) / 20);

	const KernelMemory before = kernel_memory();
	const std::string caches = read_file("/proc/slabinfo");

	Round(devices).run_until(end_of_stress());

	const KernelMemory after = kernel_memory();

	std::cout << "kernel objects: " << before.objects << " KiB, then " << after.objects
		  << "; pages: " << before.pages << " KiB, then " << after.pages << "\n";
	// The margins are for the kernel's own caches.
	EXPECT_LT(after.objects, before.objects + 1024) << caches << read_file("/proc/slabinfo");
	EXPECT_LT(after.pages, before.pages + 8192);
	sh("ip link delete sink && nic igb rebuilt && nic virtio_net stock");
}

} // namespace
