// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq lang check, show and load.
#include <pfq/pfq.hpp>

#include <iostream>

#include "cmd/commands.hpp"
#include "util/lang_json.hpp"

extern "C" {
#include "lib/compiler/compile.h"
}

int lang_check_command(const Arguments &arguments)
{
	const auto options =
		Options::parse(arguments,
			       "pfq lang check PROGRAM\n\nSays nothing if the program "
			       "and its lists are sound. PROGRAM is text or JSON, or @FILE.",
			       po::options_description("Options"), { "PROGRAM" });

	if (options)
		pfq::check_program(program_text(options->text("PROGRAM")));
	return 0;
}

int lang_show_command(const Arguments &arguments)
{
	po::options_description described("Options");

	described.add_options()("json", "print the JSON form, and not text");

	const auto options = Options::parse(arguments,
					    "pfq lang show [--json] PROGRAM\n\nPrints a program in "
					    "one line, with its definitions written out.",
					    described, { "PROGRAM" });
	if (!options)
		return 0;

	const std::string json = program_to_json(program_text(options->text("PROGRAM")));

	std::cout << (options->has("json") ? json : program_from_json(json)) << '\n';
	return 0;
}

int lang_load_command(const Arguments &arguments)
{
	po::options_description described("Options");

	described.add_options()("group,g", takes("ID"), "a running shared group");

	const auto options = Options::parse(arguments,
					    "pfq lang load -g GROUP PROGRAM\n\nReplaces a group's "
					    "program, and loses no packet.",
					    described, { "PROGRAM" });
	if (!options)
		return 0;
	if (!options->has("group"))
		throw UsageError("name the group with -g");

	const auto group = static_cast<int>(options->number("group", 0, PFQ_MAX_GROUP_ID, 0));
	const std::string program = program_text(options->text("PROGRAM"));

	pfq::detail::checked(pfq_check_text(program.c_str()));

	pfq::socket manager({ .flags = PFQ_OPEN_NO_QUEUE });

	manager.set_program(manager.join(group, { .flags = PFQ_JOIN_EXISTING }), program);
	return 0;
}
