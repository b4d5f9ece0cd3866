// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/exec/copies.hpp"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>

#include <cstring>
#include <iostream>
#include <system_error>
#include <thread>

#include "cmd/exec/preload.hpp"
#include "host/machine.hpp"
#include "host/proc_table.hpp"
#include "host/process.hpp"

extern "C" {
#include "lib/stamping.h"
#include "lib/worker.h"
}

using namespace std::chrono_literals;

namespace {

// The wait before a restart doubles from the first to the last, unless the copy ran for long.
constexpr std::chrono::milliseconds first_delay = 250ms, last_delay = 30s, long_life = 60s;
constexpr auto last_chance = 5s; // to obey SIGTERM, after a failure

} // namespace

std::vector<char *> argv_of(Arguments &words)
{
	std::vector<char *> argv(words.size() + 1);

	for (std::size_t i = 0; i < words.size(); i++)
		argv[i] = words[i].data();
	return argv;
}

Copies::Copies(Arguments words, unsigned count, bool restarts, Place place, const sigset_t &mask)
	: words_(std::move(words)), restarts_(restarts), place_(place), mask_(mask)
{
	const std::string stem = std::to_string(pfq_worker_id());

	inherited_ = adopted();
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	for (unsigned number = 0; number < count; number++)
		copies_.push_back({ number, stem + "." + std::to_string(number) });
}

Copies::~Copies()
{
	signal(SIGTERM, true);
	signal(SIGCONT, true);
	for (const auto deadline = Clock::now() + last_chance; const Copy &copy : copies_) {
		while (copy.state == State::child && waitpid(copy.pid, nullptr, WNOHANG) == 0) {
			if (Clock::now() > deadline)
				kill(-copy.pid, SIGKILL);
			std::this_thread::sleep_for(10ms);
		}
	}
}

void Copies::start(Copy &copy)
{
	posix_spawnattr_t attributes;
	Arguments words = words_;

	for (std::string &word : words) {
		boost::replace_all(word, "{}", std::to_string(copy.number));
		if (restarts_)
			boost::replace_all(word, "{run}", std::to_string(copy.runs));
	}
	set_variable(PFQ_WORKER_VARIABLE, copy.name);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &mask_);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

	const int error = posix_spawnp(&copy.pid, words[0].c_str(), nullptr, &attributes,
				       argv_of(words).data(), environ);

	posix_spawnattr_destroy(&attributes);
	unsetenv(PFQ_WORKER_VARIABLE); // or this process would join as the copy
	copy.time = Clock::now();
	copy.joined = false;
	if (error != 0 && copy.runs == 0)
		throw std::system_error(error, std::generic_category(), "cannot run " + words[0]);
	copy.runs++;
	copy.state = State::child;
	// The file may be in the midst of an upgrade, and the other copies are still at work.
	if (error != 0)
		std::cerr << "pfq: cannot run " + words[0] + ": " + strerror(error) + "; " +
				     end(copy, W_EXITCODE(127, 0)).message() + "\n";
}

void Copies::start_due()
{
	for (Copy &copy : copies_)
		if (copy.state == State::due && copy.time <= Clock::now())
			start(copy);
}

// The children that this process did not start, but for those that it began with and
// the one that libpfq leaves behind.
std::set<pid_t> Copies::adopted() const
{
	std::set<pid_t> pids = all_processes();

	for (const Copy &copy : copies_)
		if (copy.state == State::child)
			pids.erase(copy.pid);
	std::erase_if(pids, [&](pid_t pid) {
		return parent_of(pid) != getpid() || inherited_.contains(pid) ||
		       command_of(std::to_string(pid)) == PFQ_STAMPING_PROCESS;
	});
	return pids;
}

// Another pfq exec with the same command line has copies with the same names, but in another group
// or with older sockets.
std::set<std::uint64_t> Copies::workers_in_group() const
{
	std::set<std::uint64_t> ids;

	for (const Row &member : proc_table("members"))
		if (std::stoi(member.at("group")) == place_.group &&
		    std::stoul(member.at("socket")) > place_.socket)
			ids.insert(std::stoull(member.at("worker"), nullptr, 0));
	return ids;
}

