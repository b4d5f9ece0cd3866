// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The largest hosts, ports and conversations of a stretch of time.
#pragma once

#include <mutex>
#include <unordered_map>

#include "flows/packet.hpp"
#include "util/terminal.hpp"

class TopTalkers {
public:
	// Beyond so many flows in one stretch, the rest are only in its total.
	static constexpr std::size_t most_flows = 1 << 20;

	std::unique_ptr<FlowListener> listener();

	// Ends the stretch, and returns tables with that many rows each. If its length is not
	// given, it is from the first packet to the last.
	std::vector<Line> take(std::size_t rows, std::optional<double> seconds);

private:
	class Feed;

	struct Usage {
		std::uint64_t packets = 0, bytes = 0, flows = 0;
	};

	using Usages = std::unordered_map<FlowKey, Usage, FlowHash>;

	struct Stretch {
		Usages flows;
		Usage unranked;
		std::uint64_t first_ns = UINT64_MAX, last_ns = 0;

		Usage &of(const FlowKey &key);
	};

	std::mutex lock_;
	Stretch stretch_;
};
