// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "capture/capture.hpp"
#include "cmd/commands.hpp"
#include "cmd/flows/metering.hpp"
#include "engine/checked_program.hpp"
#include "util/file.hpp"
#include "util/text.hpp"

extern "C" {
#include "lib/spare_memory.h"
}

namespace {

constexpr std::uint64_t default_max_flows = 4'000'000;
constexpr std::uint32_t header_bytes = 512; // enough for several tunnels
constexpr std::size_t top_rows = 10;

// `inner steer_flow` would send an ICMP error to the flow that it quotes, and spread a tunnel's ARP
// by its MAC addresses. Here each of those is one flow.
constexpr const char *steering =
	"par (inner (filter (is_ip || is_ip6) >-> "
	"conditional (is_icmp || is_icmp6) steer_ip steer_flow)) steer_flow";

po::options_description described()
{
	po::options_description options;

	// clang-format off
	options.add_options()
		("json", "print a JSON object a line (the default, without --ipfix)")
		("csv", "print the same columns as CSV")
		("ipfix", po::value<Arguments>()->value_name("HOST:PORT"), "export there over UDP, or over TCP to tcp://HOST:PORT; may be repeated")
		("domain", takes("ID"), "IPFIX's observation domain (default 1)")
		("top", "show the largest hosts, ports and conversations")
		("series", "print packets, bits and active flows for each second")
		("networks", takes("FILE"), "with --series: also for each network of this list")
		("calls", "print a record for each SIP call, with its RTP streams")
		("idle", takes("SECONDS"), "a flow ends after this long with no packet (default 30)")
		("active", takes("SECONDS"), "a longer flow gets a record this often (default 300)")
		("max-flows", takes("N"), "beyond this, the idlest flow ends early (default 4000000, memory allowing)")
		("metrics", takes("FILE"), "keep Prometheus metrics in this file");
	// clang-format on
	return with_capture_options(options, Inputs::live_or_files);
}

View view_from(const Options &options)
{
	const bool has_format = options.has("json") || options.has("csv");

	if (std::ranges::count_if(std::array{ "top", "series", "calls" },
				  [&](const char *name) { return options.has(name); }) > 1)
		throw UsageError("choose one of --top, --series and --calls");
	if (options.has("json") && options.has("csv"))
		throw UsageError("choose one of --json and --csv");
	if (options.has("top") && has_format)
		throw UsageError("--top shows a table, and does not go with --json or --csv");
	if (options.has("networks") && !options.has("series"))
		throw UsageError("--networks is for --series");
	if (options.has("top") && !options.has("read") && !Terminal::is_present())
		throw std::runtime_error(
			"--top needs a terminal on a live link; --series does not");
	if (options.has("top"))
		return View::top;
	if (options.has("series") || options.has("calls"))
		return options.has("series") ? View::series : View::calls;
	return has_format || !options.has("ipfix") ? View::flows : View::nothing;
}

// A plain number is seconds.
std::uint64_t timeout(const Options &options, const std::string &name, double otherwise)
{
	if (options.text(name).find_first_not_of("0123456789.-") == std::string::npos)
		return std::llround(options.positive(name, ten_years, otherwise) * ns_per_second);
	if (options.age(name) == 0)
		throw bad_value(name, options.text(name), "a time above 0");
	return std::min<std::uint64_t>(options.age(name).value_or(0),
				       static_cast<std::uint64_t>(ten_years) * ns_per_second);
}

FlowMeter::Settings meter_settings(const Options &options, const CaptureSettings &capture)
{
	const std::uint64_t room = pfq_memory_to_spare() / FlowTable::bytes_per_flow;
	const std::uint64_t flows = options.number(
		"max-flows", capture.threads, FlowTable::most_flows,
		std::clamp<std::uint64_t>(room / 4, capture.threads, default_max_flows));

	if (flows > room)
		throw std::runtime_error(std::to_string(flows) + " flows need " +
					 size_text(flows * FlowTable::bytes_per_flow) +
					 " of memory, and the host can spare " +
					 size_text(pfq_memory_to_spare()) + "; lower --max-flows");
	return {
		.idle_ns = timeout(options, "idle", 30),
		.active_ns = timeout(options, "active", 300),
		.capacity = flows / capture.threads,
		.tunnel_ports =
			capture.join.program.empty() ?
				pfq_usual_ports :
				*pfq_ports_of(&CheckedProgram(capture.join.program).verified()),
	};
}

// The keys have a thread of their own, since the main one waits for signals.
class TopScreen {
public:
	explicit TopScreen(TopTalkers &top)
		: thread_([this, &top](const std::stop_token &stop) { run(top, stop); })
	{
	}

