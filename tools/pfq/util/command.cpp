// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/command.hpp"

#include <pfq/pfq.hpp>

#include <boost/algorithm/string.hpp>

#include <charconv>
#include <filesystem>
#include <iostream>
#include <system_error>

#include "util/lang_json.hpp"
#include "util/text.hpp"
#include "util/time_text.hpp"

extern "C" {
#include "lib/compiler/compile.h"
}

namespace {

// A program may begin with a comment, which begins as an option does. But no option spans lines.
std::vector<po::option> commented_program(Arguments &rest)
{
	const std::string word = rest.front();
	po::option operand;

	if (!word.starts_with("--") || word.find_first_of("\r\n") == std::string::npos ||
	    word.starts_with("--program="))
		return {};
	rest.erase(rest.begin());
	operand.value = operand.original_tokens = { word };
	return { operand };
}

// A file may share a function's name, so only what has a path's punctuation counts.
bool names_a_file(const std::string &argument)
{
	std::error_code ignored;

	return argument.find_first_of("./") != std::string::npos &&
	       std::filesystem::is_regular_file(argument, ignored);
}

// A last operand such as "FILE..." takes one word or more, which list("FILE") gives.
// In brackets, it may also take none.
std::string operand_name(const std::string &operand)
{
	return boost::trim_copy_if(operand, boost::is_any_of("[]."));
}

template <typename Parse>
std::optional<std::uint64_t> parsed(const Options &options, const std::string &name, Parse parse)
{
	try {
		return options.has(name) ? std::optional(parse(options.text(name))) : std::nullopt;
	} catch (const std::invalid_argument &error) {
		throw UsageError(printable("--" + name + " '" + options.text(name).substr(0, 100) +
					   "': " + error.what()));
	}
}

} // namespace

UsageError bad_value(const std::string &name, const std::string &value, const std::string &wanted)
{
	return UsageError("--" + name + " takes " + wanted + ", not '" + value + "'");
}

std::optional<Options> Options::parse(const Arguments &arguments, const std::string &usage,
				      po::options_description described,
				      const std::vector<std::string> &operands)
{
	po::positional_options_description positions;
	po::options_description all;
	Options options;

	described.add_options()("help,h", "show this text");
	all.add(described);
	for (const std::string &operand : operands) {
		const std::string name = operand_name(operand);

		if (name == operand)
			all.add_options()(name.c_str(), po::value<std::string>());
		else
			all.add_options()(name.c_str(), po::value<Arguments>());
		positions.add(name.c_str(), name == operand ? 1 : -1);
	}

	// An abbreviation that works today could be ambiguous once an option is added.
	po::store(po::command_line_parser(arguments)
			  .options(all)
			  .positional(positions)
			  .extra_style_parser(commented_program)
			  .style(po::command_line_style::default_style &
				 ~po::command_line_style::allow_guessing)
			  .run(),
		  options.values_);
	if (options.has("help")) {
		std::cout << "Usage: " << usage << "\n\n" << described;
		return std::nullopt;
	}
	for (const std::string &operand : operands)
		if (!operand.starts_with('[') && !options.has(operand_name(operand)))
			throw UsageError(operand_name(operand) + " is missing");
	return options;
}

std::string Options::text(const std::string &name) const
{
	return has(name) ? values_[name].as<std::string>() : "";
}

Arguments Options::list(const std::string &name) const
{
	return has(name) ? values_[name].as<Arguments>() : Arguments{};
}

std::uint64_t Options::number(const std::string &name, std::uint64_t least, std::uint64_t most,
			      std::uint64_t otherwise) const
{
	if (!has(name))
		return otherwise;

	const auto value = to_number(text(name));
	if (!value || *value < least || *value > most)
		throw bad_value(name, text(name),
				"a number from " + std::to_string(least) + " to " +
					std::to_string(most));
	return *value;
}

double Options::positive(const std::string &name, double most, double otherwise) const
{
	if (!has(name))
		return otherwise;

	const std::string typed = text(name);
	const char *end = typed.data() + typed.size();
	double value = 0;

	if (std::from_chars(typed.data(), end, value).ptr != end || !(value > 0 && value <= most))
		throw bad_value(name, typed,
				"a number above 0 and up to " +
					std::to_string(static_cast<std::uint64_t>(most)));
	return value;
}

std::optional<std::uint64_t> Options::size(const std::string &name, std::uint64_t least) const
{
	const auto value = to_size(text(name));

	if (has(name) && (!value || *value < least))
		throw bad_value(name, text(name),
				"a size such as 500M or 2T, of at least " + size_text(least));
	return value;
}

std::optional<std::uint64_t> Options::age(const std::string &name) const
{
	return parsed(*this, name, parse_age);
}

std::optional<std::uint64_t> Options::time(const std::string &name, std::uint64_t now_ns) const
{
	return parsed(*this, name,
		      [&](const std::string &typed) { return parse_time(typed, now_ns); });
}

std::vector<unsigned> Options::numbers(const std::string &name, unsigned most) const
{
	if (!has(name))
		return {};

	auto all = to_numbers(text(name), most);
	if (!all)
		throw bad_value(name, text(name),
				"a list such as 0,2,4-7, up to " + std::to_string(most));
	return *std::move(all);
}

std::size_t Options::position(const std::string &name, const Arguments &words) const
{
	for (std::size_t i = 0; i < words.size(); i++)
		if (boost::iequals(words[i], text(name)))
			return i;
	throw bad_value(name, text(name), "one of " + boost::join(words, ", "));
}

std::string program_text(const std::string &argument, const std::string &written_in)
{
	if (names_a_file(argument))
		throw UsageError(argument + " is a file; to read the program from it, write @" +
				 argument);

	const std::string file = argument.starts_with('@') ? argument.substr(1) : written_in;
	std::string text = argument.starts_with('@') ? read_text(file, PFQ_MAX_TEXT) : argument;

	boost::erase_head(text, text.starts_with("\xef\xbb\xbf") ? 3 : 0);
	if (boost::trim_left_copy(text).starts_with('{'))
		text = program_from_json(text);

	char *anchored = strdup(text.c_str());

	if (anchored == nullptr)
		throw std::bad_alloc();

	const int result = pfq_anchor_paths(&anchored, file.c_str());

	text = std::unique_ptr<char, void (*)(void *)>(anchored, free).get();
	pfq::detail::checked(result);
	return text;
}

std::uint64_t hash_key(const Options &options, std::uint64_t otherwise)
{
	const char *variable = std::getenv("PFQ_KEY");

	if (options.has("key") || variable == nullptr || *variable == '\0')
		return options.number("key", otherwise == 0 ? 1 : 0, UINT64_MAX, otherwise);

	const std::uint64_t key = to_number(boost::trim_copy(std::string(variable))).value_or(0);

	if (key == 0)
		throw UsageError("PFQ_KEY takes a number from 1, not '" + printable(variable) +
				 "'");
	return key;
}
