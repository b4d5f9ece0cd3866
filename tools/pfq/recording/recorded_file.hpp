// SPDX-License-Identifier: GPL-2.0-only OR MIT
// One pcap file of a recording, with its index.
//
// Whoever writes either of them holds a lock on the pcap file. A reader takes none: it uses the
// part of the index that is sound, and scans the records beyond that.
#pragma once

#include "recording/gaps.hpp"
#include "recording/index_format.hpp"
#include "recording/index_query.hpp"

class RecordedFile {
public:
	explicit RecordedFile(File pcap);

	// These two first bring the index up to date, if they may and no recorder has the file.
	Extent extent();
	std::vector<Extent> select(const IndexQuery &query);

	// The block's bytes, in @room.
	RawBytes read(const Extent &block, std::vector<std::byte> &room) const;

	// For a file that is open for writing: makes it end with a whole record, and finishes the
	// index. What follows damage is moved to damaged_path().
	Extent repair();

	// What is missing from the end, after extent() or repair(), if a finished file was cut
	// short or its rest was set aside.
	[[nodiscard]] const std::optional<Gap> &loss() const { return loss_; }

	// Whether the last scan stopped at something other than a record or the start of one.
	[[nodiscard]] bool is_damaged() const { return damaged_; }
	[[nodiscard]] const std::filesystem::path &path() const { return pcap_.path(); }

private:
	using Visit = std::function<void(RawBytes records, const Extent &block)>;

	void scan(std::uint64_t offset, const Visit &visit);
	Extent finish_index(bool from_start);
	void try_to_finish_index(bool from_start);
	void note_loss(const Extent &left, const Extent &before);
	void set_aside(std::uint64_t offset) const;

	File pcap_;
	std::uint64_t size_;
	bool damaged_ = false;
	std::optional<Gap> loss_;
};

inline std::filesystem::path damaged_path(std::filesystem::path pcap)
{
	return pcap.replace_extension(".damaged");
}
