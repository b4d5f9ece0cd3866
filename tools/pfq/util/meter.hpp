// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Prints named counters: their rates each second, and their totals at the end.
#pragma once

#include <cstdint>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "util/ticker.hpp"

// Always the same names, in the same order. "bytes" has its rate in bits.
using Readings = std::vector<std::pair<std::string, std::uint64_t>>;

class Meter {
public:
	explicit Meter(bool json, std::ostream &out = std::cout) : json_(json), out_(out) {}

	void print_rates(Seconds now, const Readings &readings);
	void print_totals(Seconds now, const Readings &readings) const;

private:
	bool json_;
	std::ostream &out_;
	Seconds before_{};
	Readings last_;
};
