// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/snapshot.hpp"

#include <pfq/pfq.hpp>

#include "host/machine.hpp"
#include "host/nic.hpp"
#include "host/proc_table.hpp"
#include "model/fallbacks.hpp"
#include "model/map_report.hpp"
#include "model/paths.hpp"
#include "util/text.hpp"

namespace {

const std::string &cell(const Row &row, const std::string &column)
{
	if (!row.contains(column))
		throw std::runtime_error("the loaded module is older than this command; reload it");
	return row.at(column);
}

std::uint64_t number(const Row &row, const std::string &column)
{
	return std::stoull(cell(row, column), nullptr, 0);
}

void copy_numbers(json::object &to, const Row &row, std::initializer_list<const char *> columns)
{
	for (const char *column : columns)
		to[column] = number(row, column);
}

json::object device_from(const Row &row)
{
	const Link link = find_link(cell(row, "device")).value_or(Link());
	json::object device{ { "name", printable(cell(row, "device")) },
			     { "path", cell(row, "path") },
			     { "path_reason", nullptr },
			     { "bond", nullptr },
			     { "link", link.up && link.carrier } };

	if (cell(row, "bond") != ":none")
		device["bond"] = printable(cell(row, "bond"));
	copy_numbers(device, row, { "groups", "packets", "kept_from_host", "split", "merged" });
	device["nic_missed"] = link.missed;
	device["nic_errors"] = link.errors;
	device["stack_dropped"] = link.dropped;
	return device;
}

json::object group_from(const Row &row)
{
	json::object group{ { "id", number(row, "group") },
			    { "pid", number(row, "pid") },
			    { "policy", cell(row, "policy") },
			    { "direction", cell(row, "direction") } };

	for (const char *flag : { "exclusive", "paused", "has_program" })
		group[flag] = number(row, flag) != 0;
	copy_numbers(group, row,
		     { "seen", "dropped", "unclaimed", "steered", "to_host", "stray_fragments",
		       "forwarded", "forward_failed", "queue_full", "abandoned", "fallbacks" });
	group["fallback_causes"] = json::array();
	group["program"] = nullptr;
	group["counters"] = json::object();
	group["maps"] = json::array();
	group["sets"] = json::array();
	group["sources"] = json::array();
	group["members"] = json::array();
	return group;
}

json::object socket_from(const Row &row)
{
	const std::string egress = cell(row, "egress");
	json::object socket{ { "id", number(row, "socket") },
			     { "pid", number(row, "pid") },
			     { "command", command_of(cell(row, "pid")) },
			     { "groups", json::array() },
			     { "worker", nullptr },
			     { "egress", nullptr } };

	if (egress != ":none")
		socket["egress"] = printable(egress);
	copy_numbers(socket, row,
		     { "queue_size", "page_size", "snaplen", "fill", "fill_limit", "offered",
		       "delivered", "filtered", "lost", "truncated", "bytes", "sent", "failed",
		       "failed_length", "failed_link", "cancelled" });
	socket["failed_dropped"] =
		number(row, "failed") - number(row, "failed_length") - number(row, "failed_link");
	return socket;
}

json::object member_from(const Row &row)
{
	json::array classes;

	for (unsigned n = 0; n < PFQ_CLASSES; n++)
		if ((number(row, "classes") & PFQ_CLASS_BIT(n)) != 0)
			classes.emplace_back(n);
	return { { "socket", number(row, "socket") },
		 { "weight", number(row, "weight") },
		 { "classes", classes },
		 { "index",
		   cell(row, "index") == "-1" ? json::value() : json::value(number(row, "index")) },
		 { "observer", number(row, "observer") != 0 } };
}

using ById = std::map<std::uint64_t, json::object>;

json::array values_of(ById &objects)
{
	json::array values;

	for (auto &[id, object] : objects)
		values.emplace_back(std::move(object));
	return values;
}

// The tables are read one after another, so one can name what another does not have.
void append(ById &objects, std::uint64_t id, const char *list, json::value item)
{
	if (objects.contains(id))
		objects[id][list].as_array().push_back(std::move(item));
}

// A worker that restarts gets its member index back, so this name outlasts its socket.
void name_worker(ById &sockets, const Row &member)
{
	const auto socket = sockets.find(number(member, "socket"));

	if (socket != sockets.end() && socket->second["worker"].is_null() &&
	    cell(member, "index") != "-1")
		socket->second["worker"] = cell(member, "group") + "/" + cell(member, "index");
}

json::array sets_of(const pfq::socket &socket, int group)
{
	std::vector<pfq_set_stats> all = socket.set_stats(group);
	json::array sets;

	std::ranges::sort(all, {}, [](const pfq_set_stats &set) { return std::string(set.name); });
	for (const pfq_set_stats &set : all)
		sets.push_back({ { "name", std::string(set.name) },
				 { "kind", set.kind == PFQ_SET_NAMES ? "names" : "networks" },
				 { "entries", set.entries },
				 { "memory", set.memory } });
	return sets;
}

void add_maps(json::array &maps, const pfq::socket &socket, int group, Largest largest)
{
	std::vector<pfq_map_stats> all = socket.map_stats(group);

	std::ranges::sort(all, {}, [](const pfq_map_stats &map) { return std::string(map.name); });
	for (const pfq_map_stats &stats : all)
		maps.push_back(map_to_json(stats));
	for (std::size_t i = 0; i < all.size(); i++) {
		const std::size_t count =
			all[i].kind == PFQ_MAP_KIND_DISTINCT ? largest.distinct : largest.other;
		LargestEntries entries(count);

		if (count == 0 || all[i].keys == 0)
			continue;
		socket.map(group, all[i].name).walk(std::ref(entries));
		maps[i].as_object()["largest"] = entries.to_json(all[i]);
	}
}

} // namespace

