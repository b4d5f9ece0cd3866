// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/rows.hpp"

#include <unistd.h>

#include <boost/algorithm/string.hpp>
#include <boost/json.hpp>

#include <array>
#include <climits>

#include "util/file.hpp"
#include "util/text.hpp"
#include "util/ticker.hpp"
#include "util/time_text.hpp"

using namespace std::chrono_literals;

// Returns whether the value is to follow.
bool Rows::begin(std::string_view name, bool known)
{
	if (std::exchange(in_row_, true))
		lines_ += ',';
	else if (format_ == RowFormat::json)
		lines_ += '{';
	if (format_ == RowFormat::csv)
		return known;
	quote();
	lines_ += name;
	if (format_ == RowFormat::csv_heading)
		return false;
	lines_ += known ? std::string_view("\":") : "\":null";
	return known;
}

void Rows::quote()
{
	if (format_ == RowFormat::json)
		lines_ += '"';
}

void Rows::number(std::string_view name, std::uint64_t value, bool known)
{
	std::array<char, 20> digits{};

	if (begin(name, known))
		lines_.append(digits.data(),
			      std::to_chars(digits.begin(), digits.end(), value).ptr -
				      digits.data());
}

void Rows::decimal(std::string_view name, double value, int digits, bool known)
{
	std::array<char, 40> text{};

	if (begin(name, known))
		lines_.append(text.data(), std::to_chars(text.begin(), text.end(), value,
							 std::chars_format::fixed, digits)
							   .ptr -
						   text.data());
}

void Rows::time(std::string_view name, std::uint64_t time_ns, bool known)
{
	if (!begin(name, known))
		return;
	quote();
	append_utc_text(lines_, time_ns, 9);
	quote();
}

void Rows::word(std::string_view name, std::string_view value)
{
	if (!begin(name, !value.empty()))
		return;
	quote();
	lines_ += value;
	quote();
}

// A spreadsheet takes a cell that begins with one of those signs for a formula.
void Rows::text(std::string_view name, const std::string &value)
{
	const std::string safe = printable(value);

	if (!begin(name, !value.empty()))
		return;
	if (format_ == RowFormat::json) {
		lines_ += boost::json::serialize(boost::json::string_view(safe));
		return;
	}
	lines_ += boost::trim_left_copy(safe).find_first_of("=+-@") == 0 ? "\"'" : "\"";
	lines_ += boost::replace_all_copy(safe, "\"", "\"\"") + '"';
}

void Rows::nested(std::string_view name, const Rows &rows)
{
	if (format_ == RowFormat::json && begin(name, true))
		lines_ += '[' +
			  boost::replace_all_copy(boost::trim_right_copy(rows.lines_), "\n", ",") +
			  ']';
}

void Rows::end_row()
{
	lines_ += format_ == RowFormat::json ? "}\n" : "\n";
	in_row_ = false;
}

RowOutput::RowOutput()
{
	struct stat status = {};

	fstat(STDOUT_FILENO, &status);
	piece_ =
		S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || isatty(STDOUT_FILENO) != 0 ?
			PIPE_BUF :
			SSIZE_MAX;
}

bool RowOutput::write(Rows &rows)
{
	if (rows.lines().empty())
		return true;

	const std::scoped_lock guard(lock_);
	std::string_view rest = rows.lines();

	for (auto progress = std::chrono::steady_clock::now(); !rest.empty() && error_ == 0;) {
		if (!is_writable(STDOUT_FILENO, 100ms)) {
			if (Ticker::is_told_to_end() &&
			    std::chrono::steady_clock::now() - progress > 3s)
				error_ = ECANCELED;
			continue;
		}

		const ssize_t size =
			::write(STDOUT_FILENO, rest.data(), std::min(rest.size(), piece_));

		if (size < 0 && errno != EINTR && errno != EAGAIN)
			error_ = errno;
		rest.remove_prefix(std::max<ssize_t>(size, 0));
		progress = std::chrono::steady_clock::now();
	}
	if (error_ != 0)
		Ticker::nudge();
	rows.clear();
	return error_ == 0;
}

void RowOutput::throw_failure() const
{
	if (error_ == ECANCELED)
		throw std::runtime_error(
			"cannot write to standard output: its reader is not reading");
	if (error_ != 0)
		throw std::system_error(error_, std::generic_category(),
					"cannot write to standard output");
}
