// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq top: the difference between two snapshots, again and again.
#include <algorithm>
#include <cmath>

#include "cmd/commands.hpp"
#include "model/snapshot.hpp"
#include "util/terminal.hpp"
#include "util/text.hpp"
#include "util/ticker.hpp"

namespace {

using Clock = std::chrono::steady_clock;

struct Sample {
	json::object snapshot = take_snapshot();
	Clock::time_point time = Clock::now();
};

// One object in two samples.
struct Change {
	const json::value *before, *now;
	double seconds;

	[[nodiscard]] std::string text(const char *key) const { return plain(now->at(key)); }

	// What has just appeared, or was made again, counts from 0.
	[[nodiscard]] std::uint64_t growth(const char *key) const
	{
		const std::uint64_t to = number_at(*now, key);
		const std::uint64_t from = before ? number_at(*before, key) : 0;

		return from <= to ? to - from : to;
	}

	// Rounded up, so that one lost packet never shows as none.
	[[nodiscard]] std::string rate(std::initializer_list<const char *> keys,
				       double scale = 1) const
	{
		double sum = 0;

		for (const char *key : keys)
			sum += static_cast<double>(growth(key));
		return std::to_string(std::llround(std::ceil(sum * scale / seconds)));
	}
};

std::vector<Change> changes(const Sample &before, const Sample &now, const char *list,
			    const char *id)
{
	std::map<std::string, const json::value *> earlier;
	std::vector<Change> all;

	for (const json::value &object : before.snapshot.at(list).as_array())
		earlier[plain(object.at(id))] = &object;
	for (const json::value &object : now.snapshot.at(list).as_array())
		all.push_back({ earlier[plain(object.at(id))], &object,
				std::max(Seconds(now.time - before.time).count(), 1e-3) });
	return all;
}

class Page {
public:
	Page(const Sample &before, const Sample &now)
	{
		add_devices(changes(before, now, "devices", "name"));
		add_groups(changes(before, now, "groups", "id"));
		add_workers(changes(before, now, "sockets", "id"));
		if (lines_.empty())
			lines_.push_back({ "Nothing is capturing in this network namespace." });
	}

	[[nodiscard]] const std::vector<Line> &lines() const { return lines_; }

private:
	void add_devices(const std::vector<Change> &devices)
	{
		rows_ = { { "Device", "Path", "Packets/s", "NIC missed/s", "NIC errors/s" } };
		for (const Change &device : devices)
			add_row({ device.text("name"), device.text("path"),
				  device.rate({ "packets" }), device.rate({ "nic_missed" }),
				  device.rate({ "nic_errors" }) },
				device.growth("nic_missed") != 0);
		end_table();
	}

	void add_groups(const std::vector<Change> &groups)
	{
		rows_ = { { "Group", "Seen/s", "Dropped/s", "Unclaimed/s", "Steered/s", "Lost/s",
			    "Forwarded/s", "Failed/s" } };
		for (const Change &group : groups)
			add_row({ group.text("id"), group.rate({ "seen" }),
				  group.rate({ "dropped" }), group.rate({ "unclaimed" }),
				  group.rate({ "steered" }),
				  group.rate({ "queue_full", "abandoned" }),
				  group.rate({ "forwarded" }), group.rate({ "forward_failed" }) },
				group.growth("forward_failed") + group.growth("queue_full") +
						group.growth("abandoned") !=
					0);
		end_table();
	}

	// Those that have lost the most come first, in case not all fit.
	void add_workers(std::vector<Change> sockets)
	{
		const auto losses = [](const Change &socket) {
			return number_at(*socket.now, "lost") + number_at(*socket.now, "failed");
		};

		std::erase_if(sockets, [](const Change &socket) {
			return number_at(*socket.now, "queue_size") == 0 &&
			       socket.now->at("egress").is_null();
		});
		std::ranges::stable_sort(sockets, std::greater(), losses);
		rows_ = { { "Worker", "PID", "Command", "Groups", "Packets/s", "Mbit/s", "Fill",
			    "Lost/s", "Lost" } };
		for (const Change &socket : sockets)
			add_row({ socket.text("id"), socket.text("pid"),
				  socket.now->at("egress").is_null() ?
					  socket.text("command") :
					  "to " + socket.text("egress"),
				  socket.text("groups"), socket.rate({ "delivered" }),
				  socket.rate({ "bytes" }, 8e-6),
				  std::to_string(fill_percent(*socket.now)) + "%",
				  socket.rate({ "lost", "failed" }),
				  std::to_string(losses(socket)) },
				socket.growth("lost") + socket.growth("failed") != 0);
		end_table();
	}

	void add_row(Cells cells, bool losing)
	{
		rows_.push_back(std::move(cells));
		styles_.push_back(losing ? Line::Style::alarm : Line::Style::plain);
	}

	void end_table()
	{
		const std::vector<std::string> table = aligned(rows_);

		for (std::size_t i = 0; !styles_.empty() && i < table.size(); i++)
			lines_.push_back(
				{ table[i], i == 0 ? Line::Style::heading : styles_[i - 1] });
		if (!styles_.empty())
			lines_.emplace_back();
		styles_.clear();
	}

	std::vector<Cells> rows_;
	std::vector<Line::Style> styles_;
	std::vector<Line> lines_;
};

} // namespace

int top_command(const Arguments &arguments)
{
	po::options_description described("Options");

	described.add_options()("interval", takes("SECONDS"), "between updates; default 1");

	const auto options =
		Options::parse(arguments,
			       "pfq top [--interval SECONDS]\n\nShows each device's, group's "
			       "and worker's rates and losses as they change.",
			       described);
	if (!options)
		return 0;
	if (!Terminal::is_present())
		throw std::runtime_error("top needs a terminal; 'pfq status' does not");

	const auto interval = std::chrono::ceil<Clock::duration>(
		Seconds(std::max(options->positive("interval", 3600, 1), 0.05)));
	Terminal terminal;
	Sample now;

	for (Sample before = now;
	     terminal.show(Page(before, now).lines(), Clock::now() + interval);)
		before = std::exchange(now, Sample());
	return 0;
}
