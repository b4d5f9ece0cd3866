// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "calls/calls.hpp"

#include <algorithm>

#include "calls/call_feed.hpp"

namespace {

// A packet gets its time a little before it is in a queue.
constexpr std::uint64_t hold_time = ns_per_second / 10;

// Past this, a worker that lags is not waited for.
constexpr std::size_t most_pending_bytes = 64 << 20;

std::size_t memory_of(const CallEvent &event)
{
	return sizeof(event) + event.payload.size();
}

} // namespace

std::unique_ptr<FlowListener> Calls::listener(unsigned worker)
{
	return std::make_unique<CallFeed>(
		[this, worker](std::vector<CallEvent> &events, std::uint64_t now_ns) {
			submit(worker, events, now_ns);
		});
}

// At one time, the signalling goes before the media that it may name.
void Calls::process_before(std::uint64_t time_ns)
{
	std::ranges::stable_sort(pending_, {}, [](const CallEvent &event) {
		return std::pair(event.time_ns, event.rtp.has_value());
	});

	const auto due = std::ranges::lower_bound(pending_, time_ns, {}, &CallEvent::time_ns);

	for (const CallEvent &event : std::span(pending_.begin(), due)) {
		pending_bytes_ -= memory_of(event);
		tracker_.add(event);
	}
	pending_.erase(pending_.begin(), due);
}

void Calls::submit(unsigned worker, std::vector<CallEvent> &events, std::uint64_t now_ns)
{
	const std::scoped_lock guard(lock_);

	for (CallEvent &event : events) {
		pending_bytes_ += memory_of(event);
		pending_.push_back(std::move(event));
	}
	events.clear();
	reached_ns_[worker] = now_ns;

	const std::uint64_t reached_ns = std::ranges::min(reached_ns_);

	if (reached_ns == UINT64_MAX || pending_bytes_ > most_pending_bytes) {
		process_before(UINT64_MAX);
	} else if (reached_ns > hold_time && reached_ns - processed_ns_ >= hold_time) {
		processed_ns_ = reached_ns;
		process_before(reached_ns - hold_time);
		tracker_.advance(reached_ns - hold_time);
	}
	if (reached_ns == UINT64_MAX)
		tracker_.close();
	output_.write(rows_);
}
