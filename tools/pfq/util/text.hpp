// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Text on its way in and out.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

// Decimal or hex, with an optional K, M or G.
std::optional<std::uint64_t> to_number(std::string_view text);

// Bytes, as in 512, 1.5G or 2TiB. KB, MB and so on are powers of 1,000, and the rest of 1,024.
std::optional<std::uint64_t> to_size(const std::string &text);
std::string size_text(std::uint64_t bytes);

// A list such as 0,2,4-7, and the way back.
std::optional<std::vector<unsigned>> to_numbers(const std::string &list, unsigned most);
std::string to_list(const std::set<unsigned> &numbers);

// Without a byte order mark. Throws if it is longer, or is not text.
std::string read_text(const std::string &path, std::size_t most);

// Valid UTF-8 that cannot command a terminal. With @lines, newlines and tabs stay.
std::string printable(const std::string &text, bool lines = false);

// As one word for a shell.
std::string shell_word(const std::string &text);

// Lines of aligned columns, from a heading and rows. A column of numbers is set to the right.
using Cells = std::vector<std::string>;
std::vector<std::string> aligned(const std::vector<Cells> &rows);
