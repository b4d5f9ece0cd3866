// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Follows calls through events that come in order of time, and makes a row of each that ends.
#pragma once

#include <set>
#include <unordered_map>

#include "calls/call.hpp"
#include "calls/sip_stream.hpp"

class CallTracker {
public:
	static constexpr std::size_t most_calls = 100'000;

	explicit CallTracker(Rows &rows) : rows_(rows) {}

	void add(const CallEvent &event);
	void advance(std::uint64_t now_ns);
	void close();

	[[nodiscard]] std::uint64_t calls() const { return ended_; }
	[[nodiscard]] std::uint64_t malformed() const { return malformed_; }

private:
	struct Entry {
		Call call;
		std::uint64_t due_ns = 0; // as it stands in due_, which may be too early
		std::vector<Endpoint> endpoints;
	};

	using Calls = std::map<std::string, Entry, std::less<>>;

	struct Receiver {
		Calls::value_type *call;
		Codecs codecs;
	};

	void add_message(std::string_view text, const FlowKey &key, std::uint64_t time_ns);
	void add_media(Calls::value_type &call, const Media &media);
	void add_rtp(const CallEvent &packet, const RtpHeader &header);
	void add_segment(const CallEvent &segment);
	SipStream::Deliver delivery(const FlowKey &key);
	void tend_streams(std::uint64_t idle_before_ns);
	void schedule(Calls::value_type &call);
	bool end_first(std::uint64_t before_ns, EndReason reason);

	Rows &rows_;
	Calls calls_;
	std::set<std::pair<std::uint64_t, std::string_view>> due_;
	std::map<Endpoint, Receiver> receivers_;
	std::size_t codec_count_ = 0; // of them all

	std::unordered_map<FlowKey, SipStream, FlowHash> streams_;
	std::size_t stream_memory_ = 0;
	std::uint64_t tended_ns_ = 0;

	std::uint64_t ended_ = 0, malformed_ = 0;
};
