// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq exec: the environment for libpcap-pfq, and a common start and stop for several copies.
#include <pfq/pfq.hpp>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <random>

#include "cmd/commands.hpp"
#include "cmd/exec/copies.hpp"
#include "cmd/exec/ports.hpp"
#include "cmd/exec/preload.hpp"

extern "C" {
#include "lib/group.h"
}

using namespace std::chrono_literals;

namespace {

constexpr std::size_t longest_variable = 100'000; // Linux refuses one of 128 KiB
constexpr auto patience = 10s;

void pass_program(const std::string &argument)
{
	const std::string program = program_text(argument);

	pfq::check_program(program);
	if (program.size() > longest_variable && argument.starts_with('@'))
		set_variable("PFQ_LANG",
			     "@" + std::filesystem::absolute(argument.substr(1)).string());
	else
		set_variable("PFQ_LANG", program);
}

bool exists(const pfq::socket &socket, int group)
{
	pfq_group_stats stats{};

	return pfq_get_group_stats(socket.get(), group, &stats, sizeof(stats)) == 0;
}

// The group does not exist until a copy makes it, so two that start together must choose apart.
// People choose from the bottom of the range, and the module from the top.
int free_group(const pfq::socket &socket)
{
	std::uniform_int_distribution<int> ids(PFQ_MAX_GROUP_ID / 4, PFQ_MAX_GROUP_ID / 4 * 3);
	std::random_device random;

	for (int attempt = 0; attempt < 1000; attempt++)
		if (const int group = ids(random); !exists(socket, group))
			return group;
	throw std::runtime_error("no group id is free; choose one with -g");
}

sigset_t awaited_signals()
{
	sigset_t awaited{};

	for (const int signal :
	     { SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGCHLD })
		sigaddset(&awaited, signal);
	return awaited;
}

// Returns the mask as it was.
sigset_t block(const sigset_t &signals)
{
	sigset_t before{};

	sigprocmask(SIG_BLOCK, &signals, &before);
	std::signal(SIGCHLD, SIG_DFL); // if it is ignored, children end unseen
	return before;
}

// A group that the copies make is paused until all have joined, and again before any leaves, so
// that no flow starts in one and ends in another. Both pauses end with this process at the latest.
class Supervisor {
public:
	Supervisor(const Arguments &command, std::optional<int> group, unsigned size,
		   bool restarts);

	int run();

private:
	bool open_gate();
	void reap();
	void check_start();
	void check_stop();
	void pass_on(const siginfo_t &signal);

	pfq::socket manager_{ { .flags = PFQ_OPEN_NO_QUEUE } };
	int group_;
	unsigned size_;
	bool gated_;
	bool started_ = false, stopping_ = false, hinted_ = false;
	Copies::Clock::time_point since_ = Copies::Clock::now(); // of the launch, or of the stop
	sigset_t awaited_ = awaited_signals();
	BypassWatch bypass_;
	Copies copies_;
};

Supervisor::Supervisor(const Arguments &command, std::optional<int> group, unsigned size,
		       bool restarts)
	: group_(group ? *group : free_group(manager_)), size_(size),
	  gated_(!exists(manager_, group_)),
	  copies_(command, size, restarts, { group_, manager_.stats().id }, block(awaited_))
{
	if (!gated_ && manager_.group_stats(group_).paused != 0)
		throw std::runtime_error("group " + std::to_string(group_) +
					 " is paused; end its members or choose another id");
	set_variable("PFQ_GROUP", std::to_string(group_));
	if (gated_) {
		set_variable("PFQ_EXEC_GROUP", std::to_string(group_));
		set_variable("PFQ_EXEC_SOCKET", std::to_string(manager_.stats().id));
	}
}

// Fails if the group has ended, as it does when its only member reopens a handle.
bool Supervisor::open_gate()
{
	const pfq_join_opts existing{ .size = sizeof(existing), .flags = PFQ_JOIN_EXISTING };

	pfq_join(manager_.get(), group_, &existing);
	return pfq_resume(manager_.get(), group_) == 0;
}

void Supervisor::reap()
{
	for (const Copies::Ending &ending : copies_.reap()) {
		if (gated_ && !started_ && !stopping_)
			throw std::runtime_error(ending.cause() +
						 " before all had joined the group");
		if (!stopping_ || ending.how != 0)
			std::cerr << "pfq: " + ending.message() + "\n";
	}
}

void Supervisor::check_start()
{
	const std::size_t joined = copies_.count_settled();

	if (started_ || !copies_.any_remains())
		return;
	if (const auto finding = joined < size_ ? bypass_.look(getpid()) : std::nullopt)
		throw std::runtime_error(finding->cause);
	if (joined == size_ && (!gated_ || open_gate())) {
		started_ = true;
		std::cerr << "pfq: " + std::to_string(size_) + " capturing in group " +
				     std::to_string(group_) + "\n";
	} else if (!hinted_ && Copies::Clock::now() - since_ > patience) {
		hinted_ = true;
		std::cerr << "pfq: still waiting: " + std::to_string(joined) + " of " +
				     std::to_string(size_) + " have joined group " +
				     std::to_string(group_) + "\n";
	}
}

// A copy may take the signal for something else, and go on.
void Supervisor::check_stop()
{
	if (gated_ && Copies::Clock::now() - since_ > patience) {
		open_gate();
		gated_ = false;
	}
}

// What a terminal sends is meant for the whole job.
void Supervisor::pass_on(const siginfo_t &signal)
{
	if (signal.si_signo == SIGINT || signal.si_signo == SIGTERM || signal.si_signo == SIGQUIT) {
		stopping_ = true;
		since_ = Copies::Clock::now();
		copies_.stop();
		if (gated_ && started_)
			pfq_pause_while_open(manager_.get(), group_);
	}
	copies_.signal(signal.si_signo, signal.si_code == SI_KERNEL || signal.si_signo == SIGCONT);
	if (signal.si_signo == SIGTSTP)
		raise(SIGSTOP);
}

// Like the command alone, this returns once only daemons are left.
int Supervisor::run()
{
	constexpr timespec moment{ 0, 20'000'000 }, period{ 0, 250'000'000 };

	while (copies_.any_remains()) {
		siginfo_t signal{};

		copies_.start_due();
		if (sigtimedwait(&awaited_, &signal, started_ ? &period : &moment) == SIGCHLD)
			reap();
		else if (signal.si_signo != 0)
			pass_on(signal);
		if (stopping_)
			check_stop();
		else
			check_start();
		if (started_ && !stopping_ && copies_.release_daemons())
			std::cerr << "pfq: the copies go on as daemons\n";
	}
	return copies_.status();
}

} // namespace