json::object take_snapshot()
{
	const std::string version = module_version();
	const HugePages pages = huge_pages();
	json::array devices;
	ById groups, sockets;

	for (const Row &row : proc_table("devices"))
		devices.emplace_back(device_from(row));
	for (const Row &row : proc_table("groups"))
		groups[number(row, "group")] = group_from(row);
	for (const auto &[id, counts] : read_fallbacks())
		if (groups.contains(id))
			groups[id]["fallback_causes"] = fallbacks_to_json(counts);
	for (const Row &row : proc_table("sockets"))
		sockets[number(row, "socket")] = socket_from(row);
	for (const Row &row : proc_table("sources"))
		append(groups, number(row, "group"), "sources",
		       { { "source", printable(cell(row, "source")) },
			 { "promiscuous", number(row, "promiscuous") != 0 } });
	for (const Row &row : proc_table("members")) {
		append(groups, number(row, "group"), "members", member_from(row));
		append(sockets, number(row, "socket"), "groups", number(row, "group"));
		name_worker(sockets, row);
	}
	return { { "module", version.empty() ? json::value() : json::value(version) },
		 { "huge_pages", { { "total", pages.total }, { "free", pages.free } } },
		 { "devices", devices },
		 { "groups", values_of(groups) },
		 { "sockets", values_of(sockets) } };
}

void add_programs(json::object &snapshot, Largest largest)
{
	std::optional<pfq::socket> socket;

	for (json::value &entry : snapshot["groups"].as_array()) {
		json::object &group = entry.as_object();
		const auto id = static_cast<int>(number_at(entry, "id"));

		try {
			if (!socket)
				socket = pfq::socket({ .flags = PFQ_OPEN_NO_QUEUE });

			const pfq_group_stats stats = socket->group_stats(id);

			for (unsigned n = 0; n < PFQ_COUNTERS; n++)
				if (stats.counters[n] != 0)
					group["counters"].as_object()[std::to_string(n)] =
						stats.counters[n];
			group["sets"] = sets_of(*socket, id);
			add_maps(group["maps"].as_array(), *socket, id, largest);
			if (stats.has_program != 0)
				group["program"] = printable(socket->program(id), true);
		} catch (const pfq::error &error) {
			const int code = error.code().value();

			if (code != EPERM && code != EACCES && code != ENOENT)
				throw;
		}
	}
}

void add_path_reasons(json::object &snapshot)
{
	std::set<std::string> named;
	PathReasons reasons;

	for (const Row &row : proc_table("sources"))
		named.insert(device_of(cell(row, "source")));
	try {
		if (!named.empty())
			reasons = path_reasons(pfq::socket({ .flags = PFQ_OPEN_NO_QUEUE }), named);
	} catch (const pfq::error &error) {
		if (error.code().value() != EPERM && error.code().value() != EACCES)
			throw;
	}
	for (json::value &device : snapshot["devices"].as_array())
		if (const auto found = reasons.find(plain(device.at("name")));
		    found != reasons.end())
			device.as_object()["path_reason"] = found->second;
}

unsigned fill_percent(const json::value &socket)
{
	return static_cast<unsigned>(100 * number_at(socket, "fill") /
				     std::max<std::uint64_t>(number_at(socket, "fill_limit"), 1));
}