	void set_lost(std::uint64_t packets) { lost_ = packets; }

private:
	void run(TopTalkers &top, const std::stop_token &stop)
	{
		using Clock = Terminal::Clock;
		std::vector<Line> lines{ { "Metering for a second..." } };

		for (auto start = Clock::now(); !stop.stop_requested();) {
			if (!terminal_.show(lines, Clock::now() + std::chrono::milliseconds(100))) {
				kill(getpid(), SIGINT);
				return;
			}
			if (const auto now = Clock::now(); now - start >= std::chrono::seconds(1)) {
				lines = top.take(top_rows,
						 Seconds(now - std::exchange(start, now)).count());
				if (lost_ != 0)
					lines.insert(
						lines.begin(),
						{ std::to_string(lost_) + " packets have been lost",
						  Line::Style::alarm });
				Terminal::repaint();
			}
		}
	}

	Terminal terminal_;
	std::atomic<std::uint64_t> lost_ = 0;
	std::jthread thread_;
};

int meter_flows(const Options &options)
{
	const View view = view_from(options);
	CaptureSettings settings = capture_settings(options, Inputs::live_or_files, true);
	const bool is_live = settings.files.empty();

	if (settings.open.timestamps == PFQ_TIME_NONE)
		throw UsageError("flows need timestamps");
	settings.steering = steering;
	settings.open.snaplen = view == View::calls ? max_file_snaplen : header_bytes;

	MetricsFile metrics(options.text("metrics"), "pfq_flows_");
	const Ticker signals_held_back; // from the exporters' threads
	Metering metering({ view, options.has("csv") ? RowFormat::csv : RowFormat::json,
			    options.text("networks"), options.list("ipfix"),
			    static_cast<std::uint32_t>(options.number("domain", 0, UINT32_MAX, 1)),
			    settings.threads, is_live, meter_settings(options, settings) });
	const auto capture =
		Capture::open(settings, options.list("ipfix").size() * Exporter::memory);
	std::optional<TopScreen> screen;
	std::uint64_t lost = 0;

	metering.print_heading();
	if (view == View::top && is_live)
		screen.emplace(metering.top());
	sd_notify(0, "READY=1");

	const Sample end = capture->run(&metering, [&](const Sample &now) {
		metrics.write(metering.metrics(now));
		if (screen)
			screen->set_lost(now.lost());
		else if (now.lost() != lost && is_writable(STDERR_FILENO))
			std::cerr << "pfq: " +
					     std::to_string(now.lost() -
							    std::exchange(lost, now.lost())) +
					     " packets were lost to a full queue\n";
		return true;
	});

	screen.reset();
	metrics.write(metering.metrics(end));
	if (view == View::top && !is_live)
		for (const Line &line : metering.top().take(top_rows, std::nullopt))
			std::cout << line.text << '\n';
	if (is_writable(STDERR_FILENO))
		Meter(false, std::cerr).print_totals(Seconds(end.seconds), metering.totals(end));
	metering.throw_failure();
	return capture->succeeded() ? 0 : 1;
}

} // namespace

int flows_command(const Arguments &arguments)
{
	const auto options =
		Options::parse(arguments,
			       "pfq flows (-i DEV | -g ID | -r FILE...) [OPTION]...\n\n"
			       "Meters each innermost conversation, and prints or exports a record "
			       "of it. The totals go\n"
			       "to standard error at the end.",
			       described());

	return options ? meter_flows(*options) : 0;
}
