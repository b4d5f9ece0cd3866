// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The file of pfq serve.
#pragma once

#include <linux/pfq.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "util/command.hpp"

struct GroupConfig {
	// What a running group cannot change.
	struct Fixed {
		pfq_direction direction = PFQ_DIRECTION_IN;
		pfq_ingress ingress = PFQ_INGRESS_AUTO;
		bool exclusive = false, promiscuous = true;
		std::uint64_t key = 0;

		bool operator==(const Fixed &) const = default;
	};
	struct Egress {
		unsigned weight = 1;
		std::uint64_t classes = PFQ_CLASS_BIT(PFQ_CLASS_DEFAULT);

		bool operator==(const Egress &) const = default;
	};

	Fixed fixed;
	std::vector<std::string> sources;
	std::string program = default_program;
	std::set<std::string> destinations; // the devices that the program forwards to
	std::string filter;
	std::map<std::string, Egress> egress; // by device

	bool operator==(const GroupConfig &) const = default;
};

using Config = std::map<int, GroupConfig>;

// Checks all that can be checked without the module. An error names the file and the line.
Config read_config(const std::string &path);
