// SPDX-License-Identifier: GPL-2.0-only OR MIT
// JSON values as text for people.
#pragma once

#include <boost/json.hpp>

#include <cstdint>
#include <string>

namespace json = boost::json;

inline std::uint64_t number_at(const json::value &object, const char *key)
{
	return object.at(key).to_number<std::uint64_t>();
}

// A string as it is, a list joined by commas, null as "-", and anything else as in JSON.
std::string plain(const json::value &value);

struct Column {
	const char *heading, *key;
};

// After an empty line, unless there are no objects.
void print_table(const std::string &indent, const json::array &objects,
		 std::initializer_list<Column> columns);
