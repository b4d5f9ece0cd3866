// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/gen/gen_settings.hpp"

#include <linux/pfq.h>
#include <netinet/ether.h>
#include <sched.h>

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace {

constexpr unsigned longest_frame = 65535 + 14, least_on_the_wire = 60;

po::options_description described()
{
	po::options_description options("Options", 100);

	// clang-format off
	options.add_options()
		("interface,i", takes("DEV"), "send on this device, or with DEV/N on its queue N")
		("count,n", takes("N"), "stop after this many frames")
		("duration,d", takes("SECONDS"), "stop after this long")
		("rate", takes("PPS"), "frames a second, as in 5e6 (default: top speed)")
		("mbps", takes("N"), "megabits of frames a second")
		("poisson", "with either, make the gaps random, as between independent arrivals")
		("threads,t", takes("N"), "kernel threads to send with, each on a queue and with its share of the flows")
		("cpus", takes("LIST"), "pin them to these CPUs, as in 2,4-7")
		("seed", takes("N"), "of all that is random (default 0)")
		("json", "print a JSON object on each line")
		("read,r", po::value<Arguments>()->multitoken()->value_name("FILE..."), "replay pcap or pcapng files, plain or with gzip or zstd; - is standard input")
		("speed", takes("N"), "at this multiple of their own timing")
		("loop", takes("N"), "this many times; 0 for no end")
		("rewrite", "with other addresses each time, so that their flows are new")
		("protocol", takes("NAME"), "or make frames of udp (the default) or tcp")
		("length", takes("BYTES"), "of a frame without its FCS: a number, a list such as 60-1514, or imix (default 60)")
		("flows", takes("N"), "differing in their addresses and then their source ports (default 1)")
		("src", takes("NETWORK"), "an IPv4 or IPv6 address or network (default 198.18.0.1)")
		("dst", takes("NETWORK"), "likewise (default 198.19.0.1)")
		("ipv6,6", "default to 2001:2::1 and 2001:2::2")
		("random", "draw each frame's addresses from those networks at random")
		("port", takes("N"), "the destination port (default 9)")
		("src-mac", takes("MAC"), "default 02:00:00:00:00:01")
		("dst-mac", takes("MAC"), "default 02:00:00:00:00:02");
	// clang-format on
	return options;
}

MacAddress mac_from(const Options &options, const std::string &name, std::uint8_t last)
{
	MacAddress mac{ 2, 0, 0, 0, 0, last };
	std::string text = options.text(name);
	ether_addr parsed{};

	if (!options.has(name))
		return mac;
	std::ranges::replace(text, '-', ':');
	if (text.size() > 17 || ether_aton_r(text.c_str(), &parsed) == nullptr)
		throw bad_value(name, options.text(name),
				"a MAC address such as 00:1b:21:3c:4d:5e");
	std::memcpy(mac.data(), &parsed, mac.size());
	return mac;
}

// The defaults are from the ranges that are set aside for benchmarks.
AddressRange range_from(const Options &options, const std::string &name, const char *four,
			const char *six)
{
	const bool ipv6 =
		options.has("ipv6") ||
		(options.text("src") + options.text("dst")).find(':') != std::string::npos;
	const std::string fallback = std::string(ipv6 ? six : four) + (!options.has("random") ? "" :
								       ipv6 ? "/112" :
									      "/16");

	try {
		AddressRange range =
			AddressRange::parse(options.has(name) ? options.text(name) : fallback);

		if (ipv6 == (range.first.size() == 16))
			return range;
	} catch (const std::invalid_argument &) {
		throw bad_value(name, options.text(name),
				"an address or a network, such as 10.0.0.0/24");
	}
	throw bad_value(name, options.text(name), "an IPv6 address here, like the other");
}

// The simple IMIX is 7, 4 and 1 frames of 64, 594 and 1518 bytes, FCS included.
std::vector<std::uint32_t> lengths_from(const Options &options, std::uint32_t shortest)
{
	const std::uint32_t small = std::max(shortest, least_on_the_wire);

	if (!options.has("length"))
		return { small };
	if (boost::iequals(options.text("length"), "imix"))
		return {
			small, small, small, small, small, small, small, 590, 590, 590, 590, 1514
		};

	std::vector<std::uint32_t> lengths = options.numbers("length", longest_frame);

	if (std::ranges::min(lengths) < shortest)
		throw bad_value("length", options.text("length"),
				std::to_string(shortest) + " or more, to hold these headers");
	return lengths;
}

Recipe recipe_from(const Options &options)
{
	Recipe recipe{
		.src_mac = mac_from(options, "src-mac", 1),
		.dst_mac = mac_from(options, "dst-mac", 2),
		.src = range_from(options, "src", "198.18.0.1", "2001:2::1"),
		.dst = range_from(options, "dst", "198.19.0.1",
				  options.has("random") ? "2001:2::1:0" : "2001:2::2"),
		.tcp = options.choice("protocol", { { "udp", false }, { "tcp", true } }, false),
		.port = static_cast<std::uint16_t>(options.number("port", 0, UINT16_MAX, 9)),
		.random = options.has("random"),
		.seed = options.number("seed", 0, UINT64_MAX, 0),
	};

	recipe.flows = options.number("flows", 1, recipe.most_flows(), 1);
	recipe.lengths = lengths_from(options, recipe.shortest_frame());
	return recipe;
}

bool is_stream(const std::string &path)
{
	std::error_code absent;

	return path == "-" || std::filesystem::is_other(path, absent);
}

void check_combination(const Options &options)
{
	const auto first_of = [&](std::initializer_list<const char *> names) {
		const auto *found = std::ranges::find_if(
			names, [&](const char *name) { return options.has(name); });

		return found == names.end() ? std::string() : std::string("--") + *found;
	};
	const std::string made_up = first_of({ "protocol", "length", "flows", "src", "dst", "ipv6",
					       "random", "port", "src-mac", "dst-mac" });
	const std::string replayed = first_of({ "speed", "loop", "rewrite" });

	if (!options.has("interface"))
		throw UsageError("name a device with -i");
	if (options.has("read") ? !made_up.empty() : !replayed.empty())
		throw UsageError(options.has("read") ?
					 made_up + " cannot change a file's frames" :
					 replayed + " needs a file; name one with -r");
	if (options.has("rate") + options.has("mbps") + options.has("speed") > 1)
		throw UsageError("choose one of --rate, --mbps and --speed");
	if (options.has("poisson") && !options.has("rate") && !options.has("mbps"))
		throw UsageError("--poisson needs --rate or --mbps");
	for (const std::string &path : options.list("read"))
		if (options.has("loop") && is_stream(path))
			throw UsageError((path == "-" ? "standard input" : path) +
					 " can be read only once, so it cannot loop");
}

} // namespace

