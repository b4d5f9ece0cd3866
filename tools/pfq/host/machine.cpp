// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "host/machine.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>

#include "util/text.hpp"

namespace fs = std::filesystem;

namespace {

Cpus affinity_of(const std::string &thread)
{
	cpu_set_t allowed;
	Cpus cpus;

	if (sched_getaffinity(std::stoi(thread), sizeof(allowed), &allowed) == 0)
		for (unsigned cpu = 0; cpu <= last_cpu; cpu++)
			if (CPU_ISSET(cpu, &allowed))
				cpus.insert(cpu);
	return cpus;
}

} // namespace

std::string read_line(const fs::path &path)
{
	std::ifstream file(path);
	std::string line;

	std::getline(file, line);
	return line;
}

void write_line(const fs::path &path, const std::string &line)
{
	if (!(std::ofstream(path) << line << std::endl))
		throw std::system_error(errno, std::generic_category());
}

Cpus read_cpus(const fs::path &path)
{
	const auto cpus = to_numbers(read_line(path), UINT16_MAX).value_or(std::vector<unsigned>());

	return { cpus.begin(), cpus.end() };
}

// With isolcpus, the default is fewer than all.
Cpus pinned_cpus(const std::string &pid)
{
	const Cpus usual = affinity_of("1");
	std::error_code gone;
	Cpus pinned;

	for (fs::directory_iterator thread("/proc/" + pid + "/task", gone);
	     thread != fs::directory_iterator(); thread.increment(gone))
		if (Cpus cpus = affinity_of(thread->path().filename());
		    !std::ranges::includes(cpus, usual))
			pinned.merge(cpus);
	return pinned;
}

std::string command_of(const std::string &pid)
{
	return printable(read_line("/proc/" + pid + "/comm"));
}

bool is_running(const std::string &command)
{
	return std::ranges::any_of(fs::directory_iterator("/proc"), [&](const auto &process) {
		return read_line(process.path() / "comm") == command;
	});
}

std::string module_version()
{
	return read_line("/sys/module/pfq/version");
}

HugePages huge_pages()
{
	const auto count = [](const char *name) {
		return to_number(read_line(fs::path(huge_pages_file).replace_filename(name)))
			.value_or(0);
	};
	const std::uint64_t unused = count("free_hugepages");

	return { count("nr_hugepages"), unused - std::min(unused, count("resv_hugepages")) };
}
