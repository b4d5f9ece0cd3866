// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "flows/flow_table.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <system_error>

void FlowTable::Unmapper::operator()(void *memory) const
{
	munmap(memory, size);
}

template <typename T>
std::unique_ptr<T[], FlowTable::Unmapper> FlowTable::reserve(std::size_t count)
{
	const std::size_t size = count * sizeof(T);
	void *memory =
		mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		throw std::system_error(errno, std::generic_category(),
					"cannot get memory for the flows; lower --max-flows");
	madvise(memory, size, MADV_HUGEPAGE);
	return { static_cast<T *>(memory), Unmapper{ size } };
}

FlowTable::FlowTable(std::size_t capacity)
	: capacity_(capacity), slot_count_(2 * capacity), slots_(reserve<Slot>(slot_count_)),
	  flows_(reserve<Flow>(capacity + 1))
{
	std::fill_n(slots_.get(), slot_count_,
		    Slot{}); // its page faults come now, and not under traffic
	free_.reserve(capacity);
	ages_.reserve(capacity);
}

Flow &FlowTable::insert(std::uint32_t hash, std::uint64_t time_ns)
{
	const Slot slot{ hash, static_cast<std::uint32_t>(free_.empty() ? ++used_ : free_.back()) };
	std::size_t at = home(hash);

	if (!free_.empty())
		free_.pop_back();
	while (slots_[at].flow != 0)
		at = after(at);
	slots_[at] = slot;
	ages_.push_back({ time_ns, slot });
	std::push_heap(ages_.begin(), ages_.end());
	return flows_[slot.flow];
}

Flow *FlowTable::idlest(std::uint64_t before_ns)
{
	while (!ages_.empty() && ages_.front().last_ns < before_ns) {
		Flow &flow = flows_[ages_.front().slot.flow];

		if (flow.last_ns <= ages_.front().last_ns)
			return &flow;
		std::pop_heap(ages_.begin(), ages_.end());
		ages_.back().last_ns = flow.last_ns;
		std::push_heap(ages_.begin(), ages_.end());
	}
	return nullptr;
}

// Later slots of the run move back into the hole, unless that is before their home.
void FlowTable::erase_idlest()
{
	const Slot gone = ages_.front().slot;
	const auto distance = [&](std::size_t from, std::size_t to) {
		return to - from + (to < from ? slot_count_ : 0);
	};
	std::size_t hole = home(gone.hash);

	prefetch_slot(gone.hash);
	std::pop_heap(ages_.begin(), ages_.end());
	ages_.pop_back();
	flows_[gone.flow].in_use = false;
	free_.push_back(gone.flow);
	while (slots_[hole].flow != gone.flow)
		hole = after(hole);
	for (std::size_t at = after(hole); slots_[at].flow != 0; at = after(at))
		if (distance(home(slots_[at].hash), at) >= distance(hole, at))
			slots_[std::exchange(hole, at)] = slots_[at];
	slots_[hole] = {};
}
