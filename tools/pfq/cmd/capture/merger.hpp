// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Merges the workers' packets into one file, in order of time.
//
// A packet gets its time a little before it is in a queue, and a queue is fed by several CPUs. So
// each batch is held until every worker has looked at its queue some time after that batch was
// taken. Whatever is as old as the batch's packets must then be here, on any clock.
#pragma once

#include <condition_variable>
#include <mutex>
#include <queue>
#include <thread>

#include "capture/sink.hpp"
#include "cmd/capture/capture_file.hpp"

class Merger final : public BatchSink {
public:
	// Past this, a worker that has two batches here waits, and its queue fills.
	static constexpr std::size_t budget = 64 << 20;

	Merger(const std::string &path, std::uint32_t snaplen, unsigned workers);
	~Merger() override;

	[[nodiscard]] std::chrono::milliseconds period() const override;
	void add(unsigned worker, const pfq::batch &batch, Moment asked) override;
	void close(unsigned worker) override;

	// It gives up on a pipe if its reader has stalled, or at a further signal.
	void finish() override;

	void call_off() override;
	[[nodiscard]] bool failed() const override { return failed_; }

	void throw_failure() const;
	[[nodiscard]] std::uint64_t written() const { return file_.records(); }

	// Packets that have no Ethernet form.
	[[nodiscard]] std::uint64_t left_out() const { return left_out_; }

private:
	struct Run {
		std::vector<std::uint8_t> records;
		std::vector<const pfq_packet *> packets; // by time
		unsigned worker;
		Clock::time_point taken;
	};

	// A run's next packet. Of two with the same time, the one that was added first goes first.
	struct Cursor {
		std::uint64_t time_ns, serial;
		const pfq_packet *const *next, *const *end;

		auto operator<=>(const Cursor &) const = default;
	};

	struct Source {
		Clock::time_point asked;
		std::size_t runs = 0;
	};

	static Run copy_of(const pfq::batch &batch, unsigned worker);
	[[nodiscard]] Clock::time_point watermark() const;
	[[nodiscard]] bool oldest_is_due() const;
	void write_up_to(std::uint64_t time_ns);
	void write_all();

	CaptureFile file_;

	std::mutex lock_; // guards these seven
	std::condition_variable has_work_, has_room_;
	std::vector<Source> sources_;
	std::deque<Run> runs_;
	std::size_t held_ = 0; // bytes
	unsigned waiting_ = 0;

	std::priority_queue<Cursor, std::vector<Cursor>, std::greater<>> cursors_;
	std::atomic<std::uint64_t> left_out_ = 0;
	std::atomic<bool> failed_ = false, ended_ = false;
	std::exception_ptr failure_;
	std::thread thread_;
};
