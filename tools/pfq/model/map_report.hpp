// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A map's statistics and largest entries, for "pfq status" and "pfq lang run".
#pragma once

#include <linux/pfq.h>

#include <boost/json.hpp>

#include <cstddef>
#include <vector>

inline constexpr std::size_t most_largest_entries = 1'000'000;

// Keeps that many of the entries that it is shown.
class LargestEntries {
public:
	explicit LargestEntries(std::size_t count) : count_(count) {}

	void operator()(const pfq_map_entry &entry);

	// Largest first, each with the fields of the map's key.
	[[nodiscard]] boost::json::array to_json(const pfq_map_stats &map) const;

private:
	std::size_t count_;
	std::vector<pfq_map_entry> heap_;
};

// Its "largest" is null.
boost::json::object map_to_json(const pfq_map_stats &stats);

void print_maps(const std::string &indent, const boost::json::array &maps);
