// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/time_text.hpp"

#include <boost/algorithm/string.hpp>

#include <chrono>
#include <cmath>
#include <ctime>
#include <optional>
#include <regex>
#include <set>

namespace {

namespace chrono = std::chrono;

constexpr std::uint64_t second = 1'000'000'000;
constexpr std::uint64_t last_second = UINT32_MAX; // that pcap can hold
constexpr std::size_t longest_text = 100;

[[noreturn]] void refuse(const std::string &cause)
{
	throw std::invalid_argument(cause);
}

bool matches(const std::string &text, const char *pattern, std::smatch &parts)
{
	return std::regex_match(text, parts, std::regex(pattern, std::regex::icase));
}

std::string trimmed(const std::string &text)
{
	if (text.size() > longest_text)
		refuse("it is over " + std::to_string(longest_text) + " characters long");
	return boost::trim_copy(text);
}

std::uint64_t fraction_ns(const std::string &digits)
{
	return std::stoull((digits + "000000000").substr(0, 9));
}

double seconds_in(const std::string &unit)
{
	static constexpr std::pair<const char *, double> units[] = {
		{ "ms|msecs?|milliseconds?", 0.001 },
		{ "s|secs?|seconds?", 1 },
		{ "m|mins?|minutes?", 60 },
		{ "h|hrs?|hours?", 3600 },
		{ "d|days?", 86400 },
		{ "w|weeks?", 7 * 86400 },
	};
	std::smatch unused;

	if (unit == "M")
		refuse("M could be minutes or months; write min, or a number of days");
	if (matches(unit, "mos?|months?|y|yrs?|years?", unused))
		refuse("months and years vary in length; write a number of days");
	for (const auto &[names, seconds] : units)
		if (matches(unit, names, unused))
			return seconds;
	refuse(unit.empty() ? "it has no unit; add s, min, h, d or w" :
			      "'" + unit + "' is not one of the units s, min, h, d and w");
}

bool is_same_time(const std::tm &a, const std::tm &b)
{
	return std::tie(a.tm_year, a.tm_mon, a.tm_mday, a.tm_hour, a.tm_min, a.tm_sec) ==
	       std::tie(b.tm_year, b.tm_mon, b.tm_mday, b.tm_hour, b.tm_min, b.tm_sec);
}

// The offsets from UTC a day before and a day after are the two that the time can have.
std::time_t from_local(const std::tm &civil, std::time_t as_utc)
{
	std::set<std::time_t> found;

	for (const std::time_t near : { as_utc - 86400, as_utc + 86400 }) {
		std::tm local{};
		const std::time_t time = as_utc - localtime_r(&near, &local)->tm_gmtoff;

		if (is_same_time(civil, *localtime_r(&time, &local)))
			found.insert(time);
	}
	if (found.empty())
		refuse("the clocks skipped that local time; add an offset such as +01:00");
	if (found.size() > 1)
		refuse("that local time came twice, as the clocks went back; add an offset such as "
		       "+01:00");
	return *found.begin();
}

std::time_t from_civil(const std::tm &civil, const std::string &zone)
{
	std::tm normal = civil;
	const std::time_t as_utc = timegm(&normal);
	std::smatch parts;

	if (!is_same_time(civil, normal))
		refuse("there is no such date or time of day");
	if (zone.empty())
		return from_local(civil, as_utc);
	if (matches(zone, "z|utc|gmt", parts))
		return as_utc;
	if (!matches(zone, R"(([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)", parts))
		refuse(std::isalpha(static_cast<unsigned char>(zone[0])) != 0 ?
			       "'" + zone +
				       "' can mean several things; write a 24-hour time, with an "
				       "offset such as +01:00" :
			       "'" + zone + "' is no offset from UTC");

	const int offset = 3600 * std::stoi(parts[2]) + 60 * std::stoi("0" + parts[3].str());

	return as_utc + (parts[1] == "-" ? offset : -offset);
}

std::optional<std::uint64_t> parse_date_and_time(const std::string &text, std::uint64_t now_ns)
{
	const std::time_t now = static_cast<std::time_t>(now_ns / second);
	std::smatch parts;
	std::tm today{};

	if (!matches(text,
		     R"((?:(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(today|yesterday))?[t_ ]*)"
		     R"((?:(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)? *([a-z]{1,5}|[+-][\d:]+)?)",
		     parts) ||
	    !(parts[1].matched || parts[4].matched || parts[5].matched))
		return std::nullopt;
	if (!parts[5].matched && parts[9].str().find_first_of("+-") == 0)
		refuse("its end could be a time of day or an offset; put a T or a space before the "
		       "time");
	localtime_r(&now, &today);
	today.tm_mday -= boost::iequals(parts[4].str(), "yesterday") ? 1 : 0;
	timegm(&today);

	const auto field = [&](int n, int otherwise) {
		return parts[n].matched ? std::stoi(parts[n]) : otherwise;
	};
	const int leap = field(7, 0) == 60 ? 1 : 0;
	const std::time_t time =
		leap + from_civil({ .tm_sec = field(7, 0) - leap,
				    .tm_min = field(6, 0),
				    .tm_hour = field(5, 0),
				    .tm_mday = field(3, today.tm_mday),
				    .tm_mon = field(2, today.tm_mon + 1) - 1,
				    .tm_year = field(1, today.tm_year + 1900) - 1900 },
				  parts[9]);

	return time < 0 ? 0 :
			  std::min<std::uint64_t>(time, last_second + 1) * second +
				  fraction_ns(parts[8]);
}

std::optional<std::uint64_t> parse_epoch(const std::string &text)
{
	std::smatch parts;

	if (matches(text, R"((19|20)\d\d(([01]\d[0-3]\d)(\d{4}|\d{6})?)?)", parts) &&
	    text.size() != 10)
		refuse("it could be a date or epoch seconds; write 2027-01-31, or put @ before "
		       "seconds");
	if (!matches(text, R"(@?(\d+)(?:[.,](\d*))?)", parts))
		return std::nullopt;
	if (std::stod(parts[1]) > last_second)
		refuse("as epoch seconds it is past the year 2106; if it is in milliseconds or "
		       "less, add the decimal point");
	return std::stoull(parts[1]) * second + fraction_ns(parts[2]);
}

void append_digits(std::string &to, std::uint64_t number, int digits, char after)
{
	to.append(digits + 1, after);
	for (auto digit = to.rbegin() + 1; digits-- > 0; number /= 10)
		*digit++ = static_cast<char>('0' + number % 10);
}

} // namespace

