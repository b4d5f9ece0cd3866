// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The loss and the jitter of one RTP source, as RFC 3550 defines them.
#pragma once

#include "calls/event.hpp"
#include "calls/sip.hpp"
#include "util/rows.hpp"

class RtpStream {
public:
	explicit RtpStream(const CallEvent &first, const RtpHeader &header);

	[[nodiscard]] bool has(const FlowKey &key, const RtpHeader &header) const
	{
		return ssrc_ == header.ssrc && key_ == key;
	}

	void add(std::uint64_t time_ns, const RtpHeader &header, const Codecs &codecs);

	[[nodiscard]] std::uint64_t packets() const { return packets_; }

	// Duplicates can make up for packets that are lost, but never take this below 0.
	[[nodiscard]] std::uint64_t lost() const;
	[[nodiscard]] double max_jitter_ms() const { return 1000 * max_jitter_; }
	[[nodiscard]] const std::string &codec() const { return codec_.name; }

	void add_row(Rows &rows) const;

private:
	void follow_sequence(std::uint64_t time_ns, std::uint16_t sequence);
	void follow_time(std::uint64_t time_ns, const RtpHeader &header, std::uint32_t clock_rate);

	FlowKey key_;
	std::uint32_t ssrc_;
	std::uint64_t first_ns_, last_ns_, packets_ = 0;

	// Sequence numbers that are widened, since the source last restarted them.
	std::int64_t lowest_, highest_;
	std::uint64_t expected_before_ = 0;
	std::optional<std::uint16_t> after_jump_;

	// Of the last packet, and of the first that was neither a tone nor comfort noise.
	std::optional<std::uint8_t> current_type_;
	Codec current_, codec_;
	bool is_tone_ = false, has_codec_ = false;
	std::uint8_t payload_type_;

	std::uint32_t timestamp_ = 0, clock_rate_ = 0; // of the last packet that counted for jitter
	std::uint64_t arrival_ns_ = 0, timed_ = 0;
	double jitter_ = 0, max_jitter_ = 0, jitter_sum_ = 0; // in seconds
};
