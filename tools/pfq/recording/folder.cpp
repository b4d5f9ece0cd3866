// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "recording/folder.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <boost/algorithm/string.hpp>

#include <iomanip>
#include <random>
#include <sstream>

#include "recording/index_format.hpp"
#include "util/time_text.hpp"

namespace fs = std::filesystem;

namespace {

constexpr const char *id_name = ".pfq-recording";

// The time, the serial number and the check. 9 stands for a digit and f for a hex one.
constexpr std::string_view name_pattern = "99999999T999999.999999999Z_999999999999_ffffffff.pcap";
constexpr std::size_t serial_at = name_pattern.find('_') + 1, check_at = name_pattern.find('f');

bool fits_pattern(const std::string &name)
{
	return std::ranges::equal(name, name_pattern, [](unsigned char got, unsigned char wanted) {
		return wanted == '9' ? std::isdigit(got) != 0 :
		       wanted == 'f' ? std::isxdigit(got) != 0 :
				       got == wanted;
	});
}

std::string padded(std::uint64_t number, int width, int base)
{
	std::ostringstream text;

	text << std::setfill('0') << std::setw(width) << std::setbase(base) << number;
	return text.str();
}

// Whoever may read the files may enter it. The folders above it are ordinary ones.
File open_folder(fs::path path, mode_t mode)
{
	std::error_code ignored;

	if (!path.has_filename() && path.has_relative_path())
		path = path.parent_path();
	fs::create_directories(path.parent_path(), ignored);
	if (mkdir(path.c_str(), 0700) == 0)
		chmod(path.c_str(), 0700 | (mode & 0044) | (mode & 0044) >> 2);
	else if (errno != EEXIST)
		throw std::system_error(errno, std::generic_category(),
					"cannot make " + path.string());
	return { path, O_RDONLY | O_DIRECTORY };
}

} // namespace

bool has_recorded_name(fs::path path)
{
	return fits_pattern(path.replace_extension(".pcap").filename());
}

bool has_been_recorded_to(const fs::path &folder)
{
	return fs::exists(folder / id_name);
}

std::vector<NamedFile> recorded_files(const fs::path &folder)
{
	std::vector<NamedFile> all;
	std::error_code error;

	for (const fs::directory_entry &entry : fs::directory_iterator(folder, error))
		if (const std::string name = entry.path().filename();
		    fits_pattern(name) && entry.is_regular_file())
			all.push_back({ std::stoull(name.substr(serial_at)), entry });
	if (error)
		throw std::system_error(error, "cannot read the folder " + folder.string());
	return all;
}

Folder::Folder(const fs::path &path, mode_t mode)
	: folder_(open_folder(path, mode)), lock_(path / id_name, O_RDWR | O_CREAT | O_NOFOLLOW)
{
	std::array<std::byte, 16> id{};

	if (!lock_.try_lock())
		throw std::runtime_error("another recorder is writing to " + path.string());
	if (lock_.read_at(0, id) != id.size()) {
		std::random_device random;
		const std::string text =
			padded(std::uniform_int_distribution<std::uint64_t>()(random), id.size(),
			       16) +
			'\n';

		lock_.write_at(0, std::as_bytes(std::span(text)));
		lock_.sync();
		lock_.read_at(0, id);
	}
	id_crc_ = crc_of(id);
}

std::string Folder::with_check(const std::string &start) const
{
	return start + padded(crc_of(std::as_bytes(std::span(start)), id_crc_), 8, 16) + ".pcap";
}

fs::path Folder::name_file(std::uint64_t serial, std::uint64_t time_ns) const
{
	std::string time = utc_text(time_ns);

	std::erase_if(time, boost::is_any_of("-:"));
	return path() / with_check(time + '_' + padded(serial, check_at - serial_at - 1, 10) + '_');
}

bool Folder::owns(const fs::path &file) const
{
	const std::string name = file.filename();

	return name == with_check(name.substr(0, check_at)) && !fs::is_symlink(file);
}

Folder::Space Folder::space() const
{
	struct statvfs disk = {};

	if (fstatvfs(folder_.fd(), &disk) != 0)
		folder_.fail("read");
	return { disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize };
}
