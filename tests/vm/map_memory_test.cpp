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
		// The least that had been freed when RTNL was to be had, once the freeing had
		// begun.
		auto freed_by_then = std::async(std::launch::async, [&] {
			std::int64_t least = size;

			pin_to_cpu(1);
			for (watching = true; !returned;) {
				const bool begun = free_memory() - start > size / 8;

				take_and_drop_rtnl(fd);
				if (begun)
					least = std::min(least, free_memory() - start);
			}
			return least;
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
		EXPECT_LT(freed_by_then.get(), (free_memory() - start) * 7 / 8)
			<< "leaving " << leaving;
	}
}

// In pages, of all that PFQ has from vmalloc().
long on_node(int node)
{
	return std::stol(sh("awk '/\\[pfq\\]|kvmalloc/ { for (i = 1; i <= NF; i++) if (sub(/^N" +
			    std::to_string(node) +
			    "=/, \"\", $i)) sum += $i } END { print sum + 0 }' /proc/vmallocinfo"));
}

TEST(MapMemory, IsOnTheNodeOfTheGroupsCard)
{
	if (!std::filesystem::exists("/sys/devices/system/node/node1"))
		GTEST_SKIP() << "the guest has one NUMA node";

	const LoadedNic nic("xdp=1 node=1");
	const auto create_from_node_0 = [](const std::string &device) {
		const long before = on_node(1);

		pin_to_cpu(0);

		Member member({ .sources = { device },
				.program = counter("first", 200000),
				.ingress = PFQ_INGRESS_TAP });
		const auto pages = member.socket.map_stats(member.group).at(0).memory / 4096;

		EXPECT_GE(on_node(1) - before, pages) << device;
		member.socket.set_program(member.group, counter("second", 400000));
		EXPECT_GT(on_node(1) - before, pages * 3 / 2) << device;
	};

	sh("ip link add link testnic name upper up type vlan id 5");
	for (const char *device : { "testnic", "upper" })
		std::async(std::launch::async, create_from_node_0, device).get();
}

} // namespace
