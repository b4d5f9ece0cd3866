// SPDX-License-Identifier: GPL-2.0-only OR MIT
// PcapReader goes through the files, and puts the file's name on each error.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "util/capture_format.hpp"
#include "util/decompress.hpp"

namespace {

std::string name_of(const std::string &path)
{
	return path == "-" ? "standard input" : path;
}

std::runtime_error unreadable(const std::string &path, const std::string &cause)
{
	return std::runtime_error("cannot read " + name_of(path) + ": " + cause);
}

// It does not open the file, since that could wait on a named pipe.
void check_readable(const std::string &path)
{
	if (path == "-")
		return;
	if (faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) != 0)
		throw unreadable(path, std::strerror(errno));
	if (std::filesystem::is_directory(path))
		throw unreadable(path, "it is a directory; name the files in it");
}

std::unique_ptr<CaptureFormat> open_capture(const std::string &path,
					    const std::function<bool()> &before_waiting)
{
	try {
		auto input = decompressed(open_input(path, before_waiting));

		if (input->peek(1).empty())
			throw std::runtime_error("it is empty");
		if (is_pcapng(*input))
			return open_pcapng(std::move(input));
		return open_pcap(std::move(input));
	} catch (const std::runtime_error &error) {
		throw unreadable(path, error.what());
	}
}

} // namespace

PcapReader::PcapReader(const std::string &path) : PcapReader(std::vector{ path }) {}

// A mistyped name is found now, and not after the work on all the files before it.
PcapReader::PcapReader(std::vector<std::string> paths, std::function<bool()> before_waiting)
	: paths_(std::move(paths)), before_waiting_(std::move(before_waiting))
{
	if (std::ranges::count(paths_, "-") > 1)
		throw unreadable("-", "it is named more than once");
	std::ranges::for_each(paths_, check_readable);
	file_ = open_capture(paths_.at(0), before_waiting_);
}

PcapReader::PcapReader(PcapReader &&) noexcept = default;
PcapReader::~PcapReader() = default;

bool PcapReader::next(FileFrame &frame)
{
	for (;;) {
		try {
			number_++;
			if (file_->next(frame))
				return true;
		} catch (const std::runtime_error &error) {
			throw std::runtime_error("cannot read packet " + std::to_string(number_) +
						 " of " + name_of(paths_[index_]) + ": " +
						 error.what());
		}
		if (index_ + 1 == paths_.size())
			return false;
		file_ = open_capture(paths_[++index_], before_waiting_);
		number_ = 0;
	}
}

bool PcapReader::reads(const std::string &path) const
{
	struct stat other = {};

	return stat(path.c_str(), &other) == 0 &&
	       std::ranges::any_of(paths_, [&](const std::string &ours) {
		       struct stat own = {};

		       return (ours == "-" ? fstat(STDIN_FILENO, &own) :
					     stat(ours.c_str(), &own)) == 0 &&
			      own.st_dev == other.st_dev && own.st_ino == other.st_ino;
	       });
}
