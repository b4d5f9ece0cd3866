// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq bridge: a group whose program ends by forwarding. No packet comes to user space.
#include <pfq/lang.hpp>
#include <pfq/pfq.hpp>

#include <net/if.h>

#include <iostream>

#include "cmd/commands.hpp"
#include "model/capture_report.hpp"
#include "util/lang_json.hpp"
#include "util/meter.hpp"

namespace {

po::options_description described()
{
	po::options_description options("Options", 100);

	// clang-format off
	options.add_options()
		("program,p", takes("PROGRAM"), "pfq-lang, or @FILE; what it drops does not cross")
		("group,g", takes("ID"), "give the group this id, so that readers can join it")
		("exclusive", "keep all of the devices' traffic from this host")
		("duration,d", takes("SECONDS"), "stop after this long")
		("json", "print a JSON object on each line");
	// clang-format on
	return options;
}

// The round trip through JSON writes out the user's definitions, which leaves one expression.
std::string program_for(const Options &options, const Arguments &devices)
{
	const std::string own =
		options.has("program") ? program_text(options.text("program")) : "unit";
	const std::string whole = program_from_json(program_to_json(own));

	return "(" + whole.substr(whole.find('=') + 1) + ") >-> " + pfq::lang::link(devices).text();
}

Readings readings_of(const pfq_group_stats &stats)
{
	return { { "seen", stats.seen },
		 { "dropped", stats.dropped },
		 { "forwarded", stats.forwarded },
		 { "failed", stats.forward_failed } };
}

int run_bridge(const Options &options)
{
	const Arguments devices{ options.text("DEV1"), options.text("DEV2") };
	const int id = options.has("group") ?
			       static_cast<int>(options.number("group", 0, PFQ_MAX_GROUP_ID, 0)) :
			       pfq::any_group;
	const Seconds duration(options.positive("duration", ten_years, ten_years));

	if (devices[0] == devices[1])
		throw UsageError("a bridge needs two different devices");

	const std::string program = program_for(options, devices);
	Ticker ticker;
	Meter meter(options.has("json"));
	pfq::socket socket({ .flags = PFQ_OPEN_NO_QUEUE });
	const int group = socket.join(
		id, { .sources = devices,
		      .program = program,
		      .host = options.has("exclusive") ? PFQ_HOST_EXCLUSIVE : PFQ_HOST_DEFAULT,
		      .promiscuous = true,
		      .flags = PFQ_JOIN_NEW });
	pfq_group_stats stats = socket.group_stats(group);

	std::cerr << "pfq: bridging " + devices[0] + " and " + devices[1] + " on the " +
			     paths_in_use(stats) + " path\n";
	ticker.start(duration);
	while (stats.devices == devices.size() && ticker.wait() != Ticker::Event::end)
		meter.print_rates(ticker.elapsed(), readings_of(stats = socket.group_stats(group)));

	// Stopping the traffic first makes the totals balance. A device that has gone is unbound.
	const bool whole = socket.group_stats(group).devices == devices.size();

	for (const std::string &device : devices)
		pfq_unbind(socket.get(), group, device.c_str());
	meter.print_totals(ticker.elapsed(), readings_of(socket.group_stats(group)));
	if (!whole)
		throw std::runtime_error(devices[if_nametoindex(devices[0].c_str()) == 0 ? 0 : 1] +
					 " was removed, or moved to another network namespace");
	return 0;
}

} // namespace

int bridge_command(const Arguments &arguments)
{
	const auto options = Options::parse(arguments,
					    "pfq bridge [OPTION]... DEV1 DEV2\n\nSends what each "
					    "device receives on the other, inside the kernel.",
					    described(), { "DEV1", "DEV2" });

	return options ? run_bridge(*options) : 0;
}
