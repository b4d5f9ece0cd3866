// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/capture/merger.hpp"

#include "util/ticker.hpp"

using namespace std::chrono_literals;

namespace {

constexpr auto hold_time = 100ms;
constexpr auto tick = 20ms;
constexpr auto patience = 3s; // with a reader that takes nothing
constexpr auto echo_time = 1s; // timeout(1) and shells send one signal twice

} // namespace

Merger::Merger(const std::string &path, std::uint32_t snaplen, unsigned workers)
	: file_(path, snaplen), sources_(workers)
{
	thread_ = std::thread([this] {
		try {
			write_all();
		} catch (...) {
			const std::scoped_lock guard(lock_);

			failure_ = std::current_exception();
			failed_ = true;
			has_room_.notify_all();
			Ticker::nudge();
		}
		ended_ = true;
	});
}

Merger::~Merger()
{
	call_off();
	thread_.join();
}

std::chrono::milliseconds Merger::period() const
{
	return std::max(tick, std::chrono::milliseconds(sources_.size()));
}

Merger::Run Merger::copy_of(const pfq::batch &batch, unsigned worker)
{
	const auto *start = reinterpret_cast<const std::uint8_t *>(&(*batch.begin()).header());
	const std::uint8_t *end = start;
	Run run{ .worker = worker };

	for (const pfq::packet packet : batch)
		end = packet.data() + packet.size();
	run.records.assign(start, end);
	run.packets.reserve(batch.size());
	for (pfq_batch rest{ run.records.data(), run.records.data() + run.records.size() };
	     const pfq_packet *packet = pfq_next(&rest);)
		run.packets.push_back(packet);
	if (!std::ranges::is_sorted(run.packets, {}, &pfq_packet::time_ns))
		std::ranges::stable_sort(run.packets, {}, &pfq_packet::time_ns);
	return run;
}

// A worker waits only with two runs here, of which the first is older than its watermark. So the
// waiting worker with the earliest watermark always has a run that can be written.
void Merger::add(unsigned worker, const pfq::batch &batch, Moment asked)
{
	Run run = batch.empty() || failed_ ? Run() : copy_of(batch, worker);
	std::unique_lock guard(lock_);
	Source &source = sources_[worker];
	const auto may_go_on = [&] { return held_ <= budget || source.runs < 2 || failed_; };

	source.asked = asked.steady;
	if (!run.packets.empty()) {
		run.taken = Clock::now();
		held_ += run.records.size();
		source.runs++;
		runs_.push_back(std::move(run));
	}
	if (waiting_ != 0 || !may_go_on())
		has_work_.notify_one();
	waiting_++;
	has_room_.wait(guard, may_go_on);
	waiting_--;
}

void Merger::close(unsigned worker)
{
	const std::scoped_lock guard(lock_);

	sources_[worker].asked = Clock::time_point::max();
	has_work_.notify_one();
}

Merger::Clock::time_point Merger::watermark() const
{
	return std::ranges::min(sources_, {}, &Source::asked).asked;
}

// Rather than keep a worker waiting, the hold time is waived.
bool Merger::oldest_is_due() const
{
	return !runs_.empty() &&
	       runs_.front().taken + (waiting_ != 0 && held_ > budget ? 0ms : hold_time) <=
		       watermark();
}

void Merger::write_up_to(std::uint64_t time_ns)
{
	while (!cursors_.empty() && cursors_.top().time_ns <= time_ns) {
		Cursor cursor = cursors_.top();
		const pfq::packet packet(*cursor.next++);

		cursors_.pop();
		if (has_ethernet_form(packet))
			file_.write({ packet, packet.header().len, cursor.time_ns });
		else
			left_out_++;
		if (cursor.next != cursor.end) {
			cursor.time_ns = (*cursor.next)->time_ns;
			cursors_.push(cursor);
		}
	}
}

void Merger::write_all()
{
	std::unique_lock guard(lock_);
	std::uint64_t popped = 0, known = 0; // runs, since the start

	for (bool done = false; !done;) {
		while (oldest_is_due()) {
			const Run &oldest = runs_.front();

			for (; known < popped + runs_.size(); known++) {
				const auto &packets = runs_[known - popped].packets;

				cursors_.push({ packets[0]->time_ns, known, packets.data(),
						packets.data() + packets.size() });
			}
			guard.unlock();
			write_up_to(oldest.packets.back()->time_ns);
			guard.lock();
			held_ -= oldest.records.size();
			sources_[oldest.worker].runs--;
			runs_.pop_front();
			popped++;
			has_room_.notify_all();
		}
		done = watermark() == Clock::time_point::max();
		guard.unlock();
		file_.flush();
		guard.lock();
		if (!done && !oldest_is_due() && watermark() != Clock::time_point::max())
			has_work_.wait_for(guard, tick);
	}
}

void Merger::call_off()
{
	file_.give_up();
	interrupt_until(thread_.native_handle(), ended_);
}

void Merger::finish()
{
	const auto start = Clock::now();
	auto progress = start;

	for (std::uint64_t bytes = 0; !ended_;) {
		const bool insists = Ticker::insists(5ms);
		const auto now = Clock::now();

		if (!file_.awaits_reader() || bytes != file_.bytes())
			progress = now;
		bytes = file_.bytes();
		if (now - progress > patience ||
		    (insists && file_.has_reader() && now - start > echo_time))
			call_off();
	}
}

void Merger::throw_failure() const
{
	if (failed_)
		std::rethrow_exception(failure_);
}
