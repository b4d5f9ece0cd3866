// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gtest/gtest.h>

#include <random>

#include "engine/offline_group.hpp"

namespace {

pfq_roster roster_of(const std::vector<unsigned> &weights)
{
	pfq_roster roster{};

	for (unsigned seat = 0; seat < weights.size(); seat++)
		pfq_roster_set(&roster, seat, weights[seat]);
	return roster;
}

double share(const pfq_roster &roster, unsigned seat)
{
	return static_cast<double>(std::ranges::count(roster.bucket, seat)) / PFQ_BUCKETS;
}

TEST(Roster, SharesFollowTheWeights)
{
	const pfq_roster roster = roster_of({ 1, 2, 5, 0, 12 });

	for (unsigned seat = 0; seat < 5; seat++)
		EXPECT_NEAR(share(roster, seat), roster.weight[seat] / 20.0, 0.01);
}

TEST(Roster, EverySizeIsBalanced)
{
	for (const unsigned size : { 2, 3, 8, 31, 32, 33, 64, 65, 256 }) {
		const pfq_roster roster = roster_of(std::vector<unsigned>(size, 1));
		const double deviation = std::sqrt(static_cast<double>(size) / PFQ_BUCKETS);

		for (unsigned seat = 0; seat < size; seat++)
			EXPECT_NEAR(share(roster, seat) * size, 1, 4 * deviation)
				<< seat << " of " << size;
	}
}

TEST(Roster, AChangeMovesOnlyTheChangedMembersBucketsAndHistoryLeavesNoTrace)
{
	std::vector<unsigned> weights(12, 1);
	pfq_roster roster = roster_of(weights);
	std::mt19937 random(1);

	for (int step = 0; step < 60; step++) {
		const pfq_roster before = roster;
		const unsigned seat = 1 + random() % 11;

		weights[seat] = random() % 3 == 0 ? 0 : random() % 256;
		pfq_roster_set(&roster, seat, weights[seat]);
		for (unsigned i = 0; i < PFQ_BUCKETS; i++)
			ASSERT_TRUE(
				roster.bucket[i] == before.bucket[i] ||
				(weights[seat] > before.weight[seat] ? roster : before).bucket[i] ==
					seat);
	}
	EXPECT_TRUE(std::ranges::equal(roster.bucket, roster_of(weights).bucket));
}

} // namespace
