// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq lang list: the function table, for the terminal or as the reference page.
#include <boost/algorithm/string/case_conv.hpp>

#include <iostream>
#include <span>

#include "cmd/commands.hpp"

extern "C" {
#include "lib/compiler/names.h"
}

namespace {

// With no name, the meaning is a heading. With no meaning, it is a twin of the row before.
struct Row {
	const char *name;
	const char *meaning;
};

constexpr Row rows[] = {
#define PFQ_SECTION(title) { nullptr, title },
#define PFQ_FUNCTION(code, name, meaning, ...) { #name, meaning },
#define PFQ_FORM(name, meaning, ...) { #name, meaning },
#define PFQ_CONSTANT(name, type, value, meaning) { #name, meaning },
#define PFQ_FILTER(name, ...) { #name, nullptr },
#define PFQ_ALIAS(name, ...) { #name, nullptr },
#include <linux/pfq_functions.def>
};

std::string name_of(const pfq_builtin &function)
{
	return { function.name, pfq_builtin_name_len(&function) };
}

std::string type_name(unsigned type)
{
	const std::string name = pfq_types[type].name;

	return name.front() + boost::to_lower_copy(name.substr(1));
}

std::string type_of(const pfq_builtin &function)
{
	const pfq_signature signature = pfq_builtin_signature(&function);
	std::string text;

	for (const unsigned type : std::span(signature.arg, pfq_arity(&signature)))
		text += type_name(type) + " -> ";
	return text + type_name(signature.result);
}

std::string twin_meaning(const pfq_builtin &twin, const std::string &of)
{
	if (twin.kind == BUILTIN_ALIAS)
		return "The same as " + of;
	return (twin.value != 0 ? "Drops unless " : "Drops if ") + of;
}

void print_heading(const std::string &title, bool markdown)
{
	if (markdown)
		std::cout << "\n## " << title
			  << "\n\n| Function | Type | Meaning |\n|---|---|---|\n";
	else
		std::cout << "\n-- " << title << '\n';
}

void print_function(const pfq_builtin &function, const std::string &meaning, bool markdown)
{
	if (markdown)
		std::cout << "| `" << name_of(function) << "` | `" << type_of(function) << "` | "
			  << meaning << " |\n";
	else
		std::cout << name_of(function) << " :: " << type_of(function) << "  -- " << meaning
			  << '\n';
}

// The table's rows and the compiler's built-ins come from one list, in one order.
void print_builtins(bool markdown)
{
	const pfq_builtin *function = pfq_builtins, *previous = function;

	for (const Row &row : rows) {
		if (row.name == nullptr) {
			print_heading(row.meaning, markdown);
			continue;
		}
		print_function(*function,
			       row.meaning != nullptr ? row.meaning :
							twin_meaning(*function, name_of(*previous)),
			       markdown);
		previous = function++;
	}
}

void print_ranges()
{
	std::cout << "\n## Types\n\n| Type | Values |\n|---|---|\n";
	for (unsigned type = PFQ_T_NONE + 1; type < PFQ_T_COUNT; type++) {
		const auto uses = [type](const pfq_builtin &function) {
			return std::ranges::count(function.signature.arg, type) != 0;
		};
		const pfq_type_info &info = pfq_types[type];

		if (std::ranges::none_of(std::span(pfq_builtins, pfq_nr_builtins), uses))
			continue;
		std::cout << "| `" << type_name(type) << "` | " << info.noun;
		if (info.kind == PFQ_KIND_NUMBER)
			std::cout << ", " << info.min << " to " << info.max;
		std::cout << (info.kind == PFQ_KIND_STRING && type != PFQ_T_TEXT ?
				      ", in a string |\n" :
				      " |\n");
	}
}

void print_plugins()
{
	std::vector<pfq_plugin> plugins(PFQ_MAX_PLUGINS);

	plugins.resize(pfq_plugins_read(plugins.data()));
	if (!plugins.empty())
		print_heading("Plug-ins", false);
	for (const pfq_plugin &plugin : plugins)
		print_function(plugin.builtin, "From a plug-in", false);
}

} // namespace

int lang_list_command(const Arguments &arguments)
{
	po::options_description described("Options");

	described.add_options()("markdown", "print the manual's reference page");

	const auto options = Options::parse(
		arguments, "pfq lang list\n\nLists the functions, with those of loaded plug-ins.",
		described);
	if (!options)
		return 0;
	if (options->has("markdown")) {
		std::cout << "# Functions of pfq-lang\n\nMade from the function table by `pfq lang "
			     "list --markdown`. The\n"
			     "[guide](language.md) says how they combine.\n";
		print_builtins(true);
		print_ranges();
	} else {
		print_builtins(false);
		print_plugins();
	}
	return 0;
}
