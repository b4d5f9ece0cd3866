// SPDX-License-Identifier: GPL-2.0-only OR MIT
#pragma once

#include <atomic>
#include <csignal>
#include <exception>
#include <optional>
#include <thread>

#include "capture/sink.hpp"
#include "model/capture_report.hpp"

// A socket and the thread that reads it.
class Worker {
public:
	// With a CPU, both the thread and the queue's memory are placed there.
	Worker(const pfq::open_options &options, std::optional<unsigned> cpu);
	Worker(const Worker &) = delete;
	Worker &operator=(const Worker &) = delete;
	~Worker();

	pfq::socket &socket() { return socket_; }

	// Worker 0 reports the devices that go. @sink may be null.
	void start(unsigned number, BatchSink *sink);
	[[nodiscard]] bool failed() const { return failed_; }
	[[nodiscard]] Sample::Thread sample() const
	{
		return { packets_, bytes_, socket_.stats() };
	}

	// Has it read what is left in the queue, and end.
	void stop();

	// Waits for that, then throws whatever went wrong in the thread.
	void finish();

private:
	void run(unsigned number, BatchSink *sink);
	void count(const pfq::batch &batch);

	std::optional<unsigned> cpu_;
	pfq::socket socket_;
	std::atomic<std::uint64_t> packets_ = 0, bytes_ = 0;
	std::atomic<bool> stopping_ = false, failed_ = false;
	std::exception_ptr failure_;
	std::thread thread_;
};
