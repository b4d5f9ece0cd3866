/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_ROSTER_H
#define _PFQ_LANG_ROSTER_H

#include "base.h"

#define PFQ_BUCKETS 16384

/*
 * The members of one class, known by their seats in the group. It is changed in
 * place under running CPUs: any seat that they can read from it is a member's,
 * or was until the change in progress.
 */
struct pfq_roster {
	u32 count;
	u32 sole;		/* with one member, its seat plus 1; else 0 */
	u64 seated[PFQ_MAX_MEMBERS / 64];
	u8 weight[PFQ_MAX_MEMBERS];
	u8 order[PFQ_MAX_MEMBERS];	/* the seats, as they joined */
	u8 bucket[PFQ_BUCKETS];
};

/* Seats a member, changes its weight or, with weight 0, removes it. One caller at a time. */
void pfq_roster_set(struct pfq_roster *roster, unsigned int seat, u8 weight);

static inline u32 pfq_roster_count(const struct pfq_roster *roster)
{
	/* Pairs with pfq_roster_set(): the buckets are filled before the first member counts. */
	return smp_load_acquire(&roster->count);
}

static inline unsigned int pfq_roster_pick(const struct pfq_roster *roster, u32 hash)
{
	return READ_ONCE(roster->bucket[hash % PFQ_BUCKETS]);
}

#endif
