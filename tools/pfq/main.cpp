// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <pfq/pfq.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <iomanip>
#include <iostream>

#include "cmd/commands.hpp"

namespace {

struct Command {
	const char *name;
	const char *alias; // a name under which the program is also installed
	const char *summary;
	int (*run)(const Arguments &);
};

constexpr std::array commands{
	Command{ "capture", "pfq-counters", "count packets, or write them to a file",
		 capture_command },
	Command{ "record", "", "record packets to disk, with an index", record_command },
	Command{ "extract", "", "get packets back from a recording", extract_command },
	Command{ "flows", "", "print or export flow records, time series and call records",
		 flows_command },
	Command{ "exec", "", "run a libpcap program on PFQ, in one copy or several", exec_command },
	Command{ "gen", "pfq-gen", "send made-up packets, or replay a file", gen_command },
	Command{ "bridge", "", "join two devices inside the kernel", bridge_command },
	Command{ "serve", "", "hold shared groups, so that workers can come and go",
		 serve_command },
	Command{ "status", "", "show the groups, the sockets and every drop", status_command },
	Command{ "top", "", "watch each worker's rate, queue and losses", top_command },
	Command{ "doctor", "", "check a device's set-up for capture", doctor_command },
	Command{ "tune", "", "set a device up for capture", tune_command },
	Command{ "lang check", "", "check a program", lang_check_command },
	Command{ "lang run", "", "run a program on a capture file", lang_run_command },
	Command{ "lang list", "", "list the functions", lang_list_command },
	Command{ "lang show", "", "print a program as text or as JSON", lang_show_command },
	Command{ "lang load", "", "replace a running group's program", lang_load_command },
	Command{ "set add", "", "add entries to a running group's set", set_add_command },
	Command{ "set del", "", "delete entries from it", set_del_command },
	Command{ "set load", "", "replace its entries by those of a file", set_load_command },
	Command{ "set list", "", "print its entries", set_list_command },
};

void print_usage(std::ostream &out)
{
	out << "Usage: pfq COMMAND [OPTION]...\n\n";
	for (const Command &command : commands)
		out << "  " << std::left << std::setw(12) << command.name << command.summary
		    << '\n';
	out << "\n'pfq COMMAND --help' describes one, and 'pfq --version' gives the version.\n";
}

int run(const Command &command, const Arguments &arguments)
{
	try {
		const int status = command.run(arguments);

		if (!std::cout.flush())
			throw std::runtime_error("cannot write to standard output");
		return status;
	} catch (const UsageError &error) {
		std::cerr << "pfq: " << error.what() << "\nTry 'pfq " << command.name
			  << " --help'.\n";
		return 2;
	} catch (const std::exception &error) {
		std::cerr << "pfq: " << error.what() << '\n';
		return 1;
	}
}

} // namespace

int main(int argc, char **argv)
{
	const std::string invoked = std::filesystem::path(argv[0]).filename();
	const std::string first = argc > 1 ? argv[1] : "";
	const bool two_words = (first == "lang" || first == "set") && argc > 2;
	const std::string words = two_words ? first + " " + argv[2] : first;

	for (const Command &command : commands) {
		if (!invoked.empty() && invoked == command.alias)
			return run(command, { argv + 1, argv + argc });
		if (words == command.name)
			return run(command, { argv + (two_words ? 3 : 2), argv + argc });
	}
	if (first == "--version") {
		std::cout << "pfq " << pfq_version() << '\n';
		return 0;
	}
	if (words.ends_with("--help") || words.ends_with("-h")) {
		print_usage(std::cout);
		return 0;
	}
	if (argc > 1)
		std::cerr << "pfq: there is no command '" << words << "'\n";
	print_usage(std::cerr);
	return 2;
}
