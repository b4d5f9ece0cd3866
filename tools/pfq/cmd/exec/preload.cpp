// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/exec/preload.hpp"

#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <boost/algorithm/string.hpp>

#include <csignal>
#include <filesystem>
#include <iostream>
#include <sstream>

#include "host/machine.hpp"
#include "host/proc_table.hpp"
#include "host/process.hpp"
#include "util/text.hpp"

using namespace std::chrono_literals;
namespace fs = std::filesystem;

namespace {

constexpr const char *layer = "libpcap-pfq.so.1";
constexpr auto grace = 2s; // for a program that has the layer, and may only be sending
constexpr int period_ms = 100;

constexpr const char *cleared_cause =
	"its environment was cleared; put 'env -i' or sudo before 'pfq exec', not after";
constexpr const char *privileged_cause =
	"it has file capabilities or a set-user-id bit, so the loader ignores the preload; run it "
	"as "
	"root, or give the installed libpcap-pfq.so.1 the set-user-id bit";

// The loader finds it as it would one of this program's own libraries.
std::string find_layer()
{
	void *library = dlopen(layer, RTLD_NOW | RTLD_LOCAL);
	link_map *found = nullptr;

	if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, &found) != 0)
		throw std::runtime_error(std::string("cannot load the pcap layer: ") + dlerror());
	return fs::absolute(found->l_name);
}

std::string find_command(const std::string &name)
{
	const char *path = getenv("PATH");
	Arguments folders;

	if (name.find('/') == std::string::npos && path != nullptr)
		boost::split(folders, path, boost::is_any_of(":"));
	for (const std::string &folder : folders)
		if (const fs::path file = fs::path(folder) / name; access(file.c_str(), X_OK) == 0)
			return file;
	return name;
}

