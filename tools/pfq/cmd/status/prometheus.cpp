// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The snapshot in Prometheus's text format.
#include <boost/algorithm/string.hpp>

#include <ostream>

#include "cmd/status/prometheus.hpp"
#include "util/metrics.hpp"

namespace {

// With several series, each has its own value of the label "reason".
struct Metric {
	struct Series {
		const char *key, *reason;
	};

	std::string name, help;
	std::vector<Series> series;
};

struct Subject {
	std::string name;
	std::vector<std::pair<const char *, const char *>> labels; // each with its key
	std::vector<Metric> metrics;
};

std::vector<Subject> subjects()
{
	// clang-format off
	return {
		{ "device", { { "device", "name" }, { "path", "path" } }, {
			{ "link_up", "Whether the device is up and has a carrier.", { { "link" } } },
			{ "packets_total", "Packets that reached PFQ.", { { "packets" } } },
			{ "kept_from_host_total", "Packets that the host did not get.", { { "kept_from_host" } } },
			{ "split_total", "Merged frames that were split again.", { { "split" } } },
			{ "merged_total", "Merged frames that could not be split again.", { { "merged" } } },
			{ "drops_total", "Incoming packets that the NIC or the host's stack dropped.",
			  { { "nic_missed", "nic_missed" }, { "nic_errors", "nic_errors" }, { "stack_dropped", "stack" } } },
		} },
		{ "group", { { "group", "id" } }, {
			{ "members", "Sockets in the group.", { { "members" } } },
			{ "sources", "Sources that the group is bound to.", { { "sources" } } },
			{ "paused", "Whether the group is paused.", { { "paused" } } },
			{ "seen_total", "Packets that the program ran on.", { { "seen" } } },
			{ "steered_total", "Packets that went to a member.", { { "steered" } } },
			{ "to_host_total", "Packets that the program gave to the host.", { { "to_host" } } },
			{ "forwarded_total", "Copies that the program sent on devices.", { { "forwarded" } } },
			{ "stray_fragments_total", "Fragments whose first was not seen.", { { "stray_fragments" } } },
			{ "fallbacks_total", "Packets that steering placed by an address or MAC pair, for want of more.", { { "fallbacks" } } },
			{ "drops_total", "Packets that no member read, and copies that were not sent.",
			  { { "dropped", "program" }, { "unclaimed", "unclaimed" }, { "forward_failed", "forward_failed" },
			    { "queue_full", "queue_full" }, { "abandoned", "abandoned" } } },
		} },
		{ "socket", { { "worker", "worker" }, { "command", "command" }, { "groups", "groups" } }, {
			{ "queue_bytes", "Size of the queue.", { { "queue_size" } } },
			{ "page_bytes", "Size of the smallest page under the queue.", { { "page_size" } } },
			{ "fill_bytes", "What waits for the reader.", { { "fill" } } },
			{ "fill_limit_bytes", "The fill at which packets are lost.", { { "fill_limit" } } },
			{ "delivered_total", "Packets put in the queue, or passed to the egress device.", { { "delivered" } } },
			{ "delivered_bytes_total", "Their length on the wire.", { { "bytes" } } },
			{ "truncated_total", "Packets that were delivered, but not whole.", { { "truncated" } } },
			{ "sent_total", "Frames sent.", { { "sent" } } },
			{ "drops_total", "Packets that were not delivered or not sent.",
			  { { "filtered", "filter" }, { "lost", "queue_full" }, { "failed_length", "send_length" },
			    { "failed_link", "send_link" }, { "failed_dropped", "send_dropped" }, { "cancelled", "send_cancelled" } } },
		} },
	};
	// clang-format on
}

std::string label(const std::string &name, std::string value)
{
	boost::replace_all(value, "\\", "\\\\");
	boost::replace_all(value, "\"", "\\\"");
	return name + "=\"" + value + "\"";
}

std::string value_of(const json::value &value)
{
	if (value.is_bool())
		return value.as_bool() ? "1" : "0";
	return value.is_array() ? std::to_string(value.as_array().size()) : plain(value);
}

void print_metric(std::ostream &out, const Subject &subject, const Metric &metric,
		  const json::array &objects)
{
	const std::string name = "pfq_" + subject.name + "_" + metric.name;

	print_metric_heading(out, name, metric.help);
	for (const json::value &object : objects) {
		std::vector<std::string> labels;

		labels.reserve(subject.labels.size());
		for (const auto &[own, key] : subject.labels)
			labels.push_back(label(own, plain(object.at(key))));
		for (const auto &[key, reason] : metric.series)
			out << name << '{' << boost::join(labels, ",")
			    << (reason ? "," + label("reason", reason) : "") << "} "
			    << value_of(object.at(key)) << '\n';
	}
}

void print_single(std::ostream &out, const std::string &name, const std::string &help,
		  const json::value &value)
{
	print_metric_heading(out, name, help);
	out << name << ' ' << value_of(value) << '\n';
}

// The maps or the sets of all groups, each with its group's id.
json::array gather(const json::array &groups, const char *key)
{
	json::array all;

	for (const json::value &group : groups)
		for (const json::value &item : group.at(key).as_array())
			all.emplace_back(item).as_object()["group"] = group.at("id");
	return all;
}

// The fields of an entry's key are its labels.
void print_largest(std::ostream &out, const json::array &maps)
{
	print_metric_heading(out, "pfq_map_largest_value",
			     "The values of a map's largest entries.");
	for (const json::value &map : maps) {
		if (map.at("largest").is_null())
			continue;
		for (const json::value &entry : map.at("largest").as_array()) {
			out << "pfq_map_largest_value{" << label("group", plain(map.at("group")))
			    << ',' << label("map", plain(map.at("name")));
			for (const json::value &field : map.at("key").as_array())
				out << ','
				    << label(plain(field), plain(entry.at(field.as_string())));
			out << "} " << entry.at("value") << '\n';
		}
	}
}

void print_set_metrics(std::ostream &out, const json::array &groups)
{
	// clang-format off
	const Subject subject{ "set", { { "group", "group" }, { "set", "name" } }, {
		{ "entries", "Entries of the set.", { { "entries" } } },
		{ "memory_bytes", "Size of the set.", { { "memory" } } },
	} };
	// clang-format on

	for (const Metric &metric : subject.metrics)
		print_metric(out, subject, metric, gather(groups, "sets"));
}

void print_map_metrics(std::ostream &out, const json::array &groups)
{
	// clang-format off
	const Subject subject{ "map", { { "group", "group" }, { "map", "name" } }, {
		{ "entries", "Entries that have not expired.", { { "entries" } } },
		{ "capacity", "The most entries that the map can hold.", { { "capacity" } } },
		{ "memory_bytes", "Size of the map.", { { "memory" } } },
		{ "evicted_total", "Entries that made room for others before they expired.", { { "evicted" } } },
	} };
	// clang-format on
	const json::array maps = gather(groups, "maps");

	for (const Metric &metric : subject.metrics)
		print_metric(out, subject, metric, maps);
	print_largest(out, maps);
}

} // namespace

