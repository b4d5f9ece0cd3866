// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "calls/sip_stream.hpp"

#include <boost/algorithm/string.hpp>

#include "calls/sip.hpp"
#include "util/text.hpp"

namespace {

constexpr std::size_t longest_message = 64 << 10, cost_of_a_segment = 128;
constexpr std::string_view end_of_headers = "\r\n\r\n";

std::size_t content_length(std::string_view headers)
{
	std::vector<std::string> lines;

	for (const std::string &line : boost::split(lines, headers, boost::is_any_of("\n"))) {
		const std::size_t colon = line.find(':');
		const std::string name = boost::trim_right_copy(line.substr(0, colon));

		if (boost::iequals(name, "Content-Length") || boost::iequals(name, "l"))
			return std::min<std::uint64_t>(
				to_number(boost::trim_copy(line.substr(colon + 1))).value_or(0),
				longest_message);
	}
	return 0;
}

} // namespace

// Drops whole lines, such as keep-alives and the rest of a message whose start was lost.
void SipStream::find_start()
{
	std::size_t start = 0;

	for (std::size_t end = 0;
	     !looks_like_sip(std::string_view(text_).substr(start)) &&
	     (end = text_.find('\n', std::max(start, searched_))) != std::string::npos;)
		start = end + 1;
	text_.erase(0, start);
	searched_ -= std::min(start, searched_);
}

void SipStream::cut_messages(const Deliver &deliver, std::uint64_t time_ns)
{
	for (;;) {
		if (length_ == 0) {
			find_start();

			const std::size_t end =
				text_.find(end_of_headers,
					   searched_ - std::min(searched_, end_of_headers.size()));

			searched_ = text_.size();
			if (end == std::string::npos)
				break;
			length_ = end + end_of_headers.size() +
				  content_length(std::string_view(text_).substr(0, end));
		}
		if (text_.size() < length_)
			return;
		deliver(std::string_view(text_).substr(0, length_), time_ns);
		text_.erase(0, std::exchange(length_, 0));
		searched_ = 0;
	}
	if (text_.empty() || text_.size() > longest_message) {
		std::string().swap(text_);
		searched_ = 0;
	}
}

// With a @time_ns of 0, each segment counts from its own arrival.
void SipStream::take_in_order(const Deliver &deliver, std::uint64_t time_ns)
{
	while (next_ && !early_.empty() && early_.begin()->first <= *next_) {
		const auto segment = early_.extract(early_.begin());
		const std::string &bytes = segment.mapped().bytes;
		const std::size_t repeated =
			std::min<std::size_t>(*next_ - segment.key(), bytes.size());

		early_bytes_ -= bytes.size() + cost_of_a_segment;
		text_.append(bytes, repeated);
		*next_ += bytes.size() - repeated;
		cut_messages(deliver, std::max(time_ns, segment.mapped().time_ns));
	}
}

void SipStream::skip_gap(const Deliver &deliver)
{
	if (early_.empty())
		return;
	next_ = early_.begin()->first;
	text_.clear();
	searched_ = length_ = 0;
	take_in_order(deliver, 0);
}

void SipStream::add(const CallEvent &segment, const Deliver &deliver)
{
	const std::uint32_t sequence = segment.sequence + (segment.is_syn ? 1 : 0);
	const auto ahead = [&] { return static_cast<std::int32_t>(sequence - next_.value_or(0)); };

	// Far from where it was, it is a new connection.
	if (!next_ || segment.is_syn ||
	    std::abs(std::int64_t{ ahead() }) > 16 * std::int64_t{ longest_message }) {
		while (has_gap())
			skip_gap(deliver);
		*this = {};
		next_ = std::uint64_t{ 1 } << 32 | sequence;
	}
	last_ns_ = segment.time_ns;

	Early &place = early_[next_.value_or(0) + ahead()];

	early_bytes_ += place.bytes.empty() ? cost_of_a_segment : 0;
	if (segment.payload.size() >= place.bytes.size()) {
		early_bytes_ += segment.payload.size() - place.bytes.size();
		place = { segment.payload, segment.time_ns };
	}
	take_in_order(deliver, segment.time_ns);
	if (early_bytes_ > longest_message)
		skip_gap(deliver);
}