bool gains_privileges(const std::string &file)
{
	struct stat status {};

	return stat(file.c_str(), &status) == 0 &&
	       (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
		((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
		(getuid() != 0 && getxattr(file.c_str(), "security.capability", nullptr, 0) > 0));
}

bool clears_environment(const Arguments &command)
{
	return command.size() > 1 && fs::path(command[0]).filename() == "env" &&
	       (command[1] == "-i" || command[1] == "-" || command[1] == "--ignore-environment") &&
	       std::ranges::none_of(command, [](const std::string &word) {
		       return word.starts_with("LD_PRELOAD=");
	       });
}

// Those that take every protocol, as a capture does.
std::set<std::string> packet_sockets()
{
	std::set<std::string> names;

	for (const Row &row : read_table("/proc/thread-self/net/packet"))
		if (row.at("Proto") == "0003")
			names.insert("socket:[" + row.at("Inode") + "]");
	return names;
}

bool has_in(pid_t pid, const std::string &file, const std::string &text)
{
	return process_file(pid, file).find(text) != std::string::npos;
}

// A loader that may read the library but not run it leaves it mapped as data.
bool has_layer(pid_t pid)
{
	std::istringstream maps(process_file(pid, "maps"));

	for (std::string line; std::getline(maps, line);)
		if (boost::contains(line, " r-xp ") && boost::contains(line, "libpcap-pfq"))
			return true;
	return false;
}

// Nothing, if the process has the layer and the setting that sends its captures there.
std::string why_no_layer(pid_t pid)
{
	const std::string profile = boost::trim_copy(process_file(pid, "attr/apparmor/current"));

	if (!open_files_of(pid))
		return privileged_cause;
	if (has_layer(pid))
		return has_in(pid, "environ", "PCAP_DRIVER=") ? "" : cleared_cause;
	if (gains_privileges("/proc/" + std::to_string(pid) + "/exe"))
		return privileged_cause;
	if (!has_in(pid, "environ", "libpcap-pfq"))
		return cleared_cause;
	if (profile.ends_with("(enforce)"))
		return "its AppArmor profile keeps the layer out; install PFQ, and add 'include "
		       "<abstractions/pfq>' to the profile " +
		       printable(profile);
	return "it has not loaded the layer; it may be linked statically, or be unable to read the "
	       "library";
}

// The descriptors of a process that has gained privileges are hidden, but not that it has them.
bool holds(pid_t pid, const std::string &socket)
{
	const auto files = open_files_of(pid);

	return files ? files->contains(socket) && !files->contains("/dev/pfq") :
		       !has_in(pid, "status", "CapPrm:\t0000000000000000");
}

bool has_pfq_socket(pid_t root)
{
	return std::ranges::any_of(proc_table("sockets"), [&](const Row &socket) {
		return descends_from(std::stoi(socket.at("pid")), root);
	});
}

void watch(BypassWatch &bypass, pid_t root, int root_fd)
{
	pollfd end{ .fd = root_fd, .events = POLLIN };

	while (poll(&end, 1, period_ms) == 0 && !has_pfq_socket(root)) {
		if (const auto finding = bypass.look(root)) {
			std::cerr << "pfq: " + finding->cause + "\n";
			kill(finding->pid, SIGKILL);
			return;
		}
	}
}

} // namespace

void set_variable(const char *name, const std::string &value)
{
	if (setenv(name, value.c_str(), 1) != 0)
		throw std::bad_alloc();
}

// A privileged program takes a preload only by its bare name, and only if it has that bit.
void preload_layer(const Arguments &command)
{
	const std::string path = find_layer();
	const bool trusted =
		(fs::status(path).permissions() & fs::perms::set_uid) != fs::perms::none;
	const std::string entry = trusted ? layer : path;
	const char *others = getenv("LD_PRELOAD");
	const std::string refusal = printable(command[0]) + " would capture without PFQ: ";

	if (entry.find_first_of(" :") != std::string::npos)
		throw std::runtime_error("cannot preload " + path +
					 ": LD_PRELOAD cannot hold a space or a colon; move it");
	if (!trusted && gains_privileges(find_command(command[0])))
		throw std::runtime_error(refusal + privileged_cause);
	if (clears_environment(command))
		throw std::runtime_error(refusal + cleared_cause);
	set_variable("LD_PRELOAD", others != nullptr ? std::string(others) + ":" + entry : entry);
	set_variable("PCAP_DRIVER", "pfq");
	setenv("SCAPY_USE_LIBPCAP", "yes", 0);
}

BypassWatch::BypassWatch()
{
	for (const std::string &socket : packet_sockets())
		sockets_[socket] = std::nullopt;
}

std::optional<BypassWatch::Finding> BypassWatch::look(pid_t root)
{
	const auto now = std::chrono::steady_clock::now();
	const std::set<std::string> present = packet_sockets();

	std::erase_if(sockets_, [&](const auto &known) { return !present.contains(known.first); });
	for (const std::string &socket : present) {
		auto &since = sockets_.try_emplace(socket, now).first->second;

		if (!since)
			continue;

		const std::set<pid_t> pids = all_processes();
		const auto holder = std::ranges::find_if(pids, [&](pid_t pid) {
			return descends_from(pid, root) && holds(pid, socket);
		});

		if (holder == pids.end()) {
			since.reset();
			continue;
		}

		std::string cause = why_no_layer(*holder);

		if (cause.empty() && now - *since >= grace)
			cause = "it opens a packet socket and not libpcap; choose its pcap mode";
		if (!cause.empty() && holds(*holder, socket))
			return Finding{ *holder, command_of(std::to_string(*holder)) +
							 " is capturing without PFQ: " + cause };
	}
	return std::nullopt;
}

// The watcher is not the command's child, and keeps none of its files open but standard error.
void leave_watcher()
{
	const pid_t root = getpid();
	BypassWatch bypass;
	const pid_t child = fork();

	if (child < 0)
		throw std::system_error(errno, std::generic_category(), "cannot start a process");
	if (child != 0) {
		waitpid(child, nullptr, 0);
		return;
	}
	close_range(STDERR_FILENO + 1, ~0U, 0);
	close_range(STDIN_FILENO, STDOUT_FILENO, 0);

	const auto root_fd = static_cast<int>(syscall(SYS_pidfd_open, root, 0));

	if (root_fd >= 0 && fork() == 0)
		watch(bypass, root, root_fd);
	_exit(0);
}
