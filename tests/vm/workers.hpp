// SPDX-License-Identifier: GPL-2.0-only OR MIT
// For tests that run workers as a user would, and look on through /proc and pfq status.
#pragma once

#include <boost/json.hpp>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <csignal>
#include <set>

#include "fixtures.hpp"

// A command that has said that it is capturing.
struct Running : Process {
	explicit Running(const std::string &command, const std::string &ready = "capturing")
		: Process(command)
	{
		await_err(ready);
	}

	// Of pfq capture --json.
	std::int64_t packets_at_the_end()
	{
		return last_json_line(stop(SIGTERM).out).at("packets").as_int64();
	}
};

// Returns once the groups have seen them, each as many times.
inline void feed(const std::vector<Bytes> &all, const std::string &device = "far")
{
	const std::uint64_t expected =
		proc_sum("groups", "seen") + all.size() * proc_table("groups").size();

	Wire(device).send(all);
	ASSERT_TRUE(eventually([&] { return proc_sum("groups", "seen") >= expected; }));
}

// What each process that has a queue has been given.
inline std::map<pid_t, std::uint64_t> delivered_by_process()
{
	std::map<pid_t, std::uint64_t> counts;

	for (const Row &socket : proc_table("sockets"))
		if (socket.at("queue_size") != "0")
			counts[std::stoi(socket.at("pid"))] += std::stoull(socket.at("delivered"));
	return counts;
}

// As eventually(), for what must happen within seconds and so need not be waited for long.
inline bool soon(const std::function<bool()> &condition)
{
	const auto end = std::chrono::steady_clock::now() + 40s;

	eventually([&] { return condition() || std::chrono::steady_clock::now() > end; });
	return condition();
}

// The device "tunnel", with the address 10.7.0.1.
class Tun {
public:
	Tun()
	{
		ifreq request{ .ifr_ifrn = { "tunnel" } };

		sh("modprobe tun");
		fd_ = Descriptor(open("/dev/net/tun", O_RDWR | O_CLOEXEC));
		request.ifr_flags = IFF_TUN | IFF_NO_PI;
		must(ioctl(fd_, TUNSETIFF, &request), "TUNSETIFF");
		sh("ip address add 10.7.0.1/24 dev tunnel && ip link set tunnel up");
	}

	void receive(const frames::Layer &packet) const
	{
		must(write(fd_, packet.bytes.data(), packet.bytes.size()), "write");
	}

private:
	Descriptor fd_;
};
