// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "calls/call_feed.hpp"

#include "calls/sip.hpp"

namespace {

constexpr std::uint16_t sip_port = 5060;
constexpr std::size_t udp_header = 8, rtp_header = 12, most_datagrams = 1024, most_fragments = 64;
constexpr std::size_t most_connections = 1 << 18;

// As far as it was captured.
std::string_view payload_after(const pfq_desc &desc, const pfq_headers &layer, std::size_t header)
{
	const std::size_t end = std::min<std::size_t>(layer.end, desc.frame.caplen);
	const std::size_t start = std::min(layer.transport + header, end);

	return { reinterpret_cast<const char *>(desc.frame.head) + start, end - start };
}

// RTCP on the same port has types that would be 64 to 95 here (RFC 5761).
std::optional<RtpHeader> rtp_in(std::string_view payload)
{
	const auto *bytes = reinterpret_cast<const std::uint8_t *>(payload.data());

	if (payload.size() < rtp_header || bytes[0] >> 6 != 2 || (bytes[1] & 0x60) == 0x40)
		return std::nullopt;
	return RtpHeader{ pfq_load32(bytes + 4), pfq_load32(bytes + 8), pfq_load16(bytes + 2),
			  static_cast<std::uint8_t>(bytes[1] & 0x7f) };
}

// By its own headers, however little of it is in this fragment.
std::size_t payload_size(pfq_desc &desc, const pfq_headers &layer, std::size_t start)
{
	const std::uint8_t *length = nullptr;

	if (layer.proto == PFQ_IP_UDP)
		return pfq_peek(&desc, layer.transport + 4, 2, &length) ?
			       pfq_load16(length) -
				       std::min<std::size_t>(pfq_load16(length), udp_header) :
			       0;

	const std::uint8_t *ip = desc.frame.head + layer.network;
	const std::size_t end =
		layer.network +
		(layer.ethertype == PFQ_ETH_IP4 ? pfq_load16(ip + 2) : 40 + pfq_load16(ip + 4));

	return end - std::min(start, end);
}

} // namespace

bool CallFeed::is_sip_stream(const pfq_headers &layer, std::string_view payload)
{
	FlowKey connection{};

	if (pfq_has_port(&layer, sip_port))
		return true;
	connection.assign(layer);
	if (!looks_like_sip(payload))
		return !sip_connections_.empty() && sip_connections_.contains(connection);
	if (sip_connections_.size() < most_connections)
		sip_connections_.insert(connection);
	return true;
}

void CallFeed::ended(const Flow &flow, EndReason reason)
{
	if (reason != EndReason::active && !sip_connections_.empty())
		sip_connections_.erase(flow.key);
}

CallFeed::Pieces &CallFeed::pieces_of(const pfq_headers &fragment, std::uint64_t time_ns)
{
	const FlowKey key = datagram_key(fragment);

	if (!datagrams_.contains(key))
		datagram_order_.push_back(key);
	if (datagram_order_.size() > most_datagrams) {
		datagrams_.erase(datagram_order_.front());
		datagram_order_.pop_front();
	}

	Pieces &pieces = datagrams_[key];

	if (time_between(pieces.time_ns, time_ns) > ns_per_second)
		pieces = { .time_ns = time_ns };
	return pieces;
}

void CallFeed::join_if_whole(Pieces &pieces, std::uint64_t time_ns)
{
	if (!pieces.first || pieces.first->payload.size() + pieces.size < pieces.wanted)
		return;

	CallEvent &event = events_.emplace_back(std::move(*pieces.first));

	for (const auto &[offset, bytes] : pieces.later)
		event.payload += bytes;
	event.payload.resize(pieces.wanted);
	event.time_ns = time_ns;
	pieces = {};
}

void CallFeed::add_later_fragment(const pfq_desc &desc, const pfq_headers &layer,
				  std::uint64_t time_ns)
{
	const std::uint8_t *frame = desc.frame.head;
	const unsigned offset = layer.ethertype == PFQ_ETH_IP4 ?
					pfq_load16(frame + layer.network + 6) & 0x1fff :
					pfq_load16(frame + layer.transport - 6) >> 3;
	const std::string_view payload = payload_after(desc, layer, 0);
	Pieces &pieces = pieces_of(layer, time_ns);

	if (pieces.later.size() < most_fragments && pieces.size + payload.size() <= UINT16_MAX &&
	    pieces.later.emplace(offset, payload).second)
		pieces.size += payload.size();
	join_if_whole(pieces, time_ns);
}

void CallFeed::add_sip(CallEvent event, pfq_desc &desc, const pfq_headers &layer)
{
	const std::size_t start =
		std::min<std::size_t>(layer.end, desc.frame.caplen) - event.payload.size();
	const std::size_t wanted = payload_size(desc, layer, start);
	const std::uint64_t time_ns = event.time_ns;

	for (auto depth = &layer - desc.layers; wanted > event.payload.size() && depth >= 0;
	     depth--) {
		const pfq_headers &around = desc.layers[depth];

		if ((around.has & PFQ_FIRST_FRAGMENT) == 0)
			continue;

		Pieces &pieces = pieces_of(around, time_ns);

		pieces.first = std::move(event);
		pieces.wanted = wanted;
		return join_if_whole(pieces, time_ns);
	}
	events_.push_back(std::move(event));
}

void CallFeed::parsed(pfq_desc &desc, const pfq_headers &layer, std::uint64_t time_ns)
{
	const std::uint8_t *tcp = nullptr;

	if ((layer.has & PFQ_LATER_FRAGMENT) != 0) {
		add_later_fragment(desc, layer, time_ns);
	} else if (pfq_peek_tcp(&desc, &layer, &tcp)) {
		const std::string_view payload =
			payload_after(desc, layer, pfq_tcp_header_len(tcp));
		const bool is_syn = (tcp[PFQ_TCP_FLAGS] & PFQ_TCP_SYN) != 0;

		if ((!payload.empty() || is_syn) && is_sip_stream(layer, payload))
			add_sip({ time_ns,
				  directed_key(layer),
				  {},
				  std::string(payload),
				  pfq_load32(tcp + PFQ_TCP_SEQUENCE),
				  is_syn },
				desc, layer);
	} else if ((layer.has & PFQ_HAS_PORTS) != 0 && layer.proto == PFQ_IP_UDP) {
		const std::string_view payload = payload_after(desc, layer, udp_header);

		if (const auto rtp = rtp_in(payload))
			events_.push_back({ time_ns, directed_key(layer), rtp });
		else if (looks_like_sip(payload))
			add_sip({ time_ns, directed_key(layer), {}, std::string(payload) }, desc,
				layer);
	}
}
