// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What the commands share: their options, and the reading of PROGRAM.
#pragma once

#include <boost/program_options.hpp>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace po = boost::program_options;

using Arguments = std::vector<std::string>;

// Of every command that makes a group.
inline constexpr const char *default_program = "inner steer_flow";

// Ends the command with status 2.
using UsageError = po::error;

UsageError bad_value(const std::string &name, const std::string &value, const std::string &wanted);

// A command's options as typed, with checked access to their values.
class Options {
public:
	// Nothing, if --help was asked for and has been printed.
	static std::optional<Options> parse(const Arguments &arguments, const std::string &usage,
					    po::options_description described,
					    const std::vector<std::string> &operands = {});

	[[nodiscard]] bool has(const std::string &name) const { return values_.count(name) != 0; }
	[[nodiscard]] std::string text(const std::string &name) const;
	[[nodiscard]] Arguments list(const std::string &name) const;

	// Decimal or hex, with an optional K, M or G.
	[[nodiscard]] std::uint64_t number(const std::string &name, std::uint64_t least,
					   std::uint64_t most, std::uint64_t otherwise) const;
	[[nodiscard]] double positive(const std::string &name, double most, double otherwise) const;

	// As to_size(), parse_age() and parse_time() read them.
	[[nodiscard]] std::optional<std::uint64_t> size(const std::string &name,
							std::uint64_t least) const;
	[[nodiscard]] std::optional<std::uint64_t> age(const std::string &name) const;
	[[nodiscard]] std::optional<std::uint64_t> time(const std::string &name,
							std::uint64_t now_ns) const;

	// A list such as 0,2,4-7.
	[[nodiscard]] std::vector<unsigned> numbers(const std::string &name, unsigned most) const;

	template <typename T>
	[[nodiscard]] T choice(const std::string &name,
			       std::initializer_list<std::pair<const char *, T>> choices,
			       T otherwise) const
	{
		Arguments words;

		for (const auto &entry : choices)
			words.emplace_back(entry.first);
		return has(name) ? choices.begin()[position(name, words)].second : otherwise;
	}

private:
	[[nodiscard]] std::size_t position(const std::string &name, const Arguments &words) const;

	po::variables_map values_;
};

inline po::typed_value<std::string> *takes(const char *placeholder)
{
	return po::value<std::string>()->value_name(placeholder);
}

// From text, from JSON, or from @FILE that holds either. Its sets' paths are made whole: from the
// folder of FILE, or else from that of the file in which the argument stands.
std::string program_text(const std::string &argument, const std::string &written_in = "");

// Of the steering hash: --key, or else PFQ_KEY, or else that.
std::uint64_t hash_key(const Options &options, std::uint64_t otherwise);
