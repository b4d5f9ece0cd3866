// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/capture.hpp"

std::unique_ptr<Capture> Capture::open(const CaptureSettings &settings, std::uint64_t memory)
{
	return settings.files.empty() ? open_live_capture(settings, memory) :
					open_file_capture(settings);
}

Sample Capture::run(BatchSink *sink, const Report &report)
{
	try {
		ticker_.start(settings_.duration);
		start(sink);
		for (bool going = true; going && !(sink != nullptr && sink->failed());) {
			const Ticker::Event event = ticker_.wait();

			if (event == Ticker::Event::second) {
				Sample now = sample();

				now.seconds = ticker_.elapsed().count();
				going = report(now);
			} else {
				going = event != Ticker::Event::end && !is_over();
			}
		}

		const Seconds lasted = ticker_.elapsed();
		Sample end = finish(sink);

		end.seconds = lasted.count();
		return end;
	} catch (...) {
		if (sink != nullptr)
			sink->call_off();
		abandon();
		throw;
	}
}
