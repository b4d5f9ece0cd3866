// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/ticker.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <condition_variable>
#include <mutex>

namespace {

constexpr int nudge_signal = SIGUSR1;

std::atomic<bool> has_ended = false;

// SIGINT, SIGTERM or 0.
int pending_stop()
{
	sigset_t pending{};

	sigpending(&pending);
	return sigismember(&pending, SIGINT) != 0  ? SIGINT :
	       sigismember(&pending, SIGTERM) != 0 ? SIGTERM :
						     0;
}

void die_of(int signal)
{
	sigset_t one{};

	sigaddset(&one, signal);
	std::signal(signal, SIG_DFL);
	pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
}

void watch_for_stop(const std::stop_token &over)
{
	std::condition_variable_any never;
	std::mutex mutex;
	std::unique_lock lock(mutex);

	for (int signal = 0; !never.wait_for(lock, over, std::chrono::milliseconds(500),
					     [&] { return over.stop_requested(); });
	     signal = pending_stop())
		if (signal != 0)
			die_of(signal);
}

} // namespace

Ticker::Ticker(Event on_sighup) : on_sighup_(on_sighup)
{
	for (const int signal : { SIGINT, SIGTERM, SIGHUP, SIGPIPE, nudge_signal })
		sigaddset(&signals_, signal);
	pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

void Ticker::start(Seconds duration)
{
	start_ = Clock::now();
	duration_ = duration;
}

Ticker::Event Ticker::wait()
{
	for (;;) {
		const auto left = std::chrono::ceil<std::chrono::nanoseconds>(
			std::max<Seconds>(std::min(tick_, duration_) - elapsed(), Seconds(0)));
		const timespec timeout{ left.count() / std::nano::den,
					left.count() % std::nano::den };
		const int signal = sigtimedwait(&signals_, nullptr, &timeout);

		if (signal == nudge_signal)
			return Event::nudge;
		if (signal == SIGHUP && on_sighup_ != Event::end)
			return on_sighup_;
		if (signal < 0 && errno == EINTR)
			continue;
		if (signal > 0 || tick_ >= duration_) {
			has_ended = true;
			return Event::end;
		}
		tick_ = Seconds(std::floor(elapsed().count()) + 1);
		return Event::second;
	}
}

bool Ticker::insists(std::chrono::milliseconds patience)
{
	const std::chrono::nanoseconds left = patience;
	const timespec timeout{ left.count() / std::nano::den, left.count() % std::nano::den };
	sigset_t signals{};

	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	return sigtimedwait(&signals, nullptr, &timeout) > 0;
}

bool Ticker::is_told_to_end()
{
	return has_ended || pending_stop() != 0;
}

void Ticker::nudge()
{
	kill(getpid(), nudge_signal);
}

// A signal can come just before the system call that it is meant for, so it is repeated.
void interrupt_until(pthread_t thread, const std::atomic<bool> &ended)
{
	struct sigaction action {};

	action.sa_handler = [](int) {};
	sigaction(SIGURG, &action, nullptr);
	while (!ended) {
		pthread_kill(thread, SIGURG);
		std::this_thread::sleep_for(std::chrono::milliseconds(1));
	}
}

Interruptible::Interruptible() : watcher_(watch_for_stop) {}
