// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/serve/serve_config.hpp"

#include <pfq/pfq.hpp>
#include <toml++/toml.h>

#include <boost/algorithm/string.hpp>

#include <filesystem>

#include "engine/checked_program.hpp"
#include "util/command.hpp"
#include "util/pcap_file.hpp"
#include "util/text.hpp"

extern "C" {
#include "lib/source.h"
}

namespace {

constexpr std::size_t most_bytes = 1 << 20;
constexpr std::ptrdiff_t most_dots = 4096; // in a line: the parser recurses for each one in a key

std::runtime_error fault(const toml::source_region &place, const std::string &text)
{
	return std::runtime_error(*place.path + ":" + std::to_string(place.begin.line) + ": " +
				  printable(text, true));
}

// A key and its value. Letter case in keys and in choices makes no difference.
struct Entry {
	std::string key;
	const toml::node &node;

	[[noreturn]] void wants(const std::string &what) const
	{
		throw fault(node.source(), key + " takes " + what);
	}

	template <typename T>
	[[nodiscard]] T as(const char *what) const
	{
		if (!node.is<T>())
			wants(what);
		return node.ref<T>();
	}

	[[nodiscard]] std::string text() const { return as<std::string>("text in quotes"); }
	[[nodiscard]] bool flag() const { return as<bool>("true or false"); }

	[[nodiscard]] std::int64_t number(std::int64_t least, std::int64_t most) const
	{
		const std::string range =
			"a number from " + std::to_string(least) + " to " + std::to_string(most);
		const auto value = as<std::int64_t>(range.c_str());

		if (value < least || value > most)
			wants(range);
		return value;
	}

	template <typename T>
	[[nodiscard]] T choice(const std::map<std::string, T> &choices) const
	{
		const auto found = choices.find(boost::to_lower_copy(boost::trim_copy(text())));
		Cells names;

		if (found != choices.end())
			return found->second;
		for (const auto &[name, value] : choices)
			names.push_back('"' + name + '"');
		wants("one of " + boost::join(names, ", "));
	}

	// One value stands for a list of one.
	[[nodiscard]] std::vector<Entry> items() const
	{
		std::vector<Entry> all;

		if (!node.is_array())
			return { *this };
		for (const toml::node &item : *node.as_array())
			all.push_back({ key, item });
		return all;
	}

	[[nodiscard]] std::vector<Entry> entries(const char *example) const
	{
		std::set<std::string> seen;
		std::vector<Entry> all;

		if (!node.is_table())
			wants(std::string("a table, as in ") + example);
		for (const auto &[name, value] : *node.as_table()) {
			all.push_back({ boost::to_lower_copy(std::string(name.str())), value });
			if (!seen.insert(all.back().key).second)
				throw fault(value.source(), all.back().key + " is given twice");
		}
		return all;
	}

	[[noreturn]] void unknown(const std::string &known) const
	{
		throw fault(node.source(), "unknown key '" + key + "'; the keys here are " + known);
	}

