// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/serve/held_group.hpp"

#include <net/if.h>

#include <algorithm>

#include "host/proc_table.hpp"
#include "model/paths.hpp"
#include "util/pcap_file.hpp"

extern "C" {
#include "lib/set.h"
}

namespace {

std::vector<Row> rows_of(const std::string &table, int group)
{
	std::vector<Row> rows = proc_table(table);

	std::erase_if(rows,
		      [&](const Row &row) { return row.at("group") != std::to_string(group); });
	return rows;
}

std::set<std::string> bound_sources(int group)
{
	std::set<std::string> sources;

	for (const Row &row : rows_of("sources", group))
		sources.insert(row.at("source"));
	return sources;
}

bool overlap(const std::string &a, const std::string &b)
{
	return device_of(a) == device_of(b) || device_of(a) == "any" || device_of(b) == "any";
}

} // namespace

Attachments read_attachments()
{
	Attachments now;

	for (const Row &row : proc_table("sources"))
		now.emplace(std::stoi(row.at("group")), row.at("source"));
	return now;
}

HeldGroup HeldGroup::rehearse(const GroupConfig &config)
{
	HeldGroup trial(pfq::any_group, config.fixed);

	trial.configure(config);
	trial.sources_ = bound_sources(trial.id_);
	return trial;
}

HeldGroup::HeldGroup(int id, const GroupConfig::Fixed &fixed)
	: id_(manager_.join(
		  id, { .key = fixed.key,
			.policy = id == pfq::any_group ? PFQ_POLICY_RESTRICTED : PFQ_POLICY_SHARED,
			.direction = fixed.direction,
			.host = fixed.exclusive ? PFQ_HOST_EXCLUSIVE : PFQ_HOST_KEEPS,
			.ingress = fixed.ingress,
			.flags = PFQ_JOIN_PAUSED })),
	  config_{ .fixed = fixed }
{
	for (const Row &row : rows_of("sources", id_))
		if (device_of(row.at("source")) != "any" &&
		    (row.at("promiscuous") == "1") != fixed.promiscuous)
			throw std::runtime_error(
				"its workers have " + row.at("source") +
				(fixed.promiscuous ? " without" : " in") +
				" promiscuous mode; ask for the same, or stop them");
}

void HeldGroup::bind(const std::string &source)
{
	manager_.bind(id_, source, config_.fixed.promiscuous ? PFQ_JOIN_PROMISC : 0);
}

void HeldGroup::add_egress(const std::string &device, const GroupConfig::Egress &egress)
{
	pfq::socket socket({ .flags = PFQ_OPEN_NO_QUEUE });

	socket.set_egress(device);
	socket.join(
		id_,
		{ .weight = egress.weight, .classes = egress.classes, .flags = PFQ_JOIN_EXISTING });
	egress_.insert_or_assign(device, std::move(socket));
}

// While the program changes, a port is in its old classes and its new. A new port never gets what
// the new filter rejects, and an old one nothing from a new source, which may be its own device.
void HeldGroup::configure(const GroupConfig &config)
{
	manager_.set_group_filter(id_, config.filter.empty() ? pfq::filter_view() :
							       PcapFilter(config.filter).view());
	for (const auto &[device, egress] : config.egress) {
		if (egress_.contains(device) && config_.egress.contains(device))
			egress_.at(device).set_classes(id_, config_.egress.at(device).classes |
								    egress.classes);
		else
			add_egress(device, egress);
	}
	manager_.set_program(id_, config.program);
	for (const auto &[device, egress] : config.egress) {
		egress_.at(device).set_classes(id_, egress.classes);
		egress_.at(device).set_weight(id_, egress.weight);
	}
	std::erase_if(egress_,
		      [&](const auto &port) { return !config.egress.contains(port.first); });
	for (const std::string &source : config.sources)
		bind(source);
}

// A source that a new one overlaps stays until that is bound. The others go first.
void HeldGroup::update(const GroupConfig &config, const std::set<std::string> &sources)
{
	for (const std::string &old : bound_sources(id_))
		if (std::ranges::none_of(sources, [&](const std::string &source) {
			    return overlap(old, source);
		    }))
			manager_.unbind(id_, old);
	configure(config);
	for (const std::string &source : bound_sources(id_))
		if (!sources.contains(source))
			manager_.unbind(id_, source);
	manager_.resume(id_);
	config_ = config;
	sources_ = sources;
	remember_devices();
}

std::vector<std::string> HeldGroup::explain_paths() const
{
	std::vector<std::string> lines;

	if (config_.fixed.ingress != PFQ_INGRESS_TAP)
		for (const auto &[device, reason] : path_reasons(manager_, devices_of_group(id_)))
			lines.push_back(tap_notice(device, reason));
	return lines;
}

bool HeldGroup::is_as(const GroupConfig &config) const
{
	return config == config_ && manager_.program(id_) == config.program;
}

void HeldGroup::reload_sets()
{
	pfq::detail::checked(pfq_reload_sets(manager_.get(), id_, config_.program.c_str()));
}

void HeldGroup::remember_devices()
{
	std::set<std::string> names = config_.destinations;

	for (const std::string &source : sources_)
		names.insert(device_of(source));
	for (const auto &[device, egress] : config_.egress)
		names.insert(device);
	names.erase("any");
	std::erase_if(devices_, [&](const auto &known) { return !names.contains(known.first); });
	for (const std::string &name : names)
		devices_.try_emplace(name, Device{ if_nametoindex(name.c_str()), "" });
}

// The module itself takes up the devices that a group sends on.
void HeldGroup::reattach(const std::string &device)
{
	for (const std::string &source : sources_)
		if (device_of(source) == device)
			bind(source);
}

// A device that leaves the namespace and comes back can keep its index, but not its bindings.
std::vector<std::string> HeldGroup::watch_devices(const Attachments &now)
{
	std::vector<std::string> news;

	for (const std::string &source : sources_)
		if (!now.contains({ id_, source }) && devices_.contains(device_of(source)))
			devices_.at(device_of(source)).index = 0;
	for (auto &[name, known] : devices_) {
		const unsigned index = if_nametoindex(name.c_str());
		std::string trouble = index == 0 ? name + " has gone" : "";

		if (index == known.index && index != 0)
			continue;
		try {
			if (index != 0)
				reattach(name);
			known.index = index;
		} catch (const pfq::error &error) {
			trouble = name + " is back, but " + error.what();
		}
		if (trouble.empty() || trouble != known.trouble)
			news.push_back(trouble.empty() ? name + " is back" : trouble);
		known.trouble = trouble;
	}
	return news;
}
