// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "calls/rtp_stream.hpp"

#include <boost/algorithm/string.hpp>

#include <cmath>

namespace {

constexpr int most_dropout = 3000, most_misorder = 100; // as in RFC 3550, appendix A.1
constexpr double longest_step = 3; // in seconds, that a network could cause

} // namespace

RtpStream::RtpStream(const CallEvent &first, const RtpHeader &header)
	: key_(first.key), ssrc_(header.ssrc), first_ns_(first.time_ns), last_ns_(first.time_ns),
	  lowest_(header.sequence), highest_(header.sequence), payload_type_(header.payload_type)
{
}

// A large jump is an outage if the time for those packets has passed too. Otherwise it counts as a
// restart, once the next number follows it.
void RtpStream::follow_sequence(std::uint64_t time_ns, std::uint16_t sequence)
{
	const auto step = static_cast<std::int16_t>(sequence - highest_);
	const auto ahead = static_cast<std::uint16_t>(step);

	if (step < most_dropout && step > -most_misorder) {
		lowest_ = std::min(lowest_, highest_ + step);
		highest_ = std::max(highest_, highest_ + step);
	} else if (time_ns > last_ns_ && last_ns_ > first_ns_ &&
		   2 * (time_ns - last_ns_) / ahead >= (last_ns_ - first_ns_) / packets_) {
		highest_ += ahead;
	} else if (std::exchange(after_jump_, sequence + 1) == sequence) {
		expected_before_ += highest_ - lowest_ + 1;
		lowest_ = sequence - 1;
		highest_ = sequence;
	}
}

// A source that restarts its timestamps, as gateways do on a new offer, has caused no jitter.
void RtpStream::follow_time(std::uint64_t time_ns, const RtpHeader &header,
			    std::uint32_t clock_rate)
{
	const std::uint32_t before = std::exchange(timestamp_, header.timestamp);
	const double received = static_cast<double>(static_cast<std::int64_t>(
					time_ns - std::exchange(arrival_ns_, time_ns))) /
				ns_per_second;
	const double sent =
		static_cast<double>(static_cast<std::int32_t>(header.timestamp - before)) /
		clock_rate;

	if (std::exchange(clock_rate_, clock_rate) != clock_rate || sent < -longest_step ||
	    sent > received + longest_step)
		return;
	jitter_ += (std::abs(received - sent) - jitter_) / 16;
	max_jitter_ = std::max(max_jitter_, jitter_);
	jitter_sum_ += jitter_;
	timed_++;
}

// The packets of one tone all have the timestamp of its start, so they say nothing of jitter.
void RtpStream::add(std::uint64_t time_ns, const RtpHeader &header, const Codecs &codecs)
{
	if (std::exchange(current_type_, header.payload_type) != header.payload_type ||
	    current_.clock_rate == 0) {
		current_ = codec_of(header.payload_type, codecs);
		is_tone_ = boost::iequals(current_.name, "telephone-event");
		if (!has_codec_) {
			has_codec_ = current_.clock_rate != 0 && !is_tone_ &&
				     !boost::iequals(current_.name, "CN");
			codec_ = current_;
			payload_type_ = header.payload_type;
		}
	}
	follow_sequence(time_ns, header.sequence);
	packets_++;
	last_ns_ = time_ns;
	if (current_.clock_rate != 0 && !is_tone_)
		follow_time(time_ns, header, current_.clock_rate);
}

std::uint64_t RtpStream::lost() const
{
	const std::uint64_t expected = expected_before_ + (highest_ - lowest_ + 1);

	return expected - std::min(expected, packets_);
}

void RtpStream::add_row(Rows &rows) const
{
	rows.word("src", address_text(key_.addresses[0], key_.is_ip6));
	rows.word("dst", address_text(key_.addresses[1], key_.is_ip6));
	rows.number("src_port", key_.ports[0]);
	rows.number("dst_port", key_.ports[1]);
	rows.number("ssrc", ssrc_);
	rows.time("start", first_ns_);
	rows.time("end", last_ns_);
	rows.number("payload_type", payload_type_);
	rows.text("codec", codec_.name);
	rows.number("packets", packets_);
	rows.number("lost", lost());
	rows.decimal("jitter_ms", 1000 * jitter_, 3, timed_ != 0);
	rows.decimal("mean_jitter_ms",
		     1000 * jitter_sum_ / static_cast<double>(std::max<std::uint64_t>(timed_, 1)),
		     3, timed_ != 0);
	rows.decimal("max_jitter_ms", max_jitter_ms(), 3, timed_ != 0);
	rows.end_row();
}
