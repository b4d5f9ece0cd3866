// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq doctor prints the checks' findings, and pfq tune carries out their cures.
#include <boost/json.hpp>

#include <algorithm>
#include <array>
#include <iostream>
#include <thread>

#include "cmd/commands.hpp"
#include "cmd/doctor/checks.hpp"
#include "util/text.hpp"

namespace json = boost::json;
using namespace std::chrono_literals;

namespace {

constexpr std::array level_names{ "ok", "note", "problem" };
constexpr auto link_patience = 10s;

po::options_description described()
{
	po::options_description options("Options", 100);

	// clang-format off
	options.add_options()
		("worker-cpus", takes("LIST"), "CPUs of the readers; default: where they are pinned now")
		("irq-cpus", takes("LIST"), "CPUs for the interrupts; default: the others on the NIC's node")
		("queues", takes("COUNT"), "receive queues; default: one for each of --irq-cpus, or as now")
		("huge-pages", takes("COUNT"), "2 MB pages to have; default: enough for the readers");
	// clang-format on
	return options;
}

Cpus cpus_from(const Options &options, const std::string &name, const Facts &facts)
{
	const std::vector<unsigned> list = options.numbers(name, last_cpu);
	Cpus cpus(list.begin(), list.end());

	if (!std::ranges::includes(facts.online, cpus))
		throw bad_value(name, options.text(name),
				"CPUs that are online, which are " + to_list(facts.online));
	return cpus;
}

Wishes wishes_from(const Options &options, const Facts &facts)
{
	return { .queues = static_cast<unsigned>(options.number("queues", 1, 4096, 0)),
		 .irq_cpus = cpus_from(options, "irq-cpus", facts),
		 .worker_cpus = cpus_from(options, "worker-cpus", facts),
		 .huge_pages = options.number("huge-pages", 1, 1 << 24, 0) };
}

struct Entry {
	std::string check, device;
	bool of_port;
	Finding finding;
};

using Findings = std::vector<Entry>;

Findings examine(const Facts &facts, const Wishes &wishes)
{
	Findings findings;

	for (const Check &check : checks())
		for (const Facts *subject : check.subjects(facts))
			findings.push_back({ check.name, subject->link.name, subject != &facts,
					     check.run(*subject, wishes) });
	return findings;
}

bool has_problem(const Findings &findings)
{
	return std::ranges::any_of(findings, [](const Entry &entry) {
		return entry.finding.level == Finding::problem;
	});
}

void print_findings(std::ostream &out, const Findings &findings)
{
	std::vector<Cells> rows;

	for (const auto &[check, device, of_port, finding] : findings) {
		rows.push_back({ level_names.at(finding.level), check,
				 (of_port ? device + ": " : "") + finding.text });
		for (const Finding::Step &step : finding.cure)
			rows.push_back({ "", &step == finding.cure.data() ? "  cure:" : "",
					 step.command });
	}
	for (const std::string &line : rows.empty() ? Cells() : aligned(rows))
		out << printable(line) << '\n';
}

json::array to_json(const Findings &findings, const Facts &facts)
{
	json::array all;

	for (const auto &[check, device, of_port, finding] : findings) {
		json::array cure;

		for (const Finding::Step &step : finding.cure)
			cure.emplace_back(printable(step.command));
		all.push_back({ { "check", check },
				{ "device", printable(device) },
				{ "level", level_names.at(finding.level) },
				{ "text", printable(finding.text) },
				{ "cure", cure } });
		if (check != "driver")
			continue;
		all.back().as_object()["path"] = facts.path;
		all.back().as_object()["path_reason"] =
			facts.path_reason.empty() ? json::value() :
						    json::value(printable(facts.path_reason));
	}
	return all;
}

void print_plan(const Findings &findings)
{
	std::string plan;

	for (const Entry &entry : findings)
		for (const Finding::Step &step : entry.finding.cure)
			if (step.apply || step.foreseen)
				plan += step.command + '\n';
	std::cout << plan;
	if (plan.empty())
		std::cerr << "pfq: tune would change nothing; 'pfq doctor' shows what is left to "
			     "you\n";
}

// A step that fails leaves its problem for the last examination to report.
bool carry_out(const Finding &finding)
{
	bool changed = false;

	for (const Finding::Step &step : finding.cure) {
		if (!step.apply)
			continue;
		std::cout << step.command << std::endl;
		try {
			step.apply();
			changed = true;
		} catch (const std::system_error &error) {
			if (error.code().value() == EPERM || error.code().value() == EACCES)
				throw std::runtime_error("that needs CAP_NET_ADMIN; run as root");
			std::cerr << "pfq: that failed: " << error.what() << '\n';
		}
	}
	return changed;
}

// Most of the changes reset the link.
void await_carriers(const std::set<std::string> &devices)
{
	const auto deadline = std::chrono::steady_clock::now() + link_patience;

	for (const std::string &device : devices)
		while (!find_link(device).value_or(Link()).carrier &&
		       std::chrono::steady_clock::now() < deadline)
			std::this_thread::sleep_for(50ms);
}

int tune(Facts facts, const Wishes &wishes)
{
	const std::string device = facts.link.name;
	std::set<std::string> changed;

	examine(facts, wishes); // refuses an impossible wish before anything changes
	for (const Check &check : checks()) {
		bool stale = false;

		for (const Facts *subject : check.subjects(facts)) {
			if (carry_out(check.run(*subject, wishes))) {
				changed.insert({ subject->link.name, device });
				stale = true;
			}
		}
		if (stale)
			facts = gather_facts(device);
	}
	await_carriers(changed);

	Findings left = examine(gather_facts(device), wishes);

	std::erase_if(left, [](const auto &entry) { return entry.finding.level == Finding::ok; });
	print_findings(std::cerr, left);
	std::erase_if(left, [](const auto &entry) { return !entry.finding.fails_tune; });
	return has_problem(left) ? 1 : 0;
}

} // namespace

int doctor_command(const Arguments &arguments)
{
	po::options_description options_of_doctor = described();

	options_of_doctor.add_options()("json", "print the findings as a JSON array");

	const auto options = Options::parse(
		arguments,
		"pfq doctor [OPTION]... DEV\n\nChecks a device, or a bond and its ports, for "
		"capture, and "
		"gives the cure for each finding. The status is 1 if it finds a problem.",
		options_of_doctor, { "DEV" });
	if (!options)
		return 0;

	const Facts facts = gather_facts(options->text("DEV"));
	const Findings findings = examine(facts, wishes_from(*options, facts));

	if (options->has("json"))
		std::cout << to_json(findings, facts) << '\n';
	else
		print_findings(std::cout, findings);
	return has_problem(findings) ? 1 : 0;
}

int tune_command(const Arguments &arguments)
{
	po::options_description options_of_tune = described();

	options_of_tune.add_options()("dry-run,n", "print the changes, and make none");

	const auto options =
		Options::parse(arguments,
			       "pfq tune [OPTION]... DEV\n\nApplies the cures of pfq doctor, and "
			       "prints each as a command. The link may drop for some seconds.",
			       options_of_tune, { "DEV" });
	if (!options)
		return 0;

	const Facts facts = gather_facts(options->text("DEV"));
	const Wishes wishes = wishes_from(*options, facts);

	if (!options->has("dry-run"))
		return tune(facts, wishes);
	print_plan(examine(facts, wishes));
	return 0;
}
