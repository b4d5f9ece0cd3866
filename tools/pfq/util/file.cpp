// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include <system_error>

File::File(std::filesystem::path path, int flags, mode_t mode)
	: path_(std::move(path)), fd_(open(path_.c_str(), flags | O_CLOEXEC, mode))
{
	if (fd_ < 0)
		fail((flags & O_ACCMODE) == O_RDONLY ? "read" : "write");
}

File File::try_open(const std::filesystem::path &path, int flags, mode_t mode)
{
	File file;

	file.path_ = path;
	file.fd_ = open(path.c_str(), flags | O_CLOEXEC, mode);
	return file;
}

File &File::operator=(File &&other) noexcept
{
	std::swap(path_, other.path_);
	std::swap(fd_, other.fd_);
	std::swap(make_room_, other.make_room_);
	return *this;
}

File::~File()
{
	if (fd_ >= 0)
		close(fd_);
}

void File::fail(const char *action, int error) const
{
	throw std::system_error(error, std::generic_category(),
				std::string("cannot ") + action + " " + path_.string());
}

struct stat File::status() const
{
	struct stat found = {};

	if (fstat(fd_, &found) != 0)
		fail("read");
	return found;
}

std::size_t File::read_at(std::uint64_t offset, std::span<std::byte> to) const
{
	std::size_t done = 0;

	for (ssize_t size = 1; size != 0 && done < to.size(); done += size) {
		size = TEMP_FAILURE_RETRY(
			pread(fd_, to.data() + done, to.size() - done, offset + done));
		if (size < 0)
			fail("read");
	}
	return done;
}

void File::write_at(std::uint64_t offset, std::span<const std::byte> bytes, int flags) const
{
	while (!bytes.empty()) {
		const iovec piece{ const_cast<std::byte *>(bytes.data()), bytes.size() };
		const ssize_t size = TEMP_FAILURE_RETRY(pwritev2(fd_, &piece, 1, offset, flags));

		if (size < 0) {
			const int error = errno;

			if (error != ENOSPC || !make_room_ || !make_room_())
				fail("write", error);
			continue;
		}
		offset += size;
		bytes = bytes.subspan(size);
	}
}

void File::truncate(std::uint64_t size) const
{
	if (ftruncate(fd_, static_cast<off_t>(size)) != 0)
		fail("write");
}

// EINVAL is from a file system that has nothing to bring to a disk.
void File::sync() const
{
	if (fdatasync(fd_) != 0 && errno != EINVAL)
		fail("write");
}

bool File::try_lock() const
{
	return flock(fd_, LOCK_EX | LOCK_NB) == 0;
}

void File::lock() const
{
	if (TEMP_FAILURE_RETRY(flock(fd_, LOCK_EX)) != 0)
		fail("lock");
}

void File::unlock() const
{
	flock(fd_, LOCK_UN);
}

void replace_file(const std::filesystem::path &path, const std::string &content, mode_t mode)
{
	const File draft(path.string() + ".new", O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);

	fchmod(draft.fd(), mode);
	draft.write_at(0, std::as_bytes(std::span(content)));
	draft.sync();
	if (rename(draft.path().c_str(), path.c_str()) != 0)
		draft.fail("rename");
}

bool is_writable(int descriptor, std::chrono::milliseconds patience)
{
	pollfd place{ .fd = descriptor, .events = POLLOUT };

	return poll(&place, 1, static_cast<int>(patience.count())) > 0;
}

void raise_file_limit()
{
	rlimit limit{};

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}
