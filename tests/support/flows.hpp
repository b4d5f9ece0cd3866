// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Running pfq flows, and reading what it prints.
#pragma once

#include <boost/algorithm/string.hpp>

#include <cmath>
#include <map>
#include <sstream>

#include "recordings.hpp"

using Objects = std::vector<boost::json::object>;

inline Objects json_lines(const std::string &text)
{
	std::istringstream lines(text);
	Objects all;

	for (std::string line; std::getline(lines, line);)
		all.push_back(boost::json::parse(line).as_object());
	return all;
}

inline Objects flows_of(const std::vector<StampedFrame> &all, const std::string &options = "")
{
	return json_lines(sh("pfq flows -r " + write_timed("flows.pcap", all) + " " + options));
}

// The values of those keys, with spaces between.
inline std::string values(const boost::json::object &object, const std::string &keys)
{
	std::vector<std::string> words;

	for (std::string &word : boost::split(words, keys, boost::is_space())) {
		const boost::json::value &value = object.at(word);
		std::ostringstream text;

		if (value.is_double())
			text << value.as_double();
		else
			text << (value.is_string() ? std::string(value.as_string()) :
						     serialize(value));
		word = text.str();
	}
	return boost::join(words, " ");
}

inline std::vector<std::string> values(const Objects &objects, const std::string &keys)
{
	std::vector<std::string> all;

	all.reserve(objects.size());
	for (const boost::json::object &object : objects)
		all.push_back(values(object, keys));
	return all;
}

inline std::int64_t sum_of(const Objects &objects, std::initializer_list<const char *> keys)
{
	std::int64_t sum = 0;

	for (const boost::json::object &object : objects)
		for (const char *key : keys)
			sum += object.at(key).as_int64();
	return sum;
}

// So many seconds into the tests' captures, which begin at 2023-11-14T22:13:20Z.
inline std::uint64_t at(double seconds)
{
	return 1'700'000'000'000'000'000 + std::llround(seconds * 1e9);
}

// A packet each way for each flow. They are UDP, TCP and ICMP, in IPv4 and IPv6.
inline std::vector<Bytes> two_way_flows(unsigned count)
{
	using namespace frames;
	std::vector<Bytes> all;

	for (unsigned i = 0; i < count; i++) {
		const bool six = i % 2 != 0;
		const std::string client =
			six ? "2001:db8::" + std::to_string(i / 250) + ":" +
					std::to_string(i % 250) :
			      "10.1." + std::to_string(i / 250) + "." + std::to_string(i % 250);
		const std::string server = six ? "2001:db8:1::1" : "10.2.0.1";
		const std::array<std::pair<Layer, Layer>, 3> kinds{
			{ { udp(5000, 7000), udp(7000, 5000, payload(200)) },
			  { tcp(5000, 7000), tcp(7000, 5000, payload(200)) },
			  { icmp(six ? 128 : 8, 0, six ? 58 : 1),
			    icmp(six ? 129 : 0, 0, six ? 58 : 1) } }
		};

		all.push_back(ether(ip(client, server, kinds[i % 3].first)));
		all.push_back(ether(ip(server, client, kinds[i % 3].second)));
	}
	return all;
}
