// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "host/proc_table.hpp"

#include <fstream>
#include <sstream>

std::vector<Row> proc_table(const std::string &name)
{
	return read_table("/proc/thread-self/net/pfq/" + name);
}

std::vector<Row> read_table(const std::string &path)
{
	std::ifstream lines(path);
	std::vector<Row> rows;
	std::string heading;

	std::getline(lines, heading);
	for (std::string line; std::getline(lines, line);) {
		std::istringstream columns(heading);
		std::istringstream values(line);

		rows.emplace_back();
		for (std::string column; columns >> column;)
			values >> rows.back()[column];
	}
	return rows;
}
