// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Which blocks of a segment can hold a packet that a filter accepts.
//
// The filter's instructions are a graph with no cycle. Some of its edges are taken only by a packet
// that has a key in some range, such as the true edge of a test for an address. A block is a
// candidate if the filter can reach an accepting end along edges whose keys the block has. An
// instruction that is not understood constrains nothing, so no packet is ever missed.
#pragma once

#include <pcap/pcap.h>

#include <functional>
#include <optional>

#include "recording/keys.hpp"

class IndexQuery {
public:
	// Every block is a candidate.
	IndexQuery() = default;

	// The code must not be optimised, so that each test still comes after that of its
	// EtherType.
	explicit IndexQuery(std::span<const bpf_insn> code);

	// @blocks_with gives the mask of the blocks that have a key in a range.
	[[nodiscard]] std::uint64_t
	candidates(const std::function<std::uint64_t(KeyRange)> &blocks_with) const;

private:
	struct Edge {
		std::size_t from, to;
		std::optional<KeyRange> needs;
	};

	std::vector<Edge> edges_; // in order of @from
	std::size_t accept_ = 0; // the node after the last instruction
};
