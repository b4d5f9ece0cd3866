// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/map_report.hpp"

#include <arpa/inet.h>

#include <boost/algorithm/string/join.hpp>

#include <iostream>

#include "util/json_table.hpp"
#include "util/text.hpp"

extern "C" {
#include "lang/ops/table.h"
}

namespace {

bool larger(const pfq_map_entry &a, const pfq_map_entry &b)
{
	return a.value > b.value;
}

json::value address(const pfq_map_key &key, const std::uint8_t *bytes)
{
	std::array<char, INET6_ADDRSTRLEN> text{};

	return inet_ntop(key.ip_version == 6 ? AF_INET6 : AF_INET, bytes, text.data(), text.size());
}

json::value mac(const std::uint8_t *bytes)
{
	std::array<char, sizeof("00:00:00:00:00:00")> text{};

	std::snprintf(text.data(), text.size(), "%02x:%02x:%02x:%02x:%02x:%02x", bytes[0], bytes[1],
		      bytes[2], bytes[3], bytes[4], bytes[5]);
	return text.data();
}

json::object fields_of(const pfq_map_key &key, std::uint32_t keys)
{
	const std::tuple<std::uint32_t, const char *, json::value> fields[] = {
		{ PFQ_key_eth_src, "eth_src", mac(key.eth_src) },
		{ PFQ_key_eth_dst, "eth_dst", mac(key.eth_dst) },
		{ PFQ_key_vlan, "vlan", key.vlan },
		{ PFQ_key_eth_type, "eth_type", key.eth_type },
		{ PFQ_key_ip_proto, "ip_proto", key.ip_proto },
		{ PFQ_key_ip_src, "ip_src", address(key, key.ip_src) },
		{ PFQ_key_src_port, "src_port", key.src_port },
		{ PFQ_key_ip_dst, "ip_dst", address(key, key.ip_dst) },
		{ PFQ_key_dst_port, "dst_port", key.dst_port },
		{ PFQ_key_icmp_type, "icmp_type", key.icmp_type },
		{ PFQ_key_icmp_code, "icmp_code", key.icmp_code },
	};
	json::object chosen;

	for (const auto &[bit, name, value] : fields)
		if ((keys & bit) != 0)
			chosen[name] = value;
	return chosen;
}

json::array names_of(std::uint32_t keys)
{
	json::array names;

	for (const auto &field : fields_of({}, keys))
		names.emplace_back(field.key());
	return names;
}

void print_largest(const std::string &indent, const json::value &map)
{
	const json::array &entries = map.at("largest").as_array();
	std::vector<Cells> rows(entries.size() + 1);

	if (entries.empty())
		return;
	for (const auto &column : entries[0].as_object()) {
		rows[0].emplace_back(column.key());
		for (std::size_t i = 0; i < entries.size(); i++)
			rows[i + 1].push_back(plain(entries[i].at(column.key())));
	}
	std::cout << '\n'
		  << indent << "Largest in " << plain(map.at("name")) << ":\n"
		  << indent << boost::join(aligned(rows), "\n" + indent) << '\n';
}

} // namespace

void LargestEntries::operator()(const pfq_map_entry &entry)
{
	heap_.push_back(entry);
	std::ranges::push_heap(heap_, larger);
	if (heap_.size() > count_) {
		std::ranges::pop_heap(heap_, larger);
		heap_.pop_back();
	}
}

json::array LargestEntries::to_json(const pfq_map_stats &map) const
{
	std::vector<pfq_map_entry> sorted = heap_;
	json::array all;

	std::ranges::sort_heap(sorted, larger);
	for (const pfq_map_entry &entry : sorted) {
		json::object object = fields_of(entry.key, map.keys);

		object["value"] = entry.value;
		object["age_ms"] = entry.age_ms;
		all.push_back(std::move(object));
	}
	return all;
}

json::object map_to_json(const pfq_map_stats &stats)
{
	constexpr std::array kinds{ "flow", "window", "distinct", "hello" };

	return { { "name", std::string(stats.name) },
		 { "kind", kinds.at(stats.kind) },
		 { "key", names_of(stats.keys) },
		 { "counted", names_of(stats.counted) },
		 { "symmetric", (stats.keys & PFQ_KEY_SYMMETRIC) != 0 },
		 { "capacity", stats.capacity },
		 { "idle_ms", stats.idle_ms },
		 { "entries", stats.entries },
		 { "evicted", stats.evicted },
		 { "memory", stats.memory },
		 { "largest", nullptr } };
}

void print_maps(const std::string &indent, const json::array &maps)
{
	json::array rows = maps;

	for (json::value &map : rows) {
		map.as_object()["full"] = std::to_string(100 * number_at(map, "entries") /
							 number_at(map, "capacity")) +
					  "%";
		map.as_object()["kib"] = (number_at(map, "memory") + 1023) >> 10;
	}
	// clang-format off
	print_table(indent, rows, { { "Map", "name" }, { "Entries", "entries" }, { "Capacity", "capacity" },
		{ "Full", "full" }, { "Evicted", "evicted" }, { "KiB", "kib" } });
	// clang-format on
	for (const json::value &map : maps)
		if (map.at("largest").is_array())
			print_largest(indent, map);
}
