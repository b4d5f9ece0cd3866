// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A folder of a recording, and the names of its files.
#pragma once

#include <string>
#include <vector>

#include "util/file.hpp"

struct NamedFile {
	std::uint64_t serial; // it rises with each file, whatever the clock does
	std::filesystem::path path;
};

// The pcap files that have a recorder's kind of name, in no order.
std::vector<NamedFile> recorded_files(const std::filesystem::path &folder);

// Whether that name, or one with another extension, is a recorder's.
bool has_recorded_name(std::filesystem::path path);

bool has_been_recorded_to(const std::filesystem::path &folder);

// A folder that one recorder has to itself.
class Folder {
public:
	// Makes it if need be, for files of that mode. Throws if another recorder has it.
	Folder(const std::filesystem::path &path, mode_t mode);

	[[nodiscard]] const std::filesystem::path &path() const { return folder_.path(); }
	[[nodiscard]] std::filesystem::path name_file(std::uint64_t serial,
						      std::uint64_t time_ns) const;

	// Whether name_file() gave that name, here. Only such a file is ever changed or deleted.
	[[nodiscard]] bool owns(const std::filesystem::path &file) const;

	// Brings the names of new files to the disk.
	void sync() const { folder_.sync(); }

	struct Space {
		std::uint64_t available, total; // 0 and 0, if the file system has no size
	};

	[[nodiscard]] Space space() const;
	[[nodiscard]] dev_t device() const { return folder_.status().st_dev; }

private:
	[[nodiscard]] std::string with_check(const std::string &start) const;

	File folder_, lock_;
	std::uint32_t id_crc_;
};
