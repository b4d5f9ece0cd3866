// SPDX-License-Identifier: GPL-2.0-only OR MIT
// steering-bench PROGRAM-FILE...: how evenly and stably flows are steered, and what the programs
// cost, from the module's own sources on a real core.
#include <chrono>
#include <cstdio>
#include <numeric>

#include "engine/offline_group.hpp"
#include "frames.hpp"
#include "shell.hpp"
#include "traffic.hpp"

using namespace frames;

namespace {

constexpr unsigned flows = 10000, workers = 8, keys = 20;

// Sequential addresses and ports, which are the hard case for a hash.
std::vector<Bytes> regular_flows()
{
	std::vector<Bytes> all(flows);

	for (unsigned i = 0; i < flows; i++)
		all[i] = ether(
			ip("192.168." + std::to_string(i / 100) + "." + std::to_string(i % 100),
			   "10.0.0.1", tcp(1024 + i, 80)));
	return all;
}

std::vector<unsigned> members_of(OfflineGroup &group, const std::vector<Bytes> &all)
{
	std::vector<unsigned> members(all.size());

	std::ranges::transform(all, members.begin(),
			       [&](const Bytes &frame) { return group.run(frame).members.at(0); });
	return members;
}

// Of the flows that were not on the excepted member.
unsigned moved(const std::vector<unsigned> &before, const std::vector<unsigned> &after,
	       unsigned except)
{
	unsigned count = 0;

	for (std::size_t i = 0; i < before.size(); i++)
		count += before[i] != after[i] && before[i] != except ? 1 : 0;
	return count;
}

bool report_steering(const std::vector<Bytes> &all)
{
	long busiest = 0;
	unsigned on_leave = 0;
	unsigned on_join = 0;

	for (unsigned key = 1; key <= keys; key++) {
		OfflineGroup group("steer_flow", key);
		const unsigned leaver = key % workers;

		for (unsigned member = 0; member < workers; member++)
			group.set_member(member);
		const std::vector<unsigned> before = members_of(group, all);

		for (unsigned member = 0; member < workers; member++)
			busiest = std::max(busiest, std::ranges::count(before, member));
		group.set_member(leaver, 0);
		on_leave = std::max(on_leave, moved(before, members_of(group, all), leaver));
		group.set_member(leaver);
		group.set_member(workers);
		on_join = std::max(on_join, moved(before, members_of(group, all), PFQ_MAX_MEMBERS));
	}

	const double excess = 100.0 * static_cast<double>(busiest) * workers / flows - 100;

	std::printf("steer_flow: %u flows on %u workers, the worst of %u keys\n\n", flows, workers,
		    keys);
	std::printf("%-44s %6.1f%%\n", "Busiest worker, above the mean", excess);
	std::printf("%-44s %7u\n", "Others' flows that move when one leaves", on_leave);
	std::printf("%-44s %6.1f%%\n\n", "Flows that move when a ninth joins",
		    100.0 * on_join / flows);
	return excess <= 10 && on_leave == 0 && on_join <= flows * 13 / 100;
}

// The group has no member, so nothing is delivered. The best of several rounds, since anything else
// on the machine only adds time.
double nanoseconds(const std::string &program, const std::vector<Bytes> &all)
{
	OfflineGroup group(program, 1);
	OfflineEngine engine;
	std::vector<pfq_frame> views;
	const std::size_t laps = 200000 / all.size();
	double best = 1e9;

	views.reserve(all.size());
	for (const Bytes &frame : all)
		views.push_back(pfq_flat_frame(frame.data(), frame.size(), frame.size()));
	for (int round = 0; round < 7; round++) {
		const auto start = std::chrono::steady_clock::now();

		for (std::size_t lap = 0; lap < laps; lap++)
			for (std::size_t at = 0; at < views.size(); at += PFQ_BATCH_MAX)
				group.run_on(engine, { &views[at],
						       std::min<std::size_t>(PFQ_BATCH_MAX,
									     views.size() - at) });

		const std::chrono::duration<double, std::nano> took =
			std::chrono::steady_clock::now() - start;

		best = std::min(best, took.count() / static_cast<double>(laps * all.size()));
	}
	return best;
}

} // namespace

int main(int argc, char **argv)
try {
	const std::vector<Bytes> plain = regular_flows();
	const std::vector<Bytes> mixed = mixed_traffic();
	const std::vector<Bytes> blend = bench_traffic().front().frames;
	const bool sound = report_steering(plain);
	const auto report = [&](const std::string &name, const std::string &program) {
		std::printf("%-44s %7.1f %7.1f %7.1f\n", name.c_str(), nanoseconds(program, blend),
			    nanoseconds(program, plain), nanoseconds(program, mixed));
	};

	std::printf("%-44s %7s %7s %7s\n", "Native ns per packet, parser and program", "Blend",
		    "TCP", "Mixed");
	for (const char *program : { "steer_flow", "inner steer_flow" })
		report(program, program);
	for (const std::filesystem::path file : std::span(argv + 1, argc - 1))
		report(file.filename(), read_file(file));
	std::puts(sound ? "" : "\nERROR: steering is uneven or unstable");
	return sound ? 0 : 1;
} catch (const std::exception &error) {
	std::fprintf(stderr, "%s\n", error.what());
	return 1;
}
