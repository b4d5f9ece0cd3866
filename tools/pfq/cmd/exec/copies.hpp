// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Child processes that run one command. Each has a process group of its own, so that a terminal's
// signals reach it only when they are passed on. A daemon that a copy leaves behind stands for it.
#pragma once

#include <chrono>
#include <csignal>
#include <optional>
#include <set>

#include "util/command.hpp"

// For exec and posix_spawn. It points into @words.
std::vector<char *> argv_of(Arguments &words);

class Copies {
public:
	using Clock = std::chrono::steady_clock;

	// The group that they are to join, and the id of a socket that is older than theirs.
	struct Place {
		int group;
		std::uint32_t socket;
	};

	struct Ending {
		unsigned number; // of the copy
		int how; // as waitpid() gives it
		std::optional<std::chrono::milliseconds>
			restart; // the wait before it, if there is one

		// Such as "copy 2 ended with status 1".
		[[nodiscard]] std::string cause() const;

		// The cause, and when the copy restarts.
		[[nodiscard]] std::string message() const;
	};

	// In the words, {} becomes a copy's number. Each starts with @mask as its signal mask.
	Copies(Arguments words, unsigned count, bool restarts, Place place, const sigset_t &mask);
	Copies(const Copies &) = delete;
	Copies &operator=(const Copies &) = delete;

	// Terminates those that still run, and waits for them.
	~Copies();

	// Starts those whose time has come.
	void start_due();
	void signal(int signal, bool with_children) const;

	// From now on, none is restarted.
	void stop();

	// Collects those that have ended.
	std::vector<Ending> reap();

	// Returns how many have been members of the group since they started, or have ended.
	std::size_t count_settled();

	// Whether there is a copy that runs or will be restarted.
	[[nodiscard]] bool any_remains() const;

	// If only daemons run, it forgets them and returns true.
	bool release_daemons();

	// Of the first that failed and was not restarted, as a shell would give it, or 0.
	[[nodiscard]] int status() const { return status_; }

private:
	enum class State { due, child, daemon, ended };

	struct Copy {
		unsigned number;
		std::string name; // by which its group knows it again
		State state = State::due;
		pid_t pid = 0;
		bool joined = false;
		unsigned runs = 0;
		Clock::time_point time; // when it started, or is to
		std::chrono::milliseconds delay{};
	};

	void start(Copy &copy);
	Ending end(Copy &copy, int how);
	Copy *daemon_that_ended();
	[[nodiscard]] std::set<pid_t> adopted() const;
	[[nodiscard]] std::set<std::uint64_t> workers_in_group() const;
	[[nodiscard]] std::size_t count(State state) const;

	Arguments words_;
	bool restarts_;
	Place place_;
	sigset_t mask_;
	std::set<pid_t> inherited_;
	std::vector<Copy> copies_;
	int status_ = 0;
};
