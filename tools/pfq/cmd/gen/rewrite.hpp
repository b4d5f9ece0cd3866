// SPDX-License-Identifier: GPL-2.0-only OR MIT
#pragma once

#include <cstdint>
#include <span>

// Changes every unicast IP address, in tunnels too, in a way that depends only on it and on
// @round. Round 0 changes nothing, and checksums stay as right or as wrong as they were.
void rewrite_addresses(std::span<std::uint8_t> frame, std::uint64_t round);
