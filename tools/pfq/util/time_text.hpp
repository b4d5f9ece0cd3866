// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Times and ages, to and from text. All are in nanoseconds, and times count from the Unix epoch.
#pragma once

#include <cstdint>
#include <string>

std::uint64_t wall_clock_ns();

// RFC 3339 in UTC, with that many digits of the second's fraction.
std::string utc_text(std::uint64_t time_ns, int digits = 9);
void append_utc_text(std::string &to, std::uint64_t time_ns, int digits);

// These two throw std::invalid_argument with the cause.

// Such as "90s", "1.5 hours" or "1d 12h".
std::uint64_t parse_age(const std::string &text);

// RFC 3339, a local date or time or both, epoch seconds, or an age before @now_ns.
std::uint64_t parse_time(const std::string &text, std::uint64_t now_ns);
