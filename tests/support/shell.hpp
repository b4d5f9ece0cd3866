// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Running the real tools.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>

struct Result {
	int status; // 128 plus the signal, if one ended it
	std::string out, err;
};

// A folder that lasts as long as the test program.
std::filesystem::path scratch();

std::string read_file(const std::filesystem::path &path);
std::filesystem::path write_file(const std::string &name, const std::string &content);

// Polls the condition, and is false if it has not come true in a generous time.
bool eventually(const std::function<bool()> &condition);

// A shell command that runs meanwhile. Signals reach it if it is one simple command.
class Process {
public:
	explicit Process(const std::string &command);
	Process(const Process &) = delete;
	Process &operator=(const Process &) = delete;
	~Process();

	[[nodiscard]] pid_t pid() const { return pid_; }
	[[nodiscard]] std::string out() const { return read_file(out_); }
	[[nodiscard]] std::string err() const { return read_file(err_); }
	[[nodiscard]] bool has_ended() const;
	void await_err(const std::string &text) const;

	Result wait();
	Result stop(int signal);

private:
	std::filesystem::path out_, err_;
	pid_t pid_ = 0;
};

Result run(const std::string &command);

// Returns the output, and throws unless the status is 0.
std::string sh(const std::string &command);