void print_prometheus(std::ostream &out, json::object snapshot)
{
	for (json::value &socket : snapshot.at("sockets").as_array())
		if (socket.at("worker").is_null())
			socket.as_object()["worker"] = "socket " + plain(socket.at("id"));

	const json::value &pages = snapshot.at("huge_pages");

	print_single(out, "pfq_module_loaded", "Whether the module is loaded.",
		     !snapshot.at("module").is_null());
	print_single(out, "pfq_huge_pages", "Pages of 2 MB in the host's pool.", pages.at("total"));
	print_single(out, "pfq_huge_pages_free", "Those that are free.", pages.at("free"));
	for (const Subject &subject : subjects())
		for (const Metric &metric : subject.metrics)
			print_metric(out, subject, metric,
				     snapshot.at(subject.name + "s").as_array());
	print_map_metrics(out, snapshot.at("groups").as_array());
	print_set_metrics(out, snapshot.at("groups").as_array());

	print_metric_heading(out, "pfq_group_program_value",
			     "The program's inc and dec counters that are not 0.");
	for (const json::value &group : snapshot.at("groups").as_array())
		for (const auto &[index, value] : group.at("counters").as_object())
			out << "pfq_group_program_value{" << label("group", plain(group.at("id")))
			    << ',' << label("index", std::string(index)) << "} " << value << '\n';
}
