// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq serve: keeps the groups of a file alive, and as the file says.
#include <systemd/sd-daemon.h>

#include <cmath>
#include <functional>
#include <iostream>

#include "cmd/commands.hpp"
#include "cmd/serve/held_group.hpp"
#include "util/file.hpp"
#include "util/text.hpp"
#include "util/ticker.hpp"

namespace {

void say(const std::string &text)
{
	std::cerr << "pfq: " + printable(text, true) + "\n";
}

// For the log, and for "systemctl status".
void announce(const std::string &text)
{
	say(text);
	sd_notifyf(0, "READY=1\nSTATUS=%s", printable(text.substr(0, text.find('\n'))).c_str());
}

auto about_group(int id, const auto &action)
{
	try {
		return action();
	} catch (const std::runtime_error &error) {
		throw std::runtime_error("group " + std::to_string(id) + ": " + error.what());
	}
}

class Server {
public:
	// All of it, or if that throws, none.
	void apply(const Config &config)
	{
		const Interruptible waiting;
		std::map<int, std::set<std::string>> changing;
		std::map<int, HeldGroup> fresh;
		std::vector<HeldGroup> trials;

		for (const auto &entry : config) {
			if (held_.contains(entry.first) &&
			    held_.at(entry.first).is_as(entry.second))
				continue;

			HeldGroup trial = about_group(
				entry.first, [&] { return judge(entry.first, entry.second); });

			changing[entry.first] = trial.sources();
			// XDP that was asked for goes with its last group, and that resets the
			// link.
			if (entry.second.fixed.ingress == PFQ_INGRESS_XDP)
				trials.push_back(std::move(trial));
		}
		for (const auto &entry : config)
			if (!held_.contains(entry.first))
				about_group(entry.first, [&] {
					fresh.try_emplace(entry.first, entry.first,
							  entry.second.fixed);
				});
		change(config, changing, fresh);
		held_.merge(fresh);
		std::erase_if(held_,
			      [&](const auto &group) { return !config.contains(group.first); });
		for (const auto &[id, sources] : changing)
			for (const std::string &line : held_.at(id).explain_paths())
				say("group " + std::to_string(id) + ": " + line);
	}

	// The files were sound a moment ago, when the configuration was read.
	void reload_sets()
	{
		for (auto &entry : held_)
			about_group(entry.first, [&] { entry.second.reload_sets(); });
	}

	void watch_devices()
	{
		const Attachments now = read_attachments();

		for (auto &[id, group] : held_)
			for (const std::string &news : group.watch_devices(now))
				say("group " + std::to_string(id) + ": " + news);
	}

	[[nodiscard]] std::string summary() const
	{
		std::set<unsigned> ids;

		for (const auto &[id, group] : held_)
			ids.insert(static_cast<unsigned>(id));
		return (ids.size() == 1 ? "serving group " : "serving groups ") + to_list(ids);
	}

private:
	[[nodiscard]] HeldGroup judge(int id, const GroupConfig &config) const
	{
		if (held_.contains(id) && held_.at(id).config().fixed != config.fixed)
			throw std::runtime_error(
				"direction, ingress, exclusive, promiscuous and key cannot change "
				"while it runs; use a new id, or stop its workers and restart");
		return HeldGroup::rehearse(config);
	}

	// After the rehearsal this fails only if memory runs out or a device has just gone.
	void change(const Config &config, const std::map<int, std::set<std::string>> &changing,
		    std::map<int, HeldGroup> &fresh)
	{
		std::vector<std::function<void()>> undo;

		try {
			for (const auto &entry : changing) {
				const int id = entry.first;
				HeldGroup &group = fresh.contains(id) ? fresh.at(id) : held_.at(id);

				if (held_.contains(id))
					undo.emplace_back([&group, old = group.config(),
							   sources = group.sources()] {
						group.update(old, sources);
					});
				about_group(id, [&] { group.update(config.at(id), entry.second); });
			}
		} catch (const std::runtime_error &) {
			for (const auto &step : undo)
				try_to(step);
			throw;
		}
	}

	static void try_to(const std::function<void()> &undo)
	{
		try {
			undo();
		} catch (const std::runtime_error &error) {
			say(std::string("a group could not be put back as it was: ") +
			    error.what());
		}
	}

	std::map<int, HeldGroup> held_;
};

void serve(const std::string &path)
{
	Ticker ticker(Ticker::Event::hangup);
	Server server;

	raise_file_limit(); // each group and each egress port takes a descriptor
	server.apply(read_config(path));
	announce(server.summary());
	ticker.start(Seconds(HUGE_VAL));
	for (Ticker::Event event; (event = ticker.wait()) != Ticker::Event::end;) {
		server.watch_devices();
		if (event != Ticker::Event::hangup)
			continue;
		try {
			server.apply(read_config(path));
			server.reload_sets();
			announce("reloaded; " + server.summary());
		} catch (const std::exception &error) {
			announce("not reloaded, and still " + server.summary() + ": " +
				 error.what());
		}
	}
}

} // namespace

int serve_command(const Arguments &arguments)
{
	po::options_description described("Options", 100);

	described.add_options()("check", "only check the file, which needs no module or privilege");

	const auto options = Options::parse(
		arguments,
		"pfq serve [--check] CONFIG\n\nHolds the shared groups of a TOML file, "
		"so that workers can come and go. SIGHUP reads it again, and the files of its "
		"sets.",
		described, { "CONFIG" });

	if (options && options->has("check"))
		read_config(options->text("CONFIG"));
	else if (options)
		serve(options->text("CONFIG"));
	return 0;
}
