// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "host/namespaces.hpp"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <future>

#include "host/process.hpp"
#include "util/file.hpp"

namespace fs = std::filesystem;

std::vector<NetNamespace> net_namespaces()
{
	std::vector<NetNamespace> all;
	std::set<ino_t> seen;
	std::error_code gone;
	const auto add = [&](const fs::path &path, const std::string &name) {
		struct stat status = {};

		if (stat(path.c_str(), &status) == 0 && seen.insert(status.st_ino).second)
			all.push_back({ name.empty() ?
						"net:[" + std::to_string(status.st_ino) + "]" :
						name,
					path });
	};

	add("/proc/self/ns/net", "");
	for (const fs::directory_entry &named : fs::directory_iterator("/run/netns", gone))
		add(named, named.path().filename());
	for (const pid_t pid : all_processes())
		for (fs::directory_iterator task("/proc/" + std::to_string(pid) + "/task", gone);
		     task != fs::directory_iterator(); task.increment(gone))
			add(task->path() / "ns/net", "");
	return all;
}

void run_in(const NetNamespace &space, const std::function<void()> &action)
{
	const File file = File::try_open(space.path, O_RDONLY | O_NONBLOCK);
	const auto enter = [&] {
		if (setns(file.fd(), CLONE_NEWNET) != 0)
			throw std::system_error(errno, std::generic_category(),
						"only root can look into the namespace " +
							space.name);
		action();
	};

	if (file && ioctl(file.fd(), NS_GET_NSTYPE) == CLONE_NEWNET)
		std::async(std::launch::async, enter).get();
}
