// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "flows/series.hpp"

#include <algorithm>

#include "util/time_text.hpp"

namespace {

// A fragment may wait a second for its first, and a file may be a little out of order.
constexpr std::uint64_t hold_seconds = 2;

constexpr std::uint64_t longest_silence = 3600; // that is shown as rows of zeros

} // namespace

class Series::Feed final : public FlowListener {
public:
	Feed(Series &series, unsigned worker)
		: series_(series), worker_(worker), parts_(series.networks_.size() + 1)
	{
	}

	[[nodiscard]] bool wants_packets() const override { return true; }

	void counted(const MeteredPacket &packet, bool is_flows_first) override
	{
		const Networks &networks = series_.networks_;
		const auto from =
			networks.containing(packet.key.addresses[packet.side], packet.key.is_ip6);
		const auto to = networks.containing(packet.key.addresses[1 - packet.side],
						    packet.key.is_ip6);
		const auto count = [&](std::uint32_t part, bool in, bool out) {
			if (parts_[part].packets == 0)
				touched_.push_back(part);
			parts_[part].add({ 1, packet.bytes, is_flows_first ? 1U : 0U,
					   in ? packet.bytes : 0, out ? packet.bytes : 0 });
		};

		if (packet.time_ns / ns_per_second != second_) {
			end_second();
			second_ = packet.time_ns / ns_per_second;
		}
		count(everything, false, false);
		for (const std::uint32_t network : from)
			count(network + 1, std::ranges::binary_search(to, network), true);
		for (const std::uint32_t network : to)
			if (!std::ranges::binary_search(from, network))
				count(network + 1, true, false);
	}

	void advance(std::uint64_t now_ns) override
	{
		if (std::exchange(now_, now_ns / ns_per_second) == now_ns / ns_per_second)
			return;
		end_second();
		series_.merge(worker_, ended_, now_ - std::min(now_, hold_seconds), false);
	}

	void close() override
	{
		end_second();
		series_.merge(worker_, ended_, now_, true);
	}

private:
	void end_second()
	{
		for (const std::uint32_t part : touched_)
			ended_[{ second_, part }].add(std::exchange(parts_[part], {}));
		touched_.clear();
	}

	Series &series_;
	unsigned worker_;
	std::uint64_t second_ = 0, now_ = 0;
	std::vector<Tally> parts_; // of that second
	std::vector<std::uint32_t> touched_;
	Tallies ended_;
};

void Series::Tally::add(const Tally &more)
{
	packets += more.packets;
	bytes += more.bytes;
	flows += more.flows;
	in_bytes += more.in_bytes;
	out_bytes += more.out_bytes;
}

Series::Series(RowOutput &output, RowFormat format, Networks networks, unsigned workers,
	       bool is_live)
	: output_(output), networks_(std::move(networks)), rows_(format), done_before_(workers)
{
	// A link that is silent from the start has rows too.
	if (is_live)
		next_second_ = wall_clock_ns() / ns_per_second;
}

std::unique_ptr<FlowListener> Series::listener(unsigned worker)
{
	return std::make_unique<Feed>(*this, worker);
}

void Series::add_row(Rows &rows, std::uint64_t second, std::uint32_t part, const Tally &tally) const
{
	rows.word("time", utc_text(second * ns_per_second, 0));
	if (networks_.size() != 0)
		rows.word("network", part == everything ? "all" : networks_.name(part - 1));
	rows.number("packets", tally.packets);
	rows.number("bits", 8 * tally.bytes);
	rows.number("flows", tally.flows);
	if (networks_.size() != 0) {
		rows.number("in_bits", 8 * tally.in_bytes, part != everything);
		rows.number("out_bits", 8 * tally.out_bytes, part != everything);
	}
	rows.end_row();
}

void Series::add_zeros_before(std::uint64_t second)
{
	std::uint64_t next = next_second_.value_or(second);

	for (const bool is_shown = second - next <= longest_silence; is_shown && next < second;
	     next++)
		add_row(rows_, next, everything, {});
	next_second_ = next;
}

void Series::merge(unsigned worker, Tallies &tallies, std::uint64_t done_before, bool is_last)
{
	const std::scoped_lock guard(lock_);

	for (const auto &[place, tally] : std::exchange(tallies, {}))
		pending_[place].add(tally);
	done_before_[worker] = is_last ? UINT64_MAX : done_before;

	const std::uint64_t limit = std::ranges::min(done_before_);

	for (auto row = pending_.begin(); row != pending_.end() && row->first.first < limit;
	     row = pending_.erase(row)) {
		const auto [second, part] = row->first;

		add_zeros_before(second);
		add_row(rows_, second, part, row->second);
		next_second_ = std::max(next_second_.value_or(0), second + 1);
		if (rows_.lines().size() >= Input::chunk)
			output_.write(rows_);
	}
	if (next_second_)
		add_zeros_before(std::min(limit, done_before));
	output_.write(rows_);
}
