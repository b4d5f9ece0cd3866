// SPDX-License-Identifier: GPL-2.0-only OR MIT
#pragma once

#include <atomic>
#include <csignal>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>

#include "model/capture_report.hpp"
#include "util/pcap_file.hpp"

// The one file that all workers write, a batch at a time.
struct SharedFile {
	std::mutex lock;
	std::optional<PcapWriter> writer;
};

// A socket and the thread that reads it.
class Worker {
public:
	// With a CPU, both the thread and the queue's memory are placed there.
	Worker(const pfq::open_options &options, std::optional<unsigned> cpu);
	Worker(const Worker &) = delete;
	Worker &operator=(const Worker &) = delete;
	~Worker() { stop(); }

	pfq::socket &socket() { return socket_; }

	void start(SharedFile &file, bool reports_devices);
	[[nodiscard]] bool failed() const { return failed_; }
	[[nodiscard]] Sample::Thread sample() const
	{
		return { packets_, bytes_, socket_.stats() };
	}

	// Reads what is left in the queue, then throws whatever went wrong in the thread.
	void finish();

private:
	void run(SharedFile &file, bool reports_devices);
	void consume(const pfq::batch &batch, SharedFile &file);
	void stop();

	std::optional<unsigned> cpu_;
	pfq::socket socket_;
	std::atomic<std::uint64_t> packets_ = 0, bytes_ = 0;
	std::atomic<bool> stopping_ = false, failed_ = false;
	std::exception_ptr failure_;
	std::thread thread_;
};
