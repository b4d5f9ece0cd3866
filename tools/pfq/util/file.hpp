// SPDX-License-Identifier: GPL-2.0-only OR MIT
// An open file, whose errors name it.
#pragma once

#include <sys/stat.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <utility>

class File {
public:
	File() = default;

	// With the flags and the mode of open(2). This and the calls below throw std::system_error.
	File(std::filesystem::path path, int flags, mode_t mode = 0600);
	File(File &&other) noexcept { *this = std::move(other); }
	File &operator=(File &&other) noexcept;
	~File();

	// One that is not open, in place of an error.
	static File try_open(const std::filesystem::path &path, int flags, mode_t mode = 0600);

	explicit operator bool() const { return fd_ >= 0; }
	[[nodiscard]] int fd() const { return fd_; }
	[[nodiscard]] const std::filesystem::path &path() const { return path_; }
	[[nodiscard]] struct stat status() const;
	[[nodiscard]] std::uint64_t size() const { return status().st_size; }

	// Returns less than was asked for only at the end of the file.
	std::size_t read_at(std::uint64_t offset,
			    std::span<std::byte> to) const; // NOLINT(modernize-use-nodiscard)

	// On a full disk, write_at() then calls this, and tries again as long as it returns true.
	void on_full_disk(std::function<bool()> make_room) { make_room_ = std::move(make_room); }

	// With the flags of pwritev2(2).
	void write_at(std::uint64_t offset, std::span<const std::byte> bytes, int flags = 0) const;
	void truncate(std::uint64_t size) const;
	void sync() const;

	// As flock(2) with LOCK_EX. False if another holds the lock.
	[[nodiscard]] bool try_lock() const;
	void lock() const;
	void unlock() const;

	[[noreturn]] void fail(const char *action, int error = errno) const;

private:
	std::filesystem::path path_;
	int fd_ = -1;
	std::function<bool()> make_room_;
};

template <typename T>
std::span<const std::byte> bytes_in(const T &object)
{
	return std::as_bytes(std::span(&object, 1));
}

template <typename T>
std::span<std::byte> room_in(T &object)
{
	return std::as_writable_bytes(std::span(&object, 1));
}

// A reader finds the old content or the new, and never a part.
void replace_file(const std::filesystem::path &path, const std::string &content, mode_t mode);

// Whether a write would go through. A report must not keep the main thread from its signals.
bool is_writable(int descriptor, std::chrono::milliseconds patience = {});

// Lets the process have as many descriptors as its hard limit allows.
void raise_file_limit();
