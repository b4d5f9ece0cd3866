// SPDX-License-Identifier: GPL-2.0-only OR MIT
// One thread's flows. Its memory is reserved at the start and touched as flows come, so that it
// never stops to grow.
#pragma once

#include <memory>
#include <vector>

#include "flows/flow.hpp"

class FlowTable {
public:
	static constexpr std::size_t most_flows = 1 << 30, bytes_per_flow = 168;

	explicit FlowTable(std::size_t capacity);

	[[nodiscard]] std::uint32_t hash(const FlowKey &key) const { return hash_(key) >> 32; }

	// A look-up waits for a slot and then for a flow. A batch asks for each of them in advance.
	void prefetch_slot(std::uint32_t hash) const { __builtin_prefetch(&slots_[home(hash)]); }
	void prefetch_flow(std::uint32_t hash) const
	{
		const Slot slot = slots_[home(hash)];
		const Flow &flow = flows_[slot.hash == hash ? slot.flow : 0];

		// Loads, since a CPU may drop a burst of prefetches that miss its TLB.
		std::ignore = READ_ONCE(flow.key.protocol);
		std::ignore = READ_ONCE(flow.initiator);
	}

	Flow *find(const FlowKey &key, std::uint32_t hash)
	{
		for (std::size_t at = home(hash); slots_[at].flow != 0; at = after(at))
			if (slots_[at].hash == hash && flows_[slots_[at].flow].key == key)
				return &flows_[slots_[at].flow];
		return nullptr;
	}

	[[nodiscard]] std::size_t size() const { return ages_.size(); }
	[[nodiscard]] bool is_full() const { return size() == capacity_; }

	// The table must not be full. The caller fills the flow in.
	Flow &insert(std::uint32_t hash, std::uint64_t time_ns);

	// The flow that has been idle longest, if its last packet was before that time.
	Flow *idlest(std::uint64_t before_ns);

	// Removes the flow that idlest() has just returned.
	void erase_idlest();

	// All that have ever been used, in use or not.
	[[nodiscard]] std::span<const Flow> flows() const { return { &flows_[1], used_ }; }

private:
	struct Slot {
		std::uint32_t hash, flow; // flows count from 1
	};

	// A packet does not touch this. It is brought up to date only when it comes to the top.
	struct Age {
		std::uint64_t last_ns;
		Slot slot;

		bool operator<(const Age &other) const { return last_ns > other.last_ns; }
	};

	struct Unmapper {
		std::size_t size;

		void operator()(void *memory) const;
	};

	template <typename T>
	static std::unique_ptr<T[], Unmapper> reserve(std::size_t count);

	[[nodiscard]] std::size_t home(std::uint32_t hash) const
	{
		return hash * slot_count_ >> 32;
	}
	[[nodiscard]] std::size_t after(std::size_t at) const
	{
		return at + 1 == slot_count_ ? 0 : at + 1;
	}

	const FlowHash hash_;
	const std::size_t capacity_, slot_count_;
	std::unique_ptr<Slot[], Unmapper> slots_; // with linear probing
	std::unique_ptr<Flow[], Unmapper> flows_;
	std::size_t used_ = 0;
	std::vector<std::uint32_t> free_;
	std::vector<Age> ages_; // a heap
};
