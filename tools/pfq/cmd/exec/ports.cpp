// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/exec/ports.hpp"

#include <boost/algorithm/string.hpp>

#include <filesystem>
#include <iostream>

#include "host/nic.hpp"
#include "host/proc_table.hpp"
#include "model/paths.hpp"
#include "util/text.hpp"

namespace {

bool can_have_fast_path(const Link &link)
{
	const std::filesystem::path folder = "/sys/class/net/" + link.name;

	return link.up && (exists(folder / "device") || exists(folder / "bonding"));
}

// As in "eth0", "-ieth0", "--pcap=eth0", "pfq:eth0:eth1/3" and a shell's command line, but not in a
// path.
std::set<std::string> ports_in(const Arguments &words)
{
	std::set<std::string> ports;

	for (const std::string &word : words) {
		Arguments pieces;

		for (const std::string &piece :
		     boost::split(pieces, word, boost::is_any_of(" \t\n'\";=,:^"))) {
			const std::string source =
				piece.starts_with("-i") ? piece.substr(2) : piece;
			const std::string device = device_of(source);
			const bool is_path =
				source.find_first_not_of("0123456789", device.size() + 1) !=
				std::string::npos;

			if (const auto link = is_path ? std::nullopt : find_link(device);
			    link && can_have_fast_path(*link))
				ports.insert(link->name);
		}
	}
	return ports;
}

bool wants_default_path()
{
	const char *setting = getenv("PFQ_INGRESS");
	const std::string path =
		boost::to_lower_copy(boost::trim_copy(std::string(setting ? setting : "")));

	return path.empty() || path == "auto";
}

} // namespace

void prepare_ports(const Arguments &devices, const Arguments &command)
{
	std::set<std::string> ports = ports_in({ command.begin() + 1, command.end() });

	for (const std::string &device : devices)
		if (!find_link(device))
			throw std::runtime_error(
				"there is no device '" + printable(device) +
				"' in this network namespace; 'ip link' lists them");
	ports.merge(ports_in(devices));
	if (ports.empty() || !wants_default_path())
		return;
	try {
		pfq::socket socket({ .flags = PFQ_OPEN_NO_QUEUE });
		pfq::join_options join{ .policy = PFQ_POLICY_PRIVATE, .flags = PFQ_JOIN_PAUSED };

		for (const std::string &port : ports)
			if (socket.explain_path(port).path == PFQ_INGRESS_XDP)
				join.sources.push_back(port);
		if (!join.sources.empty())
			socket.join(pfq::any_group, join);
		for (const auto &[port, reason] : path_reasons(socket, ports))
			std::cerr << "pfq: " + tap_notice(port, reason) + "\n";
	} catch (const pfq::error &) {
		// The command may have rights that this process lacks. If not, it reports the same
		// error.
		return;
	}
}
