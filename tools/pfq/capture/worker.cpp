// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/worker.hpp"

#include "util/ticker.hpp"
#include "util/time_text.hpp"

#include <sched.h>
#include <unistd.h>

#include <future>
#include <iostream>

namespace {

void pin_to(std::optional<unsigned> cpu)
{
	cpu_set_t set{};

	if (!cpu)
		return;
	CPU_SET(*cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set) != 0)
		throw std::runtime_error(
			"CPU " + std::to_string(*cpu) +
			" is absent, offline or outside this cpuset; 'lscpu -e' lists them");
}

// Pages come from the node of the CPU that first touches them.
pfq::socket open_on(const pfq::open_options &options, std::optional<unsigned> cpu)
{
	const auto open = [&] {
		pin_to(cpu);
		return pfq::socket(options);
	};

	return std::async(std::launch::async, open).get();
}

} // namespace

Worker::Worker(const pfq::open_options &options, std::optional<unsigned> cpu)
	: cpu_(cpu), socket_(open_on(options, cpu))
{
}

Worker::~Worker()
{
	stop();
	if (thread_.joinable())
		thread_.join();
}

void Worker::start(unsigned number, BatchSink *sink)
{
	thread_ = std::thread([this, number, sink] {
		try {
			pin_to(cpu_);
			run(number, sink);
		} catch (...) {
			failure_ = std::current_exception();
			failed_ = true;
			Ticker::nudge();
		}
		if (sink != nullptr)
			sink->close(number);
	});
}

void Worker::run(unsigned number, BatchSink *sink)
{
	const auto timeout = sink != nullptr ? sink->period() : pfq::forever;

	for (bool last = false; !last;) {
		last = stopping_;
		try {
			const BatchSink::Moment asked =
				sink != nullptr ? BatchSink::Moment{ BatchSink::Clock::now(),
								     wall_clock_ns() } :
						  BatchSink::Moment{};
			const pfq::batch batch =
				socket_.read(last ? std::chrono::milliseconds(0) : timeout);

			count(batch);
			if (sink != nullptr && !(batch.empty() && stopping_))
				sink->add(number, batch, asked);
		} catch (const pfq::error &error) {
			if (error.code() != std::errc::no_such_device)
				throw;
			if (number == 0) {
				std::cerr << std::string("pfq: ") + error.what() + '\n';
				Ticker::nudge();
			}
			last = false;
		}
		// A read that only took the wake-up has left the packets.
		last = last && packets_ == socket_.stats().delivered;
	}
}

void Worker::count(const pfq::batch &batch)
{
	std::uint64_t bytes = 0;

	for (const pfq::packet packet : batch)
		bytes += packet.wire_size();
	packets_ += batch.size();
	bytes_ += bytes;
}

void Worker::stop()
{
	stopping_ = true;
	socket_.wake();
}

void Worker::finish()
{
	thread_.join();
	if (failure_)
		std::rethrow_exception(failure_);
}
