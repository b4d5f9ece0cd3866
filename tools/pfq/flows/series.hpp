// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Packets, bits and active flows for each second, of all the threads together.
#pragma once

#include <map>

#include "flows/networks.hpp"
#include "flows/packet.hpp"
#include "util/rows.hpp"

class Series {
public:
	Series(RowOutput &output, RowFormat format, Networks networks, unsigned workers,
	       bool is_live);

	std::unique_ptr<FlowListener> listener(unsigned worker);
	void add_heading(Rows &rows) const { add_row(rows, 0, everything, {}); }

private:
	class Feed;

	struct Tally {
		std::uint64_t packets = 0, bytes = 0, flows = 0, in_bytes = 0, out_bytes = 0;

		void add(const Tally &more);
	};

	static constexpr std::uint32_t everything = 0; // and network n is n + 1

	using Tallies = std::map<std::pair<std::uint64_t, std::uint32_t>, Tally>; // by second first

	// The worker has no more to tell of the seconds before @done_before.
	void merge(unsigned worker, Tallies &tallies, std::uint64_t done_before, bool is_last);
	void add_row(Rows &rows, std::uint64_t second, std::uint32_t part,
		     const Tally &tally) const;
	void add_zeros_before(std::uint64_t second);

	RowOutput &output_;
	const Networks networks_;

	std::mutex lock_; // guards the rest
	Rows rows_;
	Tallies pending_;
	std::vector<std::uint64_t> done_before_; // by worker
	std::optional<std::uint64_t> next_second_; // to be printed
};
