// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/settings.hpp"

#include <sched.h>

#include <random>

#include "util/pcap_file.hpp"

namespace {

po::options_description live_options()
{
	po::options_description options("Options for a live capture", 100);

	// clang-format off
	options.add_options()
		("observe", "get a copy of the running group's packets, and take no share")
		("cpus", takes("LIST"), "pin the threads to these CPUs in turn, as in 2,4-6")
		("ingress", takes("PATH"), "insist on a receive path: tap, driver or xdp (default auto)")
		("direction", takes("WHICH"), "in, out or both (default in)")
		("timestamps", takes("MODE"), "none, batch, spread, packet or adapter (default: batch where no time is shown or stored, else packet)")
		("queue-size", takes("BYTES"), "of each socket, 64K to 2G (default 8M)")
		("weight", takes("N"), "of each socket, 1-255 (default 1)")
		("exclusive", "keep all traffic from the host, but for what the program gives it")
		("no-promisc", "do not put the devices in promiscuous mode")
		("busy-poll", "spin, and never sleep")
		("immediate", "wake a thread at once, even with over 8 readers");
	// clang-format on
	return options;
}

void check_inputs(const Options &options, Inputs inputs)
{
	const bool live = options.has("interface") || options.has("group");

	if (!live && !options.has("read"))
		throw UsageError(
			inputs == Inputs::live ?
				"name a device with -i, or a running group with -g" :
				"name a device with -i, a running group with -g, or files with -r");
	if (live && options.has("read"))
		throw UsageError("-r reads files, and does not go with -i or -g");
	for (const auto all = live_options(); const auto &option : all.options())
		if (!live && options.has(option->long_name()))
			throw UsageError("--" + option->long_name() +
					 " is for a live capture, not for -r");
	if (options.has("observe") && !options.has("group"))
		throw UsageError("name the group to observe with -g");
}

pfq::open_options open_options(const Options &options, bool stored)
{
	const auto snaplen =
		options.number("snaplen", 0, stored ? max_file_snaplen : UINT32_MAX, 0);

	return {
		.queue_size =
			options.number("queue-size", PFQ_MIN_QUEUE_SIZE, PFQ_MAX_QUEUE_SIZE, 0),
		.snaplen = snaplen == 0 && stored ? max_file_snaplen :
						    static_cast<std::uint32_t>(snaplen),
		.timestamps = options.choice("timestamps",
					     { { "none", PFQ_TIME_NONE },
					       { "batch", PFQ_TIME_BATCH },
					       { "spread", PFQ_TIME_SPREAD },
					       { "packet", PFQ_TIME_PACKET },
					       { "adapter", PFQ_TIME_ADAPTER } },
					     stored ? PFQ_TIME_PACKET : PFQ_TIME_BATCH),
		.flags = (options.has("busy-poll") ? PFQ_OPEN_BUSY_POLL : 0) |
			 (options.has("immediate") ? PFQ_OPEN_IMMEDIATE : 0),
	};
}

pfq::join_options join_options(const Options &options)
{
	std::random_device random;
	pfq::join_options join{
		.sources = options.list("interface"),
		.key = hash_key(options, 0),
		.direction = options.choice("direction",
					    { { "in", PFQ_DIRECTION_IN },
					      { "out", PFQ_DIRECTION_OUT },
					      { "both", PFQ_DIRECTION_BOTH } },
					    PFQ_DIRECTION_DEFAULT),
		.host = options.has("exclusive") ? PFQ_HOST_EXCLUSIVE : PFQ_HOST_DEFAULT,
		.ingress = options.choice("ingress",
					  { { "auto", PFQ_INGRESS_AUTO },
					    { "tap", PFQ_INGRESS_TAP },
					    { "driver", PFQ_INGRESS_DRIVER },
					    { "xdp", PFQ_INGRESS_XDP } },
					  PFQ_INGRESS_AUTO),
		.promiscuous = !options.has("no-promisc"),
		.weight =
			static_cast<std::uint32_t>(options.number("weight", 1, PFQ_MAX_WEIGHT, 1)),
		.flags = options.has("observe") ? PFQ_JOIN_OBSERVE : 0U,
		.team = std::uniform_int_distribution<std::uint64_t>(1)(random),
	};

	for (const unsigned class_id : options.numbers("class", PFQ_CLASSES - 1))
		join.classes |= PFQ_CLASS_BIT(class_id);
	if (options.has("program")) {
		join.program = program_text(options.text("program"));
		pfq::check_program(join.program);
	}
	return join;
}

} // namespace

po::options_description with_capture_options(const po::options_description &own, Inputs inputs)
{
	po::options_description options("Options", 100);

	// clang-format off
	options.add_options()
		("interface,i", po::value<Arguments>()->value_name("DEV"),
		 "a device, one hardware queue (eth0/3) or 'any'; may be repeated")
		("group,g", takes("ID"), "create or join this shared group, 0-65535");
	if (inputs == Inputs::live_or_files)
		options.add_options()
			("read,r", po::value<Arguments>()->multitoken()->value_name("FILE..."),
			 "read capture files in place of a device; - is standard input");
	options.add_options()
		("program,p", takes("PROGRAM"), "pfq-lang, or @FILE (default: inner steer_flow)")
		("filter,f", takes("EXPRESSION"), "a pcap filter, applied after steering")
		("threads,t", takes("N"), "reader threads, each with a socket (default 1)")
		("duration,d", takes("SECONDS"), "stop after this long (default: on SIGINT or SIGTERM)")
		("class", takes("LIST"), "join these classes (default 0; all with --observe)")
		("key", takes("N"), "of the steering hash (default: PFQ_KEY, or random)");
	// clang-format on
	for (const auto &option : own.options())
		options.add(option);
	return options.add(live_options());
}

CaptureSettings capture_settings(const Options &options, Inputs inputs, bool stored)
{
	check_inputs(options, inputs);
	return {
		.open = open_options(options, stored),
		.join = join_options(options),
		.group = options.has("group") ?
				 static_cast<int>(options.number("group", 0, PFQ_MAX_GROUP_ID, 0)) :
				 pfq::any_group,
		.threads = static_cast<unsigned>(options.number("threads", 1, PFQ_MAX_MEMBERS, 1)),
		.cpus = options.numbers("cpus", CPU_SETSIZE - 1),
		.filter = options.text("filter"),
		.duration = Seconds(options.positive("duration", ten_years, ten_years)),
		.files = options.list("read"),
	};
}
