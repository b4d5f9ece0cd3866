// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/capture/capture_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

namespace {

constexpr std::size_t record_header = 16;
constexpr std::size_t buffer_size = 64 << 10; // as much as a pipe holds
constexpr int open_flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;

} // namespace

CaptureFile::CaptureFile(std::string path, std::uint32_t snaplen)
	: path_(std::move(path)),
	  fd_(path_ == "-" ? dup(STDOUT_FILENO) :
			     open(path_.c_str(), open_flags | O_NONBLOCK, 0666)),
	  buffer_(buffer_size)
{
	const auto put_there = [](void *file, const char *data, std::size_t size) {
		return static_cast<CaptureFile *>(file)->put(data, size);
	};
	struct stat status {};

	if (fd_ < 0 && errno != ENXIO)
		throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
	if (fd_ >= 0 && path_ != "-")
		fcntl(fd_, F_SETFL, 0);
	is_regular_ = fd_ >= 0 && fstat(fd_, &status) == 0 && S_ISREG(status.st_mode);

	FILE *stream = fopencookie(this, "w", { .write = put_there });

	if (stream == nullptr)
		throw std::bad_alloc();
	setvbuf(stream, buffer_.data(), _IOFBF, buffer_.size());
	writer_ = std::make_unique<PcapWriter>(path_, stream, snaplen);
	if (fd_ >= 0)
		flush();
}

CaptureFile::~CaptureFile()
{
	give_up();
	writer_.reset();
	if (fd_ >= 0)
		close(fd_);
}

ssize_t CaptureFile::put(const char *data, std::size_t size)
{
	std::size_t done = 0;

	in_call_ = true;
	while (done < size && error_ == 0) {
		ssize_t result = 0;

		if (given_up_)
			error_ = ECANCELED;
		else if (fd_ < 0)
			result = std::min(fd_ = open(path_.c_str(), open_flags, 0666), 0);
		else
			result = ::write(fd_, data + done, size - done);
		if (result < 0 && errno != EINTR)
			error_ = errno;
		done += std::max<ssize_t>(result, 0);
		bytes_ += std::max<ssize_t>(result, 0);
	}
	in_call_ = false;

	const auto pending = std::ranges::upper_bound(ends_, bytes_.load());

	if (pending != ends_.begin())
		whole_ = pending[-1];
	records_ += pending - ends_.begin();
	ends_.erase(ends_.begin(), pending);
	if (error_ != 0 && is_regular_ && path_ != "-" && bytes_ > whole_ &&
	    ftruncate(fd_, static_cast<off_t>(whole_)) == 0)
		bytes_ = whole_;
	return static_cast<ssize_t>(done);
}

void CaptureFile::check() const
{
	if (error_ == ECANCELED)
		throw std::runtime_error("cannot write " + path_ + ": its reader is not reading");
	if (error_ != 0)
		throw std::system_error(error_, std::generic_category(), "cannot write " + path_);
}

void CaptureFile::write(const FileFrame &frame)
{
	ends_.push_back(buffered_ += record_header + frame.bytes.size());
	writer_->write(frame);
	check();
}

void CaptureFile::flush()
{
	if (given_up_ && error_ == 0)
		error_ = ECANCELED;
	check();
	try {
		writer_->flush();
	} catch (const std::system_error &) {
		check();
		throw;
	}
}
