// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Where a map's memory is, and how it is given back.
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>

#include <future>

#include "testnic.hpp"

namespace {

std::string counter(const std::string &name, unsigned capacity)
{
	return name + " = flow_map key_5tuple " + std::to_string(capacity) +
	       " 60; main = incr_fstate " + name;
}

std::int64_t free_memory()
{
	struct sysinfo info {};

	must(sysinfo(&info), "sysinfo");
	return static_cast<std::int64_t>(info.freeram * info.mem_unit);
}

// An area counts until its last page is free.
std::int64_t vmalloc_used()
{
	const std::string info = read_file("/proc/meminfo");

	return std::stoll(info.substr(info.find(':', info.find("VmallocUsed")) + 1)) * 1024;
}

void take_and_drop_rtnl(int fd)
{
	ethtool_value link{ .cmd = ETHTOOL_GLINK };
	ifreq request{ .ifr_ifrn = { "lo" } };

	request.ifr_data = reinterpret_cast<char *>(&link);
	must(ioctl(fd, SIOCETHTOOL, &request), "SIOCETHTOOL");
}

TEST(MapMemory, IsFreedWithoutRtnlAndBeforeTheRequestReturns)
{
	for (const bool leaving : { false, true }) {
		Member member({ .sources = { "lo" }, .program = counter("flows", 2000000) });
		const auto size = static_cast<std::int64_t>(
			member.socket.map_stats(member.group).at(0).memory);
		const Descriptor fd = bound_socket(SOCK_DGRAM, 0);
		const std::int64_t start = free_memory();
		const std::int64_t used = vmalloc_used();
		std::atomic<bool> watching = false;
		std::atomic<bool> returned = false;
		auto had_rtnl_meanwhile = std::async(std::launch::async, [&] {
			bool had = false;

			pin_to_cpu(1);
			for (watching = true; !returned;) {
				const bool begun = free_memory() - start > size / 8;

				take_and_drop_rtnl(fd);
				had = had || (begun && used - vmalloc_used() < size * 3 / 4);
			}
			return had;
		});
		auto freed = std::async(std::launch::async, [&] {
			pin_to_cpu(0);
			eventually([&] { return watching.load(); });
			if (leaving)
				member.socket.leave(member.group);
			else
				member.socket.set_program(member.group, "steer_flow");
			return used - vmalloc_used();
		});

		freed.wait();
		returned = true;
		EXPECT_GT(freed.get(), size * 3 / 4) << "leaving " << leaving;
		EXPECT_TRUE(had_rtnl_meanwhile.get()) << "leaving " << leaving;
	}
}

} // namespace
