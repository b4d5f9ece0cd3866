// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq exec: the environment for libpcap-pfq, and a common start and stop for several copies.
#include <dlfcn.h>
#include <link.h>
#include <pfq/pfq.hpp>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <random>
#include <set>

#include "cmd/commands.hpp"
#include "cmd/exec/copies.hpp"
#include "host/proc_table.hpp"

using namespace std::chrono_literals;

namespace {

constexpr const char *layer = "libpcap-pfq.so.1";
constexpr std::size_t longest_variable = 100'000; // Linux refuses one of 128 KiB
constexpr auto patience = 10s;

void set_variable(const char *name, const std::string &value)
{
	if (setenv(name, value.c_str(), 1) != 0)
		throw std::bad_alloc();
}

// The loader finds it as it would one of this program's own libraries.
void preload_layer()
{
	void *library = dlopen(layer, RTLD_NOW | RTLD_LOCAL);
	const char *others = getenv("LD_PRELOAD");
	link_map *found = nullptr;

	if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, &found) != 0)
		throw std::runtime_error(std::string("cannot load the pcap layer: ") + dlerror());

	const std::string path = std::filesystem::absolute(found->l_name);

	if (path.find_first_of(" :") != std::string::npos)
		throw std::runtime_error("cannot preload " + path +
					 ": LD_PRELOAD cannot hold a space or a colon; move it");
	set_variable("LD_PRELOAD", others != nullptr ? std::string(others) + ":" + path : path);
	set_variable("PCAP_DRIVER", "pfq");
}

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

std::size_t processes_in(int group)
{
	std::set<std::string> sockets;
	std::set<std::string> pids;

	for (const Row &member : proc_table("members"))
		if (member.at("group") == std::to_string(group))
			sockets.insert(member.at("socket"));
	for (const Row &socket : proc_table("sockets"))
		if (sockets.contains(socket.at("socket")))
			pids.insert(socket.at("pid"));
	return pids.size();
}

// A group that the copies make is paused until all have joined, and again before any leaves, so
// that no flow starts in one and ends in another.
class Team {
public:
	Team(std::optional<int> group, unsigned size)
		: group_(group ? *group : free_group(manager_)), size_(size),
		  gated_(!exists(manager_, group_))
	{
		if (!gated_ && manager_.group_stats(group_).paused != 0)
			throw std::runtime_error(
				"group " + std::to_string(group_) +
				" is paused; end its members or choose another id");
	}
	Team(const Team &) = delete;
	Team &operator=(const Team &) = delete;

	// Others may have joined, or a copy may have left a daemon behind.
	~Team()
	{
		if (gated_)
			open_gate();
	}

	int run(const Arguments &command);

private:
	bool open_gate() noexcept;
	void check_start();
	void pass_on(const siginfo_t &signal);

	pfq::socket manager_{ { .flags = PFQ_OPEN_NO_QUEUE } };
	int group_;
	unsigned size_;
	bool gated_;
	bool started_ = false, stopping_ = false, hinted_ = false;
	std::chrono::steady_clock::time_point launch_ = std::chrono::steady_clock::now();
	Copies copies_;
};

// Fails if the group has ended, as it does when its only member reopens a handle.
bool Team::open_gate() noexcept
{
	const pfq_join_opts existing{ .size = sizeof(existing), .flags = PFQ_JOIN_EXISTING };

	pfq_join(manager_.get(), group_, &existing);
	return pfq_resume(manager_.get(), group_) == 0;
}

void Team::check_start()
{
	if (gated_ && copies_.running() < size_)
		throw std::runtime_error(copies_.last_end() + " before all had joined the group");

	const std::size_t joined = gated_ ? processes_in(group_) : size_;

	if (joined >= size_ && (!gated_ || open_gate())) {
		started_ = true;
		std::cerr << "pfq: " + std::to_string(size_) + " capturing in group " +
				     std::to_string(group_) + "\n";
	} else if (!hinted_ && std::chrono::steady_clock::now() - launch_ > patience) {
		hinted_ = true;
		std::cerr << "pfq: still waiting: " << joined << " of " << size_
			  << " have joined group " << group_
			  << ". A program with file capabilities or an AppArmor profile may be "
			     "ignoring the layer\n";
	}
}

// What a terminal sends is meant for the whole job.
void Team::pass_on(const siginfo_t &signal)
{
	if (signal.si_signo == SIGINT || signal.si_signo == SIGTERM || signal.si_signo == SIGQUIT) {
		stopping_ = true;
		if (gated_ && started_)
			manager_.pause(group_);
	}
	copies_.signal(signal.si_signo, signal.si_code == SI_KERNEL || signal.si_signo == SIGCONT);
	if (signal.si_signo == SIGTSTP)
		raise(SIGSTOP);
}

int Team::run(const Arguments &command)
{
	constexpr timespec moment{ 0, 10'000'000 };
	sigset_t awaited;
	sigset_t before;

	sigemptyset(&awaited);
	for (const int signal :
	     { SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGCHLD })
		sigaddset(&awaited, signal);
	sigprocmask(SIG_BLOCK, &awaited, &before);
	std::signal(SIGCHLD, SIG_DFL); // if it is ignored, children end unseen

	set_variable("PFQ_GROUP", std::to_string(group_));
	if (gated_) {
		set_variable("PFQ_EXEC_GROUP", std::to_string(group_));
		set_variable("PFQ_EXEC_PID", std::to_string(getpid()));
	}
	for (unsigned number = 0; number < size_; number++)
		copies_.start(command, number, before);

	while (copies_.running() != 0) {
		siginfo_t signal{};

		if (sigtimedwait(&awaited, &signal, started_ || stopping_ ? nullptr : &moment) ==
		    SIGCHLD)
			copies_.reap();
		else if (signal.si_signo != 0)
			pass_on(signal);
		if (!started_ && !stopping_)
			check_start();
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

	const auto divider = std::ranges::find(arguments, "--");
	const auto options =
		Options::parse({ arguments.begin(), divider },
			       "pfq exec [-g GROUP] [-p PROGRAM] [-n COPIES] -- COMMAND...\n\n"
			       "Runs a libpcap program so that it captures through PFQ.",
			       described, {});

	if (!options)
		return 0;
	if (arguments.end() - divider < 2)
		throw UsageError("give the command after --");

	Arguments command(divider + 1, arguments.end());
	const auto copies = static_cast<unsigned>(options->number("copies", 1, PFQ_MAX_MEMBERS, 0));
	const auto group = options->has("group") ? std::optional(static_cast<int>(options->number(
							   "group", 0, PFQ_MAX_GROUP_ID, 0))) :
						   std::nullopt;

	if (options->has("program"))
		pass_program(options->text("program"));
	preload_layer();
	if (copies != 0)
		return Team(group, copies).run(command);
	if (group)
		set_variable("PFQ_GROUP", std::to_string(*group));
	execvp(command[0].c_str(), argv_of(command).data());
	throw std::system_error(errno, std::generic_category(), "cannot run " + command[0]);
}
