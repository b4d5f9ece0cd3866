// SPDX-License-Identifier: GPL-2.0-only OR MIT
#pragma once

#include <string>

#include "frames.hpp"

// Sends from an AF_XDP socket in copy mode, and asks for the time of sending. False before
// Linux 6.11, which cannot be asked this way.
[[nodiscard]] bool send_asking_for_time(const std::string &device, const Bytes &frame);
