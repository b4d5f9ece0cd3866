// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "recording/direct_writer.hpp"

#include <fcntl.h>
#include <liburing.h>
#include <unistd.h>

void DirectWriter::Closer::operator()(io_uring *ring) const
{
	io_uring_queue_exit(ring);
	delete ring;
}

DirectWriter::DirectWriter()
{
	auto ring = std::make_unique<io_uring>();

	if (io_uring_queue_init(1, ring.get(), 0) == 0)
		ring_.reset(ring.release());
}

void DirectWriter::open(const File &file)
{
	file_ = &file;
	direct_ = File::try_open(file.path(), O_WRONLY | O_DIRECT | O_NOFOLLOW);
}

int DirectWriter::await_completion()
{
	io_uring_cqe *completion = nullptr;
	int result = 0;

	do
		result = io_uring_wait_cqe(ring_.get(), &completion);
	while (result == -EINTR);
	if (result == 0) {
		result = completion->res;
		io_uring_cqe_seen(ring_.get(), completion);
	}
	return result;
}

// One write is in flight at a time. With more, a power cut could leave a hole before later data.
ssize_t DirectWriter::write_direct(std::uint64_t offset, RawBytes bytes,
				   const std::function<void()> &meanwhile)
{
	if (ring_) {
		io_uring_prep_write(io_uring_get_sqe(ring_.get()), direct_.fd(), bytes.data(),
				    bytes.size(), offset);
		if (io_uring_submit(ring_.get()) != 1)
			ring_.reset();
	}
	try {
		meanwhile();
	} catch (...) {
		if (ring_)
			await_completion();
		throw;
	}
	if (ring_)
		return await_completion();

	const ssize_t written =
		pwrite(direct_.fd(), bytes.data(), bytes.size(), static_cast<off_t>(offset));

	return written < 0 ? -errno : written;
}

// A page that is begun in the page cache is also finished there, or a reader could be left with a
// stale copy of it. It goes to the disk before what follows it does.
void DirectWriter::append(std::uint64_t offset, RawBytes bytes,
			  const std::function<void()> &meanwhile)
{
	const std::size_t head = std::min(-offset % alignment, bytes.size());
	const std::size_t middle = (bytes.size() - head) / alignment * alignment;
	std::size_t done = 0;

	if (direct_ && middle != 0) {
		file_->write_at(offset, bytes.first(head), RWF_DSYNC);

		const ssize_t result =
			write_direct(offset + head, bytes.subspan(head, middle), meanwhile);

		if (result == -EINVAL)
			close();
		else if (result < 0 && result != -ENOSPC) // the write below may make room
			file_->fail("write", static_cast<int>(-result));
		done = head + std::max<ssize_t>(result, 0);
	} else {
		meanwhile();
	}
	file_->write_at(offset + done, bytes.subspan(done));
}
