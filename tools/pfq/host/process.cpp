// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "host/process.hpp"

#include <filesystem>
#include <fstream>
#include <sstream>

#include "util/text.hpp"

namespace fs = std::filesystem;

std::string process_file(pid_t pid, const std::string &name)
{
	std::ostringstream text;

	text << std::ifstream("/proc/" + std::to_string(pid) + "/" + name).rdbuf();
	return text.str();
}

// The state and the parent follow the command, which may itself hold anything.
pid_t parent_of(pid_t pid)
{
	const std::string stat = process_file(pid, "stat");
	std::istringstream fields(stat.substr(stat.rfind(')') + 1));
	char state = 0;
	pid_t parent = 0;

	fields >> state >> parent;
	return parent;
}

bool descends_from(pid_t pid, pid_t root)
{
	while (pid != 0 && pid != root)
		pid = parent_of(pid);
	return pid == root;
}

std::set<pid_t> all_processes()
{
	std::set<pid_t> pids;

	for (const fs::directory_entry &entry : fs::directory_iterator("/proc"))
		if (const auto pid = to_number(entry.path().filename().string()))
			pids.insert(static_cast<pid_t>(*pid));
	return pids;
}

std::optional<std::set<std::string>> open_files_of(pid_t pid)
{
	std::set<std::string> files;
	std::error_code error;

	for (fs::directory_iterator at("/proc/" + std::to_string(pid) + "/fd", error), end;
	     !error && at != end; at.increment(error)) {
		std::error_code unreadable;

		files.insert(fs::read_symlink(at->path(), unreadable));
		if (unreadable == std::errc::permission_denied)
			return std::nullopt;
	}
	return error == std::errc::permission_denied ? std::nullopt : std::optional(files);
}
