// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The times for which a recording lacks packets. Each of its folders has them all.
#pragma once

#include <boost/json.hpp>

#include <filesystem>
#include <string>
#include <vector>

struct Gap {
	std::uint64_t start_ns, end_ns;
	std::string cause;
	std::uint64_t packets; // 0 if that is not known

	auto operator<=>(const Gap &) const = default;
};

// In order of time. Those with one cause that follow on each other are joined.
std::vector<Gap> read_gaps(const std::vector<std::string> &folders);

// With times in RFC 3339.
boost::json::object gap_to_json(const Gap &gap);
std::string describe(const Gap &gap);

class GapLog {
public:
	GapLog(std::vector<std::string> folders, mode_t mode)
		: folders_(std::move(folders)), mode_(mode)
	{
	}

	// Tries every folder before it throws.
	void add(const Gap &gap);

	// Whether enough has been added to be worth a trim().
	[[nodiscard]] bool has_grown() const { return added_ >= 3600; }

	// Forgets the gaps that ended before that time.
	void trim(std::uint64_t before_ns);

private:
	std::vector<std::string> folders_;
	mode_t mode_;
	unsigned added_ = 0;
};
