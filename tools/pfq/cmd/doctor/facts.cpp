// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/doctor/facts.hpp"

#include <pfq/pfq.hpp>

#include <algorithm>
#include <array>
#include <sstream>

#include "host/proc_table.hpp"
#include "model/fallbacks.hpp"
#include "model/snapshot.hpp"
#include "util/text.hpp"

extern "C" {
#include "pcap/irq.h"
}

namespace fs = std::filesystem;

namespace {

// Without the right to capture, the path is only a guess from the driver.
void add_module(Facts &facts)
{
	static constexpr std::array names{ "auto", "tap", "driver", "xdp" };

	try {
		const pfq::socket socket({ .flags = PFQ_OPEN_NO_QUEUE });
		const pfq::path_info info =
			socket.explain_path(facts.bond.value_or(facts.link).name);

		if (!facts.rebuilt)
			facts.path = names.at(info.path);
		facts.path_reason = info.reason;
	} catch (const pfq::error &error) {
		// That the caller may not capture says nothing against the module.
		if (error.code().value() != EPERM) {
			facts.module_error = error.what();
			return;
		}
	}
	facts.module_version = module_version();
}

void add_driver(Facts &facts, const fs::path &folder)
{
	std::error_code none;

	facts.driver = fs::read_symlink(folder / "device/driver/module", none).filename();
	facts.rebuilt =
		!facts.driver.empty() && fs::exists("/sys/module/pfq/holders/" + facts.driver);
	facts.path = facts.rebuilt ? "driver" : "tap";
}

void add_queues(Facts &facts, const fs::path &folder)
{
	std::vector<int> irqs(MAX_IRQS);

	irqs.resize(static_cast<std::size_t>(irq_list(facts.link.name.c_str(), irqs.data())));
	for (facts.queues = 0;; facts.queues++) {
		const fs::path queue = folder / ("queues/rx-" + std::to_string(facts.queues));

		if (!fs::exists(queue))
			break;
		if (read_line(queue / "rps_cpus").find_first_not_of("0,") != std::string::npos)
			facts.rps_files.push_back(queue / "rps_cpus");
	}
	irqs.resize(std::min<std::size_t>(irqs.size(), facts.queues));
	for (const int irq : irqs)
		facts.interrupts.push_back({ irq, read_cpus("/proc/irq/" + std::to_string(irq) +
							    "/smp_affinity_list") });
}

// A virtio NIC's node is that of the PCI function above it.
void add_cpus(Facts &facts, const fs::path &folder)
{
	facts.online = read_cpus("/sys/devices/system/cpu/online");
	for (const char *file : { "device/local_cpulist", "device/../local_cpulist" })
		if (facts.local.empty())
			facts.local = read_cpus(folder / file);
	std::erase_if(facts.local, [&](unsigned cpu) { return !facts.online.contains(cpu); });
	if (facts.local.empty())
		facts.local = facts.online;
	facts.irqbalance = is_running("irqbalance");
}

std::uint64_t offered_to(const json::value &member, const json::array &sockets)
{
	for (const json::value &socket : sockets)
		if (number_at(socket, "id") == number_at(member, "socket"))
			return number_at(socket, "offered");
	return 0;
}

Facts::Group group_from(const json::value &group, const json::array &sockets)
{
	Facts::Group facts{ .id = number_at(group, "id"),
			    .workers = 0,
			    .steers_by_queue = plain(group.at("program")).find("steer_rx_queue") !=
					       std::string::npos,
			    .steered = number_at(group, "steered"),
			    .fallbacks = number_at(group, "fallbacks") };
	double offered = 0, weights = 0, most_by_weight = 0;

	for (const json::value &member : group.at("members").as_array()) {
		if (member.at("index").is_null() || member.at("observer").as_bool())
			continue;

		const auto own = static_cast<double>(offered_to(member, sockets));
		const double weight = std::max(1.0, member.at("weight").to_number<double>());

		facts.workers++;
		offered += own;
		weights += weight;
		most_by_weight = std::max(most_by_weight, own / weight);
	}
	if (offered > 0)
		facts.busiest = most_by_weight * weights / offered;
	facts.fallback_text =
		describe_fallbacks(facts.fallbacks, group.at("fallback_causes").as_array());
	return facts;
}

// The groups on a bond capture from each of its ports.
void add_readers(Facts &facts, const json::object &snapshot)
{
	const std::string name = printable(facts.link.name);
	const auto covers = [&](const json::value &source) {
		const std::string device = device_of(plain(source.at("source")));

		return device == "any" || device == name ||
		       (facts.bond && device == printable(facts.bond->name));
	};
	std::set<std::uint64_t> members;
	std::set<std::string> pids;

	for (const json::value &device : snapshot.at("devices").as_array()) {
		if (plain(device.at("name")) != name)
			continue;
		facts.path = plain(device.at("path"));
		facts.split = number_at(device, "split");
		facts.merged = number_at(device, "merged");
	}
	for (const json::value &group : snapshot.at("groups").as_array()) {
		if (std::ranges::none_of(group.at("sources").as_array(), covers))
			continue;
		facts.groups.push_back(group_from(group, snapshot.at("sockets").as_array()));
		for (const json::value &member : group.at("members").as_array())
			members.insert(number_at(member, "socket"));
	}
	for (const json::value &socket : snapshot.at("sockets").as_array()) {
		const std::uint64_t size = number_at(socket, "queue_size");

		if (size == 0 || !members.contains(number_at(socket, "id")))
			continue;
		facts.readers++;
		pids.insert(plain(socket.at("pid")));
		if (size >= huge_page_size && number_at(socket, "page_size") < huge_page_size)
			facts.pages_missed += (size + huge_page_size - 1) / huge_page_size;
	}
	for (const std::string &pid : pids)
		facts.workers.merge(pinned_cpus(pid));
}

std::optional<Link> bond_above(const fs::path &folder)
{
	std::error_code none;

	if (!fs::exists(folder / "bonding_slave"))
		return std::nullopt;
	return find_link(fs::read_symlink(folder / "master", none).filename());
}

Facts facts_of(const std::string &device, const json::object &snapshot)
{
	const std::optional<Link> link = find_link(device);

	if (!link)
		throw std::runtime_error("there is no device '" + printable(device) +
					 "' in this network namespace; 'ip link' lists them");

	const fs::path folder = "/sys/class/net/" + link->name;
	Facts facts{ .link = *link, .settings = read_settings(link->name), .huge = huge_pages() };

	if (!fs::exists(folder))
		throw std::runtime_error(
			"/sys is that of another network namespace; enter this one "
			"with 'ip netns exec'");

	facts.bond = bond_above(folder);
	add_driver(facts, folder);
	add_module(facts);
	add_queues(facts, folder);
	add_cpus(facts, folder);
	add_readers(facts, snapshot);
	return facts;
}

// A bond is near the CPUs that its ports are near.
void add_ports(Facts &bond, const json::object &snapshot)
{
	const fs::path folder = "/sys/class/net/" + bond.link.name + "/bonding";
	std::istringstream names(read_line(folder / "slaves"));
	Cpus local;

	std::istringstream(read_line(folder / "mode")) >> bond.bond_mode;
	for (std::string name; names >> name;) {
		bond.ports.push_back(facts_of(name, snapshot));
		local.merge(Cpus(bond.ports.back().local));
	}
	if (!local.empty())
		bond.local = local;
}

} // namespace

Facts gather_facts(const std::string &device)
{
	json::object snapshot = take_snapshot();

	add_programs(snapshot, {});

	Facts facts = facts_of(device, snapshot);

	add_ports(facts, snapshot);
	return facts;
}
