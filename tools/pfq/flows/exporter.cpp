// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "flows/exporter.hpp"

#include <unistd.h>

#include <iostream>

#include "util/file.hpp"
#include "util/text.hpp"

using namespace std::chrono_literals;

namespace {

constexpr std::chrono::milliseconds patience = 3s, retry_period = 500ms, gathering_time = 200ms,
				    template_period = 10s;
constexpr std::size_t records_at_once = 512, messages_per_template = 32;

// A collector's socket holds about a hundred datagrams, and nothing tells of those that it drops.
// So they go in short bursts: at a gentle rate, or as fast as clears the backlog in 5 seconds.
constexpr std::size_t burst = 8, records_per_message = 26;
constexpr double least_message_rate = 2000, seconds_for_backlog = 5;

} // namespace

Exporter::Exporter(const std::string &address, std::uint32_t domain)
	: address_(printable(address)), link_(address), encoder_(domain), thread_([this] { run(); })
{
}

bool Exporter::is_away() const
{
	return Clock::now() - healthy_at_.load() > patience;
}

bool Exporter::gives_up()
{
	if (link_.is_open() && link_.has_progressed())
		healthy_at_ = Clock::now();
	return finishing_ && is_away();
}

void Exporter::add(std::span<const OneWayRecord> records, bool may_wait)
{
	std::unique_lock guard(lock_);

	while (may_wait && queue_.size() + records.size() > capacity && !is_away())
		has_room_.wait_for(guard, gathering_time);

	const std::size_t fitting = std::min(records.size(), capacity - queue_.size());

	queue_.insert(queue_.end(), records.begin(),
		      records.begin() + static_cast<std::ptrdiff_t>(fitting));
	missed_ += records.size() - fitting;
	if (queue_.size() >= records_at_once)
		has_work_.notify_one();
}

void Exporter::finish()
{
	if (!thread_.joinable())
		return;
	{
		const std::scoped_lock guard(lock_);

		healthy_at_ = Clock::now();
		finishing_ = true;
		has_work_.notify_one();
	}
	thread_.join();
}

// Tops up the records in hand. False if there are none.
bool Exporter::refill()
{
	std::unique_lock guard(lock_);

	if (taken_.empty())
		has_work_.wait_for(guard, gathering_time,
				   [&] { return queue_.size() >= records_at_once || finishing_; });

	const auto end = queue_.begin() + std::min<std::ptrdiff_t>(std::ssize(queue_),
								   records_at_once - taken_.size());

	taken_.insert(taken_.end(), queue_.begin(), end);
	queue_.erase(queue_.begin(), end);
	backlog_ = queue_.size();
	has_room_.notify_all();
	return !taken_.empty();
}

void Exporter::pace()
{
	const double rate =
		std::max(least_message_rate,
			 static_cast<double>(backlog_) / records_per_message / seconds_for_backlog);

	if (link_.is_tcp() || since_templates_ % burst != 0)
		return;
	std::this_thread::sleep_until(next_burst_);
	next_burst_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(burst / rate * 1s);
}

// Records stay in hand until their whole message has been taken.
void Exporter::send_message()
{
	const bool is_new = !link_.is_open();

	if (is_new)
		link_.open();
	if (is_new && link_.is_tcp())
		encoder_.restart();
	if (is_new || (!link_.is_tcp() && (since_templates_ == messages_per_template ||
					   Clock::now() >= templates_due_))) {
		since_templates_ = 0;
		templates_due_ = Clock::now() + template_period;
	}
	pace();

	const std::size_t count = encoder_.encode(taken_, link_.room(), since_templates_++ == 0);

	for (ByteView rest = encoder_.message(); !rest.empty();
	     rest = rest.subspan(link_.send(rest, count)))
		if (gives_up())
			return;
	taken_.erase(taken_.begin(), taken_.begin() + static_cast<std::ptrdiff_t>(count));
	sent_ += count;
	// UDP hears of a refusal only later, so one datagram that goes out proves nothing.
	if (!link_.is_tcp() && Clock::now() - failed_at_ < 3 * retry_period)
		return;
	healthy_at_ = Clock::now();
	if (std::exchange(reported_, false) && is_writable(STDERR_FILENO))
		std::cerr << "pfq: the collector " + address_ + " is back\n";
}

void Exporter::note_failure(const std::string &cause)
{
	const std::uint64_t lost = link_.close();

	sent_ -= lost;
	missed_ += lost;
	if (!std::exchange(reported_, true) && is_writable(STDERR_FILENO))
		std::cerr << "pfq: the collector " + address_ + " is away: " + cause + '\n';
}

void Exporter::attempt(const std::function<void()> &action)
{
	try {
		action();
	} catch (const std::system_error &error) {
		note_failure(error.code().message());
		failed_at_ = Clock::now();
		if (!taken_.empty())
			std::this_thread::sleep_for(retry_period);
	}
}

void Exporter::run()
{
	while (!gives_up()) {
		const bool is_last = finishing_;
		bool is_settled = true;

		if (refill()) {
			attempt([&] { send_message(); });
			continue;
		}
		if (!is_last)
			healthy_at_ = Clock::now();
		else
			std::this_thread::sleep_for(10ms);
		attempt([&] { is_settled = !link_.is_open() || link_.is_settled(); });
		if (is_last && is_settled)
			return;
	}
	note_failure("it takes nothing");
	missed_ += taken_.size() + queue_.size();
}

void ExportFeed::ended(const Flow &flow, EndReason reason)
{
	split_flow(flow, reason, records_);
	if (records_.size() >= records_at_once)
		flush();
}

void ExportFeed::flush()
{
	if (!records_.empty())
		exporter_.add(records_, may_wait_);
	records_.clear();
}
