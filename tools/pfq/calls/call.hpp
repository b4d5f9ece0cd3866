// SPDX-License-Identifier: GPL-2.0-only OR MIT
// One call: all that has the Call-ID of an INVITE, on however many legs it is seen.
#pragma once

#include "calls/rtp_stream.hpp"

class Call {
public:
	Call() = default;
	Call(const SipMessage &invite, const FlowKey &key, std::uint64_t time_ns);

	void add(const SipMessage &message, std::uint64_t time_ns);
	void add(const CallEvent &packet, const RtpHeader &header, const Codecs &codecs);

	// When it is to end, if nothing more comes.
	[[nodiscard]] std::uint64_t deadline_ns() const;

	void add_row(Rows &rows, EndReason reason) const;

private:
	void add_answer(const SipMessage &response, std::uint64_t time_ns);
	[[nodiscard]] std::string_view outcome() const;

	std::string id_, from_, to_;
	FlowKey key_{};
	std::uint64_t start_ns_ = 0, last_ns_ = 0;
	std::optional<std::uint64_t> answer_ns_, end_ns_;
	std::uint32_t cseq_ = 0; // of the last INVITE before the answer
	unsigned status_ = 0; // of its final response
	bool cancelled_ = false;
	bool is_partial_ = false; // it was first seen at an INVITE within its dialog
	std::vector<RtpStream> streams_;
};
