// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A buffered stream of bytes that never seeks, so that a pipe serves as well as a file.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

using ByteView = std::span<const std::uint8_t>;

// No call waits for more bytes than it needs. Errors give the cause, but not the file's name.
class Input {
public:
	Input() = default;
	Input(const Input &) = delete;
	Input &operator=(const Input &) = delete;
	virtual ~Input() = default;

	// All that is buffered: at least @size bytes, unless the stream ends first. They last until
	// the next peek() or read().
	ByteView peek(std::size_t size)
	{
		if (end_ - begin_ < size)
			refill(size);
		return { buffer_.data() + begin_, end_ - begin_ };
	}

	// Steps over bytes that peek() has shown.
	void consume(std::size_t size) { begin_ += size; }

	// Returns 0 only at the end.
	std::size_t read(std::span<std::uint8_t> to);

	static constexpr std::size_t chunk = 65536;

private:
	// Waits for at least one byte, and returns 0 only at the end.
	virtual std::size_t produce(std::span<std::uint8_t> to) = 0;

	void refill(std::size_t size);

	std::vector<std::uint8_t> buffer_ = std::vector<std::uint8_t>(chunk);
	std::size_t begin_ = 0, end_ = 0;
};

// The path "-" is standard input. @before_waiting, if it is set, is called whenever a pipe is
// empty. While it returns true, it is called again after each moment or signal. Otherwise a signal
// ends the wait with an error.
std::unique_ptr<Input> open_input(const std::string &path,
				  std::function<bool()> before_waiting = {});
