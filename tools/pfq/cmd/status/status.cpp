// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq status: the snapshot, for people.
#include <boost/algorithm/string.hpp>

#include <iostream>

#include "cmd/commands.hpp"
#include "cmd/status/prometheus.hpp"
#include "host/machine.hpp"
#include "host/namespaces.hpp"
#include "model/fallbacks.hpp"
#include "model/map_report.hpp"
#include "model/paths.hpp"
#include "util/text.hpp"

namespace {

constexpr std::size_t most_lines = 20, most_bytes = 2000; // of a program
constexpr std::size_t largest_in_metrics = 10; // of a distinct map

void print_field(const std::string &name, const std::string &text)
{
	std::cout << "  " << name << std::string(10 - name.size(), ' ')
		  << boost::replace_all_copy(text, "\n", "\n" + std::string(12, ' ')) << '\n';
}

std::string program_of(const json::value &group)
{
	if (!group.at("has_program").as_bool())
		return "none: every member gets every packet";
	if (group.at("program").is_null())
		return "shown only to the group's owner and to root";

	std::string text = boost::trim_copy(plain(group.at("program")));
	const auto line_end = boost::find_nth(text, "\n", most_lines - 1).begin() - text.begin();
	const std::size_t shown = std::min<std::size_t>(line_end, most_bytes);

	if (shown >= text.size())
		return text;
	return printable(text.substr(0, shown), true) + "\n... --json has all " +
	       std::to_string(text.size()) + " bytes";
}

void print_group(const json::value &group)
{
	const auto at = [&](const char *key) { return plain(group.at(key)); };
	json::array members = group.at("members").as_array();
	Cells sources, counters;

	for (const json::value &source : group.at("sources").as_array())
		sources.push_back(plain(source.at("source")) +
				  (source.at("promiscuous").as_bool() ? " (promiscuous)" : ""));
	for (const auto &[index, value] : group.at("counters").as_object())
		counters.push_back(std::string(index) + ": " + plain(value));

	std::cout << "\nGroup " << at("id") << ": " << at("policy") << ", direction "
		  << at("direction") << (group.at("exclusive").as_bool() ? ", exclusive" : "")
		  << (group.at("paused").as_bool() ? ", PAUSED" : "") << '\n';
	print_field("sources", sources.empty() ? "none" : boost::join(sources, ", "));
	print_field("program", program_of(group));
	print_field("packets", at("seen") + " seen = " + at("dropped") +
				       " dropped by the program + " + at("unclaimed") +
				       " steered to nobody + " + at("steered") + " steered");
	print_field("lost", at("queue_full") + " to full queues, " + at("abandoned") +
				    " left unread by members that have gone");
	print_field("also", at("to_host") + " given to the host, " + at("forwarded") +
				    " forwarded, " + at("forward_failed") + " not forwarded, " +
				    at("stray_fragments") + " stray fragments");
	if (number_at(group, "fallbacks") != 0)
		print_field("steering", describe_fallbacks(number_at(group, "fallbacks"),
							   group.at("fallback_causes").as_array()));
	if (!counters.empty())
		print_field("counters", boost::join(counters, ", "));
	for (json::value &member : members)
		if (member.at("observer").as_bool())
			member.as_object()["classes"] =
				member.at("classes").as_array().size() == PFQ_CLASS_CONTROL ?
					"observes all" :
					"observes " + plain(member.at("classes"));
	print_table("  ", members,
		    { { "Member", "socket" },
		      { "Index", "index" },
		      { "Weight", "weight" },
		      { "Classes", "classes" } });
	print_table("  ", group.at("sets").as_array(),
		    { { "Set", "name" },
		      { "Of", "kind" },
		      { "Entries", "entries" },
		      { "Bytes", "memory" } });
	print_maps("  ", group.at("maps").as_array());
}

void print_sockets(const json::array &sockets)
{
	json::array readers, senders;

	for (json::value socket : sockets) {
		json::object &cells = socket.as_object();

		cells["fill"] = std::to_string(fill_percent(socket)) + "%";
		cells["pages"] =
			number_at(socket, "page_size") >= huge_page_size ? "huge" : "small";
		cells["queue_kib"] = number_at(socket, "queue_size") >> 10;
		if (number_at(socket, "queue_size") != 0)
			readers.push_back(socket);
		if (!cells["egress"].is_null() || number_at(socket, "sent") != 0 ||
		    number_at(socket, "failed") != 0 || number_at(socket, "cancelled") != 0)
			senders.push_back(socket);
	}
	// clang-format off
	print_table("", readers, { { "Reader", "id" }, { "PID", "pid" }, { "Command", "command" },
		{ "Groups", "groups" }, { "Queue KiB", "queue_kib" }, { "Pages", "pages" },
		{ "Fill", "fill" }, { "Delivered", "delivered" }, { "Filtered", "filtered" },
		{ "Lost", "lost" }, { "Truncated", "truncated" } });
	print_table("", senders, { { "Sender", "id" }, { "PID", "pid" }, { "Command", "command" },
		{ "Egress", "egress" }, { "Sent", "sent" }, { "Filtered", "filtered" },
		{ "Bad length", "failed_length" }, { "No link", "failed_link" },
		{ "Dropped", "failed_dropped" }, { "Cancelled", "cancelled" } });
	// clang-format on
}

void print_devices(json::array devices)
{
	std::map<std::string, Cells> ports; // by bond

	for (json::value &device : devices) {
		device.as_object()["link"] = device.at("link").as_bool() ? "up" : "DOWN";
		if (!device.at("bond").is_null())
			ports[plain(device.at("bond"))].push_back(plain(device.at("name")));
	}
	// clang-format off
	print_table("", devices, { { "Device", "name" }, { "Link", "link" }, { "Path", "path" },
		{ "Packets", "packets" }, { "Kept from host", "kept_from_host" },
		{ "NIC missed", "nic_missed" }, { "NIC errors", "nic_errors" },
		{ "Stack dropped", "stack_dropped" }, { "Split", "split" }, { "Merged", "merged" } });
	// clang-format on
	for (const auto &[bond, names] : ports)
		std::cout << bond << " is a bond of " << boost::join(names, ", ") << '\n';
	for (const json::value &device : devices)
		if (!device.at("path_reason").is_null())
			std::cout << tap_notice(plain(device.at("name")),
						plain(device.at("path_reason")))
				  << '\n';
}

void print_status(const json::object &snapshot)
{
	if (snapshot.at("module").is_null()) {
		std::cout << "The pfq module is not loaded, so nothing is capturing.\n";
		return;
	}
	std::cout << "PFQ " << plain(snapshot.at("module")) << ". Of "
		  << snapshot.at("huge_pages").at("total") << " huge pages, "
		  << snapshot.at("huge_pages").at("free") << " are free.\n";
	print_devices(snapshot.at("devices").as_array());
	for (const json::value &group : snapshot.at("groups").as_array())
		print_group(group);
	if (snapshot.at("groups").as_array().empty())
		std::cout << "There is no group in this network namespace.\n";
	print_sockets(snapshot.at("sockets").as_array());
}

json::object whole_snapshot(Largest largest)
{
	json::object snapshot = take_snapshot();

	add_programs(snapshot, largest);
	add_path_reasons(snapshot);
	return snapshot;
}

// Those of other namespaces that have no PFQ socket are left out.
void print_all_namespaces(bool as_json, Largest largest)
{
	json::array all;

	for (const NetNamespace &space : net_namespaces())
		run_in(space, [&] {
			json::object snapshot = whole_snapshot(largest);

			snapshot["namespace"] = printable(space.name);
			if (all.empty() || !snapshot.at("sockets").as_array().empty())
				all.push_back(std::move(snapshot));
		});
	if (as_json) {
		std::cout << json::object{ { "namespaces", all } } << '\n';
		return;
	}
	for (const json::value &snapshot : all) {
		std::cout << (&snapshot == all.data() ? "" : "\n") << "Namespace "
			  << plain(snapshot.at("namespace")) << '\n';
		print_status(snapshot.as_object());
	}
}

} // namespace

