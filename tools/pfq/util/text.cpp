// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/text.hpp"

#include <pfq/pfq.hpp>

#include <boost/algorithm/string.hpp>
#include <boost/locale/encoding_utf.hpp>

#include <charconv>
#include <cmath>
#include <iomanip>
#include <sstream>

extern "C" {
#include "lib/text_file.h"
}

using boost::locale::conv::utf_to_utf;

std::optional<std::uint64_t> to_number(std::string_view text)
{
	const bool hex = boost::istarts_with(text, "0x");
	const char *end = text.data() + text.size();
	std::uint64_t value = 0;
	const auto [stop, error] =
		std::from_chars(text.data() + (hex ? 2 : 0), end, value, hex ? 16 : 10);

	if (error != std::errc())
		return std::nullopt;
	if (stop == end)
		return value;

	const auto power = std::string_view("KMG").find(static_cast<char>(std::toupper(*stop)));
	if (power == std::string_view::npos || stop + 1 != end || value >> 32 != 0)
		return std::nullopt;
	return value << (10 * (power + 1));
}

std::optional<std::uint64_t> to_size(const std::string &text)
{
	const std::string typed = boost::to_upper_copy(boost::trim_copy(text));
	double number = 0;
	const auto [stop, error] = std::from_chars(typed.data(), typed.data() + typed.size(),
						   number, std::chars_format::fixed);
	const std::string unit = boost::trim_copy(std::string(stop));
	const std::size_t power = std::string_view("BKMGTP").find(unit.empty() ? 'B' : unit[0]);
	const std::string rest = unit.empty() ? "" : unit.substr(1);

	if (error != std::errc() || power == std::string_view::npos ||
	    !(rest.empty() || (power != 0 && (rest == "B" || rest == "I" || rest == "IB"))))
		return std::nullopt;
	number *= std::pow(rest == "B" ? 1000 : 1024, power);
	if (!(number >= 0 && number < 0x1p62))
		return std::nullopt;
	return std::llround(number);
}

std::string size_text(std::uint64_t bytes)
{
	const unsigned power = bytes < 1024 ? 0 : (std::bit_width(bytes) - 1) / 10;
	std::ostringstream text;

	if (power == 0)
		return std::to_string(bytes) + " bytes";
	text << std::fixed << std::setprecision(1)
	     << static_cast<double>(bytes) / std::pow(1024, power) << ' ' << " KMGTPE"[power]
	     << "iB";
	return text.str();
}

std::optional<std::vector<unsigned>> to_numbers(const std::string &list, unsigned most)
{
	std::vector<unsigned> all;
	std::istringstream ranges(list + ",");

	for (std::string range; std::getline(ranges, range, ',');) {
		const auto dash = range.find('-');
		const auto first = to_number(boost::trim_copy(range.substr(0, dash)));
		const auto last = dash == std::string::npos ?
					  first :
					  to_number(boost::trim_copy(range.substr(dash + 1)));

		if (!first || !last || *first > *last || *last > most)
			return std::nullopt;
		for (auto n = *first; n <= *last; n++)
			all.push_back(static_cast<unsigned>(n));
	}
	return all;
}

std::string to_list(const std::set<unsigned> &numbers)
{
	std::string list;

	for (const unsigned n : numbers) {
		if (!numbers.contains(n - 1))
			list += (list.empty() ? "" : ",") + std::to_string(n);
		else if (!numbers.contains(n + 1))
			list += "-" + std::to_string(n);
	}
	return list;
}

std::string read_text(const std::string &path, std::size_t most)
{
	char *text = nullptr;

	pfq::detail::checked(pfq_read_text(path.c_str(), most, &text));
	return std::unique_ptr<char, void (*)(void *)>(text, free).get();
}

std::string printable(const std::string &text, bool lines)
{
	std::wstring wide = utf_to_utf<wchar_t>(text);

	if (lines) {
		boost::replace_all(wide, L"\r\n", L"\n");
		boost::replace_all(wide, L"\r", L"\n");
	}
	for (wchar_t &c : wide)
		if ((c < 0x20 || (c >= 0x7f && c < 0xa0)) && !(lines && (c == '\n' || c == '\t')))
			c = '?';
	return utf_to_utf<char>(wide);
}

std::string shell_word(const std::string &text)
{
	if (boost::all(text, boost::is_alnum() || boost::is_any_of("_-./")))
		return text;
	return "'" + boost::replace_all_copy(text, "'", "'\\''") + "'";
}

std::vector<std::string> aligned(const std::vector<Cells> &rows)
{
	std::vector<std::string> lines(rows.size());

	for (std::size_t column = 0; column < rows.front().size(); column++) {
		const auto width_of = [&](const Cells &row) {
			return utf_to_utf<wchar_t>(row[column]).size();
		};
		bool numbers = true;
		std::size_t width = 0;

		for (const Cells &row : rows) {
			width = std::max(width, width_of(row));
			numbers &= &row == &rows.front() ||
				   boost::all(row[column], boost::is_any_of("0123456789.%-"));
		}
		for (std::size_t i = 0; i < rows.size(); i++) {
			const std::string gap(width - width_of(rows[i]), ' ');

			lines[i] += numbers ? gap + rows[i][column] : rows[i][column] + gap;
			lines[i] += "  ";
		}
	}
	for (std::string &line : lines)
		boost::trim_right(line);
	return lines;
}