	// Runs a check of the value, and gives what it throws this place.
	void check(const auto &action) const
	{
		try {
			action();
		} catch (const std::exception &error) {
			throw fault(node.source(), "in " + key + ": " + error.what());
		}
	}
};

void take_sources(GroupConfig &group, const Entry &entry)
{
	for (const Entry &item : entry.items()) {
		pfq_source parsed{};

		group.sources.push_back(boost::trim_copy(item.text()));
		if (pfq_source_parse(&parsed, group.sources.back().c_str(), 0) < 0)
			throw fault(item.node.source(), pfq_last_error());
	}
}

std::set<std::string> destinations_of(const std::string &program)
{
	const CheckedProgram checked(program);
	std::set<std::string> devices;

	for (const pfq_destination *destination : checked.verified().destinations)
		if (destination != nullptr)
			devices.insert(destination->device);
	return devices;
}

void take_program(GroupConfig &group, const Entry &entry)
{
	const auto folder = std::filesystem::path(*entry.node.source().path).parent_path();
	const std::string text = entry.text();

	entry.check([&] {
		group.program = program_text(
			text.starts_with('@') ? "@" + (folder / text.substr(1)).string() : text,
			*entry.node.source().path);
		pfq::check_program(group.program);
		group.destinations = destinations_of(group.program);
	});
}

void take_egress(GroupConfig &group, const Entry &port)
{
	std::string device = port.node.value_or("");
	GroupConfig::Egress egress;

	for (const Entry &entry : port.node.is_string() ?
					  std::vector<Entry>() :
					  port.entries("{ device = \"eth1\", weight = 2 }")) {
		if (entry.key == "device") {
			device = entry.text();
		} else if (entry.key == "weight") {
			egress.weight = static_cast<unsigned>(entry.number(1, PFQ_MAX_WEIGHT));
		} else if (entry.key == "classes") {
			egress.classes = 0;
			for (const Entry &item : entry.items())
				egress.classes |=
					PFQ_CLASS_BIT(item.number(0, PFQ_CLASS_CONTROL - 1));
		} else {
			entry.unknown("device, weight and classes");
		}
	}
	boost::trim(device);
	if (device.empty() || egress.classes == 0)
		port.wants("a device, and at least one class");
	if (!group.egress.emplace(device, egress).second)
		throw fault(port.node.source(),
			    "egress names " + device + " twice; give it a weight");
}

void take_setting(GroupConfig &group, const Entry &entry)
{
	if (entry.key == "sources") {
		take_sources(group, entry);
	} else if (entry.key == "program") {
		take_program(group, entry);
	} else if (entry.key == "filter") {
		group.filter = entry.text();
		entry.check([&] { return PcapFilter(group.filter); });
	} else if (entry.key == "egress") {
		for (const Entry &port : entry.items())
			take_egress(group, port);
	} else if (entry.key == "direction") {
		group.fixed.direction =
			entry.choice<pfq_direction>({ { "in", PFQ_DIRECTION_IN },
						      { "out", PFQ_DIRECTION_OUT },
						      { "both", PFQ_DIRECTION_BOTH } });
	} else if (entry.key == "ingress") {
		group.fixed.ingress = entry.choice<pfq_ingress>({ { "auto", PFQ_INGRESS_AUTO },
								  { "tap", PFQ_INGRESS_TAP },
								  { "driver", PFQ_INGRESS_DRIVER },
								  { "xdp", PFQ_INGRESS_XDP } });
	} else if (entry.key == "exclusive") {
		group.fixed.exclusive = entry.flag();
	} else if (entry.key == "promiscuous") {
		group.fixed.promiscuous = entry.flag();
	} else if (entry.key == "key") {
		group.fixed.key = static_cast<std::uint64_t>(entry.number(1, INT64_MAX));
	} else {
		entry.unknown("sources, program, filter, egress, direction, ingress, exclusive, "
			      "promiscuous and key");
	}
}

void take_group(Config &config, const Entry &entry)
{
	const auto id = to_number(entry.key);
	GroupConfig group;

	if (!id || *id > PFQ_MAX_GROUP_ID)
		throw fault(entry.node.source(),
			    "a group's name is its id, from 0 to 65535, and not '" + entry.key +
				    "'");
	for (const Entry &setting : entry.entries("[group.42]"))
		take_setting(group, setting);
	if (group.sources.empty())
		throw fault(entry.node.source(), "group " + entry.key + " has no sources");
	if (!config.emplace(static_cast<int>(*id), std::move(group)).second)
		throw fault(entry.node.source(),
			    "group " + std::to_string(*id) + " is given twice");
}

toml::table parse(const std::string &path)
{
	const std::string text = read_text(path, PFQ_MAX_TEXT);
	const std::string advice = "; put a long program in a file, and name it with @";
	Cells lines;

	if (text.size() > most_bytes)
		throw std::runtime_error(path + " is larger than 1 MiB" + advice);
	if (std::ranges::any_of(boost::split(lines, text, boost::is_any_of("\n")),
				[](const std::string &line) {
					return std::ranges::count(line, '.') > most_dots;
				}))
		throw std::runtime_error(path + " has a line with over " +
					 std::to_string(most_dots) + " dots" + advice);
	try {
		return toml::parse(text, path);
	} catch (const toml::parse_error &error) {
		throw fault(error.source(), std::string(error.description()));
	}
}

} // namespace

Config read_config(const std::string &path)
{
	const toml::table file = parse(path);
	Config config;

	for (const Entry &top : Entry{ "", file }.entries("")) {
		if (top.key != "group")
			throw fault(top.node.source(),
				    "'" + top.key + "' belongs under a heading such as [group.42]");
		for (const Entry &group : top.entries("[group.42]"))
			take_group(config, group);
	}
	// An editor's half-written file must not end every group.
	if (config.empty())
		throw std::runtime_error(
			path + " has no group; begin one with a heading such as [group.42]");
	return config;
}
