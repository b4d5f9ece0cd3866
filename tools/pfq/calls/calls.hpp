// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Call records from several workers. A call's signalling and its media are different flows, and so
// come to different workers. Their events are merged by time, and one tracker follows them all.
#pragma once

#include "calls/call_tracker.hpp"
#include "flows/packet.hpp"

class Calls {
public:
	Calls(RowOutput &output, RowFormat format, unsigned workers)
		: output_(output), rows_(format), tracker_(rows_), reached_ns_(workers)
	{
	}

	std::unique_ptr<FlowListener> listener(unsigned worker);

	// Once the workers have closed.
	[[nodiscard]] const CallTracker &tracker() const { return tracker_; }

private:
	void submit(unsigned worker, std::vector<CallEvent> &events, std::uint64_t now_ns);
	void process_before(std::uint64_t time_ns);

	RowOutput &output_;

	std::mutex lock_; // guards the rest
	Rows rows_;
	CallTracker tracker_;
	std::vector<std::uint64_t> reached_ns_; // by worker
	std::uint64_t processed_ns_ = 0;
	std::vector<CallEvent> pending_;
	std::size_t pending_bytes_ = 0;
};
