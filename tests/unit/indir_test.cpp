// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gtest/gtest.h>

#include <random>

#include "engine/offline_group.hpp"

namespace {

pfq_indir table_of(const std::vector<unsigned> &weights)
{
	pfq_indir table{};

	for (unsigned member = 0; member < weights.size(); member++)
		pfq_indir_set(&table, member, weights[member]);
	return table;
}

double share(const pfq_indir &table, unsigned member)
{
	return static_cast<double>(std::ranges::count(table.bucket, member)) / PFQ_BUCKETS;
}

TEST(Indirection, SharesFollowTheWeights)
{
	const pfq_indir table = table_of({ 1, 2, 5, 0, 12 });

	for (unsigned member = 0; member < 5; member++)
		EXPECT_NEAR(share(table, member), table.weight[member] / 20.0, 0.01);
}

TEST(Indirection, EverySizeIsBalanced)
{
	for (const unsigned size : { 2, 3, 8, 31, 32, 33, 64, 65, 256 }) {
		const pfq_indir table = table_of(std::vector<unsigned>(size, 1));
		const double deviation = std::sqrt(static_cast<double>(size) / PFQ_BUCKETS);

		for (unsigned member = 0; member < size; member++)
			EXPECT_NEAR(share(table, member) * size, 1, 4 * deviation)
				<< member << " of " << size;
	}
}

TEST(Indirection, AChangeMovesOnlyTheChangedMembersBucketsAndHistoryLeavesNoTrace)
{
	std::vector<unsigned> weights(12, 1);
	pfq_indir table = table_of(weights);
	std::mt19937 random(1);

	for (int step = 0; step < 60; step++) {
		const pfq_indir before = table;
		const unsigned member = 1 + random() % 11;

		weights[member] = random() % 3 == 0 ? 0 : random() % 256;
		pfq_indir_set(&table, member, weights[member]);
		for (unsigned i = 0; i < PFQ_BUCKETS; i++)
			ASSERT_TRUE(table.bucket[i] == before.bucket[i] ||
				    (weights[member] > before.weight[member] ? table : before)
						    .bucket[i] == member);
	}
	EXPECT_TRUE(std::ranges::equal(table.bucket, table_of(weights).bucket));
}

} // namespace
