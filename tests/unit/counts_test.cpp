// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Window maps and distinct maps.
#include <gmock/gmock.h>

#include <deque>
#include <random>

#include "captures.hpp"
#include "verdicts.hpp"

using namespace frames;

namespace {

const Bytes syn = ether(ip("10.0.0.1", "10.0.0.2", tcp(1024, 80, {}, 0x02)));
const Bytes ack = ether(ip("10.0.0.1", "10.0.0.2", tcp(1024, 80, {})));

std::uint64_t value_in(const OfflineGroup &group, const Bytes &frame)
{
	const pfq_map_key key = pfq::frame_key(frame).value_or(pfq_map_key{});

	return pfq_map_update_key(group.maps()[0]->get(), &key, PFQ_MAP_OP_PEEK, 0, group.time());
}

TEST(WindowMap, CountsWhatWasAddedInTheLastWindow)
{
	OfflineGroup group("m = window_map key_ip_src 9 16\nmain = add_fstate m frame_len", 1);
	std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
	std::deque<std::uint64_t> times;
	std::uint64_t now = 0;

	for (int i = 0; i < 3000; i++) {
		now += random() % (i % 100 == 0 ? 20000 : 900) * ms;
		group.set_time(now);

		const auto within = [&](std::uint64_t span) {
			return syn.size() * std::ranges::count_if(times, [&](auto at) {
				       return now - at < span;
			       });
		};
		std::uint64_t walked = 0;

		if (i % 3 == 0)
			group.maps()[0]->walk(
				now, [&](const pfq_map_entry &entry) { walked = entry.value; });
		ASSERT_TRUE(i % 3 != 0 || walked == value_in(group, syn));
		group.run(syn);
		times.push_front(now);
		times.resize(std::min<std::size_t>(times.size(), 100));
		ASSERT_THAT(value_in(group, syn), testing::AllOf(testing::Ge(within(15000 * ms)),
								 testing::Le(within(16000 * ms))))
			<< i;
	}
}

TEST(WindowMap, SubtractsFromTheOldestAndCanBeSet)
{
	const std::string open = "if tcp_flags == 2 then incr_fstate m else decr_fstate m";
	const std::tuple<std::string, std::vector<Timed>, const char *> cases[] = {
		{ "(" + open + ") >-> is 1", { syn, syn, ack, ack, ack, syn }, "101001" },
		{ "(" + open + ") >-> is 2",
		  { syn, { syn, 6000 * ms }, { ack, 7000 * ms }, { syn, 11000 * ms } },
		  "0101" },
		{ "when (tcp_flags == 2) (set_fstate m 5) >-> is 5",
		  { syn, { ack, 9000 * ms }, { ack, 10000 * ms } },
		  "110" },
		{ "incr_fstate m >-> is 2", { { syn, 20000 * ms }, { syn, 0 } }, "01" },
	};

	for (const auto &[main, packets, expected] : cases)
		EXPECT_EQ(verdicts("m = window_map key_ip_src 9 10\nis n = filter (get_fstate m == "
				   "n)\nmain = " +
					   main,
				   packets),
			  expected)
			<< main;
}

TEST(WindowMap, TheLimiterStopsABurstAndNotAPatientClient)
{
	OfflineGroup group(read_file(PFQ_TOP "/examples/programs/synrate.pfq"), 1);
	unsigned given = 0;

	for (unsigned i = 0; i < 300; i++) {
		group.set_time(30000 * ms * i);
		ASSERT_TRUE(group.run(syn).to_host);
	}
	group.set_time(group.time() + 30000 * ms);
	for (unsigned i = 0; i < 300; i++)
		given += group.run(syn).to_host ? 1 : 0;
	EXPECT_EQ(given, 100U);
	EXPECT_TRUE(group.run(ack).to_host);
}

// SYNs between numbered hosts, a batch at a time.
class Prober {
public:
	explicit Prober(const std::string &program) : group(program, 1) {}

	void send(std::uint32_t source, std::uint32_t target)
	{
		std::uint8_t *frame = bytes_[frames_.size()].data();
		const std::uint64_t addresses = htobe64(std::uint64_t{ source } << 32 | target);

		std::memcpy(frame + 26, &addresses, sizeof(addresses));
		frames_.push_back(pfq_flat_frame(frame, syn.size(), syn.size()));
		if (frames_.size() == PFQ_BATCH_MAX)
			flush();
	}

	void flush()
	{
		if (frames_.empty())
			return;
		group.run_on(engine_, frames_);
		for (std::size_t i = 0; i < frames_.size(); i++)
			if (engine_.get()->machine.descs[i].verdict.labels.mark != 0)
				marked.insert(pfq_load32(frames_[i].head + 26));
		frames_.clear();
	}

