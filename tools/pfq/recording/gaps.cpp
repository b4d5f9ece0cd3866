// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "recording/gaps.hpp"

#include <fcntl.h>

#include <fstream>
#include <map>
#include <set>

#include "util/file.hpp"
#include "util/json_table.hpp"
#include "util/text.hpp"
#include "util/time_text.hpp"

namespace fs = std::filesystem;

namespace {

// Hidden, so that it is no name that a user's own file could have.
fs::path log_in(const fs::path &folder)
{
	return folder / ".pfq-gaps";
}

std::string line_of(const Gap &gap)
{
	return json::serialize(json::object{ { "start_ns", gap.start_ns },
					     { "end_ns", gap.end_ns },
					     { "cause", gap.cause },
					     { "packets", gap.packets } }) +
	       '\n';
}

// A power cut can leave half a line.
std::vector<Gap> gaps_in(const fs::path &folder)
{
	std::ifstream file(log_in(folder));
	std::vector<Gap> gaps;

	for (std::string line; std::getline(file, line);) {
		try {
			const json::value gap = json::parse(line);

			gaps.push_back({ number_at(gap, "start_ns"), number_at(gap, "end_ns"),
					 plain(gap.at("cause")), number_at(gap, "packets") });
		} catch (const std::exception &) {
			continue;
		}
	}
	return gaps;
}

void append(const fs::path &path, std::string line, mode_t mode)
{
	const File file(path, O_RDWR | O_CREAT | O_NOFOLLOW);
	const std::uint64_t size = file.size();
	char last = '\n';

	if (size == 0)
		fchmod(file.fd(), mode);
	else
		file.read_at(size - 1, room_in(last));
	line.insert(0, last == '\n' ? "" : "\n");
	file.write_at(size, std::as_bytes(std::span(line)));
	file.sync();
}

} // namespace

std::vector<Gap> read_gaps(const std::vector<std::string> &folders)
{
	std::set<Gap> distinct;
	std::map<std::string, std::size_t> latest; // by cause
	std::vector<Gap> joined;

	for (const std::string &folder : folders)
		for (const Gap &gap : gaps_in(folder))
			distinct.insert(gap);
	for (const Gap &gap : distinct) {
		if (!latest.contains(gap.cause) ||
		    joined[latest[gap.cause]].end_ns < gap.start_ns) {
			latest[gap.cause] = joined.size();
			joined.push_back(gap);
			continue;
		}

		Gap &before = joined[latest[gap.cause]];

		before.end_ns = std::max(before.end_ns, gap.end_ns);
		before.packets += gap.packets;
	}
	return joined;
}

json::object gap_to_json(const Gap &gap)
{
	return { { "start", utc_text(gap.start_ns) },
		 { "end", utc_text(gap.end_ns) },
		 { "cause", gap.cause },
		 { "packets", gap.packets != 0 ? json::value(gap.packets) : json::value() } };
}

std::string describe(const Gap &gap)
{
	return "from " + utc_text(gap.start_ns, 3) + " to " + utc_text(gap.end_ns, 3) + ", " +
	       (gap.packets != 0 ? std::to_string(gap.packets) + " packets: " : "") +
	       printable(gap.cause);
}

void GapLog::add(const Gap &gap)
{
	std::exception_ptr failure;

	added_++;
	for (const std::string &folder : folders_) {
		try {
			append(log_in(folder), line_of(gap), mode_);
		} catch (const std::system_error &) {
			failure = std::current_exception();
		}
	}
	if (failure)
		std::rethrow_exception(failure);
}

void GapLog::trim(std::uint64_t before_ns)
{
	added_ = 0;
	for (const std::string &folder : folders_) {
		std::vector<Gap> gaps = gaps_in(folder);
		std::string kept;

		if (std::erase_if(gaps, [&](const Gap &gap) { return gap.end_ns < before_ns; }) ==
		    0)
			continue;
		for (const Gap &gap : gaps)
			kept += line_of(gap);
		replace_file(log_in(folder), kept, mode_);
	}
}
