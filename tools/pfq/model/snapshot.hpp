// SPDX-License-Identifier: GPL-2.0-only OR MIT
// All that is known of PFQ in this network namespace, as "pfq status --json" prints it.
#pragma once

#include "util/json_table.hpp"

// It needs no privilege, and does not load the module. Every string is printable.
json::object take_snapshot();

// How many of its largest entries to list, for a distinct map and for any other.
struct Largest {
	std::size_t distinct, other;
};

// Gives each group its counters, its sets, its maps with their largest entries, and its program's
// text, as far as the caller may see them.
void add_programs(json::object &snapshot, Largest largest);

// Why each device that a group names is on the tap path, if the caller may capture.
void add_path_reasons(json::object &snapshot);

// How full a socket's queue is, from 0 to 100.
unsigned fill_percent(const json::value &socket);
