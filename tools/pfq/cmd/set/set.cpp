// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq set add, del, load and list.
#include <pfq/pfq.hpp>

#include <boost/algorithm/string.hpp>

#include <iostream>

#include "cmd/commands.hpp"
#include "util/text.hpp"

extern "C" {
#include "lib/lists/list.h"
#include "lib/set.h"
}

namespace {

constexpr const char *about_entries =
	"An ENTRY is an address, a prefix, a range or a domain, or @FILE for a list of them.\n"
	"With none, or with -, the list is standard input. A bad entry changes nothing.";

std::optional<Options> parse(const Arguments &arguments, const std::string &usage,
			     const std::vector<std::string> &operands)
{
	po::options_description described("Options");

	described.add_options()("group,g", takes("ID"), "a running shared group");

	auto options = Options::parse(arguments, usage, described, operands);

	if (options && !options->has("group"))
		throw UsageError("name the group with -g");
	return options;
}

// A set of a running group, and a socket that may change it.
class Target {
public:
	Target(const Options &options, bool changes)
		: group_(static_cast<int>(options.number("group", 0, PFQ_MAX_GROUP_ID, 0))),
		  name_(options.text("NAME"))
	{
		if (changes)
			socket_.join(group_, { .flags = PFQ_JOIN_EXISTING });
	}

	[[nodiscard]] pfq::set set() const { return socket_.set(group_, name_); }

	// One entry on each line, whatever form the operands have.
	[[nodiscard]] std::string entries(const Arguments &operands) const;

	void print() const
	{
		const auto visit = [](const char *entry, void * /*user*/) {
			std::cout << printable(entry) << '\n';
			return std::cout ? 0 : 1;
		};

		pfq::detail::checked(
			pfq_set_list(socket_.get(), group_, name_.c_str(), visit, nullptr));
	}

private:
	[[nodiscard]] pfq_set_kind kind() const;

	pfq::socket socket_{ { .flags = PFQ_OPEN_NO_QUEUE } };
	int group_;
	std::string name_;
};

pfq_set_kind Target::kind() const
{
	pfq_set_stats stats{};

	pfq::detail::checked(pfq_find_set(socket_.get(), group_, name_.c_str(), &stats));
	return static_cast<pfq_set_kind>(stats.kind);
}

// Each is read by itself, so that a word is never taken for a heading or for a further column.
void append_entries(std::string &lines, pfq_set_kind kind, const std::string &operand)
{
	pfq_list entries{ kind };
	const std::unique_ptr<pfq_list, void (*)(pfq_list *)> list(&entries, pfq_list_free);
	const auto append = [](const char *entry, void *to) {
		static_cast<std::string *>(to)->append(entry).push_back('\n');
		return 0;
	};

	if (operand == "-" || operand.starts_with('@'))
		pfq::detail::checked(
			pfq_list_read(list.get(), operand.substr(operand == "-" ? 0 : 1).c_str()));
	else if (pfq_list_parse(list.get(), operand.c_str()) < 0)
		throw std::runtime_error(
			boost::erase_first_copy(std::string(pfq_last_error()), "line 1: "));
	pfq_list_visit(list.get(), append, &lines);
}

std::string Target::entries(const Arguments &operands) const
{
	const pfq_set_kind of_set = kind();
	std::string lines;

	for (const std::string &operand : operands.empty() ? Arguments{ "-" } : operands) {
		Arguments words{ operand };

		if (!operand.starts_with('@'))
			boost::split(
				words, operand,
				boost::is_any_of(of_set == PFQ_SET_NAMES ? ",; \t\n" : ",;\n"));
		for (const std::string &word : words)
			append_entries(lines, of_set, word);
	}
	return lines;
}

} // namespace

int set_add_command(const Arguments &arguments)
{
	const auto options = parse(
		arguments, std::string("pfq set add -g GROUP NAME [ENTRY]...\n\n") + about_entries,
		{ "NAME", "[ENTRY]..." });

	if (options) {
		const Target target(*options, true);

		target.set().add(target.entries(options->list("ENTRY")));
	}
	return 0;
}

int set_del_command(const Arguments &arguments)
{
	const auto options = parse(
		arguments, std::string("pfq set del -g GROUP NAME [ENTRY]...\n\n") + about_entries,
		{ "NAME", "[ENTRY]..." });

	if (options) {
		const Target target(*options, true);

		target.set().erase(target.entries(options->list("ENTRY")));
	}
	return 0;
}

int set_load_command(const Arguments &arguments)
{
	const auto options =
		parse(arguments,
		      "pfq set load -g GROUP NAME FILE\n\nReplaces a set's entries at one "
		      "instant, by those of a list; - is standard input.",
		      { "NAME", "FILE" });

	if (!options)
		return 0;

	const std::string file =
		options->text("FILE").substr(options->text("FILE").starts_with('@') ? 1 : 0);
	const Target target(*options, true);

	try {
		target.set().load(read_text(file, PFQ_MAX_LIST_TEXT));
	} catch (const pfq::error &error) {
		if (!std::string_view(error.what()).starts_with("line "))
			throw;
		throw std::runtime_error(file + ", " + error.what());
	}
	return 0;
}

int set_list_command(const Arguments &arguments)
{
	const auto options = parse(
		arguments,
		"pfq set list -g GROUP NAME\n\nPrints a set's entries in order, one on each line.",
		{ "NAME" });

	if (options)
		Target(*options, false).print();
	return 0;
}
