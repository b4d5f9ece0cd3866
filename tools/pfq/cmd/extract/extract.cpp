// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <unistd.h>

#include <iostream>

#include "cmd/commands.hpp"
#include "cmd/extract/extraction.hpp"
#include "recording/gaps.hpp"
#include "util/text.hpp"
#include "util/time_text.hpp"

namespace {

constexpr std::size_t most_gaps_shown = 10;

po::options_description described()
{
	po::options_description options("Options", 100);

	// clang-format off
	options.add_options()
		("since", takes("TIME"), "from this time on")
		("until", takes("TIME"), "up to, and without, this time")
		("filter,f", takes("EXPRESSION"), "a pcap filter, as tcpdump -r would apply it")
		("inner", "apply the filter to the innermost packet, past tags and tunnels")
		("write,w", takes("FILE"), "write pcap there, or to standard output for '-'")
		("list", "show the recording's span, size and gaps")
		("json", "with --list: as one JSON object");
	// clang-format on
	return options;
}

void check_usage(const Options &options)
{
	if (options.has("list")) {
		for (const std::string name : { "since", "until", "filter", "inner", "write" })
			if (options.has(name))
				throw UsageError("--list describes the whole recording, and does "
						 "not go with --" +
						 name);
		return;
	}
	if (!options.has("write"))
		throw UsageError("name the output with -w FILE or -w -, or ask for --list");
	if (options.has("json"))
		throw UsageError("--json is for --list");
	if (options.text("write") == "-" && isatty(STDOUT_FILENO) != 0)
		throw UsageError("pcap is not for a terminal; pipe it, or name a file with -w");
	if (has_recorded_name(std::filesystem::weakly_canonical(options.text("write"))))
		throw UsageError("-w names a file of a recording; choose another name");
}

TimeRange range_from(const Options &options)
{
	const std::uint64_t now = wall_clock_ns();
	const TimeRange range{ options.time("since", now).value_or(0),
			       options.time("until", now).value_or(UINT64_MAX) };

	if (range.since_ns > range.until_ns)
		throw UsageError("--since is " + utc_text(range.since_ns, 3) +
				 ", which is after --until, " + utc_text(range.until_ns, 3));
	return range;
}

Extent span_of(const Extraction &extraction)
{
	Extent all;

	for (const Extraction::Source &source : extraction.sources())
		all.add(source.extent);
	return all;
}

// The log may still have gaps from before the oldest packet that is left.
std::vector<Gap> gaps_within(const Arguments &folders, const Extraction &extraction,
			     const TimeRange &range)
{
	const Extent span = span_of(extraction);
	std::vector<Gap> gaps = read_gaps(folders);

	gaps.insert(gaps.end(), extraction.losses().begin(), extraction.losses().end());
	std::ranges::sort(gaps);
	std::erase_if(gaps, [&](const Gap &gap) {
		return !range.overlaps(gap.start_ns, gap.end_ns) ||
		       (span.packets != 0 && gap.end_ns < span.first_ns);
	});
	return gaps;
}

void list(const Options &options, const Extraction &extraction)
{
	const Extent span = span_of(extraction);
	const std::vector<Gap> gaps = gaps_within(options.list("DIR"), extraction, {});
	const auto time = [&](std::uint64_t ns) {
		return span.packets != 0 ? boost::json::value(utc_text(ns)) : nullptr;
	};
	std::uint64_t bytes = 0, index_bytes = 0;
	boost::json::array gap_objects;

	for (const Extraction::Source &source : extraction.sources()) {
		bytes += source.extent.end;
		if (struct stat index = {}; stat(index_path(source.path).c_str(), &index) == 0)
			index_bytes += index.st_size;
	}
	if (options.has("json")) {
		std::ranges::transform(gaps, std::back_inserter(gap_objects), gap_to_json);
		std::cout << boost::json::object{ { "first", time(span.first_ns) },
						  { "last", time(span.last_ns) },
						  { "packets", span.packets },
						  { "files", extraction.sources().size() },
						  { "bytes", bytes },
						  { "index_bytes", index_bytes },
						  { "gaps", gap_objects } }
			  << '\n';
		return;
	}
	if (span.packets != 0)
		std::cout << "Span:  from " << utc_text(span.first_ns) << " to "
			  << utc_text(span.last_ns) << '\n';
	std::cout << "Size:  " << span.packets << " packets in " << extraction.sources().size()
		  << " files, " << size_text(bytes) << " and " << size_text(index_bytes)
		  << " of index\n"
		  << (gaps.empty() ? "Gaps:  none\n" : "");
	for (const Gap &gap : gaps)
		std::cout << "Gap:   " << describe(gap) << '\n';
}

void warn_of_gaps(const Options &options, const Extraction &extraction, const TimeRange &range)
{
	const Extent span = span_of(extraction);
	const std::vector<Gap> gaps = gaps_within(options.list("DIR"), extraction, range);

	if (span.packets != 0 && !range.overlaps(span.first_ns, span.last_ns))
		std::cerr << "pfq: the recording has nothing in that range; it runs from "
			  << utc_text(span.first_ns, 3) << " to " << utc_text(span.last_ns, 3)
			  << '\n';
	else if (span.packets != 0 && options.has("since") && range.since_ns < span.first_ns)
		std::cerr << "pfq: the recording begins only at " << utc_text(span.first_ns, 3)
			  << '\n';
	for (std::size_t i = 0; i < std::min(gaps.size(), most_gaps_shown); i++)
		std::cerr << "pfq: there is a gap " << describe(gaps[i]) << '\n';
	if (gaps.size() > most_gaps_shown)
		std::cerr << "pfq: there are " << gaps.size() - most_gaps_shown
			  << " more gaps; --list shows them\n";
}

// A line on the terminal, which is gone at the end.
class Progress {
public:
	Progress() = default;
	Progress(const Progress &) = delete;
	Progress &operator=(const Progress &) = delete;
	~Progress() { std::cerr << (shown_ ? "\r\033[K" : ""); }

