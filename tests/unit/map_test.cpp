// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The flow map against a plain model, from several threads, and under a flood.
#include <gmock/gmock.h>
#include <pfq/pfq.hpp>

#include <future>
#include <map>
#include <random>

#include "engine/offline_group.hpp"
#include "frames.hpp"

using namespace frames;

namespace {

constexpr std::uint64_t second = 1'000'000'000;
constexpr unsigned every_key = 0x7ff;

pfq_map_spec spec(unsigned keys, unsigned capacity, unsigned idle_seconds)
{
	return {
		.name = "m", .idle_ms = 1000ULL * idle_seconds, .keys = keys, .capacity = capacity
	};
}

std::uint64_t update(OfflineMap &map, const pfq_map_key &key, pfq_map_op op, std::uint64_t operand,
		     std::uint64_t now)
{
	return pfq_map_update_key(map.get(), &key, op, operand, now);
}

pfq_map_key numbered_key(std::uint32_t number)
{
	pfq_map_key key{ .ip_version = 4 };

	memcpy(key.ip_src, &number, sizeof(number));
	return key;
}

// The model's key: the chosen fields of each side as text, and then those of neither.
std::string name_of(const pfq_map_key &key, unsigned keys)
{
	const auto part = [&](unsigned wanted, const auto &value) {
		return (keys & wanted) != 0 ? testing::PrintToString(value) + "/" : "/";
	};
	const auto address = [&](const std::uint8_t *bytes) {
		return Bytes(bytes, bytes + (key.ip_version == 6 ? 16 : 4));
	};
	std::array sides{ part(PFQ_key_eth_src, std::to_array(key.eth_src)) +
				  part(PFQ_key_ip_src, address(key.ip_src)) +
				  part(PFQ_key_src_port, key.src_port),
			  part(PFQ_key_eth_dst, std::to_array(key.eth_dst)) +
				  part(PFQ_key_ip_dst, address(key.ip_dst)) +
				  part(PFQ_key_dst_port, key.dst_port) };

	if ((keys & PFQ_KEY_SYMMETRIC) != 0)
		std::ranges::sort(sides);
	return sides[0] + sides[1] + part(PFQ_key_eth_type, key.eth_type) +
	       part(PFQ_key_vlan, key.vlan) + part(PFQ_key_ip_proto, key.ip_proto) +
	       part(PFQ_key_icmp_type, key.icmp_type) + part(PFQ_key_icmp_code, key.icmp_code);
}

// They differ from each other in one byte or two, and each comes with its reply.
std::vector<pfq_map_key> near_keys(std::mt19937 &random)
{
	std::vector<pfq_map_key> all;

	while (all.size() < 80) {
		pfq_map_key key{};

		for (int i = 0; i < 2; i++)
			reinterpret_cast<std::uint8_t *>(
				&key)[random() % offsetof(pfq_map_key, reserved)] =
				random() % 2 != 0 ? 1 : 255;
		key.ip_version = random() % 2 != 0 ? 4 : 6;
		all.push_back(key);
		std::swap(key.eth_src, key.eth_dst);
		std::swap(key.ip_src, key.ip_dst);
		std::swap(key.src_port, key.dst_port);
		all.push_back(key);
	}
	return all;
}

class Model {
public:
	struct Entry {
		std::uint64_t value, used;
	};

	std::uint64_t update(const std::string &key, pfq_map_op op, std::uint64_t operand,
			     std::uint64_t now)
	{
		std::erase_if(entries, [&](const auto &e) { return now - e.second.used > second; });

		const std::uint64_t old = entries.contains(key) ? entries[key].value : 0;

		if (op != PFQ_MAP_OP_PEEK)
			entries[key] = { op == PFQ_MAP_OP_ADD ? old + operand : operand, now };
		std::erase_if(entries, [](const auto &e) { return e.second.value == 0; });
		if (op == PFQ_MAP_OP_ADD)
			return old + operand;
		return op == PFQ_MAP_OP_SET ? operand : old;
	}

