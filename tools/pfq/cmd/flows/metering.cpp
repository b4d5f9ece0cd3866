// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/flows/metering.hpp"

#include "flows/flow_rows.hpp"
#include "util/command.hpp"
#include "util/text.hpp"

Metering::Metering(const Settings &settings)
	: settings_(settings),
	  series_(output_, settings.format,
		  settings.networks.empty() ? Networks() : Networks(settings.networks),
		  settings.workers, settings.is_live),
	  calls_(output_, settings.format, settings.workers), closed_(settings.workers)
{
	for (const std::string &address : settings.collectors) {
		try {
			exporters_.emplace_back(address, settings.domain);
		} catch (const std::invalid_argument &error) {
			throw UsageError("--ipfix '" + printable(address) + "': " + error.what());
		}
	}
	for (unsigned worker = 0; worker < settings.workers; worker++)
		meters_.emplace_back(settings.meter, listeners(worker));
}

std::vector<std::unique_ptr<FlowListener>> Metering::listeners(unsigned worker)
{
	std::vector<std::unique_ptr<FlowListener>> all;

	all.reserve(exporters_.size() + 1);
	for (Exporter &exporter : exporters_)
		all.push_back(std::make_unique<ExportFeed>(exporter, !settings_.is_live));
	if (settings_.view == View::flows)
		all.push_back(std::make_unique<FlowPrinter>(output_, settings_.format));
	else if (settings_.view == View::series)
		all.push_back(series_.listener(worker));
	else if (settings_.view == View::calls)
		all.push_back(calls_.listener(worker));
	else if (settings_.view == View::top)
		all.push_back(top_.listener());
	return all;
}

void Metering::print_heading()
{
	Rows heading(RowFormat::csv_heading);

	if (settings_.format != RowFormat::csv)
		return;
	if (settings_.view == View::flows)
		add_flow_row(heading, {}, EndReason::idle);
	else if (settings_.view == View::series)
		series_.add_heading(heading);
	else if (settings_.view == View::calls)
		Call().add_row(heading, EndReason::idle);
	output_.write(heading);
}

void Metering::close(unsigned worker)
{
	meters_[worker].close();
	closed_.count_down();
}

void Metering::finish()
{
	closed_.wait();
	std::ranges::for_each(exporters_, &Exporter::finish);
}

std::uint64_t Metering::sum(std::atomic<std::uint64_t> FlowMeter::Counts::*count) const
{
	std::uint64_t total = 0;

	for (const FlowMeter &meter : meters_)
		total += meter.counts().*count;
	return total;
}

std::uint64_t Metering::sum(std::uint64_t (Exporter::*count)() const) const
{
	std::uint64_t total = 0;

	for (const Exporter &exporter : exporters_)
		total += (exporter.*count)();
	return total;
}

Readings Metering::totals(const Sample &end) const
{
	using Counts = FlowMeter::Counts;
	Readings all{ { "packets", end.packets() },
		      { "not IP", sum(&Counts::not_ip) },
		      { "lost", end.lost() },
		      { "missed by the NIC", end.missed },
		      { "flow records", sum(&Counts::records) },
		      { "ended early by a full table", sum(&Counts::evicted) } };

	if (!exporters_.empty())
		all.insert(all.end(), { { "IPFIX records sent", sum(&Exporter::sent) },
					{ "missed by the collector", sum(&Exporter::missed) } });
	if (settings_.view == View::calls)
		all.insert(all.end(),
			   { { "calls", calls_.tracker().calls() },
			     { "malformed SIP messages", calls_.tracker().malformed() } });
	return all;
}

std::vector<PlainMetric> Metering::metrics(const Sample &now) const
{
	using Counts = FlowMeter::Counts;

	return {
		{ "received_packets_total", "Packets that the threads have read.", now.packets() },
		{ "not_ip_packets_total", "Those that were not IP.", sum(&Counts::not_ip) },
		{ "lost_packets_total", "Packets lost to a full queue.", now.lost() },
		{ "missed_packets_total", "Frames that a NIC had no room for.", now.missed },
		{ "open", "Flows in the table.", sum(&Counts::flows) },
		{ "records_total", "Two-way records made.", sum(&Counts::records) },
		{ "evicted_total", "Those that ended early because the table was full.",
		  sum(&Counts::evicted) },
		{ "ipfix_sent_total", "One-way records sent to collectors.", sum(&Exporter::sent) },
		{ "ipfix_missed_total", "One-way records that a collector missed.",
		  sum(&Exporter::missed) },
	};
}