int status_command(const Arguments &arguments)
{
	po::options_description described("Options");

	// clang-format off
	described.add_options()
		("json", "print one JSON object")
		("prometheus", "print metrics in Prometheus's text format")
		("all-namespaces", "also show each other network namespace that uses PFQ, for root")
		("largest", takes("N"), "list each map's N largest entries, for the group's owner and root");
	// clang-format on

	const auto options = Options::parse(
		arguments,
		"pfq status [--json | --prometheus] [OPTION]...\n\nShows the devices, "
		"groups and sockets, and every drop by its reason.",
		described);
	if (!options)
		return 0;
	if (options->has("json") && options->has("prometheus"))
		throw UsageError("choose one of --json and --prometheus");
	if (options->has("all-namespaces") && options->has("prometheus"))
		throw UsageError("metrics are of one namespace; run the command in each");

	const std::size_t largest = options->number("largest", 1, most_largest_entries, 0);

	if (options->has("all-namespaces")) {
		print_all_namespaces(options->has("json"), { largest, largest });
		return 0;
	}

	const json::object snapshot = whole_snapshot(
		{ largest == 0 && options->has("prometheus") ? largest_in_metrics : largest,
		  largest });

	if (options->has("json"))
		std::cout << snapshot << '\n';
	else if (options->has("prometheus"))
		print_prometheus(std::cout, snapshot);
	else
		print_status(snapshot);
	return 0;
}