	// Whether it is time for the next look.
	bool is_due()
	{
		if (std::chrono::steady_clock::now() < next_)
			return false;
		next_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
		return true;
	}

	void show(double part, std::uint64_t packets)
	{
		shown_ = isatty(STDERR_FILENO) != 0;
		if (shown_)
			std::cerr << "\rpfq: " + std::to_string(static_cast<int>(100 * part)) +
					     "% searched, " + std::to_string(packets) +
					     " packets found\033[K";
	}

private:
	std::chrono::steady_clock::time_point next_;
	bool shown_ = false;
};

void extract(const std::string &path, Extraction &extraction, Selection &selection)
{
	std::vector<char> buffer(256 << 10);
	FILE *stream = path == "-" ? fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w") :
				     fopen(path.c_str(), "we");

	if (stream == nullptr)
		throw std::system_error(errno, std::generic_category(), "cannot write " + path);
	setvbuf(stream, buffer.data(), _IOFBF, buffer.size());

	PcapWriter output(path == "-" ? "standard output" : path, stream, max_file_snaplen);
	std::uint64_t packets = 0;
	Progress progress;

	extraction.run(
		selection,
		[&](const FileFrame &frame) {
			output.write(frame);
			packets++;
		},
		[&](double part) {
			if (!progress.is_due())
				return;
			output.flush();
			progress.show(part, packets);
		});
	output.flush();
}

} // namespace

int extract_command(const Arguments &arguments)
{
	const auto options = Options::parse(
		arguments,
		"pfq extract DIR... [OPTION]... (-w FILE | --list)\n\n"
		"Gets packets back from the folders of 'pfq record', in order of time. A TIME is "
		"RFC 3339,\n"
		"a local date and time such as '2027-01-31 14:00', epoch seconds, or '10 min ago'.",
		described(), { "DIR..." });
	if (!options)
		return 0;
	check_usage(*options);
	raise_file_limit();

	Selection selection(range_from(*options), options->text("filter"), options->has("inner"));
	Extraction extraction(options->list("DIR"));

	if (options->has("list")) {
		list(*options, extraction);
	} else {
		warn_of_gaps(*options, extraction, selection.range());
		extract(options->text("write"), extraction, selection);
	}
	if (extraction.vanished() != 0)
		std::cerr << "pfq: " << extraction.vanished()
			  << " files of that range were deleted before they could be read\n";
	for (const std::string &fault : extraction.faults())
		std::cerr << "pfq: " << printable(fault) << '\n';
	return extraction.faults().empty() ? 0 : 1;
}
