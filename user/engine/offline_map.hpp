// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A flow map of the module's own making, in a process's memory.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

extern "C" {
#include "lang/state/entries.h"
}

class OfflineMap {
public:
	OfflineMap(const pfq_map_spec &spec, std::uint64_t seed);
	OfflineMap(const OfflineMap &) = delete;
	OfflineMap &operator=(const OfflineMap &) = delete;
	~OfflineMap();

	pfq_map *get() { return &map_; }

	void walk(std::uint64_t now, const std::function<void(const pfq_map_entry &)> &visit) const;
	[[nodiscard]] pfq_map_stats stats(std::uint64_t now) const;

private:
	pfq_map map_{};
	u64 evicted_ = 0;
};
