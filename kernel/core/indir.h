/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CORE_INDIR_H
#define _PFQ_CORE_INDIR_H

#include "compat/freestanding.h"

#define PFQ_BUCKETS 16384

/*
 * The indirection table of one class, which knows its members by their indices in the group. It
 * is changed in place under running CPUs: any index that they can read from it is a member's,
 * or was until the change in progress.
 */
struct pfq_indir {
	u32 count;
	u32 sole;		/* with one member, its index plus 1; else 0 */
	u64 members[PFQ_MAX_MEMBERS / 64];
	u8 weight[PFQ_MAX_MEMBERS];
	u8 order[PFQ_MAX_MEMBERS];	/* the indices, from the lowest */
	u8 bucket[PFQ_BUCKETS];
};

/* Adds a member, changes its weight or, with weight 0, removes it. One caller at a time. */
void pfq_indir_set(struct pfq_indir *table, unsigned int index, u8 weight);

static inline u32 pfq_indir_count(const struct pfq_indir *table)
{
	/* Pairs with pfq_indir_set(): the buckets are filled before the first member counts. */
	return smp_load_acquire(&table->count);
}

static inline unsigned int pfq_indir_pick(const struct pfq_indir *table, u32 hash)
{
	return READ_ONCE(table->bucket[hash % PFQ_BUCKETS]);
}

#endif
