// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <system_error>

namespace {

class FileInput final : public Input {
public:
	FileInput(const std::string &path, std::function<bool()> before_waiting)
		: fd_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
				    open(path.c_str(), O_RDONLY | O_CLOEXEC)),
		  before_waiting_(std::move(before_waiting))
	{
		if (fd_ < 0)
			throw std::system_error(errno, std::generic_category());
	}

	~FileInput() override { close(fd_); }

private:
	// EINTR is an error too, so that a wait for a pipe can be ended.
	std::size_t produce(std::span<std::uint8_t> to) override
	{
		pollfd place{ .fd = fd_, .events = POLLIN };

		for (bool again = before_waiting_ != nullptr; again;)
			again = poll(&place, 1, moment_ms) <= 0 && before_waiting_();

		const ssize_t size = ::read(fd_, to.data(), to.size());

		if (size < 0)
			throw std::system_error(errno, std::generic_category());
		return size;
	}

	static constexpr int moment_ms = 20;

	int fd_;
	std::function<bool()> before_waiting_;
};

} // namespace

void Input::refill(std::size_t size)
{
	std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
	end_ -= begin_;
	begin_ = 0;
	if (buffer_.size() < size)
		buffer_.resize(size);
	while (end_ < size) {
		const std::size_t added = produce(std::span(buffer_).subspan(end_));

		if (added == 0)
			return;
		end_ += added;
	}
}

std::size_t Input::read(std::span<std::uint8_t> to)
{
	const std::size_t size = std::min(to.size(), end_ - begin_);

	if (size == 0)
		return produce(to);
	std::memcpy(to.data(), buffer_.data() + begin_, size);
	consume(size);
	return size;
}

std::unique_ptr<Input> open_input(const std::string &path, std::function<bool()> before_waiting)
{
	return std::make_unique<FileInput>(path, std::move(before_waiting));
}
