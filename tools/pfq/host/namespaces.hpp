// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The host's network namespaces.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

struct NetNamespace {
	std::string name; // as 'ip netns' has it, or else such as "net:[4026531840]"
	std::filesystem::path path;
};

// Those that have a name or a thread in them, and that this user may see. Its own is the first.
std::vector<NetNamespace> net_namespaces();

// Runs the action on a thread in that namespace, unless the namespace has gone.
void run_in(const NetNamespace &space, const std::function<void()> &action);
