// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/capture/capture_worker.hpp"

#include "util/ticker.hpp"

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

void Worker::start(SharedFile &file, bool reports_devices)
{
	thread_ = std::thread([this, &file, reports_devices] {
		try {
			pin_to(cpu_);
			run(file, reports_devices);
		} catch (...) {
			failure_ = std::current_exception();
			failed_ = true;
			Ticker::nudge();
		}
	});
}

void Worker::run(SharedFile &file, bool reports_devices)
{
	for (bool last = false; !last;) {
		last = stopping_;
		try {
			consume(socket_.read(last ? std::chrono::milliseconds(0) : pfq::forever),
				file);
		} catch (const pfq::error &error) {
			if (error.code() != std::errc::no_such_device)
				throw;
			if (reports_devices) {
				std::cerr << std::string("pfq: ") + error.what() + '\n';
				Ticker::nudge();
			}
			last = false;
		}
		// A read that only took the wake-up has left the packets.
		last = last && packets_ == socket_.stats().delivered;
	}
}

void Worker::consume(const pfq::batch &batch, SharedFile &file)
{
	std::uint64_t bytes = 0;

	for (const pfq::packet packet : batch)
		bytes += packet.wire_size();
	if (file.writer) {
		const std::scoped_lock guard(file.lock);

		for (const pfq::packet packet : batch)
			file.writer->write(
				{ packet, packet.header().len, packet.header().time_ns });
		file.writer->flush();
	}
	packets_ += batch.size();
	bytes_ += bytes;
}

void Worker::stop()
{
	if (!thread_.joinable())
		return;
	stopping_ = true;
	socket_.wake();
	thread_.join();
}

void Worker::finish()
{
	stop();
	if (failure_)
		std::rethrow_exception(failure_);
}
