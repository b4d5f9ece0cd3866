// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A command's own metrics, in a file for the textfile collector of Prometheus's node exporter.
#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

// A name that ends in _total is a counter's, and any other a gauge's.
void print_metric_heading(std::ostream &out, const std::string &name, const std::string &help);

struct PlainMetric {
	const char *name, *help;
	std::uint64_t value;
};

class MetricsFile {
public:
	// With an empty path it does nothing. Throws if the file cannot be written.
	MetricsFile(std::string path, std::string prefix);

	// A failure is reported once, and does not stop the command's work.
	void write(const std::vector<PlainMetric> &metrics);

private:
	std::string path_, prefix_;
	bool failing_ = false;
};
