// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <charconv>

#include "capture/capture.hpp"
#include "cmd/commands.hpp"
#include "cmd/record/recorder.hpp"
#include "util/meter.hpp"
#include "util/metrics.hpp"
#include "util/text.hpp"

extern "C" {
#include "lib/spare_memory.h"
}

namespace {

constexpr std::uint64_t live_buffer = 1 << 30, import_buffer = 32 << 20;

po::options_description described()
{
	po::options_description options;

	// clang-format off
	options.add_options()
		("to", po::value<Arguments>()->multitoken()->value_name("DIR..."), "record there; several folders share the load")
		("snaplen,s", takes("BYTES"), "keep this much of each frame (default: all)")
		("file-size", takes("SIZE"), "the most in one file (default 1G)")
		("keep", takes("SIZE"), "delete the oldest files beyond this total, as in 2T")
		("keep-for", takes("AGE"), "delete packets older than this, as in 7d")
		("reserve", takes("SIZE"), "leave this free on each disk (default 5%, up to 4G)")
		("buffer", takes("SIZE"), "memory that bridges a slow disk (default 1G, on a host with 8G to spare)")
		("mode", takes("OCTAL"), "permissions of the files (default 600)")
		("metrics", takes("FILE"), "keep Prometheus metrics in this file")
		("quiet,q", "print only the totals")
		("json", "print one JSON object a line");
	// clang-format on
	return with_capture_options(options, Inputs::live_or_files);
}

mode_t file_mode(const Options &options)
{
	const std::string typed = options.has("mode") ? options.text("mode") : "600";
	const char *end = typed.data() + typed.size();
	mode_t mode = 0;

	if (std::from_chars(typed.data(), end, mode, 8).ptr != end || (mode & ~0066) != 0600)
		throw bad_value("mode", typed, "permissions such as 600, 640 or 644");
	return mode;
}

StoreLimits store_limits(const Options &options)
{
	if (options.age("keep-for").value_or(ns_per_second) < ns_per_second)
		throw bad_value("keep-for", options.text("keep-for"),
				"an age of at least a second");
	return {
		.file_size = options.size("file-size", Store::least_file_size),
		.keep = options.size("keep", 16 * Store::least_file_size),
		.keep_for_ns = options.age("keep-for"),
		.reserve = options.size("reserve", 0),
		.mode = file_mode(options),
	};
}

// A file's packets go to one stream, so that those of the same time stay in order.
CaptureSettings settings_from(const Options &options)
{
	CaptureSettings settings = capture_settings(options, Inputs::live_or_files, true);

	if (!options.has("to"))
		throw UsageError("name a folder to record in with --to");
	if (settings.open.timestamps == PFQ_TIME_NONE)
		throw UsageError("a recording needs timestamps");
	if (!settings.files.empty())
		settings.threads = 1;
	else if (!options.has("threads"))
		settings.threads =
			std::min<std::size_t>(options.list("to").size(), PFQ_MAX_MEMBERS);
	return settings;
}

std::uint64_t buffer_size(const Options &options, const CaptureSettings &settings)
{
	const std::uint64_t least = settings.threads * Stream::least_buffer,
			    spare = pfq_memory_to_spare();
	const std::uint64_t usual = settings.files.empty() ? live_buffer : import_buffer;
	const std::uint64_t size =
		options.size("buffer", least).value_or(std::max(least, std::min(usual, spare / 8)));

	if (size > spare)
		throw std::runtime_error("the buffer needs " + size_text(size) +
					 " of memory, and the host can spare " + size_text(spare) +
					 "; lower --buffer");
	return size;
}

std::vector<PlainMetric> metrics_of(const Sample &now, const Recorder &recorder, const Store &store)
{
	const Extent span = store.span();

	return {
		{ "received_packets_total", "Packets that the threads have read.", now.packets() },
		{ "received_bytes_total", "Their length on the wire.", now.bytes() },
		{ "written_packets_total", "Packets written to files.", recorder.written() },
		{ "lost_packets_total", "Packets lost to a full queue.", now.lost() },
		{ "missed_packets_total", "Frames that a NIC had no room for.", now.missed },
		{ "buffered_bytes", "What waits for the disk.", recorder.buffered() },
		{ "stored_bytes", "Size of the files that are kept.", store.size() },
		{ "created_files_total", "Files begun.", store.created() },
		{ "deleted_files_total", "Files deleted for room or for age.", store.deleted() },
		{ "oldest_timestamp_seconds", "Time of the oldest packet that is kept, or 0.",
		  span.first_ns <= span.last_ns ? span.first_ns / ns_per_second : 0 },
	};
}

int record(const Options &options)
{
	const CaptureSettings settings = settings_from(options);
	const StoreLimits limits = store_limits(options);
	const std::uint64_t buffer = buffer_size(options, settings);

	std::signal(SIGXFSZ, SIG_IGN);
	raise_file_limit();

	// The folders come first, so that a second recorder is refused before it touches a device.
	Store store(options.list("to"), limits, settings.threads);
	MetricsFile metrics(options.text("metrics"), "pfq_record_");
	const Ticker signals_held_back; // from the streams' threads
	Recorder recorder(
		store, GapLog(options.list("to"), limits.mode),
		{ settings.threads, buffer, settings.open.snaplen, settings.files.empty() });
	const auto capture = Capture::open(settings, 0);
	Meter meter(options.has("json"));
	const auto readings = [&](const Sample &now) -> Readings {
		return { { "packets", now.packets() },
			 { "bytes", now.bytes() },
			 { "written", recorder.written() },
			 { "lost", now.lost() },
			 { "missed", now.missed } };
	};
	const auto keep_books = [&](const Sample &now, bool final) {
		recorder.keep_books(now, final);
		if (options.has("metrics"))
			metrics.write(metrics_of(now, recorder, store));
	};

	recorder.open_books();
	sd_notify(0, "READY=1");

	const Sample end = capture->run(&recorder, [&](const Sample &now) {
		keep_books(now, false);
		if (!options.has("quiet") && is_writable(STDOUT_FILENO))
			meter.print_rates(Seconds(now.seconds), readings(now));
		return true;
	});
	Readings totals = readings(end);

	keep_books(end, true);
	totals.insert(totals.end(), { { "unwritten", end.packets() - recorder.written() },
				      { "files", store.created() },
				      { "deleted", store.deleted() } });

	const bool reported = is_writable(STDOUT_FILENO, std::chrono::seconds(3));

	if (reported)
		meter.print_totals(Seconds(end.seconds), totals);
	report_left_out(recorder.left_out());
	recorder.throw_failure();
	return capture->succeeded() && reported ? 0 : 1;
}

} // namespace

int record_command(const Arguments &arguments)
{
	const auto options = Options::parse(
		arguments,
		"pfq record (-i DEV | -g ID | -r FILE...) --to DIR... [OPTION]...\n\n"
		"Records packets as pcap files, each with an index for 'pfq extract'. The oldest "
		"files\n"
		"are deleted when a limit is passed or the disk runs low. The default is a thread "
		"for\n"
		"each folder.",
		described());

	return options ? record(*options) : 0;
}
