// SPDX-License-Identifier: GPL-2.0-only OR MIT
// One worker's packets on their way to a series of files.
//
// The worker lays the files out in a ring, byte for byte as they will be on the disk, and each
// from an aligned position. A thread of the stream's own writes and indexes them from there. If the
// ring is full the worker waits, so that a packet can be lost only in its queue, which counts it.
#pragma once

#include <condition_variable>
#include <thread>

#include "recording/direct_writer.hpp"
#include "recording/index_writer.hpp"
#include "recording/mirrored_ring.hpp"
#include "recording/store.hpp"

class Stream {
public:
	static constexpr std::size_t least_buffer = 2 << 20;

	Stream(Store &store, std::size_t buffer, std::uint32_t snaplen);
	Stream(const Stream &) = delete;
	Stream &operator=(const Stream &) = delete;
	~Stream();

	// These three are the worker's. What it has added is written after the next publish(),
	// which also ends a file that is too old at that time.
	void add(const FileFrame &frame);
	void publish(std::uint64_t now_ns);
	void close();

	void call_off();

	// Waits until all is written, or the stream has failed.
	void finish();
	[[nodiscard]] bool failed() const { return failed_; }
	void throw_failure() const;

	// Packets in its files.
	[[nodiscard]] std::uint64_t written() const { return written_; }
	[[nodiscard]] std::uint64_t last_written_ns() const { return last_written_ns_; }
	[[nodiscard]] std::uint64_t buffered() const { return published_ - released_; }

private:
	using Clock = std::chrono::steady_clock;

	struct Layout {
		std::uint64_t serial, time_ns;
		std::uint64_t begin; // positions in the ring
		std::optional<std::uint64_t> end;
	};

	// A file that the thread is writing.
	struct Output {
		Store::NewFile file;
		std::uint64_t begin; // in the ring
		std::uint64_t size = 0;
		Extent written, synced; // the whole records of that
	};

	void begin_file(std::uint64_t time_ns);
	void end_file();
	bool await_room(std::size_t size);
	[[nodiscard]] bool is_too_old(std::uint64_t now_ns) const;

	void write_all();
	void write_file(Output &output);
	void write_up_to(Output &output, IndexWriter &index, std::uint64_t size);
	void salvage(Output &output, bool disk_is_sound);
	void count(Output &output, const Extent &written);

	Store &store_;
	const MirroredRing ring_;
	const std::size_t most_write_;
	const std::uint32_t snaplen_;
	const std::uint64_t file_span_ns_;

	// The worker's.
	std::uint64_t head_ = 0, room_until_ = 0;
	std::optional<Layout> filling_;

	// The thread's.
	DirectWriter disk_;
	KeyTable keys_;
	Clock::time_point sync_due_;

	std::mutex lock_; // guards changes to these
	std::condition_variable has_work_, has_room_;
	std::deque<Layout> files_;
	std::atomic<std::uint64_t> published_ = 0, released_ = 0;
	bool closed_ = false;
	std::atomic<bool> failed_ = false;

	std::atomic<std::uint64_t> written_ = 0, last_written_ns_ = 0;
	std::exception_ptr failure_;
	std::thread thread_;
};
