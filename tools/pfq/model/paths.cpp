// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/paths.hpp"

#include "host/proc_table.hpp"
#include "util/text.hpp"

std::set<std::string> devices_of_group(int group)
{
	std::set<std::string> devices;

	for (const Row &row : proc_table("sources"))
		if (row.at("group") == std::to_string(group))
			devices.insert(device_of(row.at("source")));
	return devices;
}

PathReasons path_reasons(const pfq::socket &socket, const std::set<std::string> &devices)
{
	PathReasons reasons;

	for (const std::string &device : devices) {
		try {
			const pfq::path_info info = socket.explain_path(device);

			if (info.path == PFQ_INGRESS_TAP)
				reasons[printable(device)] = printable(info.reason);
		} catch (const pfq::error &error) {
			if (error.code() != std::errc::no_such_device)
				throw;
		}
	}
	return reasons;
}

std::string tap_notice(const std::string &device, const std::string &reason)
{
	return device + " takes the tap path: " + reason;
}
