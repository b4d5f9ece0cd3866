// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Takes a capture's packets to a store, and notes what it could not take.
#pragma once

#include "capture/sink.hpp"
#include "model/capture_report.hpp"
#include "recording/gaps.hpp"
#include "recording/stream.hpp"

class Recorder final : public BatchSink {
public:
	struct Settings {
		unsigned streams;
		std::size_t buffer; // of them all
		std::uint32_t snaplen;
		bool live; // or else the time is that of the packets
	};

	Recorder(Store &store, GapLog gaps, const Settings &settings);

	[[nodiscard]] std::chrono::milliseconds period() const override
	{
		return std::chrono::milliseconds(250);
	}
	void add(unsigned worker, const pfq::batch &batch, Moment asked) override;
	void close(unsigned worker) override { streams_[worker].close(); }
	void finish() override;
	void call_off() override;
	[[nodiscard]] bool failed() const override;

	// Once the capture is open: stores the gap since the last recorder.
	void open_books();

	// Each second and at the end: stores the gaps since the last call, and deletes what has
	// expired.
	void keep_books(const Sample &now, bool final);

	void throw_failure() const;
	[[nodiscard]] std::uint64_t written() const { return sum(&Stream::written); }
	[[nodiscard]] std::uint64_t buffered() const { return sum(&Stream::buffered); }
	[[nodiscard]] std::uint64_t left_out() const { return left_out_; }

private:
	[[nodiscard]] std::uint64_t sum(std::uint64_t (Stream::*count)() const) const;
	void note_unwritten(std::uint64_t packets);

	Store &store_;
	GapLog gaps_;
	const bool live_;
	std::deque<Stream> streams_;
	std::atomic<std::uint64_t> left_out_ = 0;
	std::atomic<std::uint64_t> packet_time_ns_ = 0; // of a file's last packet so far
	std::uint64_t started_ns_ = 0, booked_ns_ = 0, booked_lost_ = 0, booked_missed_ = 0;
	std::exception_ptr failure_; // of the main thread
};
