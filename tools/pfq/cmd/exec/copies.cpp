// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/exec/copies.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>

#include <system_error>

std::vector<char *> argv_of(Arguments &words)
{
	std::vector<char *> argv(words.size() + 1);

	for (std::size_t i = 0; i < words.size(); i++)
		argv[i] = words[i].data();
	return argv;
}

Copies::~Copies()
{
	signal(SIGTERM, true);
	for (const auto &[pid, number] : numbers_)
		waitpid(pid, nullptr, 0);
}

void Copies::start(Arguments words, unsigned number, const sigset_t &mask)
{
	posix_spawnattr_t attributes;
	pid_t pid = 0;

	for (std::string &word : words)
		boost::replace_all(word, "{}", std::to_string(number));
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

	const int error = posix_spawnp(&pid, words[0].c_str(), nullptr, &attributes,
				       argv_of(words).data(), environ);

	posix_spawnattr_destroy(&attributes);
	if (error != 0)
		throw std::system_error(error, std::generic_category(), "cannot run " + words[0]);
	numbers_[pid] = number;
}

void Copies::signal(int signal, bool with_children) const
{
	for (const auto &[pid, number] : numbers_)
		kill(with_children ? -pid : pid, signal);
}

void Copies::reap()
{
	std::erase_if(numbers_, [&](const auto &copy) {
		int how = 0;

		if (waitpid(copy.first, &how, WNOHANG) != copy.first)
			return false;

		const int status = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);

		status_ = status_ != 0 ? status_ : status;
		last_end_ = "copy " + std::to_string(copy.second) + " ended with status " +
			    std::to_string(status);
		return true;
	});
}
