// SPDX-License-Identifier: GPL-2.0-only OR MIT
#pragma once

#include <map>
#include <string>
#include <vector>

using Row = std::map<std::string, std::string>;

// The rows of a table of /proc/net/pfq, each by column name.
std::vector<Row> proc_table(const std::string &name);

// Of a source, which may also name a queue.
inline std::string device_of(const std::string &source)
{
	return source.substr(0, source.find('/'));
}

// Any other file of columns under a heading line.
std::vector<Row> read_table(const std::string &path);
