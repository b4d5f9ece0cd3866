// SPDX-License-Identifier: GPL-2.0-only OR MIT
// One group of pfq serve: a member that manages it, and one for each egress port.
#pragma once

#include <pfq/pfq.hpp>

#include "cmd/serve/serve_config.hpp"

// The sources that are bound, with their groups.
using Attachments = std::set<std::pair<int, std::string>>;

Attachments read_attachments();

class HeldGroup {
public:
	// Has the module judge the settings, on a paused group that lasts as long as the result.
	// Its sources() are as the module names them.
	static HeldGroup rehearse(const GroupConfig &config);

	// Makes the group, paused and empty, or takes over one that its workers have kept alive.
	HeldGroup(int id, const GroupConfig::Fixed &fixed);

	// Each packet meets the old program or the new, and a member that can take it.
	void update(const GroupConfig &config, const std::set<std::string> &sources);

	// Makes each set what its file says.
	void reload_sets();

	[[nodiscard]] const GroupConfig &config() const { return config_; }
	[[nodiscard]] const std::set<std::string> &sources() const { return sources_; }

	// A line for each device that is on the tap path, unless the group asked for that.
	[[nodiscard]] std::vector<std::string> explain_paths() const;

	// False also if somebody has loaded another program.
	[[nodiscard]] bool is_as(const GroupConfig &config) const;

	// Takes up again the sources that have come back, and returns what there is to report.
	std::vector<std::string> watch_devices(const Attachments &now);

private:
	struct Device {
		unsigned index;
		std::string trouble; // as last reported
	};

	void configure(const GroupConfig &config);
	void bind(const std::string &source);
	void add_egress(const std::string &device, const GroupConfig::Egress &egress);
	void reattach(const std::string &device);
	void remember_devices();

	pfq::socket manager_{ { .flags = PFQ_OPEN_NO_QUEUE } };
	int id_;
	GroupConfig config_;
	std::set<std::string> sources_;
	std::map<std::string, pfq::socket> egress_;
	std::map<std::string, Device> devices_;
};
