// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What a per-flow counter costs on a real core as its map outgrows the caches, and what it loses
// as it fills.
#include <cstdio>

#include "timing.hpp"

namespace {

constexpr std::size_t batch = 64, few = 1000, many = 2'000'000, capacity = 4 << 20;

std::string counter(std::size_t entries)
{
	return "flows = flow_map (symmetric key_5tuple) " + std::to_string(entries) +
	       " 60\nmain = incr_fstate flows >-> steer_flow";
}

// Each packet is of a flow chosen at random, which leaves the caches nothing to keep.
double per_packet(std::size_t flows)
{
	OfflineGroup group(counter(capacity), 1);
	std::uint64_t state = 0;
	std::uint32_t next = 0;
	OfflineEngine engine;
	Traffic traffic;

	while (next < flows)
		group.run_on(engine, traffic.of([&] { return next++ % flows; }));
	return best_nanoseconds(many, [&] {
		for (std::size_t sent = 0; sent < many; sent += batch)
			group.run_on(engine, traffic.of([&] { return any_of(flows, state); }));
	});
}

// The memory's part alone: the lines that a packet needs, in the same order, with no other work.
double bare_misses(std::size_t flows)
{
	OfflineGroup group(counter(capacity), 1);
	const pfq_map &map = *group.maps()[0]->get();
	std::array<std::pair<pfq_bucket *, std::size_t>, batch> slots{};
	std::uint64_t state = 0;

	memset(map.left, 0, pfq_map_size(&map.spec));
	return best_nanoseconds(many, [&] {
		for (std::size_t sent = 0; sent < many; sent += batch) {
			for (auto &[bucket, way] : slots) {
				const std::uint64_t flow = any_of(flows, state);
				pfq_map_request
					request; // NOLINT(cppcoreguidelines-pro-type-member-init)

				request.flow.addrs = flow;
				request.flow.upper = 0;
				pfq_map_locate(&map, &request);
				bucket = request.bucket[flow % 2];
				way = flow / 2 % 4;
			}
			for (const auto &[bucket, way] : slots)
				__builtin_prefetch(&bucket->cell[way + bucket->tags].value);
			for (const auto &[bucket, way] : slots)
				bucket->deadline[way] = ++bucket->cell[way].value;
		}
	});
}

void report_speed(const char *name, auto measure)
{
	const double small = measure(few), large = measure(many);

	std::printf("%-44s %7.1f %9.1f %6.0f%%\n", name, small, large, 100 * small / large);
}

void report_evictions()
{
	constexpr std::size_t entries = 1 << 20;
	OfflineGroup group(counter(entries), 1);
	std::uint32_t next = 0;
	OfflineEngine engine;
	Traffic traffic;

	std::printf("\n%-44s %7s\n", "Flows, of a capacity of 1,048,576", "Evicted");
	for (const unsigned percent : { 50, 60, 70, 80, 90, 100 }) {
		while (next < entries * percent / 100)
			group.run_on(engine, traffic.of([&] { return next++; }));
		std::printf("%3u%% %47llu\n", percent, group.maps()[0]->stats(0).evicted);
	}
	std::printf("%-44s %7.1f\n\n", "Bytes for each entry",
		    static_cast<double>(group.maps()[0]->stats(0).memory) / entries);
}

} // namespace

int main()
try {
	std::printf("%-44s %7s %9s %7s\n", "Native ns per packet, by flows", "1,000", "2,000,000",
		    "Speed");
	report_speed("Counter", per_packet);
	report_speed("Its three cache lines, and no other work", bare_misses);
	report_evictions();
	return 0;
} catch (const std::exception &error) {
	std::fprintf(stderr, "%s\n", error.what());
	return 1;
}
