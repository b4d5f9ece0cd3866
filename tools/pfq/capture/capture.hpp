// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Packets from devices or from files, handed to a sink by one thread or several.
#pragma once

#include <exception>
#include <functional>
#include <memory>

#include "capture/settings.hpp"
#include "capture/sink.hpp"
#include "model/capture_report.hpp"

class Capture {
public:
	// Returns false to end the capture.
	using Report = std::function<bool(const Sample &)>;

	// It blocks the signals that end it, so it comes before any other thread. On a live link,
	// the queues and the sink's @memory must fit in what the host can spare.
	static std::unique_ptr<Capture> open(const CaptureSettings &settings, std::uint64_t memory);

	Capture(const Capture &) = delete;
	Capture &operator=(const Capture &) = delete;
	virtual ~Capture() = default;

	// Reports each second until the time is up, a signal comes, the input ends or the sink
	// fails. The sink, which may be null, then gets what is left. Returns the totals.
	Sample run(BatchSink *sink, const Report &report);

	// After that: throws the fault of a file that could not be read to its end. Returns false
	// if the capture ended for want of a device.
	[[nodiscard]] virtual bool succeeded() const = 0;

protected:
	explicit Capture(CaptureSettings settings) : settings_(std::move(settings)) {}

	CaptureSettings settings_;

private:
	virtual void start(BatchSink *sink) = 0;

	// Asked whenever a thread has nudged the ticker.
	virtual bool is_over() = 0;

	virtual Sample sample() = 0;
	virtual Sample finish(BatchSink *sink) = 0;

	// After an exception: ends the threads, so that the sink may go.
	virtual void abandon() = 0;

	Ticker ticker_;
};

std::unique_ptr<Capture> open_live_capture(const CaptureSettings &settings, std::uint64_t memory);
std::unique_ptr<Capture> open_file_capture(const CaptureSettings &settings);
