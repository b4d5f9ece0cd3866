// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Weighted rendezvous hashing, tabulated. For each bucket every member draws an
 * exponentially distributed number, and the least draw over weight wins. So
 * shares follow the weights, a change moves only the buckets that the changed
 * member gains or loses, and the table depends on who is in it and not on how
 * that came about: a restarted worker gets back exactly the flows that it had.
 */
#include "core/indir.h"

#include "lang/packet/hash.h"

/* Of the first 20,000, the one that gives the evenest shares to from 2 to 16 equal members. */
#define SALT	8346ULL

/* -log2 of a uniform number, with 32 bits after the point. */
static u64 draw(unsigned int bucket, unsigned int index)
{
	u64 uniform = pfq_scramble(SALT << 48 | (u64)(index + 1) << 32 | bucket) | 1;
	unsigned int zeros = __builtin_clzll(uniform);
	u64 x = (u32)(uniform << zeros >> 31);
	u64 bow = x * (U32_MAX - x) >> 32;

	/* log2(1 + x) is x + 0.347 x (1 - x), to within 0.008. */
	return ((u64)(zeros + 1) << 32) - x - (bow * 355 >> 10);
}

static bool beats(const struct pfq_indir *table, unsigned int bucket, unsigned int a,
		  unsigned int b)
{
	u64 cost_a = draw(bucket, a) * table->weight[b];
	u64 cost_b = draw(bucket, b) * table->weight[a];

	return cost_a < cost_b || (cost_a == cost_b && a < b);
}

/* A member with no weight loses to any other, and keeps the bucket only if there is none. */
static unsigned int elect(const struct pfq_indir *table, unsigned int bucket, unsigned int winner)
{
	unsigned int word;
	u64 left;

	for (word = 0; word < ARRAY_SIZE(table->members); word++) {
		for (left = table->members[word]; left; left &= left - 1) {
			unsigned int index = word * 64 + __builtin_ctzll(left);

			if (beats(table, bucket, index, winner))
				winner = index;
		}
	}
	return winner;
}

static void update_order(struct pfq_indir *table)
{
	unsigned int index, to = 0;

	for (index = 0; index < PFQ_MAX_MEMBERS; index++)
		if (table->weight[index])
			WRITE_ONCE(table->order[to++], index);
}

void pfq_indir_set(struct pfq_indir *table, unsigned int index, u8 weight)
{
	u32 count = table->count - !!table->weight[index] + !!weight;
	u64 *word = &table->members[index / 64], bit = 1ULL << index % 64;
	unsigned int bucket;

	if (weight == table->weight[index])
		return;
	WRITE_ONCE(table->sole, 0);
	table->weight[index] = weight;
	update_order(table);
	WRITE_ONCE(*word, weight ? *word | bit : *word & ~bit);

	for (bucket = 0; count && bucket < PFQ_BUCKETS; bucket++) {
		unsigned int owner = table->bucket[bucket];

		if (!table->count)
			owner = index;
		else if (owner == index)
			owner = elect(table, bucket, index);
		else if (weight && beats(table, bucket, index, owner))
			owner = index;
		WRITE_ONCE(table->bucket[bucket], owner);
	}
	if (count == 1)
		WRITE_ONCE(table->sole, table->bucket[0] + 1);
	/* Pairs with pfq_indir_count(). */
	smp_store_release(&table->count, count);
}
