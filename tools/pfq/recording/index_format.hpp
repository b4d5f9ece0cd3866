// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The index beside a pcap file, as docs/recording-format.md describes it.
#pragma once

#include <zlib.h>

#include <array>
#include <filesystem>

#include "recording/records.hpp"
#include "util/file.hpp"

inline constexpr std::size_t block_size = 1 << 20; // a block ends with the record that reaches it
inline constexpr std::size_t segment_blocks = 64; // so that a set of them is a mask
inline constexpr std::size_t key_page_size = 4096; // likewise

struct IndexHeader {
	static constexpr std::array<char, 8> expected_magic{
		'P', 'F', 'Q', 'I', 'N', 'D', 'E', 'X'
	};
	static constexpr std::uint32_t current_version = 1;

	std::array<char, 8> magic = expected_magic;
	std::uint32_t version = current_version;
	std::uint32_t crc = 0; // of the rest; 0 until the index is finished
	Extent whole;
};

// Its blocks, as an Extent each, its pages' headers and then the pages follow.
struct SegmentHeader {
	std::uint32_t crc; // of the rest, up to the pages
	std::uint32_t blocks, pages;
	std::uint32_t keys_size; // of all the pages
};

struct PageHeader {
	std::uint64_t first_key;
	std::uint32_t size, crc;
};

// The byte that begins each entry of a page.
enum EntryCode : std::uint8_t {
	block_number = 0x3f,
	has_mask = 0x40,
	has_step = 0x80,
};

static_assert(sizeof(IndexHeader) == 56 && sizeof(Extent) == 40 && sizeof(SegmentHeader) == 16 &&
	      sizeof(PageHeader) == 16);

// zlib would start again at a null pointer, which an empty span may have.
inline std::uint32_t crc_of(RawBytes bytes, std::uint32_t before = 0)
{
	return bytes.empty() ?
		       before :
		       crc32_z(before, reinterpret_cast<const Bytef *>(bytes.data()), bytes.size());
}

// Checksums go on from that of the name, so that another file's index counts as damaged.
inline std::uint32_t name_crc(const std::filesystem::path &path)
{
	const std::string stem = path.stem();

	return crc_of(std::as_bytes(std::span(stem)));
}

inline std::filesystem::path index_path(std::filesystem::path pcap)
{
	return pcap.replace_extension(".idx");
}

// How far an index has come.
struct IndexProgress {
	Extent covered; // of the pcap file
	std::uint64_t size = sizeof(IndexHeader); // of the index
};
