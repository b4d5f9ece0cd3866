// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "flows/datagrams.hpp"

namespace {

constexpr std::size_t most_firsts = 16384, most_waiting = 16384;
constexpr std::uint64_t first_lifetime = 60 * ns_per_second, longest_wait = ns_per_second;

} // namespace

// The headers of a tunnel's fragments are no part of the conversation inside it.
MeteredPacket Datagrams::follow(const Later &later, const First &first)
{
	MeteredPacket packet = later.packet;

	packet.key = first.flow;
	packet.side = first.side;
	packet.bytes = first.is_tunnel ? later.payload : packet.bytes;
	return packet;
}

void Datagrams::remember(const FlowKey &datagram, const First &first)
{
	if (firsts_.insert_or_assign(datagram, first).second)
		first_order_.push_back(datagram);
	if (first_order_.size() > most_firsts) {
		firsts_.erase(first_order_.front());
		first_order_.pop_front();
	}
	if (const auto early = waiting_.extract(datagram))
		for (const Later &later : early.mapped())
			count_(follow(later, first));
}

void Datagrams::give_up_oldest()
{
	const auto &[datagram, time_ns] = waiting_order_.front();
	const auto found = waiting_.find(datagram);

	// Those that wait now may be of a later datagram with the same id.
	if (found != waiting_.end() && found->second.front().packet.time_ns == time_ns) {
		for (const Later &later : found->second)
			count_(later.packet);
		waiting_.erase(found);
	}
	waiting_order_.pop_front();
}

void Datagrams::wait(const FlowKey &datagram, const Later &later)
{
	if (waiting_order_.size() == most_waiting)
		give_up_oldest();
	waiting_[datagram].push_back(later);
	waiting_order_.emplace_back(datagram, later.packet.time_ns);
}

void Datagrams::add(const MeteredPacket &packet, const pfq_desc &desc, const pfq_headers &last)
{
	MeteredPacket placed = packet;
	bool is_placed = true;

	expire(packet.time_ns);
	if ((last.has & PFQ_LATER_FRAGMENT) != 0) {
		const Later later{ packet,
				   static_cast<std::uint32_t>(pfq_bytes_after(&desc, &last, 0)) };
		const auto first = firsts_.find(datagram_key(last));

		is_placed = first != firsts_.end() &&
			    time_between(first->second.time_ns, packet.time_ns) < first_lifetime;
		if (is_placed)
			placed = follow(later, first->second);
		else
			wait(datagram_key(last), later);
	}
	if (is_placed)
		count_(placed);
	for (const pfq_headers *layer = desc.layers; layer <= &last; layer++)
		if ((layer->has & PFQ_FIRST_FRAGMENT) != 0)
			remember(datagram_key(*layer),
				 { placed.key, placed.side, layer != &last, packet.time_ns });
}

void Datagrams::expire(std::uint64_t now_ns)
{
	while (!waiting_order_.empty() &&
	       time_between(waiting_order_.front().second, now_ns) > longest_wait)
		give_up_oldest();
}