std::optional<GenSettings> GenSettings::parse(const Arguments &arguments)
{
	const auto options =
		Options::parse(arguments,
			       "pfq gen -i DEV [-r FILE...] [-n COUNT] [OPTION]...\n\n"
			       "Sends made-up frames, or those of files. Prints rates every "
			       "second, and totals at the end.",
			       described());

	if (!options)
		return std::nullopt;
	check_combination(*options);

	std::vector<unsigned> cpus = options->numbers("cpus", CPU_SETSIZE - 1);
	const bool piped = std::ranges::any_of(options->list("read"), is_stream);
	// Frames from a pipe must not wait for more.
	const std::size_t threads = std::max<std::size_t>(cpus.size(), piped ? 1 : 0);

	return GenSettings{
		.device = options->text("interface"),
		.recipe =
			options->has("read") ? std::nullopt : std::optional(recipe_from(*options)),
		.files = options->list("read"),
		.piped = piped,
		.loops = options->number("loop", 0, UINT64_MAX, 1),
		.count = options->number("count", 1, UINT64_MAX, UINT64_MAX),
		.rewrite = options->has("rewrite"),
		.pace = { options->positive("rate", 1e9, 0),
			  options->positive("mbps", 1e6, 0) * 1e6,
			  options->positive("speed", 1e9, 0), options->has("poisson"),
			  options->number("seed", 0, UINT64_MAX, 0) },
		.threads = static_cast<unsigned>(
			options->number("threads", 1, PFQ_MAX_LANES, threads)),
		.cpus = std::move(cpus),
		.duration = Seconds(options->positive("duration", ten_years, ten_years)),
		.json = options->has("json"),
	};
}
