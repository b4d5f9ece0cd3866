// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/metrics.hpp"

#include <fcntl.h>

#include <array>
#include <iostream>
#include <sstream>

#include "util/file.hpp"

namespace {

constexpr mode_t readable_by_all = 0644;

bool holds_metrics(const std::string &path)
{
	std::array<char, 11> start{};

	if (!std::filesystem::is_regular_file(std::filesystem::symlink_status(path)))
		return false;
	return File(path, O_RDONLY).read_at(0, room_in(start)) == 0 ||
	       std::string_view(start.data(), start.size()) == "# HELP pfq_";
}

} // namespace

void print_metric_heading(std::ostream &out, const std::string &name, const std::string &help)
{
	out << "# HELP " << name << ' ' << help << "\n# TYPE " << name
	    << (name.ends_with("_total") ? " counter\n" : " gauge\n");
}

MetricsFile::MetricsFile(std::string path, std::string prefix)
	: path_(std::move(path)), prefix_(std::move(prefix))
{
	if (path_.empty())
		return;
	if (std::filesystem::exists(path_) && !holds_metrics(path_))
		throw std::runtime_error("the metrics would replace " + path_ +
					 ", which holds something else");
	replace_file(path_, "", readable_by_all);
}

void MetricsFile::write(const std::vector<PlainMetric> &metrics)
{
	std::ostringstream text;

	if (path_.empty())
		return;
	for (const auto &[name, help, value] : metrics) {
		print_metric_heading(text, prefix_ + name, help);
		text << prefix_ << name << ' ' << value << '\n';
	}
	try {
		replace_file(path_, text.str(), readable_by_all);
		failing_ = false;
	} catch (const std::system_error &error) {
		if (!std::exchange(failing_, true))
			std::cerr << std::string("pfq: ") + error.what() + '\n';
	}
}
