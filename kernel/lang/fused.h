/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Counters, shunts and cut-offs all add something to one entry, and pass the packet if the
 * sum is in a range. A program that does no more to a plain frame, besides steering it by
 * flow, needs no interpreter. Its frames then go through three steps, a whole batch through
 * each, so that their cache misses overlap.
 */
#ifndef _PFQ_LANG_FUSED_H
#define _PFQ_LANG_FUSED_H

#include "map.h"
#include "shortcut.h"

struct pfq_fused {
	enum pfq_outcome passing;	/* PFQ_UNKNOWN if the program is no such one */
	u32 map;			/* its index */
	u64 addend;
	u32 length_mask;		/* all ones to add the frame's length too */
	u64 first, span;		/* the sums that pass, which may wrap round */
	bool passes_none;
};

struct pfq_verified;

void pfq_fused_find(struct pfq_verified *program);

/* One frame on its way through the steps. */
struct pfq_probe {
	u64 addrs, upper;
	struct pfq_places places;
	struct pfq_bucket *bucket;	/* NULL if neither had the tag */
	struct pfq_cell *cell;		/* the first that had it */
	u64 *deadline;
};

/* @symmetric is the map's. */
static __always_inline void pfq_probe_start(struct pfq_probe *probe, const struct pfq_map *map,
					    const u8 *plain_head, bool symmetric)
{
	struct pfq_places places;
	u64 addrs, upper;

	pfq_flow_of_plain(&addrs, &upper, plain_head, &map->mask, symmetric);
	places = pfq_map_places(map, addrs, upper, 0);
	__builtin_prefetch(places.bucket[0]);
	__builtin_prefetch(places.bucket[1]);
	probe->addrs = addrs;
	probe->upper = upper;
	probe->places = places;
}

/* The second step: finds where each one's entry probably is. */
void pfq_probes_aim(struct pfq_probe *probes, unsigned int count);

u64 pfq_probe_add_slowly(const struct pfq_probe *probe, const struct pfq_map *map, u64 addend,
			 u64 now);

/* Returns the sum. The aim took no lock, so the cell may hold anything by now. */
static __always_inline u64 pfq_probe_add(const struct pfq_probe *probe, const struct pfq_map *map,
					 u64 addend, u64 now)
{
	struct pfq_bucket *bucket = probe->bucket;
	struct pfq_cell *cell;
	u64 sum, *deadline;

	if (!bucket)
		return addend ? pfq_probe_add_slowly(probe, map, addend, now) : 0;
	cell = probe->cell;
	deadline = probe->deadline;
	pfq_bucket_lock(bucket);
	sum = cell->value + addend;
	if (likely(cell->addrs == probe->addrs && cell->upper == probe->upper &&
		   *deadline > now && sum)) {
		cell->value = sum;
		WRITE_ONCE(*deadline, now + map->lifetime);
		pfq_bucket_unlock(bucket);
		return sum;
	}
	pfq_bucket_unlock(bucket);
	return pfq_probe_add_slowly(probe, map, addend, now);
}

/* The third step. Returns whether the frame passes. The constant @all_do saves asking. */
static __always_inline bool pfq_fused_judge(const struct pfq_fused *fused,
					    const struct pfq_probe *probe,
					    const struct pfq_map *map, u32 len, u64 now,
					    bool all_do)
{
	u64 sum = pfq_probe_add(probe, map, fused->addend + (len & fused->length_mask), now);

	return all_do || (sum - fused->first <= fused->span && !fused->passes_none);
}

#endif
