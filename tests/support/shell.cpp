// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "shell.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>
#include <utility>

namespace fs = std::filesystem;
using namespace std::chrono_literals;

fs::path scratch()
{
	struct Folder {
		std::string name = fs::temp_directory_path() / "pfq-test-XXXXXX";
		fs::path path = mkdtemp(name.data());

		~Folder()
		{
			std::error_code ignored;
			fs::remove_all(path, ignored);
		}
	};
	static const Folder folder;

	return folder.path;
}

std::string read_file(const fs::path &path)
{
	std::ostringstream content;

	content << std::ifstream(path, std::ios::binary).rdbuf();
	return content.str();
}

fs::path write_file(const std::string &name, const std::string &content)
{
	std::ofstream(scratch() / name, std::ios::binary) << content;
	return scratch() / name;
}

bool eventually(const std::function<bool()> &condition)
{
	const auto deadline = std::chrono::steady_clock::now() + 180s; // tshark under KASAN

	while (!condition()) {
		if (std::chrono::steady_clock::now() > deadline)
			return false;
		std::this_thread::sleep_for(5ms);
	}
	return true;
}

Process::Process(const std::string &command)
{
	static std::atomic<int> count;
	const std::string name = std::to_string(count++);
	const std::array argv{ "bash", "-c", command.c_str(), static_cast<const char *>(nullptr) };
	posix_spawn_file_actions_t files;

	out_ = scratch() / (name + ".out");
	err_ = scratch() / (name + ".err");
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, 1, out_.c_str(), O_WRONLY | O_CREAT, 0600);
	posix_spawn_file_actions_addopen(&files, 2, err_.c_str(), O_WRONLY | O_CREAT, 0600);

	const int error = posix_spawnp(&pid_, argv[0], &files, nullptr,
				       const_cast<char **>(argv.data()), environ);

	posix_spawn_file_actions_destroy(&files);
	if (error != 0)
		throw std::system_error(error, std::generic_category(), command);
}

// In the guest the files are in tmpfs, where the soak would take them for a leak of the kernel's.
Process::~Process()
{
	unlink(out_.c_str());
	unlink(err_.c_str());
	if (pid_ == 0)
		return;
	kill(pid_, SIGKILL);
	waitpid(pid_, nullptr, 0);
}

bool Process::has_ended() const
{
	siginfo_t info{};

	waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT);
	return info.si_pid != 0;
}

void Process::await_err(const std::string &text) const
{
	const auto said = [&] { return err().find(text) != std::string::npos; };

	if (!eventually([&] { return has_ended() || said(); }) || !said())
		throw std::runtime_error("waited for '" + text + "', but got: " + err());
}

Result Process::wait()
{
	int status = 0;

	waitpid(std::exchange(pid_, 0), &status, 0);
	return { WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out(), err() };
}

Result Process::stop(int signal)
{
	kill(pid_, signal);
	return wait();
}

Result run(const std::string &command)
{
	return Process(command).wait();
}

std::string sh(const std::string &command)
{
	const Result result = run(command);

	if (result.status != 0)
		throw std::runtime_error(command + ": " + result.err);
	return result.out;
}
