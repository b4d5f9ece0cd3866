// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Other processes, from /proc. What cannot be read, or has ended, is empty.
#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>

// Such as "maps" or "environ".
std::string process_file(pid_t pid, const std::string &name);

pid_t parent_of(pid_t pid);

// True for @root itself too.
bool descends_from(pid_t pid, pid_t root);

std::set<pid_t> all_processes();

// What its descriptors stand for, such as "/dev/pfq" or "socket:[123]". Nothing if that is hidden.
std::optional<std::set<std::string>> open_files_of(pid_t pid);
