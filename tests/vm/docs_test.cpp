// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Every command in the manual's sh blocks, as it is written.
#include <boost/algorithm/string.hpp>

#include <csignal>
#include <future>

#include "fixtures.hpp"
#include "host/machine.hpp"

using namespace frames;

namespace {

std::vector<std::string> lines_of(const std::string &text)
{
	std::vector<std::string> lines;

	for (std::string &line : boost::split(lines, text, boost::is_any_of("\n")))
		boost::trim(line);
	return lines;
}

// Without those that need hardware, and those that CI or the test of the packages has word for
// word.
std::vector<std::string> commands_to_run()
{
	const auto elsewhere =
		lines_of(sh("cd " PFQ_TOP
			    " && cat tests/packages/{run,guest} && grep -o '^make test' .ci/run"));
	std::vector<std::string> commands;

	for (const std::string &line : lines_of(
		     sh("sed -n '/^```sh/,/^```$/{/^```/!p}' " PFQ_TOP "/{README.md,docs/*.md}"))) {
		const std::string command = boost::trim_copy(line.substr(0, line.find(" # ")));

		if (!command.empty() && !boost::contains(line, "needs hardware") &&
		    std::ranges::count(elsewhere, command) == 0)
			commands.push_back(command);
	}
	return commands;
}

bool is_at_work(const std::string &command, const Process &process, bool joins)
{
	const int last_copy = boost::contains(command, "-n 4") ? 3 : 0;
	const std::string said = process.err();

	if (boost::contains(command, "tcpdump") &&
	    boost::find_nth(said, "listening on", last_copy).empty())
		return false;
	return command.starts_with("PCAP_GROUP") || proc_sum("sockets", "sent") > 0 ||
	       (joins ? proc_sum("sockets", "offered") : proc_sum("groups", "seen")) > 0;
}

class Docs : public Veth {
protected:
	void SetUp() override
	{
		const std::vector<Bytes> traffic = many_flows(20);

		sh("mkdir -p -m 777 " + folder + " && chmod 755 " + scratch().string());
		for (const std::string n : { "0", "1", "2", "3" })
			add_pair("eth" + n, "end" + n);
		for (const char *name : { "trace.pcap", "trace.pcapng", "mirror.pcap" }) {
			PcapWriter file(folder + "/" + name, max_file_snaplen);

			for (const Bytes &one : traffic)
				file.write({ one, static_cast<std::uint32_t>(one.size()), 0 });
		}
		sh("cd " + folder + " && pfq record -r trace.pcap --to packets");
		write_file("docs/voip.conf", "def_group = 42\n> main = steer_voip\n");
		write_file("docs/sudo", "#!/bin/sh\nexec \"$@\"\n");
		write_file(
			"docs/suricata",
			"#!/bin/sh\nLD_LIBRARY_PATH=$PFQ_GUEST_TOOLS/usr/lib/x86_64-linux-gnu exec "
			"$PFQ_GUEST_TOOLS/usr/bin/suricata -S /dev/null -l . -c " PFQ_TOP
			"/tests/vm/suricata.yaml \"$@\"\n");
		sh("cd " + folder +
		   " && chmod +x sudo suricata && cp " PFQ_TOP "/examples/programs/* .");
		sender = std::async(std::launch::async, [this] {
			for (const Wire first("end0"), last("end3"); sending;
			     std::this_thread::sleep_for(50ms)) {
				first.send(frame);
				last.send(frame);
			}
		});
	}

	void TearDown() override
	{
		sending = false;
		sender.get();
		write_line(huge_pages_file, "0");
		sh("for n in 0 1 2 3; do ip link delete eth$n; done");
	}

	// One that does not end by itself is interrupted once it handles packets.
	Result try_out(const std::string &command) const
	{
		const bool joins =
			!boost::contains(command, "eth") && boost::contains(command, "42");
		const std::string sets =
			command.starts_with("pfq set") ?
				"blocked = net_set \"\"; main = filter in_set blocked" :
				"";
		const std::optional<Member> group =
			joins ? std::optional(Member({ .sources = { "eth0" },
						       .program = sets,
						       .promiscuous = true },
						     42, { .flags = PFQ_OPEN_NO_QUEUE })) :
				std::nullopt;
		Process process("cd " + folder +
				"; PATH=.:$PATH; export LD_LIBRARY_PATH=" PFQ_OUTPUT "/lib\n" +
				exported + command);

		EXPECT_TRUE(eventually([&] {
			return process.has_ended() ||
			       (sets.empty() && is_at_work(command, process, joins));
		})) << command;
		return process.stop(SIGINT);
	}

	const std::string folder = scratch() / "docs";
	const Bytes frame = numbered(1);
	std::string exported;
	std::atomic<bool> sending = true;
	std::future<void> sender;
};

TEST_F(Docs, EveryCommandRuns)
{
	const std::vector<std::string> commands = commands_to_run();

	EXPECT_GT(commands.size(), 25U);
	for (const std::string &command : commands) {
		const Result result = try_out(command);
		const bool found_problems = boost::contains(command, "doctor") &&
					    boost::contains(result.out, "problem");

		EXPECT_EQ(result.status, found_problems ? 1 : 0) << command << '\n' << result.err;
		if (command.starts_with("export "))
			exported += command + "\n";
	}
}

} // namespace