	// The count, and the sketch.
	std::pair<std::uint64_t, pfq::sketch> read(std::uint32_t source)
	{
		pfq_map_key key{ .ip_version = 4 };
		pfq::sketch sketch;

		flush();
		std::ranges::copy(big_endian(source, 4), key.ip_src);

		const std::uint64_t count = pfq_map_read_registers(
			group.maps()[0]->get(), &key, sketch.registers.data(), group.time());

		return { count, sketch };
	}

	OfflineGroup group;
	std::set<std::uint32_t> marked;

private:
	OfflineEngine engine_;
	std::vector<Bytes> bytes_{ PFQ_BATCH_MAX, syn };
	std::vector<pfq_frame> frames_;
};

const std::string counter = "d = distinct_map key_ip_src key_ip_dst 4096 60\nmain = add_distinct d";

TEST(DistinctMap, IsWithinATenthForNineteenKeysInTwenty)
{
	for (const auto &[values, keys] : { std::pair(10U, 1000U),
					    { 30, 1000 },
					    { 100, 1000 },
					    { 1000, 400 },
					    { 10'000, 100 },
					    { 100'000, 40 },
					    { 1'000'000, 20 } }) {
		Prober prober(counter);
		unsigned near = 0, near_by_registers = 0;

		for (std::uint32_t key = 0; key < keys; key++) {
			for (std::uint32_t value = 0; value < values; value++)
				prober.send(key, key * values + value);

			const auto [count, sketch] = prober.read(key);

			near += std::abs(std::int64_t(count - values)) * 10 <= values ? 1 : 0;
			near_by_registers +=
				std::abs(std::int64_t(sketch.count() - values)) * 10 <= values ? 1 :
												 0;
		}
		std::cout << values << " values: " << near << " of " << keys << " keys, and "
			  << near_by_registers << " by the registers\n";
		EXPECT_GE(near * 20, keys * 19);
		EXPECT_GE(near_by_registers * 10, keys * 9);
	}
}

TEST(DistinctMap, RepeatsAddNothingAndSketchesOfTwoHostsMerge)
{
	Prober here(counter), there(counter);

	there.group = OfflineGroup(counter, 99);
	for (std::uint32_t value = 0; value < 3000; value++) {
		here.send(1, value);
		there.send(1, value + 2000);
	}

	auto [count, sketch] = here.read(1);

	for (std::uint32_t value = 0; value < 3000; value++)
		here.send(1, value);
	EXPECT_EQ(here.read(1).first, count);
	sketch.merge(there.read(1).second);
	EXPECT_NEAR(sketch.count(), 5000, 500);
	EXPECT_EQ(here.read(2).second.count(), 0U);
}

TEST(DistinctMap, EachKeysWindowBeginsWithItsFirstPacket)
{
	const auto to = [](unsigned port, std::uint64_t seconds) {
		return Timed(ether(ip("fd00::1", "fd00::2", udp(1, port))), seconds * 1000 * ms);
	};

	EXPECT_EQ(verdicts("d = distinct_map key_ip_src key_dst_port 9 60\nmain = add_distinct d "
			   ">-> filter (get_distinct d == 2)",
			   { to(1, 50),
			     to(2, 100),
			     to(1, 110),
			     to(3, 111),
			     to(4, 112),
			     { ether(arp()), 113000 * ms } }),
		  "011010");
}

// The map is smaller than the population, and a flood of one-packet sources runs all the while.
TEST(DistinctMap, TheExampleFindsEveryScannerAmongOrdinaryHostsAndAFlood)
{
	constexpr std::uint32_t hosts = 100'000, scanners = 20, rounds = 300;
	Prober prober(read_file(PFQ_TOP "/examples/programs/scan.pfq"));
	std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
	std::uint32_t spoofed = 1 << 24;

	for (std::uint32_t round = 0; round < rounds; round++) {
		prober.group.set_time(100 * ms * round);
		for (std::uint32_t scanner = 0; scanner < scanners; scanner++)
			prober.send(scanner, round);
		for (unsigned i = 0; i < 3000; i++) {
			const std::uint32_t host = scanners + random() % hosts;

			prober.send(host, random() % (1 + host % 60));
			prober.send(spoofed++, 1);
		}
		prober.flush();
	}
	EXPECT_EQ(prober.marked.size(), scanners);
	EXPECT_LT(*prober.marked.rbegin(), scanners);
	EXPECT_GT(prober.group.maps()[0]->stats(0).evicted, 900'000U);
}

TEST(DistinctMap, LangRunListsTheLargestKeys)
{
	std::vector<Bytes> all;

	for (unsigned port = 1; port <= 5; port++)
		all.push_back(ether(ip("2001:db8::9", "fd00::2", tcp(1, port, {}, 0x02))));
	all.push_back(syn);
	EXPECT_THAT(sh("pfq lang run --largest 1 @" PFQ_TOP "/examples/programs/scan.pfq " +
		       write_capture("scan.pcap", all) + " | tr -s ' '"),
		    testing::EndsWith("ip_src value age_ms\n2001:db8::9 5 5\n"));
}

} // namespace
