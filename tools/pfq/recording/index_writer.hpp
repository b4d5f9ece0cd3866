// SPDX-License-Identifier: GPL-2.0-only OR MIT
#pragma once

#include "recording/index_format.hpp"
#include "recording/keys.hpp"

// For each key of a segment, the mask of the blocks that have it.
class KeyTable {
public:
	struct Entry {
		Key key;
		std::uint64_t blocks; // 0 in a free slot
	};

	KeyTable();

	void add(Key key, std::uint64_t block)
	{
		if (key < port_keys) {
			ports_[key] |= block;
			return;
		}

		Entry &entry = slot_of(key);

		if (entry.blocks != 0)
			entry.blocks |= block;
		else
			insert(entry, { key, block });
	}

	// In order of key. It leaves the table empty.
	std::vector<Entry> take_all();

private:
	Entry &slot_of(Key key)
	{
		std::size_t at = (key ^ key >> 32) * multiplier_ >> shift_;

		while (slots_[at].key != key && slots_[at].blocks != 0)
			at = (at + 1) & (slots_.size() - 1);
		return slots_[at];
	}

	void insert(Entry &slot, Entry entry);

	std::vector<std::uint64_t> ports_;
	std::vector<Entry> slots_;
	std::size_t used_ = 0;
	unsigned shift_;
	std::uint64_t multiplier_; // random, so that no sender can choose addresses that collide
};

class IndexWriter {
public:
	// Goes on from @progress, and cuts off whatever the file has beyond that. The table only
	// lends its memory, which is worth keeping from one file to the next.
	IndexWriter(File file, const IndexProgress &progress, KeyTable &keys);

	// Takes the whole records at the start of @bytes, which must follow those so far.
	void add(RawBytes bytes);
	void finish();

	[[nodiscard]] Extent covered() const;
	[[nodiscard]] std::uint64_t size() const { return progress_.size; }

private:
	void add_keys(ByteView frame);
	void end_block();
	void end_segment();

	File file_;
	IndexProgress progress_; // with the blocks that have ended
	KeyTable &keys_;
	InnerParser parser_;
	std::vector<Extent> blocks_;
	Extent block_;
};
