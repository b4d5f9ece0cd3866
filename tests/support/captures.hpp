// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Capture files: the public ones in $PFQ_TEST_CAPTURES, and those that tests make.
#pragma once

#include <algorithm>

#include "frames.hpp"
#include "shell.hpp"
#include "util/pcap_file.hpp"

inline std::filesystem::path captures_folder()
{
	const char *folder = std::getenv("PFQ_TEST_CAPTURES");

	return folder != nullptr ? folder : PFQ_TOP "/../shared/captures";
}

#define SKIP_WITHOUT_CAPTURES()                          \
	if (!std::filesystem::exists(captures_folder())) \
	GTEST_SKIP() << "set PFQ_TEST_CAPTURES to a folder of public captures"

inline std::vector<std::filesystem::path> public_captures()
{
	std::vector<std::filesystem::path> files;

	for (const auto &entry : std::filesystem::directory_iterator(captures_folder()))
		if (entry.path().extension().string().starts_with(".pcap"))
			files.push_back(entry);
	std::ranges::sort(files);
	return files;
}

inline std::vector<Bytes> read_capture(const std::filesystem::path &path)
{
	std::vector<Bytes> all;
	PcapReader reader(path);

	while (const auto frame = reader.next())
		all.emplace_back(frame->bytes.begin(), frame->bytes.end());
	return all;
}

// The frames are a millisecond apart.
inline std::string write_capture(const std::string &name, const std::vector<Bytes> &all)
{
	PcapWriter writer(scratch() / name, max_file_snaplen);
	std::uint64_t time = 0;

	for (const Bytes &frame : all)
		writer.write(
			{ frame, static_cast<std::uint32_t>(frame.size()), time += 1'000'000 });
	writer.flush();
	return scratch() / name;
}
