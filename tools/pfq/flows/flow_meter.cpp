// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "flows/flow_meter.hpp"

#include "flows/tcp.hpp"

extern "C" {
#include "engine/flat_frame.h"
}

namespace {

// When a flood's flows all expire, they go a few at a time, so that the queue is still read.
constexpr std::size_t extra_expiries = 4096;

// Null if there is none. A tunnel that carries something else is the conversation itself.
const pfq_headers *last_ip_layer(const pfq_desc &desc, bool is_tunnel)
{
	const pfq_headers *layer = is_tunnel ? desc.innermost : desc.layers;

	if ((layer->has & PFQ_HAS_ADDRS) != 0)
		return layer;
	return is_tunnel ? layer - 1 : nullptr;
}

void describe(MeteredPacket &packet, pfq_desc &desc, const pfq_headers &layer)
{
	const std::uint8_t *tcp = nullptr;

	packet.side = packet.key.assign(
		layer, (layer.has & PFQ_HAS_PORTS) != 0 ? -1 : pfq_icmp_of(&desc, &layer));
	packet.bytes = std::min<std::size_t>(layer.end, desc.frame.len) -
		       std::min(layer.network, layer.end);
	packet.vlan = pfq_vid((desc.layers->has & PFQ_HAS_VLAN) != 0 ? desc.layers : &layer);
	packet.has_tcp = pfq_peek_tcp(&desc, &layer, &tcp);
	if (!packet.has_tcp)
		return;
	packet.tcp_flags = tcp[PFQ_TCP_FLAGS];
	packet.sequence = pfq_load32(tcp + PFQ_TCP_SEQUENCE);
	packet.acknowledged = pfq_load32(tcp + PFQ_TCP_ACKNOWLEDGED);
	packet.payload = pfq_bytes_after(&desc, &layer, pfq_tcp_header_len(tcp));
}

void begin(Flow &flow, const MeteredPacket &packet)
{
	flow = { .key = packet.key,
		 .first_ns = packet.time_ns,
		 .last_ns = packet.time_ns,
		 .vlan = packet.vlan,
		 .initiator = packet.side,
		 .in_use = true };
}

// Returns whether this is the flow's first packet in that second.
bool note_second(Flow &flow, std::uint64_t time_ns)
{
	const std::uint64_t second = time_ns / ns_per_second, last = flow.last_ns / ns_per_second;
	const unsigned known = flow.recent_seconds
			       << std::min<std::uint64_t>(second - std::min(second, last), 8);
	const unsigned bit = 1U << std::min<std::uint64_t>(last - std::min(second, last), 8);

	flow.recent_seconds = known | bit;
	return (known & bit & UINT8_MAX) == 0;
}

// Only this thread writes them.
void add_to(std::atomic<std::uint64_t> &counter, std::uint64_t more)
{
	counter.store(counter.load(std::memory_order_relaxed) + more, std::memory_order_relaxed);
}

} // namespace

FlowMeter::FlowMeter(const Settings &settings, std::vector<std::unique_ptr<FlowListener>> listeners)
	: settings_(settings), listeners_(std::move(listeners)), table_(settings.capacity),
	  datagrams_([this](MeteredPacket packet) {
		  packet.hash = table_.hash(packet.key);
		  count(packet);
	  })
{
	for (const auto &listener : listeners_)
		if (listener->wants_packets())
			packet_listeners_.push_back(listener.get());
}

void FlowMeter::end(const Flow &flow, EndReason reason)
{
	add_to(counts_.records, 1);
	for (const auto &listener : listeners_)
		listener->ended(flow, flow.is_closed() && reason != EndReason::active ?
					      EndReason::closed :
					      reason);
}

Flow &FlowMeter::make_flow(const MeteredPacket &packet)
{
	if (table_.is_full()) {
		const Flow &idlest = *table_.idlest(UINT64_MAX);
		const bool is_early =
			idlest.last_ns + settings_.idle_ns >= packet.time_ns && !idlest.is_closed();

		add_to(counts_.evicted, is_early ? 1 : 0);
		end(idlest, is_early ? EndReason::full : EndReason::idle);
		table_.erase_idlest();
	}

	Flow &flow = table_.insert(packet.hash, packet.time_ns);

	begin(flow, packet);
	return flow;
}

