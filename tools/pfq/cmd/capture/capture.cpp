// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <unistd.h>

#include <iostream>

#include "capture/capture.hpp"
#include "cmd/capture/merger.hpp"
#include "cmd/commands.hpp"
#include "util/file.hpp"

namespace {

po::options_description described()
{
	po::options_description options;

	// clang-format off
	options.add_options()
		("write,w", takes("FILE"), "write pcap there, or to standard output for '-'")
		("snaplen,s", takes("BYTES"), "keep this much of each frame (default: all)")
		("json", "print one JSON object a line");
	// clang-format on
	return with_capture_options(options, Inputs::live);
}

// The rates and the totals go to standard output, unless the packets do.
class Reporter {
public:
	Reporter(const Options &options, unsigned threads)
		: json_(options.has("json")),
		  fd_(options.text("write") == "-" ? STDERR_FILENO : STDOUT_FILENO),
		  out_(fd_ == STDERR_FILENO ? std::cerr : std::cout), before_{
			  .threads = std::vector<Sample::Thread>(threads)
		  }
	{
	}

	bool rates(const Sample &now)
	{
		if (is_writable(fd_))
			print_rates(out_, json_, std::exchange(before_, now), now);
		return out_.good();
	}

	// Returns false if they could not go where they belong.
	bool totals(const Sample &end)
	{
		if (is_writable(fd_, std::chrono::seconds(3))) {
			print_totals(out_, json_, end);
			return true;
		}
		if (is_writable(STDERR_FILENO)) {
			std::cerr << "pfq: standard output is not being read, so the totals are "
				     "here\n";
			print_totals(std::cerr, json_, end);
		}
		return false;
	}

private:
	bool json_;
	int fd_;
	std::ostream &out_;
	Sample before_;
};

int capture(const Options &options)
{
	const std::string path = options.text("write");
	const CaptureSettings settings =
		capture_settings(options, Inputs::live, options.has("write"));
	const auto capture =
		Capture::open(settings, path.empty() ? 0 : queue_memory(settings) + Merger::budget);
	Reporter reporter(options, settings.threads);
	std::optional<Merger> file;

	// Only now, so that a capture that is refused does not empty an existing file.
	if (!path.empty())
		file.emplace(path, settings.open.snaplen, settings.threads);

	Sample end = capture->run(file ? &*file : nullptr,
				  [&](const Sample &now) { return reporter.rates(now); });

	end.unwritten = file ? end.packets() - file->written() : 0;

	const bool reported = reporter.totals(end);

	if (!reported && !is_writable(STDERR_FILENO))
		return 1;
	if (file) {
		report_left_out(file->left_out());
		file->throw_failure();
	}
	return capture->succeeded() && reported ? 0 : 1;
}

} // namespace

int capture_command(const Arguments &arguments)
{
	const auto options = Options::parse(
		arguments,
		"pfq capture -i DEV [OPTION]...\n\n"
		"Prints each thread's rates every second, and the totals at the end.",
		described());

	return options ? capture(*options) : 0;
}
