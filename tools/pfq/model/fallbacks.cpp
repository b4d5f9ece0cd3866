// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/fallbacks.hpp"

#include <boost/json/object.hpp>
#include <boost/json/value_to.hpp>

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <vector>

#include "host/proc_table.hpp"

extern "C" {
#include "lang/state/fallbacks.h"
}

namespace {

constexpr std::size_t most_described = 5;

} // namespace

std::string cause_name(std::uint32_t cause)
{
	static const std::map<std::uint32_t, std::string> names{
		{ 0x0800, "IPv4" },
		{ 0x0806, "ARP" },
		{ 0x86dd, "IPv6" },
		{ 0x8809, "LACP" },
		{ 0x8847, "MPLS" },
		{ 0x8864, "PPPoE" },
		{ 0x88cc, "LLDP" },
		{ 0x88e5, "MACsec" },
		{ PFQ_BY_PROTOCOL | 1, "ICMP" },
		{ PFQ_BY_PROTOCOL | 6, "TCP" },
		{ PFQ_BY_PROTOCOL | 17, "UDP" },
		{ PFQ_BY_PROTOCOL | 47, "GRE" },
		{ PFQ_BY_PROTOCOL | 50, "ESP" },
		{ PFQ_BY_PROTOCOL | 58, "ICMPv6" },
		{ PFQ_BY_PROTOCOL | 132, "SCTP" },
	};
	std::ostringstream text;

	if (names.contains(cause))
		return names.at(cause);
	if (cause <= 1500)
		return "LLC";
	if ((cause & PFQ_BY_PROTOCOL) != 0)
		text << "protocol " << (cause & ~PFQ_BY_PROTOCOL);
	else
		text << "EtherType 0x" << std::hex << std::setfill('0') << std::setw(4) << cause;
	return text.str();
}

std::map<unsigned, FallbackCounts> read_fallbacks()
{
	std::map<unsigned, FallbackCounts> groups;

	for (const Row &row : proc_table("fallbacks"))
		groups[std::stoul(row.at("group"))]
		      [std::stoul(row.at("number")) |
		       (row.at("cause") == "protocol" ? PFQ_BY_PROTOCOL : 0)] +=
			std::stoull(row.at("packets"));
	return groups;
}

boost::json::array fallbacks_to_json(const FallbackCounts &counts)
{
	std::vector<std::pair<std::uint32_t, std::uint64_t>> sorted(counts.begin(), counts.end());
	boost::json::array causes;

	std::ranges::stable_sort(sorted, std::greater{},
				 &std::pair<std::uint32_t, std::uint64_t>::second);
	for (const auto &[cause, packets] : sorted)
		causes.push_back(boost::json::object{
			{ (cause & PFQ_BY_PROTOCOL) != 0 ? "protocol" : "ethertype",
			  cause & ~PFQ_BY_PROTOCOL },
			{ "name", cause_name(cause) },
			{ "packets", packets } });
	return causes;
}

std::string describe_fallbacks(std::uint64_t total, const boost::json::array &causes)
{
	std::string text = std::to_string(total) + " fell back to an address or MAC pair";

	for (std::size_t i = 0; i < std::min(causes.size(), most_described); i++) {
		const auto packets = causes[i].at("packets").to_number<std::uint64_t>();

		text += (i == 0 ? ": " : ", ") + std::to_string(packets) + " " +
			boost::json::value_to<std::string>(causes[i].at("name"));
		total -= std::min(total, packets);
	}
	return total != 0 && !causes.empty() ? text + ", " + std::to_string(total) + " others" :
					       text;
}
