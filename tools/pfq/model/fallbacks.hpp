// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The packets that steering could place only by an address pair or a MAC pair, by their cause.
#pragma once

#include <boost/json/array.hpp>

#include <cstdint>
#include <map>
#include <string>

// Packets, by a cause as lang/state/fallbacks.h numbers it.
using FallbackCounts = std::map<std::uint32_t, std::uint64_t>;

// Such as "ESP", "protocol 89" or "EtherType 0x88b5".
std::string cause_name(std::uint32_t cause);

// Of each group in this network namespace.
std::map<unsigned, FallbackCounts> read_fallbacks();

// Objects with "ethertype" or "protocol", "name" and "packets", the commonest first.
boost::json::array fallbacks_to_json(const FallbackCounts &counts);

// One sentence, with the commonest causes from that JSON.
std::string describe_fallbacks(std::uint64_t total, const boost::json::array &causes);
