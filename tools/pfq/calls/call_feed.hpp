// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Picks a worker's SIP and RTP out of its packets, by their content and not by their ports.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "calls/event.hpp"
#include "flows/packet.hpp"

class CallFeed final : public FlowListener {
public:
	// Takes the events so far. No later one is from before that time, unless the clock steps
	// back.
	using Submit = std::function<void(std::vector<CallEvent> &events, std::uint64_t now_ns)>;

	explicit CallFeed(Submit submit) : submit_(std::move(submit)) {}

	[[nodiscard]] bool wants_packets() const override { return true; }
	void parsed(pfq_desc &desc, const pfq_headers &layer, std::uint64_t time_ns) override;
	void ended(const Flow &flow, EndReason reason) override;
	void advance(std::uint64_t now_ns) override { submit_(events_, now_ns); }
	void close() override { submit_(events_, UINT64_MAX); }

private:
	// A long INVITE comes in fragments, of its own datagram or of a tunnel's.
	struct Pieces {
		std::optional<CallEvent> first;
		std::size_t wanted = 0,
			    size = 0; // of the whole payload, and of the later fragments
		std::map<unsigned, std::string> later; // by offset
		std::uint64_t time_ns = 0;
	};

	bool is_sip_stream(const pfq_headers &layer, std::string_view payload);
	void add_sip(CallEvent event, pfq_desc &desc, const pfq_headers &layer);
	void add_later_fragment(const pfq_desc &desc, const pfq_headers &layer,
				std::uint64_t time_ns);
	Pieces &pieces_of(const pfq_headers &fragment, std::uint64_t time_ns);
	void join_if_whole(Pieces &pieces, std::uint64_t time_ns);

	Submit submit_;
	std::vector<CallEvent> events_;
	std::unordered_set<FlowKey, FlowHash> sip_connections_; // on other ports than SIP's own
	std::unordered_map<FlowKey, Pieces, FlowHash> datagrams_;
	std::deque<FlowKey> datagram_order_;
};
