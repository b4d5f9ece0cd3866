// SPDX-License-Identifier: GPL-2.0-only OR MIT
#pragma once

#include "model/snapshot.hpp"

// Prints the snapshot as metrics in Prometheus's text format.
void print_prometheus(std::ostream &out, json::object snapshot);