// Ends the record if the packet is not to be in it.
void FlowMeter::renew(Flow &flow, const MeteredPacket &packet)
{
	const bool was_idle = time_between(flow.last_ns, packet.time_ns) > settings_.idle_ns;

	if (was_idle || (is_bare_syn(packet) && begins_again(flow, packet))) {
		end(flow, was_idle ? EndReason::idle : EndReason::closed);
		begin(flow, packet);
	} else if (packet.time_ns >= flow.first_ns + settings_.active_ns) {
		end(flow, EndReason::active);
		for (Flow::Side &side : flow.sides)
			side = { .next_sequence = side.next_sequence };
		flow.tcp_flags = {};
		flow.first_ns = packet.time_ns;
	}
}

void FlowMeter::count(const MeteredPacket &packet)
{
	Flow *const known = table_.find(packet.key, packet.hash);
	Flow &flow = known != nullptr ? *known : make_flow(packet);

	if (known != nullptr)
		renew(flow, packet);
	if (!packet_listeners_.empty()) {
		const bool is_first = note_second(flow, packet.time_ns);

		for (FlowListener *listener : packet_listeners_)
			listener->counted(packet, is_first);
	}
	flow.first_ns = std::min(flow.first_ns, packet.time_ns);
	flow.last_ns = std::max(flow.last_ns, packet.time_ns);
	flow.sides[packet.side].packets++;
	flow.sides[packet.side].bytes += packet.bytes;
	if (packet.has_tcp)
		follow_tcp(flow, packet);
}

void FlowMeter::meter(std::size_t count)
{
	std::array<const pfq_headers *, PFQ_BATCH_MAX> layers;
	std::uint64_t ip = 0;
	pfq_parsed parsed{};
	std::size_t i = 0;

	pfq_parse_outer(descs_.data(), count, &parsed);
	pfq_parse_tunnels(descs_.data(), &parsed, &settings_.tunnel_ports);
	for (i = 0; i < count; i++) {
		layers[i] = last_ip_layer(descs_[i], (parsed.tunnels >> i & 1) != 0);
		if (layers[i] == nullptr)
			continue;
		describe(packets_[i], descs_[i], *layers[i]);
		packets_[i].hash = table_.hash(packets_[i].key);
		table_.prefetch_slot(packets_[i].hash);
		ip |= BIT_ULL(i);
	}
	pfq_for_each_packet(i, ip) table_.prefetch_flow(packets_[i].hash);
	pfq_for_each_packet(i, ip)
	{
		if ((parsed.fragments >> i & 1) != 0)
			datagrams_.add(packets_[i], descs_[i], *layers[i]);
		else
			this->count(packets_[i]);
	}
	for (FlowListener *listener : packet_listeners_)
		pfq_for_each_packet(i, ip)
			listener->parsed(descs_[i], *layers[i], packets_[i].time_ns);
	add_to(counts_.not_ip, count - std::popcount(ip));
}

void FlowMeter::expire(std::size_t most)
{
	const std::uint64_t before_ns = now_ns_ - std::min(now_ns_, settings_.idle_ns);

	for (const Flow *flow = nullptr; most > 0 && (flow = table_.idlest(before_ns)) != nullptr;
	     most--) {
		end(*flow, EndReason::idle);
		table_.erase_idlest();
	}
}

void FlowMeter::add(const pfq::batch &batch, std::uint64_t now_ns)
{
	std::size_t count = 0;

	for (const pfq::packet packet : batch) {
		pfq_set_flat_frame(&descs_[count].frame, packet.data(), packet.size(),
				   packet.wire_size());
		packets_[count].time_ns = packet.header().time_ns;
		if (++count == PFQ_BATCH_MAX)
			meter(std::exchange(count, 0));
	}
	if (count != 0)
		meter(count);
	now_ns_ = now_ns;
	datagrams_.expire(now_ns);
	expire(batch.empty() ? 16 * extra_expiries : batch.size() + extra_expiries);
	counts_.flows.store(table_.size(), std::memory_order_relaxed);
	for (const auto &listener : listeners_)
		listener->advance(now_ns);
}

void FlowMeter::close()
{
	for (const auto &listener : listeners_)
		listener->stopping();
	datagrams_.expire(UINT64_MAX);
	for (const Flow &flow : table_.flows())
		if (flow.in_use)
			end(flow, flow.last_ns + settings_.idle_ns < now_ns_ ? EndReason::idle :
									       EndReason::stopped);
	counts_.flows = 0;
	for (const auto &listener : listeners_)
		listener->close();
}
