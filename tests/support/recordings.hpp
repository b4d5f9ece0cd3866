// SPDX-License-Identifier: GPL-2.0-only OR MIT
// StampedFrame packets, and what pfq record and pfq extract make of them.
#pragma once

#include <boost/json.hpp>

#include <fstream>

#include "captures.hpp"

struct StampedFrame {
	std::uint64_t time_ns;
	Bytes bytes;
	std::uint32_t wire_size = bytes.size();

	bool operator==(const StampedFrame &) const = default;
};

inline std::string write_timed(const std::string &name, const std::vector<StampedFrame> &all)
{
	PcapWriter writer(scratch() / name, max_file_snaplen);

	for (const StampedFrame &packet : all)
		writer.write({ packet.bytes, packet.wire_size, packet.time_ns });
	writer.flush();
	return scratch() / name;
}

inline std::vector<StampedFrame> read_timed(const std::string &path)
{
	std::vector<StampedFrame> all;

	for (PcapReader reader(path); const auto frame = reader.next();)
		all.push_back({ frame->time_ns,
				{ frame->bytes.begin(), frame->bytes.end() },
				frame->wire_size });
	return all;
}

// Throws unless the command succeeds.
inline std::vector<StampedFrame> extracted(const std::string &arguments)
{
	const std::string file = scratch() / "extracted.pcap";

	sh("pfq extract " + arguments + " -w " + file);
	return read_timed(file);
}

inline boost::json::object listing(const std::string &folders)
{
	return boost::json::parse(sh("pfq extract --list --json " + folders)).as_object();
}

// In order of name.
inline std::vector<std::filesystem::path> files_in(const std::string &folder,
						   const std::string &extension = ".pcap")
{
	std::vector<std::filesystem::path> all;

	for (const auto &entry : std::filesystem::directory_iterator(folder))
		if (entry.path().extension() == extension)
			all.push_back(entry);
	std::ranges::sort(all);
	return all;
}
