// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Appends to a file past the page cache, where its file system allows that.
#pragma once

#include <functional>
#include <memory>

#include "recording/records.hpp"
#include "util/file.hpp"

struct io_uring;

class DirectWriter {
public:
	static constexpr std::uint64_t alignment = 4096;

	DirectWriter();

	// Turns to another file, which must stay open meanwhile.
	void open(const File &file);

	// The address of @bytes must be aligned as @offset is. @meanwhile runs while the disk
	// works.
	void append(std::uint64_t offset, RawBytes bytes, const std::function<void()> &meanwhile);

	void close() { direct_ = {}; }

private:
	struct Closer {
		void operator()(io_uring *ring) const;
	};

	ssize_t write_direct(std::uint64_t offset, RawBytes bytes,
			     const std::function<void()> &meanwhile);
	int await_completion();

	std::unique_ptr<io_uring, Closer> ring_; // null where io_uring is barred, as in containers
	const File *file_ = nullptr;
	File direct_;
};
