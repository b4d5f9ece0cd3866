// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "recording/index_reader.hpp"

#include <fcntl.h>

namespace {

// Far above what a segment's packets can give.
constexpr std::uint32_t most_pages = 1 << 16;

bool decode(RawBytes rest, Key key, std::vector<KeyTable::Entry> &entries)
{
	const auto take = [&] {
		const auto byte = std::to_integer<std::uint8_t>(rest.front());

		rest = rest.subspan(1);
		return byte;
	};

	while (!rest.empty()) {
		const std::uint8_t code = take();
		std::uint64_t blocks = std::uint64_t{ 1 } << (code & block_number);
		bool more = (code & has_step) != 0;

		for (unsigned shift = 0; more && shift < 64 && !rest.empty(); shift += 7) {
			const std::uint8_t byte = take();

			key += Key{ byte & 0x7fU } << shift;
			more = byte >= 0x80;
		}
		if (more || ((code & has_mask) != 0 && rest.size() < sizeof(blocks)))
			return false;
		if ((code & has_mask) != 0) {
			std::memcpy(&blocks, rest.data(), sizeof(blocks));
			rest = rest.subspan(sizeof(blocks));
		}
		entries.push_back({ key, blocks });
	}
	return !entries.empty();
}

} // namespace

IndexReader::IndexReader(const std::filesystem::path &pcap, std::uint64_t pcap_size)
	: file_(File::try_open(index_path(pcap), O_RDONLY | O_NONBLOCK)), pcap_size_(pcap_size)
{
	posix_fadvise(file_.fd(), 0, 0, POSIX_FADV_RANDOM);
	usable_ = read(0, room_in(header_)) && header_.magic == IndexHeader::expected_magic &&
		  header_.version == IndexHeader::current_version;
}

bool IndexReader::read(std::uint64_t offset, std::span<std::byte> to) const
{
	try {
		return file_ && file_.read_at(offset, to) == to.size();
	} catch (const std::system_error &) {
		return false;
	}
}

bool IndexReader::is_finished() const
{
	return usable_ && header_.crc == crc_of(bytes_in(header_.whole), name_crc(file_.path()));
}

std::optional<Extent> IndexReader::whole() const
{
	return is_finished() && header_.whole.end == pcap_size_ ? std::optional(header_.whole) :
								  std::nullopt;
}

// The size is looked at again, since a recorder may have added to the file and finished it.
std::optional<Extent> IndexReader::before_cut() const
{
	std::error_code gone;
	const std::uint64_t size = std::filesystem::file_size(
		std::filesystem::path(file_.path()).replace_extension(".pcap"), gone);

	return is_finished() && header_.whole.packets != 0 && header_.whole.end > size ?
		       std::optional(header_.whole) :
		       std::nullopt;
}

bool IndexReader::next_segment()
{
	std::uint64_t at = progress_.size;
	const auto read_on = [&](std::span<std::byte> to) {
		return read(std::exchange(at, at + to.size()), to);
	};
	SegmentHeader header{};

	if (!usable_ || !read_on(room_in(header)) || header.blocks - 1 >= segment_blocks ||
	    header.pages > most_pages)
		return false;
	blocks_.resize(header.blocks);
	pages_.resize(header.pages);

	std::uint32_t crc =
		crc_of(bytes_in(header).subspan(sizeof(header.crc)), name_crc(file_.path()));
	Extent covered = progress_.covered;

	for (const auto table : { std::as_writable_bytes(std::span(blocks_)),
				  std::as_writable_bytes(std::span(pages_)) }) {
		if (!read_on(table))
			return false;
		crc = crc_of(table, crc);
	}
	for (const Extent &block : blocks_) {
		if (block.begin != covered.end || block.size() > block_size + max_record_size)
			return false;
		covered.add(block);
	}
	if (crc != header.crc || covered.end > pcap_size_ || at + header.keys_size > file_.size())
		return false;
	progress_ = { covered, at + header.keys_size };
	decoded_.clear();
	page_offsets_.clear();
	for (const PageHeader &page : pages_)
		page_offsets_.push_back(std::exchange(at, at + page.size));
	return true;
}

// Empty if it is damaged.
const IndexReader::Entries &IndexReader::page(std::size_t number)
{
	const auto [found, is_new] = decoded_.try_emplace(number);
	const PageHeader &header = pages_[number];

	if (is_new) {
		std::vector<std::byte> bytes(std::min<std::size_t>(header.size, 2 * key_page_size));

		if (!read(page_offsets_[number], bytes) || crc_of(bytes) != header.crc ||
		    !decode(bytes, header.first_key, found->second))
			found->second.clear();
	}
	return found->second;
}

std::uint64_t IndexReader::blocks_with(KeyRange range)
{
	const std::uint64_t all = UINT64_MAX >> (segment_blocks - blocks_.size());
	const auto after =
		std::ranges::upper_bound(pages_, range.least, {}, &PageHeader::first_key);
	std::uint64_t blocks = 0;

	for (std::size_t number = std::max<std::ptrdiff_t>(after - pages_.begin() - 1, 0);
	     blocks != all && number < pages_.size() && pages_[number].first_key <= range.most;
	     number++) {
		const Entries &entries = page(number);

		if (entries.empty()) {
			met_damaged_page_ = true;
			return all;
		}
		for (auto entry = std::ranges::lower_bound(entries, range.least, {},
							   &KeyTable::Entry::key);
		     entry != entries.end() && entry->key <= range.most; ++entry)
			blocks |= entry->blocks;
	}
	return blocks;
}
