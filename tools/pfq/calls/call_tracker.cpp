// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "calls/call_tracker.hpp"

namespace {

constexpr std::size_t most_endpoints = 32; // of one call
constexpr std::size_t most_codecs = 20 * CallTracker::most_calls;
constexpr std::size_t most_stream_memory = 64 << 20, memory_of_a_stream = 256;
constexpr std::uint64_t tending_period = 2 * ns_per_second, stream_lifetime = 60 * ns_per_second;

} // namespace

void CallTracker::schedule(Calls::value_type &call)
{
	due_.erase({ call.second.due_ns, call.first });
	call.second.due_ns = call.second.call.deadline_ns();
	due_.emplace(call.second.due_ns, call.first);
}

// Ends the call whose deadline is first, unless that is not before that time.
bool CallTracker::end_first(std::uint64_t before_ns, EndReason reason)
{
	while (!due_.empty() && due_.begin()->first < before_ns) {
		const auto call = calls_.find(due_.begin()->second);
		Entry &entry = call->second;

		if (entry.due_ns != entry.call.deadline_ns()) {
			schedule(*call);
			continue;
		}
		entry.call.add_row(rows_, reason);
		ended_++;
		for (const Endpoint &endpoint : entry.endpoints)
			if (const auto found = receivers_.find(endpoint);
			    found != receivers_.end() && found->second.call == &*call) {
				codec_count_ -= found->second.codecs.size() + 1;
				receivers_.erase(found);
			}
		due_.erase(due_.begin());
		calls_.erase(call);
		return true;
	}
	return false;
}

// A later call takes over a port.
void CallTracker::add_media(Calls::value_type &call, const Media &media)
{
	Entry &entry = call.second;
	const bool is_listed =
		std::ranges::find(entry.endpoints, media.endpoint) != entry.endpoints.end();

	if (!is_listed && entry.endpoints.size() == most_endpoints)
		return;
	if (!is_listed)
		entry.endpoints.push_back(media.endpoint);

	const auto [found, is_new] = receivers_.try_emplace(media.endpoint);
	Receiver &receiver = found->second;

	codec_count_ -= is_new ? 0 : receiver.codecs.size() + 1;
	if (std::exchange(receiver.call, &call) != &call)
		receiver.codecs.clear();
	for (const auto &[type, codec] : media.codecs)
		receiver.codecs[type] = codec;
	codec_count_ += receiver.codecs.size() + 1;
}

void CallTracker::add_message(std::string_view text, const FlowKey &key, std::uint64_t time_ns)
{
	const std::optional<SipMessage> message = parse_sip(text);

	if (!message) {
		malformed_++;
		return;
	}

	auto call = calls_.find(message->call_id);

	if (call == calls_.end() && (message->method != "INVITE" || message->status != 0))
		return;
	if (call == calls_.end())
		call = calls_.emplace(message->call_id, Entry{ Call(*message, key, time_ns) })
			       .first;
	call->second.call.add(*message, time_ns);
	for (const Media &media : message->media)
		add_media(*call, media);
	schedule(*call);
	while (calls_.size() > most_calls || codec_count_ > most_codecs)
		end_first(UINT64_MAX, EndReason::full);
}

// Behind NAT, the address that a party asks for is not the one that gets its media. That still
// comes from where the other party listens.
void CallTracker::add_rtp(const CallEvent &packet, const RtpHeader &header)
{
	for (const unsigned side : { 1, 0 }) {
		const auto found = receivers_.find(
			{ packet.key.addresses[side], packet.key.is_ip6, packet.key.ports[side] });

		if (found == receivers_.end())
			continue;

		Entry &entry = found->second.call->second;

		entry.call.add(packet, header, found->second.codecs);
		if (entry.call.deadline_ns() < entry.due_ns)
			schedule(*found->second.call);
		return;
	}
}

SipStream::Deliver CallTracker::delivery(const FlowKey &key)
{
	return [this, &key](std::string_view text, std::uint64_t time_ns) {
		add_message(text, key, time_ns);
	};
}

// A gap that is a second old is given up, and streams that are idle are forgotten.
void CallTracker::tend_streams(std::uint64_t idle_before_ns)
{
	stream_memory_ = 0;
	for (auto place = streams_.begin(); place != streams_.end();) {
		auto &[key, stream] = *place;
		const bool is_idle = stream.last_ns() < idle_before_ns;

		while (stream.has_gap() &&
		       (is_idle || stream.gap_since_ns() + ns_per_second < tended_ns_))
			stream.skip_gap(delivery(key));
		stream_memory_ += is_idle ? 0 : stream.memory() + memory_of_a_stream;
		place = is_idle ? streams_.erase(place) : std::next(place);
	}
}

void CallTracker::add_segment(const CallEvent &segment)
{
	const auto [place, is_new] = streams_.try_emplace(segment.key);
	SipStream &stream = place->second;

	stream_memory_ += (is_new ? memory_of_a_stream : 0) - (is_new ? 0 : stream.memory());
	stream.add(segment, delivery(segment.key));
	stream_memory_ += stream.memory();
	if (stream_memory_ > most_stream_memory)
		tend_streams(UINT64_MAX);
}

void CallTracker::add(const CallEvent &event)
{
	advance(event.time_ns);
	if (event.rtp)
		add_rtp(event, *event.rtp);
	else if (event.key.protocol == PFQ_IP_TCP)
		add_segment(event);
	else
		add_message(event.payload, event.key, event.time_ns);
}

void CallTracker::advance(std::uint64_t now_ns)
{
	if (time_between(tended_ns_, now_ns) > tending_period) {
		tended_ns_ = now_ns;
		tend_streams(now_ns - std::min(now_ns, stream_lifetime));
	}
	while (end_first(now_ns, EndReason::idle))
		continue;
}

void CallTracker::close()
{
	tend_streams(UINT64_MAX);
	while (end_first(UINT64_MAX, EndReason::stopped))
		continue;
}
