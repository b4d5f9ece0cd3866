// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/capture_report.hpp"

#include <boost/json.hpp>

#include <cmath>
#include <iomanip>
#include <iostream>

namespace json = boost::json;

namespace {

struct Counts {
	std::uint64_t packets = 0, bytes = 0, lost = 0, filtered = 0, truncated = 0;

	void add(const Sample::Thread &thread)
	{
		packets += thread.packets;
		bytes += thread.bytes;
		lost += thread.kernel.lost;
		filtered += thread.kernel.filtered;
		truncated += thread.kernel.truncated;
	}
};

// One for each thread, then their sum.
std::vector<Counts> rows_of(const Sample &sample)
{
	std::vector<Counts> rows(sample.threads.size() + 1);

	for (std::size_t i = 0; i < sample.threads.size(); i++) {
		rows[i].add(sample.threads[i]);
		rows.back().add(sample.threads[i]);
	}
	return rows;
}

json::object to_json(const Counts &counts)
{
	return { { "packets", counts.packets },
		 { "bytes", counts.bytes },
		 { "lost", counts.lost },
		 { "filtered", counts.filtered },
		 { "truncated", counts.truncated } };
}

std::uint64_t rate(std::uint64_t before, std::uint64_t now, double seconds)
{
	return static_cast<std::uint64_t>(
		std::llround(static_cast<double>(now - before) / seconds));
}

void print_json(std::ostream &out, const Sample &sample, json::array rows, bool final)
{
	json::object line = rows.back().as_object();

	rows.pop_back();
	for (std::size_t i = 0; i < rows.size(); i++)
		rows[i].as_object()["page_size"] = sample.threads[i].kernel.page_size;
	line["final"] = final;
	if (final) {
		line["unwritten"] = sample.unwritten;
		line["ingress"] = paths_in_use(sample.group);
	}
	line["milliseconds"] = std::llround(sample.seconds * 1000);
	line["path"] = paths_in_use(sample.group);
	line["path_reasons"] = json::value_from(sample.path_reasons);
	line["merged"] = sample.merged;
	line["group"] = json::object{ { "id", sample.group_id },
				      { "seen", sample.group.seen },
				      { "dropped", sample.group.dropped },
				      { "unclaimed", sample.group.unclaimed },
				      { "steered", sample.group.steered },
				      { "to_host", sample.group.to_host },
				      { "forwarded", sample.group.forwarded },
				      { "forward_failed", sample.group.forward_failed },
				      { "queue_full", sample.group.queue_full },
				      { "abandoned", sample.group.abandoned } };
	line["sockets"] = std::move(rows);
	out << line << std::endl;
}

std::string row_name(std::size_t row, std::size_t rows)
{
	return row + 1 == rows ? "all" : std::to_string(row);
}

template <typename... Cells>
void print_row(std::ostream &out, const std::string &name, const Cells &...cells)
{
	out << std::setw(7) << name;
	((out << ' ' << std::setw(13) << cells), ...);
	out << '\n';
}

} // namespace

std::uint64_t Sample::packets() const
{
	return rows_of(*this).back().packets;
}

std::uint64_t Sample::bytes() const
{
	return rows_of(*this).back().bytes;
}

std::uint64_t Sample::lost() const
{
	return rows_of(*this).back().lost;
}

void report_left_out(std::uint64_t count)
{
	if (count != 0)
		std::cerr << "pfq: " + std::to_string(count) +
				     " messages of netlink, CAN or the like have no Ethernet form "
				     "and were "
				     "not written; 'pfq exec -- tcpdump -i any' writes them\n";
}

std::string paths_in_use(const pfq_group_stats &group)
{
	std::string names;

	for (const auto &[path, name] : { std::pair(PFQ_INGRESS_TAP, ",tap"),
					  { PFQ_INGRESS_DRIVER, ",driver" },
					  { PFQ_INGRESS_XDP, ",xdp" } })
		if ((group.paths & 1U << path) != 0)
			names += name;
	return names.empty() ? "none" : names.substr(1);
}

void print_rates(std::ostream &out, bool json, const Sample &before, const Sample &now)
{
	const std::vector<Counts> old = rows_of(before);
	const std::vector<Counts> rows = rows_of(now);
	const double seconds = now.seconds - before.seconds;
	json::array objects;

	if (!json && before.seconds == 0)
		print_row(out, "seconds", "thread", "packets/s", "Mbit/s", "lost/s");
	for (std::size_t i = 0; i < rows.size(); i++) {
		const auto packets = rate(old[i].packets, rows[i].packets, seconds);
		const auto bits = rate(old[i].bytes * 8, rows[i].bytes * 8, seconds);
		const auto lost = rate(old[i].lost, rows[i].lost, seconds);

		if (json) {
			json::object object = to_json(rows[i]);

			object["packets_per_second"] = packets;
			object["bits_per_second"] = bits;
			object["lost_per_second"] = lost;
			objects.push_back(object);
		} else if (i == 0 || rows.size() > 2) {
			print_row(out << std::fixed << std::setprecision(1),
				  std::to_string(std::llround(now.seconds)),
				  row_name(i, rows.size()), packets,
				  static_cast<double>(bits) / 1e6, lost);
		}
	}
	if (json)
		print_json(out, now, objects, false);
	out.flush();
}

void print_totals(std::ostream &out, bool json, const Sample &end)
{
	const std::vector<Counts> rows = rows_of(end);

	if (json) {
		json::array objects;

		for (const Counts &row : rows)
			objects.push_back(to_json(row));
		print_json(out, end, objects, true);
		return;
	}
	out << '\n';
	print_row(out, "thread", "packets", "bytes", "lost", "filtered", "truncated");
	for (std::size_t i = 0; i < rows.size(); i++)
		print_row(out, row_name(i, rows.size()), rows[i].packets, rows[i].bytes,
			  rows[i].lost, rows[i].filtered, rows[i].truncated);
	out << "\nGroup " << end.group_id << ", " << paths_in_use(end.group)
	    << " path: " << end.group.seen << " seen = " << end.group.dropped
	    << " dropped by the program + " << end.group.unclaimed << " steered to nobody + "
	    << end.group.steered << " steered\n";
	if (end.group.forwarded + end.group.forward_failed != 0)
		out << end.group.forwarded << " forwarded, and " << end.group.forward_failed
		    << " failed to be\n";
	if (end.merged != 0)
		out << end.merged
		    << " packets were merged frames that could not be split again; see 'pfq "
		       "doctor'\n";
	if (end.unwritten != 0)
		out << end.unwritten << " packets were read but not written\n";
	out.flush();
}
