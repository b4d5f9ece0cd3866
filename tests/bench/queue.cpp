// SPDX-License-Identifier: GPL-2.0-only OR MIT
// queue-bench: the module's engine, with steer_flow, on one real core, and libpfq's side of
// the queue on another. It sees the cache misses and contended atomics that counting cannot.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>

#include "engine/offline_group.hpp"
#include "network.hpp"

using namespace frames;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

namespace {

constexpr std::size_t source_offset = 26;

struct Load {
	std::size_t frame_size = 60, batch = 64, flows = 10000, queue_size = 8 << 20;
	double offered = 0; // packets a second, or 0 for as many as it can
	unsigned work = 0; // multiplications that the reader spends on each packet
};

struct Rates {
	double offered, delivered;
};

class Trial {
public:
	explicit Trial(const Load &load)
		: load_(load),
		  bytes_(load.batch, ether(ip("10.0.0.1", "10.0.0.2",
					      udp(1, 2, payload(load.frame_size - 42)))))
	{
		group_.set_socket(0, socket_);
		group_.set_member(0);
		for (const Bytes &frame : bytes_)
			frames_.push_back(pfq_flat_frame(frame.data(), frame.size(), frame.size()));
	}

	Rates run()
	{
		std::jthread reader([this](const std::stop_token &stop) { read(stop); });
		std::uint64_t offered = 0;
		std::uint64_t read_before = 0;
		Seconds elapsed{};

		pin_to_cpu(0);
		for (const auto start = Clock::now(); elapsed < warm_up + length;
		     elapsed = Clock::now() - start) {
			if (elapsed < warm_up)
				read_before = read_.load(std::memory_order_relaxed);
			if (load_.offered > 0 &&
			    static_cast<double>(offered) > load_.offered * elapsed.count())
				continue;
			for (const std::uint64_t end = offered + 256; offered < end;
			     offered += load_.batch)
				write(offered);
		}
		return { static_cast<double>(offered) / elapsed.count(),
			 static_cast<double>(read_ - read_before) / (elapsed - warm_up).count() };
	}

private:
	static constexpr Seconds warm_up{ 0.05 }, length{ 0.25 };

	void write(std::uint64_t first)
	{
		for (Bytes &frame : bytes_) {
			const auto flow = static_cast<std::uint32_t>(first++ % load_.flows);

			memcpy(&frame[source_offset], &flow, sizeof(flow));
		}
		group_.run_on(engine_, frames_);
	}

	void read(const std::stop_token &stop)
	{
		std::uint64_t sum = 0;
		std::uint64_t count = 0;

		pin_to_cpu(1);
		while (!stop.stop_requested()) {
			const pfq::batch packets = socket_->read();

			if (packets.size() ==
			    0) // as if asleep: spinning would fight the writer for the word
				std::this_thread::yield();
			for (const pfq::packet packet : packets) {
				sum += packet.data()[source_offset];
				for (unsigned i = 0; i < load_.work; i++)
					sum = pfq_fold(sum, 0x9e3779b97f4a7c15);
				if (++count % 256 == 0)
					read_.store(count, std::memory_order_relaxed);
			}
		}
		sum_ = sum;
	}

	Load load_;
	std::vector<Bytes> bytes_;
	std::vector<pfq_frame> frames_;
	std::shared_ptr<OfflineSocket> socket_ =
		std::make_shared<OfflineSocket>(load_.queue_size / 2);
	OfflineEngine engine_;
	OfflineGroup group_{ "steer_flow", 1 };
	alignas(128) std::atomic<std::uint64_t> read_ = 0;
	std::atomic<std::uint64_t> sum_ = 0; // so that the reader's work is not optimised away
};

// Anything else on the machine only slows it.
Rates best_of_several(const Load &load)
{
	Rates best{};

	for (int round = 0; round < 5; round++)
		if (const Rates rates = Trial(load).run(); rates.delivered > best.delivered)
			best = rates;
	return best;
}

void report_cost(const char *name, const Load &load)
{
	std::printf("%-44s %7.1f\n", name, 1e9 / best_of_several(load).delivered);
}

void report_overload()
{
	constexpr unsigned work = 100;
	const double capacity = best_of_several({ .work = work }).delivered;

	std::printf("\n%-44s %7s %9s\n", "A slow reader, in Mpps", "Offered", "Delivered");
	for (const double times : { 0.5, 1.0, 1.2, 2.0, 4.0 }) {
		const Rates rates = best_of_several({ .offered = times * capacity, .work = work });

		std::printf("%3.1f %-40s %7.2f %9.2f\n", times, "times what it can take",
			    rates.offered / 1e6, rates.delivered / 1e6);
	}
	std::puts("");
}

} // namespace

int main()
try {
	if (std::thread::hardware_concurrency() < 2) {
		std::puts("The native queue benchmark is skipped: it needs two cores.\n");
		return 0;
	}
	std::printf("%-44s %7s\n", "Native steer_flow and queue, on two cores", "ns each");
	report_cost("60 bytes", {});
	report_cost("60 bytes, batches of 1", { .batch = 1 });
	report_cost("60 bytes, ten times the flows", { .flows = 100000 });
	report_cost("60 bytes, ten times the queue", { .queue_size = 80 << 20 });
	report_cost("1514 bytes", { .frame_size = 1514 });
	report_overload();
	return 0;
} catch (const std::exception &error) {
	std::fprintf(stderr, "%s\n", error.what());
	return 1;
}
