// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "recording/index_writer.hpp"

#include <boost/sort/spreadsort/integer_sort.hpp>

#include <random>

namespace {

constexpr unsigned first_table_bits = 10;

template <typename T>
void append(std::vector<std::byte> &to, std::span<T> items)
{
	const RawBytes bytes = std::as_bytes(items);

	to.insert(to.end(), bytes.begin(), bytes.end());
}

// A key in a few blocks takes a byte for each, and one in more takes a mask.
void append_entry(std::vector<std::byte> &to, Key step, std::uint64_t blocks)
{
	const bool as_mask = std::popcount(blocks) > static_cast<int>(sizeof(blocks));

	to.push_back(std::byte(has_step | (as_mask ? int{ has_mask } : std::countr_zero(blocks))));
	for (; step >= 0x80; step >>= 7)
		to.push_back(std::byte(0x80 | (step & 0x7f)));
	to.push_back(std::byte(step));
	if (as_mask)
		append(to, bytes_in(blocks));
	while (!as_mask && (blocks &= blocks - 1) != 0)
		to.push_back(std::byte(std::countr_zero(blocks)));
}

std::vector<PageHeader> encode(std::span<const KeyTable::Entry> entries, std::vector<std::byte> &to)
{
	std::vector<PageHeader> pages;

	for (std::size_t i = 0; i < entries.size();) {
		const std::size_t start = to.size();
		const Key first = entries[i].key;

		for (Key last = first; i < entries.size() && to.size() - start < key_page_size;
		     last = entries[i++].key)
			append_entry(to, entries[i].key - last, entries[i].blocks);

		const RawBytes page = std::span(to).subspan(start);

		pages.push_back({ first, static_cast<std::uint32_t>(page.size()), crc_of(page) });
	}
	return pages;
}

} // namespace

KeyTable::KeyTable()
	: ports_(port_keys), slots_(1 << first_table_bits), shift_(64 - first_table_bits)
{
	std::random_device random;

	multiplier_ = std::uniform_int_distribution<std::uint64_t>()(random) | 1;
}

void KeyTable::insert(Entry &slot, Entry entry)
{
	slot = entry;
	if (++used_ <= slots_.size() / 2)
		return;
	shift_--;
	for (const Entry &old : std::exchange(slots_, std::vector<Entry>(2 * slots_.size())))
		if (old.blocks != 0)
			slot_of(old.key) = old;
}

std::vector<KeyTable::Entry> KeyTable::take_all()
{
	std::vector<Entry> all;

	for (Key port = 0; port < port_keys; port++)
		if (ports_[port] != 0)
			all.push_back({ port, std::exchange(ports_[port], 0) });

	const auto ports = std::ssize(all);

	all.reserve(ports + std::exchange(used_, 0));
	for (Entry &slot : slots_)
		if (slot.blocks != 0)
			all.push_back(std::exchange(slot, {}));
	boost::sort::spreadsort::integer_sort(
		all.begin() + ports, all.end(),
		[](const Entry &entry, unsigned bits) { return entry.key >> bits; },
		[](const Entry &a, const Entry &b) { return a.key < b.key; });
	return all;
}

IndexWriter::IndexWriter(File file, const IndexProgress &progress, KeyTable &keys)
	: file_(std::move(file)), progress_(progress), keys_(keys), block_{ progress.covered.end }
{
	file_.write_at(0, bytes_in(IndexHeader{}));
	file_.truncate(progress.size);
}

void IndexWriter::add_keys(ByteView frame)
{
	const auto add = [this, block = std::uint64_t{ 1 } << blocks_.size()](Key key) {
		keys_.add(key, block);
	};
	const NetworkLayer outer = outer_layer(frame).untagged();
	const NetworkLayer inner = parser_.parse(frame).untagged();

	outer.for_each_key(add);
	if (inner.bytes.data() != outer.bytes.data() || inner.type != outer.type)
		inner.for_each_key(add);
}

void IndexWriter::add(RawBytes bytes)
{
	while (const auto frame = take_record(bytes)) {
		add_keys(frame->bytes);
		block_.add(*frame);
		if (block_.size() >= block_size)
			end_block();
	}
}

void IndexWriter::end_block()
{
	progress_.covered.add(block_);
	blocks_.push_back(std::exchange(block_, { block_.end }));
	if (blocks_.size() == segment_blocks)
		end_segment();
}

void IndexWriter::end_segment()
{
	std::vector<std::byte> keys, segment;
	const std::vector<PageHeader> pages = encode(keys_.take_all(), keys);
	SegmentHeader header{ 0, static_cast<std::uint32_t>(blocks_.size()),
			      static_cast<std::uint32_t>(pages.size()),
			      static_cast<std::uint32_t>(keys.size()) };

	append(segment, bytes_in(header));
	append(segment, std::span(blocks_));
	append(segment, std::span(pages));
	header.crc = crc_of(std::span(segment).subspan(sizeof(header.crc)), name_crc(file_.path()));
	std::ranges::copy(bytes_in(header), segment.begin());
	append(segment, std::span(keys));
	blocks_.clear();
	file_.write_at(progress_.size, segment);
	progress_.size += segment.size();
}

void IndexWriter::finish()
{
	if (block_.packets != 0)
		end_block();
	if (!blocks_.empty())
		end_segment();
	file_.write_at(0, bytes_in(IndexHeader{ .crc = crc_of(bytes_in(progress_.covered),
							      name_crc(file_.path())),
						.whole = progress_.covered }));
}

Extent IndexWriter::covered() const
{
	Extent all = progress_.covered;

	all.add(block_);
	return all;
}
