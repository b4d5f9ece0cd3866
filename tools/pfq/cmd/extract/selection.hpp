// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The packets that are asked for: a range of time, and a filter as tcpdump applies it to a file.
#pragma once

#include "recording/index_query.hpp"
#include "recording/records.hpp"

struct TimeRange {
	std::uint64_t since_ns = 0, until_ns = UINT64_MAX; // the end is not in it

	[[nodiscard]] bool overlaps(std::uint64_t first_ns, std::uint64_t last_ns) const
	{
		return last_ns >= since_ns && first_ns < until_ns;
	}
};

class Selection {
public:
	// With @inner, the filter sees each frame's innermost packet.
	Selection(TimeRange range, const std::string &expression, bool inner);

	[[nodiscard]] const TimeRange &range() const { return range_; }
	[[nodiscard]] const IndexQuery &query() const { return query_; }
	bool accepts(const FileFrame &frame);

private:
	TimeRange range_;
	std::vector<bpf_insn> code_;
	IndexQuery query_;
	bool inner_, with_tag_;
	InnerParser parser_;
};