int exec_command(const Arguments &arguments)
{
	po::options_description described("Options");

	described.add_options()("group,g", takes("ID"),
				"create or join this group; with -n, a free one by default");
	described.add_options()("program,p", takes("PROGRAM"),
				"pfq-lang, or @FILE; in a group, 'inner steer_flow' by default");
	described.add_options()(
		"copies,n", takes("COUNT"),
		"run this many, with {} in the command replaced by each one's number from 0");
	described.add_options()("key", takes("N"),
				"of the steering hash (default: PFQ_KEY, or random)");
	described.add_options()("restart", "start a copy again whenever it ends, with {run} "
					   "replaced by its count of earlier runs");
	described.add_options()(
		"interface,i", po::value<Arguments>()->value_name("DEV"),
		"a port that the command will open but does not name, to get it a fast path");
	described.add_options()("observe",
				"get a copy of a running group's packets, and take no share");

	const auto divider = std::ranges::find(arguments, "--");
	const auto options = Options::parse(
		{ arguments.begin(), divider },
		"pfq exec [-g GROUP] [-p PROGRAM] [-n COPIES] [OPTION]... -- COMMAND...\n\n"
		"Runs a libpcap program so that it captures through PFQ.",
		described, {});

	if (!options)
		return 0;
	if (arguments.end() - divider < 2)
		throw UsageError("give the command after --");

	Arguments command(divider + 1, arguments.end());
	const auto copies = static_cast<unsigned>(
		options->number("copies", 1, PFQ_MAX_MEMBERS, options->has("restart") ? 1 : 0));
	const auto group = options->has("group") ? std::optional(static_cast<int>(options->number(
							   "group", 0, PFQ_MAX_GROUP_ID, 0))) :
						   std::nullopt;
	std::random_device random;

	if (options->has("observe") && !group)
		throw UsageError("name the group to observe with -g");
	if (options->has("observe"))
		set_variable("PFQ_OBSERVE", "1");
	if (const std::uint64_t key = hash_key(*options, 0))
		set_variable("PFQ_KEY", std::to_string(key));
	if (options->has("program"))
		pass_program(options->text("program"));
	set_variable("PFQ_EXEC_TEAM", std::to_string(random() | 1));
	preload_layer(command);
	if (!options->has("observe"))
		prepare_ports(options->list("interface"), command);
	if (copies != 0)
		return Supervisor(command, group, copies, options->has("restart")).run();
	if (group)
		set_variable("PFQ_GROUP", std::to_string(*group));
	leave_watcher();
	execvp(command[0].c_str(), argv_of(command).data());
	throw std::system_error(errno, std::generic_category(), "cannot run " + command[0]);
}
