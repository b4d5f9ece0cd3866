// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The main thread of a command that reports each second until its time is up or a signal comes.
#pragma once

#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

using Seconds = std::chrono::duration<double>;

inline constexpr double ten_years = 3.2e8;

class Ticker {
public:
	enum class Event { second, nudge, hangup, end };

	// Blocks the signals that it waits for, so it comes before any other thread.
	explicit Ticker(Event on_sighup = Event::end);

	void start(Seconds duration);
	Event wait();
	[[nodiscard]] Seconds elapsed() const { return Clock::now() - start_; }

	// After the end: waits that long for another SIGINT or SIGTERM, and says whether one came.
	static bool insists(std::chrono::milliseconds patience);

	// These two are for any thread.
	static void nudge();
	static bool is_told_to_end();

private:
	using Clock = std::chrono::steady_clock;

	Event on_sighup_;
	sigset_t signals_{};
	Clock::time_point start_;
	Seconds duration_{}, tick_{ 1 };
};

// Makes a thread's waiting system calls fail with EINTR, until it has @ended.
void interrupt_until(pthread_t thread, const std::atomic<bool> &ended);

// For a step that can take long, such as a join that waits for a link. While this lasts, a SIGINT
// or SIGTERM that a Ticker has held back for half a second ends the process.
class Interruptible {
public:
	Interruptible();

private:
	std::jthread watcher_;
};