	std::map<std::string, Entry> entries;
};

// The model never evicts. It forgets an entry only for each eviction that the map has counted.
void compare_with_model(unsigned keys, unsigned capacity, std::mt19937 &random)
{
	OfflineMap map(spec(keys, capacity, 1), random());
	const std::vector<pfq_map_key> pool = near_keys(random);
	std::vector<std::string> names;
	std::uint64_t now = 0, evicted = 0;
	Model model;

	names.reserve(pool.size());
	for (const pfq_map_key &key : pool)
		names.push_back(name_of(key, keys));
	for (int step = 0; step < 400; step++) {
		const std::size_t i = random() % pool.size();
		const auto op = static_cast<pfq_map_op>(random() % 4);
		const std::uint64_t operand =
			std::array{ 0ULL, 1ULL, -1ULL, 1ULL << 63 }[random() % 4];

		now += random() % 4 == 0 ? second / 32 : 0;
		ASSERT_EQ(update(map, pool[i], op, operand, now),
			  model.update(names[i], op, operand, now));
		if (map.stats(now).evicted != evicted) {
			ASSERT_EQ(map.stats(now).evicted, ++evicted);
			ASSERT_EQ(std::erase_if(model.entries,
						[&](const auto &entry) {
							const auto at =
								std::ranges::find(names,
										  entry.first) -
								names.begin();

							return update(map, pool[at],
								      PFQ_MAP_OP_PEEK, 0, now) == 0;
						}),
				  1U);
		}
		ASSERT_EQ(map.stats(now).entries, model.entries.size());
		ASSERT_LE(model.entries.size(), capacity);
	}
	map.walk(now, [&](const pfq_map_entry &entry) {
		const auto found = model.entries.extract(name_of(entry.key, keys));

		ASSERT_FALSE(found.empty());
		EXPECT_EQ(entry.value, found.mapped().value);
		EXPECT_EQ(entry.age_ms, (now - found.mapped().used) / 1'000'000);
	});
	EXPECT_TRUE(model.entries.empty());
	EXPECT_TRUE(capacity < 200 || evicted == 0);
}

TEST(Map, AgreesWithAPlainModelForAnyKey)
{
	std::mt19937 random(1);

	for (unsigned round = 0; round < 120; round++) {
		unsigned keys = round < 4 ? every_key : 1 + random() % every_key;
		const unsigned capacity = std::array{ 1, 5, 17, 300 }[round % 4];

		if (round % 3 == 2)
			keys = ((keys | PFQ_ADDR_KEYS) &
				~pfq_keys_one_sided(keys | PFQ_ADDR_KEYS)) |
			       PFQ_KEY_SYMMETRIC;
		ASSERT_NO_FATAL_FAILURE(compare_with_model(keys, capacity, random))
			<< "keys " << keys << ", capacity " << capacity;
	}
}

TEST(Map, AFloodEvictsWhatIsIdleAndKeepsWhatIsInUse)
{
	constexpr unsigned capacity = 1000, flood = 50000, busy = 20;
	OfflineMap map(spec(PFQ_key_ip_src, capacity, 0), 1);

	for (std::uint32_t i = 0; i < flood; i++) {
		update(map, numbered_key(busy + i), PFQ_MAP_OP_ADD, 1, i);
		update(map, numbered_key(i % busy), PFQ_MAP_OP_ADD, 1, i);
	}
	for (std::uint32_t i = 0; i < busy; i++)
		EXPECT_EQ(update(map, numbered_key(i), PFQ_MAP_OP_PEEK, 0, flood), flood / busy);
	EXPECT_EQ(map.stats(flood).entries, capacity);
	EXPECT_EQ(map.stats(flood).evicted, flood + busy - capacity);
}

TEST(Map, HalfFullItEvictsNothingAndAnEntryTakesUnder64Bytes)
{
	constexpr unsigned capacity = 65536;
	OfflineMap map(spec(PFQ_key_5tuple, capacity, 1), 1);

	// The second wave takes the places of the first, which has expired.
	for (std::uint32_t i = 0; i < capacity; i++)
		update(map, numbered_key(i), PFQ_MAP_OP_SWAP, 1, i < capacity / 2 ? 0 : second + 1);
	EXPECT_EQ(map.stats(second + 1).entries, capacity / 2);
	EXPECT_EQ(map.stats(second + 1).evicted, 0U);
	EXPECT_LE(map.stats(0).memory, 64U * capacity);
}

// Deleting makes the counters race to create the entries again.
TEST(Map, ThreadsThatCountAndOneThatCollectsLoseNothing)
{
	constexpr unsigned rounds = 200000, flows = 3;
	OfflineMap map(spec(PFQ_key_ip_src, 14, 0), 1);
	const auto count = [&] {
		for (unsigned i = 0; i < rounds; i++)
			update(map, numbered_key(i % flows), PFQ_MAP_OP_ADD, 1, 0);
	};
	std::array counters{ std::async(std::launch::async, count),
			     std::async(std::launch::async, count) };
	std::uint64_t total = 0;

	for (bool last = false; !last;) {
		last = std::ranges::all_of(counters, [](const auto &counter) {
			return counter.wait_for(std::chrono::seconds(0)) ==
			       std::future_status::ready;
		});
		for (unsigned flow = 0; flow < flows; flow++)
			total += update(map, numbered_key(flow), PFQ_MAP_OP_SWAP, 0, 0);
	}
	EXPECT_EQ(total, 2 * rounds);
	EXPECT_EQ(map.stats(0).entries + map.stats(0).evicted, 0U);
}

TEST(Map, AFramesKeyFindsTheEntryThatTheFrameMade)
{
	unsigned checked = 0;

	for (const unsigned flags : { 0U, PFQ_FRAME_INNER }) {
		OfflineGroup group(
			"m = flow_map (key_5tuple <> key_eth_src <> key_eth_dst <> key_eth_type <> "
			"key_vlan <> key_icmp_type <> key_icmp_code) 4096 0\nmain = " +
				std::string(flags != 0 ? "inner" : "") + " (incr_fstate m)",
			1);

		for (const Bytes &frame : mixed_traffic()) {
			const auto key = pfq::frame_key(frame, flags);
			const auto value = [&] {
				return update(*group.maps()[0], *key, PFQ_MAP_OP_PEEK, 0, 0);
			};
			const std::uint64_t before = key ? value() : 0;

			group.run(frame);
			checked += key ? 1 : 0;
			EXPECT_TRUE(!key || value() == before + 1) << testing::PrintToString(frame);
		}
	}
	EXPECT_GT(checked, 100U);
	EXPECT_FALSE(pfq::frame_key(ether(arp())));
	EXPECT_FALSE(pfq::frame_key({}));
}

} // namespace
