// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The meters of pfq flows, one for each worker, and the reports that they feed.
#pragma once

#include <latch>

#include "calls/calls.hpp"
#include "capture/sink.hpp"
#include "flows/exporter.hpp"
#include "flows/flow_meter.hpp"
#include "flows/series.hpp"
#include "flows/top_talkers.hpp"
#include "model/capture_report.hpp"
#include "util/meter.hpp"
#include "util/metrics.hpp"

// What goes to standard output.
enum class View { nothing, flows, series, calls, top };

class Metering final : public BatchSink {
public:
	struct Settings {
		View view;
		RowFormat format;
		std::string networks; // a file, for a series
		std::vector<std::string> collectors;
		std::uint32_t domain;
		unsigned workers;
		bool is_live;
		FlowMeter::Settings meter;
	};

	explicit Metering(const Settings &settings);

	// Once the capture is open.
	void print_heading();

	[[nodiscard]] std::chrono::milliseconds period() const override
	{
		return std::chrono::milliseconds(100);
	}
	void add(unsigned worker, const pfq::batch &batch, Moment asked) override
	{
		meters_[worker].add(batch, asked.time_ns);
	}
	void close(unsigned worker) override;
	void finish() override;
	void call_off() override {}
	[[nodiscard]] bool failed() const override { return output_.failed(); }
	void throw_failure() const { output_.throw_failure(); }

	TopTalkers &top() { return top_; }
	[[nodiscard]] Readings totals(const Sample &end) const;
	[[nodiscard]] std::vector<PlainMetric> metrics(const Sample &now) const;

private:
	std::vector<std::unique_ptr<FlowListener>> listeners(unsigned worker);
	[[nodiscard]] std::uint64_t sum(std::atomic<std::uint64_t> FlowMeter::Counts::*count) const;
	[[nodiscard]] std::uint64_t sum(std::uint64_t (Exporter::*count)() const) const;

	const Settings settings_;
	RowOutput output_;
	Series series_;
	Calls calls_;
	TopTalkers top_;
	std::deque<Exporter> exporters_;
	std::deque<FlowMeter> meters_;
	std::latch closed_;
};
