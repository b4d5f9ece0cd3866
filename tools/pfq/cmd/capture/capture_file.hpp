// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A pcap file that knows how many records have reached it, and whose writer can be called off.
#pragma once

#include <atomic>
#include <deque>

#include "util/pcap_file.hpp"

class CaptureFile {
public:
	// The path "-" is standard output. A FIFO's reader is waited for only at the first write.
	CaptureFile(std::string path, std::uint32_t snaplen);
	CaptureFile(const CaptureFile &) = delete;
	CaptureFile &operator=(const CaptureFile &) = delete;
	~CaptureFile();

	// Both throw once anything has failed. An ordinary file then ends with a whole record.
	void write(const FileFrame &frame);
	void flush();

	// The rest is for any thread.

	// The writer's next write or flush fails, and so does one that a signal interrupts.
	void give_up() { given_up_ = true; }

	// Unless it is a file on a disk, a write can wait for ever.
	[[nodiscard]] bool has_reader() const { return !is_regular_; }
	[[nodiscard]] bool awaits_reader() const { return !is_regular_ && in_call_; }
	[[nodiscard]] std::uint64_t bytes() const { return bytes_; }
	[[nodiscard]] std::uint64_t records() const { return records_; }

private:
	ssize_t put(const char *data, std::size_t size);
	void check() const;

	std::string path_;
	int fd_ = -1, error_ = 0;
	bool is_regular_ = false;
	std::atomic<bool> given_up_ = false, in_call_ = false;
	std::atomic<std::uint64_t> bytes_ = 0, records_ = 0;
	std::uint64_t buffered_ = sizeof(pcap_file_header),
		      whole_ = buffered_; // offsets in the file
	std::deque<std::uint64_t> ends_; // of the records that are on their way
	std::vector<char> buffer_;
	std::unique_ptr<PcapWriter> writer_;
};
