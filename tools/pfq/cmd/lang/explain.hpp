// SPDX-License-Identifier: GPL-2.0-only OR MIT
#pragma once

#include "engine/offline_group.hpp"

// Runs the group on one frame, and prints how it was parsed, what it met and where it went.
void explain_frame(OfflineGroup &group, const pfq_frame &frame);
