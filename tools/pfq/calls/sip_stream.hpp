// SPDX-License-Identifier: GPL-2.0-only OR MIT
// One direction of SIP over TCP: puts the segments in order, and cuts the bytes into messages.
#pragma once

#include <functional>
#include <map>

#include "calls/event.hpp"

class SipStream {
public:
	using Deliver = std::function<void(std::string_view message, std::uint64_t time_ns)>;

	void add(const CallEvent &segment, const Deliver &deliver);

	// Gives up waiting for a segment that was lost, and goes on with the next whole message.
	void skip_gap(const Deliver &deliver);

	[[nodiscard]] bool has_gap() const { return !early_.empty(); }
	[[nodiscard]] std::uint64_t gap_since_ns() const { return early_.begin()->second.time_ns; }
	[[nodiscard]] std::size_t memory() const { return text_.capacity() + early_bytes_; }
	[[nodiscard]] std::uint64_t last_ns() const { return last_ns_; }

private:
	struct Early {
		std::string bytes;
		std::uint64_t time_ns;
	};

	void take_in_order(const Deliver &deliver, std::uint64_t time_ns);
	void cut_messages(const Deliver &deliver, std::uint64_t time_ns);
	void find_start();

	std::optional<std::uint64_t> next_; // the sequence number, widened so that it does not wrap
	std::map<std::uint64_t, Early> early_;
	std::size_t early_bytes_ = 0;
	std::string text_;
	std::size_t searched_ = 0,
		    length_ = 0; // of its first message; 0 until the headers are whole
	std::uint64_t last_ns_ = 0;
};
