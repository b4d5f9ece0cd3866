// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A command may lack the rights to attach XDP, or be confined. So pfq exec attaches it beforehand.
#pragma once

#include "util/command.hpp"

// For each NIC or bond among @devices, or that @command names: gives it the xdp path if that is its
// default, and says why if it takes the tap path. The module keeps the program attached for the
// command's group.
void prepare_ports(const Arguments &devices, const Arguments &command);
