// SPDX-License-Identifier: GPL-2.0-only OR MIT
// sets-bench LIST...: what a test in each of those sets costs on a real core, and whether it
// agrees with a plain search of the list.
#include <arpa/inet.h>

#include <cstdio>
#include <fstream>
#include <unordered_set>

#include "timing.hpp"

namespace {

constexpr std::size_t packets = 1'000'000, addresses = 0xc0000000;

double per_packet(OfflineGroup &group)
{
	std::uint64_t state = 0;
	OfflineEngine engine;
	Traffic traffic;

	return best_nanoseconds(packets, [&] {
		for (std::size_t sent = 0; sent < packets; sent += PFQ_BATCH_MAX)
			group.run_on(engine, traffic.of([&] { return any_of(addresses, state); }));
	});
}

// Returns how many of the random addresses are listed. The lists have these three lengths.
std::size_t compare(OfflineGroup &group, const char *path)
{
	std::unordered_set<std::uint64_t> listed;
	std::uint64_t state = 0;
	std::size_t found = 0;
	std::ifstream file(path);
	Traffic traffic;

	for (std::string line; std::getline(file, line);) {
		const std::size_t slash = line.find('/');
		const std::uint64_t hosts =
			slash == std::string::npos ? 0 : 32 - std::stoi(line.substr(slash + 1));

		if (line.find(':') == std::string::npos)
			listed.insert(hosts << 32 |
				      ntohl(inet_addr(line.substr(0, slash).c_str())) >> hosts);
	}
	for (std::size_t sent = 0; sent < packets; sent += PFQ_BATCH_MAX) {
		const auto frames = traffic.of([&] { return any_of(addresses, state); });
		const auto outcomes = group.run(frames);

		for (std::size_t i = 0; i < frames.size(); i++) {
			const auto has = [&](std::uint64_t hosts) {
				return listed.contains(hosts << 32 |
						       pfq_load32(frames[i].head + 26) >> hosts);
			};

			if (outcomes[i].passed != (has(0) || has(8) || has(16)))
				throw std::runtime_error(
					std::string("ERROR: the set disagrees with ") + path);
			found += outcomes[i].passed ? 1 : 0;
		}
	}
	return found;
}

} // namespace

int main(int argc, char **argv)
try {
	OfflineGroup bare("ip", 1);

	std::printf("%-44s %7s %9s\n", "Native ns per packet, from random sources", "ns", "Listed");
	std::printf("%-44s %7.1f\n", "No set", per_packet(bare));
	for (const char *path : std::span(argv + 1, argc - 1)) {
		OfflineGroup group("filter (in_set (net_set \"" + std::string(path) + "\"))", 1);
		const std::size_t found = compare(group, path);

		std::printf("%-44s %7.1f %9zu\n", basename(path), per_packet(group), found);
	}
	std::puts("");
	return 0;
} catch (const std::exception &error) {
	std::fprintf(stderr, "%s\n", error.what());
	return 1;
}
