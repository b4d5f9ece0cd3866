// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Child processes that run one command. Each has a process group of its own, so that a terminal's
// signals reach it only when they are passed on.
#pragma once

#include <csignal>
#include <map>

#include "util/command.hpp"

// For exec and posix_spawn. It points into @words.
std::vector<char *> argv_of(Arguments &words);

class Copies {
public:
	Copies() = default;
	Copies(const Copies &) = delete;
	Copies &operator=(const Copies &) = delete;

	// Terminates those that still run, and waits for them.
	~Copies();

	// In the words, {} becomes the number. The copy starts with @mask as its signal mask.
	void start(Arguments words, unsigned number, const sigset_t &mask);
	void signal(int signal, bool with_children) const;

	// Collects those that have ended.
	void reap();

	[[nodiscard]] std::size_t running() const { return numbers_.size(); }

	// Of the first that failed, as a shell would give it, or 0.
	[[nodiscard]] int status() const { return status_; }

	// Such as "copy 2 ended with status 1", of the latest to end.
	[[nodiscard]] const std::string &last_end() const { return last_end_; }

private:
	std::map<pid_t, unsigned> numbers_;
	int status_ = 0;
	std::string last_end_;
};
