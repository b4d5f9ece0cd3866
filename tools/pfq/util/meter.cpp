// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/meter.hpp"

#include <boost/json.hpp>

#include <cmath>
#include <iomanip>

namespace {

constexpr int width = 13;

boost::json::object to_json(Seconds now, const Readings &readings, bool final)
{
	boost::json::object line(readings.begin(), readings.end());

	line["final"] = final;
	line["milliseconds"] = std::llround(now.count() * 1000);
	return line;
}

} // namespace

void Meter::print_rates(Seconds now, const Readings &readings)
{
	boost::json::object line = to_json(now, readings, false);
	std::ostringstream heading;
	std::ostringstream row;

	heading << "seconds";
	row << std::setw(7) << std::llround(now.count()) << std::fixed;
	for (std::size_t i = 0; i < readings.size(); i++) {
		const auto &[name, count] = readings[i];
		const bool bits = name == "bytes";
		const double rate =
			static_cast<double>(count - (last_.empty() ? 0 : last_[i].second)) *
			(bits ? 8 : 1) / (now - before_).count();

		line[(bits ? "bits" : name) + "_per_second"] = std::llround(rate);
		heading << ' ' << std::setw(width) << (bits ? "Mbit" : name) + "/s";
		row << ' ' << std::setw(width) << std::setprecision(bits ? 1 : 0)
		    << (bits ? rate / 1e6 : rate);
	}
	if (json_)
		out_ << line << std::endl;
	else
		out_ << (last_.empty() ? heading.str() + '\n' : "") << row.str() << std::endl;
	before_ = now;
	last_ = readings;
}

void Meter::print_totals(Seconds now, const Readings &readings) const
{
	if (json_) {
		out_ << to_json(now, readings, true) << '\n';
		return;
	}
	out_ << (last_.empty() ? "" : "\n") << "In " << std::fixed << std::setprecision(3)
	     << now.count() << " s";
	for (const char *separator = ": "; const auto &[name, count] : readings)
		out_ << std::exchange(separator, ", ") << count << ' ' << name;
	out_ << '\n';
}