std::size_t Copies::count(State state) const
{
	return std::ranges::count(copies_, state, &Copy::state);
}

void Copies::signal(int signal, bool with_children) const
{
	for (const Copy &copy : copies_)
		if (copy.state == State::child)
			kill(with_children ? -copy.pid : copy.pid, signal);
	if (count(State::daemon) != 0)
		for (const pid_t pid : adopted())
			kill(pid, signal);
}

void Copies::stop()
{
	restarts_ = false;
	for (Copy &copy : copies_)
		if (copy.state == State::due)
			copy.state = State::ended;
}

std::string Copies::Ending::cause() const
{
	const std::string copy = "copy " + std::to_string(number);

	if (WIFEXITED(how))
		return copy + " ended with status " + std::to_string(WEXITSTATUS(how));
	return copy + " was killed by signal " + std::to_string(WTERMSIG(how)) + " (" +
	       strsignal(WTERMSIG(how)) + ")";
}

std::string Copies::Ending::message() const
{
	return restart ? cause() + "; it restarts in " + std::to_string(restart->count()) + " ms" :
			 cause();
}

Copies::Ending Copies::end(Copy &copy, int how)
{
	const int status = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
	const auto now = Clock::now();

	copy.state = restarts_ ? State::due : State::ended;
	if (!restarts_) {
		status_ = status_ != 0 ? status_ : status;
		return { copy.number, how, std::nullopt };
	}
	copy.delay = now - copy.time > long_life ?
			     first_delay :
			     std::clamp(2 * copy.delay, first_delay, last_delay);
	copy.time = now + copy.delay;
	return { copy.number, how, copy.delay };
}

// An adopted process has ended. It may only have been a daemon's helper, or a step in its start.
Copies::Copy *Copies::daemon_that_ended()
{
	const std::size_t orphans = count(State::daemon) != 0 ? adopted().size() : 0;
	const std::set<std::uint64_t> members =
		orphans != 0 ? workers_in_group() : std::set<std::uint64_t>();
	Copy *unjoined = nullptr;

	for (Copy &copy : copies_) {
		if (copy.state != State::daemon ||
		    members.contains(pfq_worker_id_of(copy.name.c_str())))
			continue;
		if (copy.joined)
			return &copy;
		unjoined = &copy;
	}
	return count(State::daemon) > orphans ? unjoined : nullptr;
}

std::vector<Copies::Ending> Copies::reap()
{
	std::vector<Ending> endings;
	int how = 0;

	for (pid_t pid = 0; (pid = waitpid(-1, &how, WNOHANG)) > 0;) {
		const auto copy = std::ranges::find_if(copies_, [&](const Copy &one) {
			return one.state == State::child && one.pid == pid;
		});

		if (copy != copies_.end() && how != 0) {
			// What it has started would go on taking its share.
			kill(-pid, SIGTERM);
			endings.push_back(end(*copy, how));
			continue;
		}
		if (copy != copies_.end())
			copy->state = State::daemon; // unless it turns out to have left none
		while (Copy *ended = daemon_that_ended())
			endings.push_back(end(*ended, how));
	}
	return endings;
}

std::size_t Copies::count_settled()
{
	const auto settled = [](const Copy &copy) {
		return copy.joined || copy.state == State::ended;
	};

	if (!std::ranges::all_of(copies_, settled)) {
		const std::set<std::uint64_t> members = workers_in_group();

		for (Copy &copy : copies_)
			copy.joined = copy.joined ||
				      members.contains(pfq_worker_id_of(copy.name.c_str()));
	}
	return std::ranges::count_if(copies_, settled);
}

bool Copies::any_remains() const
{
	return count(State::ended) != copies_.size();
}

bool Copies::release_daemons()
{
	if (count(State::child) != 0 || count(State::daemon) == 0 || restarts_)
		return false;
	copies_.clear();
	return true;
}
