// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "calls/call.hpp"

#include <boost/algorithm/string.hpp>

#include <set>

namespace {

constexpr std::size_t most_streams = 32;

// How long a call is kept with no packet, in seconds.
constexpr std::uint64_t after_bye = 5; // for the last of its media
constexpr std::uint64_t after_failure = 32, after_challenge = 180; // for another INVITE
constexpr std::uint64_t while_ringing = 300, while_silent = 1800, with_no_media = 12 * 3600;

enum Status : unsigned {
	ok = 200,
	redirected = 300,
	bad_request = 400,
	unauthorized = 401,
	proxy_authentication = 407,
	request_timeout = 408,
	unavailable = 480,
	busy_here = 486,
	terminated = 487,
	not_acceptable_here = 488,
	request_pending = 491,
	busy_everywhere = 600,
	declined = 603,
};

} // namespace

Call::Call(const SipMessage &invite, const FlowKey &key, std::uint64_t time_ns)
	: id_(invite.call_id), from_(invite.from), to_(invite.to), key_(key), start_ns_(time_ns),
	  last_ns_(time_ns), cseq_(invite.cseq), is_partial_(invite.is_in_dialog)
{
}

void Call::add_answer(const SipMessage &response, std::uint64_t time_ns)
{
	// An offer that is refused within a dialog leaves the call as it was.
	if (response.status < redirected ||
	    (is_partial_ &&
	     (response.status == not_acceptable_here || response.status == request_pending))) {
		answer_ns_ = time_ns;
		end_ns_.reset();
	} else if (response.cseq < cseq_) {
		return;
	} else if (status_ == 0) {
		end_ns_ = time_ns;
	}
	status_ = response.status;
}

void Call::add(const SipMessage &message, std::uint64_t time_ns)
{
	const bool sets_up = message.method == "INVITE" && !answer_ns_;

	last_ns_ = std::max(last_ns_, time_ns);
	if (sets_up && message.status == 0 && message.cseq > cseq_) {
		cseq_ = message.cseq;
		status_ = 0;
		end_ns_.reset();
	} else if (sets_up && message.status >= ok) {
		add_answer(message, time_ns);
	} else if (!end_ns_ &&
		   (message.method == "BYE" || (message.method == "CANCEL" && !answer_ns_))) {
		cancelled_ = message.method == "CANCEL";
		end_ns_ = time_ns;
	}
}

void Call::add(const CallEvent &packet, const RtpHeader &header, const Codecs &codecs)
{
	auto stream = std::ranges::find_if(
		streams_, [&](const RtpStream &one) { return one.has(packet.key, header); });

	// Stray datagrams that only look like RTP must not keep a real stream out.
	if (stream == streams_.end() && streams_.size() == most_streams) {
		const auto least = std::ranges::min_element(streams_, {}, &RtpStream::packets);

		if (least->packets() > 1)
			return;
		streams_.erase(least);
		stream = streams_.end();
	}
	if (stream == streams_.end())
		stream = streams_.emplace(stream, packet, header);
	stream->add(packet.time_ns, header, codecs);
	last_ns_ = std::max(last_ns_, packet.time_ns);
}

std::uint64_t Call::deadline_ns() const
{
	if (end_ns_ && (status_ == unauthorized || status_ == proxy_authentication))
		return *end_ns_ + after_challenge * ns_per_second;
	if (end_ns_)
		return *end_ns_ + (answer_ns_ ? after_bye : after_failure) * ns_per_second;
	if (!answer_ns_ && streams_.empty())
		return last_ns_ + while_ringing * ns_per_second;
	return last_ns_ + (streams_.empty() ? with_no_media : while_silent) * ns_per_second;
}

std::string_view Call::outcome() const
{
	if (answer_ns_)
		return "answered";
	if (cancelled_ || status_ == terminated)
		return "cancelled";
	if (status_ == busy_here || status_ == busy_everywhere)
		return "busy";
	if (status_ == 0 || status_ == request_timeout || status_ == unavailable)
		return "unanswered";
	if (status_ == declined)
		return "declined";
	return status_ < bad_request ? "redirected" : "failed";
}

void Call::add_row(Rows &rows, EndReason reason) const
{
	const std::uint64_t end_ns = end_ns_.value_or(last_ns_),
			    answer_ns = answer_ns_.value_or(end_ns);
	std::set<std::string> codecs;
	std::uint64_t packets = 0, lost = 0;
	double jitter = 0;
	Rows streams(RowFormat::json);

	for (const RtpStream &stream : streams_) {
		codecs.insert(stream.codec());
		packets += stream.packets();
		lost += stream.lost();
		jitter = std::max(jitter, stream.max_jitter_ms());
		stream.add_row(streams);
	}
	codecs.erase("");
	rows.text("call_id", id_);
	rows.text("from", from_);
	rows.text("to", to_);
	rows.word("src", address_text(key_.addresses[0], key_.is_ip6));
	rows.word("dst", address_text(key_.addresses[1], key_.is_ip6));
	rows.time("start", start_ns_);
	rows.time("answer", answer_ns, answer_ns_.has_value());
	rows.time("end", end_ns);
	rows.decimal("duration",
		     static_cast<double>(end_ns - std::min(answer_ns, end_ns)) / ns_per_second, 3);
	rows.word("outcome", outcome());
	rows.number("status", status_, status_ != 0);
	rows.word("end_reason", name_of(end_ns_ ? EndReason::closed : reason));
	rows.number("partial", is_partial_ ? 1 : 0);
	rows.text("codecs", boost::join(codecs, " "));
	rows.number("packets", packets);
	rows.number("lost", lost);
	rows.decimal("max_jitter_ms", jitter, 3, !streams_.empty());
	rows.nested("streams", streams);
	rows.end_row();
}
