// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Getting the pcap layer into a command, and finding out when that has not worked.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <optional>

#include "util/command.hpp"

void set_variable(const char *name, const std::string &value);

// Sets the environment. Throws if the command is known to ignore it.
void preload_layer(const Arguments &command);

// Looks out for a process that captures with a packet socket, and so gets all the traffic.
class BypassWatch {
public:
	struct Finding {
		pid_t pid;
		std::string cause;
	};

	// Before the command starts.
	BypassWatch();

	// Among @root and its descendants.
	std::optional<Finding> look(pid_t root);

private:
	// By their names in /proc/PID/fd, with when each was first seen, or nothing if it is of no
	// interest.
	std::map<std::string, std::optional<std::chrono::steady_clock::time_point>> sockets_;
};

// For a process that is about to become the command: another one watches it until it has a PFQ
// socket, and else says why not and kills the process that captures.
void leave_watcher();