std::uint64_t wall_clock_ns()
{
	return chrono::system_clock::now().time_since_epoch() / chrono::nanoseconds(1);
}

void append_utc_text(std::string &to, std::uint64_t time_ns, int digits)
{
	const std::uint64_t seconds = time_ns / second;
	const chrono::year_month_day date{ chrono::sys_days(chrono::days(seconds / 86400)) };

	append_digits(to, static_cast<int>(date.year()), 4, '-');
	append_digits(to, static_cast<unsigned>(date.month()), 2, '-');
	append_digits(to, static_cast<unsigned>(date.day()), 2, 'T');
	append_digits(to, seconds / 3600 % 24, 2, ':');
	append_digits(to, seconds / 60 % 60, 2, ':');
	append_digits(to, seconds % 60, 2, '.');
	append_digits(to, time_ns % second, 9, 'Z');
	to.erase(to.size() - 10 + (digits != 0 ? digits : -1));
	to += 'Z';
}

std::string utc_text(std::uint64_t time_ns, int digits)
{
	std::string text;

	append_utc_text(text, time_ns, digits);
	return text;
}

std::uint64_t parse_age(const std::string &text)
{
	std::string rest = trimmed(text);
	double seconds = 0;

	do {
		std::smatch parts;

		if (!matches(rest, R"((\d+\.?\d*|\.\d+) *([a-z]*)[ ,]*(.*))", parts))
			refuse("it is not an age such as 90s, 10min, 12h or 7d");
		seconds += std::stod(parts[1]) * seconds_in(parts[2]);
		rest = parts[3].str();
	} while (!rest.empty());
	return std::llround(std::min<double>(seconds, last_second) * second);
}

std::uint64_t parse_time(const std::string &text, std::uint64_t now_ns)
{
	const std::string typed = trimmed(text);
	std::smatch parts;

	tzset();
	if (boost::iequals(typed, "now"))
		return now_ns;
	if (const auto time = parse_epoch(typed))
		return *time;
	if (const auto time = parse_date_and_time(typed, now_ns))
		return *time;
	if (matches(typed, R"(\d\d?[-/.]\d\d?[-/.]\d{2,4}\b.*)", parts))
		refuse("the day and the month could be either way round; write the year first, as "
		       "in 2027-01-31");
	if (!matches(typed, R"((?:(?:now *)?- *)?([\d.]+ *[a-z][a-z\d., ]*?)(?: +ago)?)", parts))
		refuse("it is not a time such as 2027-01-31T14:00:00Z, '2027-01-31 14:00', "
		       "1801404000 or '10 min ago'");
	return now_ns - std::min(now_ns, parse_age(parts[1]));
}
