// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Sends records to one collector, from a thread of its own. While the collector is away they wait
// in a queue, and what does not fit there is counted as missed.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "flows/collector_link.hpp"
#include "flows/ipfix.hpp"
#include "flows/packet.hpp"

class Exporter {
public:
	static constexpr std::size_t capacity = 1 << 19, memory = capacity * sizeof(OneWayRecord);

	Exporter(const std::string &address, std::uint32_t domain);
	Exporter(const Exporter &) = delete;
	Exporter &operator=(const Exporter &) = delete;
	~Exporter() { finish(); }

	// From any thread. If it @may_wait for room, it does so only while the collector takes
	// records.
	void add(std::span<const OneWayRecord> records, bool may_wait);

	// Sends what is left, unless the collector takes nothing for 3 seconds.
	void finish();

	[[nodiscard]] std::uint64_t sent() const { return sent_; }
	[[nodiscard]] std::uint64_t missed() const { return missed_; }

private:
	using Clock = std::chrono::steady_clock;

	[[nodiscard]] bool is_away() const;
	bool gives_up();
	bool refill();
	void send_message();
	void pace();
	void note_failure(const std::string &cause);
	void attempt(const std::function<void()> &action);
	void run();

	const std::string address_;

	// The thread's.
	CollectorLink link_;
	IpfixEncoder encoder_;
	std::vector<OneWayRecord> taken_;
	std::size_t backlog_ = 0, since_templates_ = 0;
	Clock::time_point templates_due_, failed_at_, next_burst_;
	bool reported_ = false;

	std::mutex lock_; // guards the queue
	std::condition_variable has_work_, has_room_;
	std::deque<OneWayRecord> queue_;

	std::atomic<Clock::time_point> healthy_at_ = Clock::now();
	std::atomic<bool> finishing_ = false;
	std::atomic<std::uint64_t> sent_ = 0, missed_ = 0;
	std::thread thread_;
};

// A meter's way to an exporter.
class ExportFeed final : public FlowListener {
public:
	// No packet is lost by waiting if they come from a file, or the capture has stopped.
	ExportFeed(Exporter &exporter, bool may_wait) : exporter_(exporter), may_wait_(may_wait) {}

	void ended(const Flow &flow, EndReason reason) override;
	void advance(std::uint64_t /*now_ns*/) override { flush(); }
	void stopping() override { may_wait_ = true; }
	void close() override { flush(); }

private:
	void flush();

	Exporter &exporter_;
	bool may_wait_;
	std::vector<OneWayRecord> records_;
};
