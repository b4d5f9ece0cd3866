// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Why a device is on the tap path, as the commands report it.
#pragma once

#include <pfq/pfq.hpp>

#include <map>
#include <set>

// The devices of a group's sources, which may include "any".
std::set<std::string> devices_of_group(int group);

// By device, the cause and the cure. Those on a fast path are left out, as are "any" and any that
// have gone.
using PathReasons = std::map<std::string, std::string>;
PathReasons path_reasons(const pfq::socket &socket, const std::set<std::string> &devices);

// One line, for people.
std::string tap_notice(const std::string &device, const std::string &reason);
