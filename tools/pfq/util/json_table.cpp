// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/json_table.hpp"

#include <boost/algorithm/string/join.hpp>

#include <iostream>

#include "util/text.hpp"

std::string plain(const json::value &value)
{
	std::string text;

	if (value.is_string())
		return json::value_to<std::string>(value);
	if (value.is_array())
		for (const json::value &item : value.as_array())
			text += (text.empty() ? "" : ",") + plain(item);
	else if (!value.is_null())
		text = json::serialize(value);
	return text.empty() ? "-" : text;
}

void print_table(const std::string &indent, const json::array &objects,
		 std::initializer_list<Column> columns)
{
	std::vector<Cells> rows(objects.size() + 1);

	for (const Column &column : columns) {
		rows[0].emplace_back(column.heading);
		for (std::size_t i = 0; i < objects.size(); i++)
			rows[i + 1].push_back(plain(objects[i].at(column.key)));
	}
	if (!objects.empty())
		std::cout << '\n' << indent << boost::join(aligned(rows), "\n" + indent) << '\n';
}
