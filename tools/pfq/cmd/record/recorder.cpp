// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/record/recorder.hpp"

#include <iostream>

#include "util/time_text.hpp"

Recorder::Recorder(Store &store, GapLog gaps, const Settings &settings)
	: store_(store), gaps_(std::move(gaps)), live_(settings.live)
{
	for (unsigned i = 0; i < settings.streams; i++)
		streams_.emplace_back(store, settings.buffer / settings.streams, settings.snaplen);
}

void Recorder::open_books()
{
	const Extent before = store_.span();

	booked_ns_ = started_ns_ = wall_clock_ns();
	if (before.first_ns > before.last_ns)
		return;
	// The disk may be full until the first write has made room, and that is no cause to stop.
	try {
		gaps_.trim(before.first_ns);
		if (live_ && before.last_ns < started_ns_)
			gaps_.add({ before.last_ns, started_ns_, "not recording", 0 });
	} catch (const std::system_error &error) {
		std::cerr << std::string("pfq: ") + error.what() + '\n';
	}
}

void Recorder::add(unsigned worker, const pfq::batch &batch, Moment asked)
{
	Stream &stream = streams_[worker];

	for (const pfq::packet packet : batch)
		if (has_ethernet_form(packet))
			stream.add({ packet, packet.header().len, packet.header().time_ns });
		else
			left_out_++;
	if (!live_)
		packet_time_ns_ = asked.time_ns;
	stream.publish(asked.time_ns);
}

void Recorder::finish()
{
	std::ranges::for_each(streams_, &Stream::finish);
}

void Recorder::call_off()
{
	std::ranges::for_each(streams_, &Stream::call_off);
}

bool Recorder::failed() const
{
	return failure_ || std::ranges::any_of(streams_, &Stream::failed);
}

void Recorder::throw_failure() const
{
	std::ranges::for_each(streams_, &Stream::throw_failure);
	if (failure_)
		std::rethrow_exception(failure_);
}

std::uint64_t Recorder::sum(std::uint64_t (Stream::*count)() const) const
{
	std::uint64_t total = 0;

	for (const Stream &stream : streams_)
		total += (stream.*count)();
	return total;
}

void Recorder::note_unwritten(std::uint64_t packets)
{
	const std::uint64_t end = live_ ? wall_clock_ns() : packet_time_ns_.load();
	std::uint64_t start = end;

	for (const Stream &stream : streams_)
		if (stream.failed())
			start = std::min(
				start, std::max(stream.last_written_ns(), live_ ? started_ns_ : 0));
	if (packets != 0)
		gaps_.add({ start, end, "not written", packets });
}

void Recorder::keep_books(const Sample &now, bool final)
{
	const std::uint64_t now_ns = wall_clock_ns(), before_ns = std::exchange(booked_ns_, now_ns);
	const auto note = [&](const char *cause, std::uint64_t count, std::uint64_t &booked) {
		if (count != booked)
			gaps_.add({ std::min(before_ns, now_ns), std::max(before_ns, now_ns), cause,
				    count - std::exchange(booked, count) });
	};

	try {
		note("queue full", now.lost(), booked_lost_);
		note("missed by the NIC", now.missed, booked_missed_);
		for (const Gap &gap : store_.take_gaps())
			gaps_.add(gap);
		if (final)
			note_unwritten(now.packets() - written() - left_out_);
		store_.expire(live_ ? now_ns : std::min(now_ns, packet_time_ns_.load()));
		if (gaps_.has_grown())
			gaps_.trim(std::min(store_.span().first_ns, now_ns));
	} catch (const std::system_error &) {
		failure_ = failure_ ? failure_ : std::current_exception();
	}
}
