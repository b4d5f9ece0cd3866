// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The host's CPUs, memory and processes, from /sys and /proc.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>

using Cpus = std::set<unsigned>;

inline constexpr unsigned last_cpu = 1023;
inline constexpr std::uint64_t huge_page_size = 2 << 20;
inline constexpr const char *huge_pages_file =
	"/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages";

// A file's first line, or nothing if it cannot be read.
std::string read_line(const std::filesystem::path &path);
void write_line(const std::filesystem::path &path, const std::string &line);

Cpus read_cpus(const std::filesystem::path &path);

// The CPUs of those threads that are kept to fewer than a process gets by default.
Cpus pinned_cpus(const std::string &pid);

std::string command_of(const std::string &pid);
bool is_running(const std::string &command);

// Empty unless the module is loaded.
std::string module_version();

struct HugePages {
	std::uint64_t total = 0, free = 0;
};

HugePages huge_pages();
