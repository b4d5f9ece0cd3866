// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The layout of a recording's pcap files, which are written and read in large pieces.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "util/capture_format.hpp"

static_assert(std::endian::native == std::endian::little, "recordings are little-endian");

using RawBytes = std::span<const std::byte>;

inline pcap_file_header file_header(std::uint32_t snaplen)
{
	constexpr std::uint32_t nanosecond_magic = 0xa1b23c4d;

	return {
		nanosecond_magic, PCAP_VERSION_MAJOR, PCAP_VERSION_MINOR, 0, 0, snaplen, DLT_EN10MB
	};
}

struct RecordHeader {
	std::uint32_t seconds, nanoseconds, caplen, len;

	// Zeros are what a file system shows of blocks that were never written.
	[[nodiscard]] bool is_plausible() const
	{
		return caplen <= std::min(len, max_file_snaplen) && nanoseconds < ns_per_second &&
		       (len | seconds | nanoseconds) != 0;
	}
};

inline constexpr std::size_t max_record_size = sizeof(RecordHeader) + max_file_snaplen;

inline std::size_t record_size(const FileFrame &frame)
{
	return sizeof(RecordHeader) + frame.bytes.size();
}

// Takes the first record off @rest, unless that is incomplete or implausible.
inline std::optional<FileFrame> take_record(RawBytes &rest)
{
	RecordHeader header{};

	if (rest.size() < sizeof(header))
		return std::nullopt;
	std::memcpy(&header, rest.data(), sizeof(header));
	if (!header.is_plausible() || header.caplen > rest.size() - sizeof(header))
		return std::nullopt;

	const auto *data = reinterpret_cast<const std::uint8_t *>(rest.data() + sizeof(header));

	rest = rest.subspan(sizeof(header) + header.caplen);
	return FileFrame{ { data, header.caplen },
			  header.len,
			  header.seconds * ns_per_second + header.nanoseconds };
}

// Records that follow one another in a file. Their times need not be in order.
struct Extent {
	std::uint64_t begin = sizeof(pcap_file_header), end = begin; // offsets
	std::uint64_t packets = 0;
	std::uint64_t first_ns = UINT64_MAX, last_ns = 0; // the least and the greatest

	[[nodiscard]] std::uint64_t size() const { return end - begin; }

	void add(const FileFrame &frame)
	{
		add(Extent{ end, end + record_size(frame), 1, frame.time_ns, frame.time_ns });
	}

	void add(const Extent &next)
	{
		end = next.end;
		packets += next.packets;
		first_ns = std::min(first_ns, next.first_ns);
		last_ns = std::max(last_ns, next.last_ns);
	}

	// Takes in the whole records at the start of @bytes, and returns how long they are.
	std::size_t add(RawBytes bytes)
	{
		const std::uint64_t before = end;

		while (const auto frame = take_record(bytes))
			add(*frame);
		return end - before;
	}
};
