// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Reads an index that may be missing, damaged or still growing. It trusts only what has the right
// checksum and lies within the pcap file.
#pragma once

#include <map>

#include "recording/index_format.hpp"
#include "recording/index_writer.hpp"

class IndexReader {
public:
	IndexReader(const std::filesystem::path &pcap, std::uint64_t pcap_size);

	// The header's summary, if the index is finished and is of the whole file.
	[[nodiscard]] std::optional<Extent> whole() const;

	// The same, if the file has since been cut short.
	[[nodiscard]] std::optional<Extent> before_cut() const;

	// Moves to the next segment. False if there is no sound one.
	bool next_segment();

	[[nodiscard]] const IndexProgress &progress() const { return progress_; }
	[[nodiscard]] const std::vector<Extent> &blocks() const { return blocks_; }

	// The segment's blocks that have a key in the range; or all, if a page is damaged.
	std::uint64_t blocks_with(KeyRange range);
	[[nodiscard]] bool met_damaged_page() const { return met_damaged_page_; }

private:
	using Entries = std::vector<KeyTable::Entry>;

	bool read(std::uint64_t offset,
		  std::span<std::byte> to) const; // NOLINT(modernize-use-nodiscard)
	[[nodiscard]] bool is_finished() const;
	const Entries &page(std::size_t number);

	File file_;
	std::uint64_t pcap_size_;
	IndexHeader header_;
	bool usable_, met_damaged_page_ = false;
	IndexProgress progress_;

	std::vector<Extent> blocks_;
	std::vector<PageHeader> pages_;
	std::vector<std::uint64_t> page_offsets_;
	std::map<std::size_t, Entries> decoded_;
};
