/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Working on one entry of a map under its bucket's lock, for those who do more than add and set. */
#ifndef _PFQ_LANG_STATE_BUCKET_H
#define _PFQ_LANG_STATE_BUCKET_H

#include "lang/state/map.h"

/* The deadline, key and value of a cell beyond the capacity. */
#define PFQ_MAP_UNUSABLE	U64_MAX

/* A cell, by its bucket. */
struct pfq_way {
	struct pfq_bucket *bucket;
	size_t way;
};

/* As bit_spin_lock(), for callers that cannot be preempted anyway. */
static inline void pfq_bucket_lock(struct pfq_bucket *bucket)
{
	lockdep_assert_in_softirq();
	while (unlikely(test_and_set_bit_lock(0, &bucket->tags)))
		while (READ_ONCE(bucket->tags) & 1)
			cpu_relax();
}

static inline void pfq_bucket_unlock(struct pfq_bucket *bucket)
{
	__clear_bit_unlock(0, &bucket->tags);
}

static inline size_t pfq_map_cell_number(const struct pfq_map *map, struct pfq_way slot)
{
	return (slot.bucket - map->left) * PFQ_MAP_WAYS + slot.way;
}

static inline u64 *pfq_map_more(const struct pfq_map *map, struct pfq_way slot)
{
	return map->more + pfq_map_cell_number(map, slot) * map->more_words;
}

/* Whoever makes an entry must fill this in, since it has what the cell's last entry left. */
static inline void *pfq_map_extra(const struct pfq_map *map, struct pfq_way slot)
{
	return map->extra + pfq_map_cell_number(map, slot) * map->extra_size;
}

/* A map with wide keys has the words of IPv6 addresses, and perhaps those of link fields too. */
static inline bool pfq_map_has_same_more(const struct pfq_map *map, struct pfq_way slot,
					 const struct pfq_flow *flow)
{
	const u64 *a = pfq_map_more(map, slot), *b = flow->more;

	return a[0] == b[0] && a[1] == b[1] && a[2] == b[2] &&
	       (map->more_words < PFQ_FLOW_MORE || (a[3] == b[3] && a[4] == b[4]));
}

static __always_inline bool pfq_bucket_holds(const struct pfq_map *map, struct pfq_bucket *bucket,
					     const struct pfq_cell *cell,
					     const struct pfq_flow *flow)
{
	return likely(cell->addrs == flow->addrs) && likely(cell->upper == flow->upper) &&
	       (likely(!(flow->upper & PFQ_FLOW_WIDE)) ||
		pfq_map_has_same_more(map, (struct pfq_way){ bucket, cell - bucket->cell }, flow));
}

enum pfq_found {
	PFQ_MAP_ABSENT,
	PFQ_MAP_LIVE,
	PFQ_MAP_NEW,		/* its value and its note are 0 */
};

/* As pfq_map_hold(), with no guess. */
enum pfq_found pfq_map_search(const struct pfq_map *map, struct pfq_map_request *r, bool make,
			      u64 now);

/**
 * pfq_map_hold() - lock the entry of a key
 * @map: the map
 * @r: a request that has been located and has its guess, which is then the entry
 * @make: whether to make one if the key has none that is live
 * @now: the time, in ns
 *
 * Context: Bottom halves are off. Unless the entry is absent, pfq_map_release() must follow.
 * Return: What it found.
 */
static __always_inline enum pfq_found pfq_map_hold(const struct pfq_map *map,
						   struct pfq_map_request *r, bool make, u64 now)
{
	struct pfq_bucket *bucket = r->guess;

	if (likely(bucket)) {
		/* The guess took no lock, so the cell may hold anything by now. */
		pfq_bucket_lock(bucket);
		if (likely(*r->deadline > now) && pfq_bucket_holds(map, bucket, r->cell, &r->flow))
			return PFQ_MAP_LIVE;
		pfq_bucket_unlock(bucket);
	}
	return pfq_map_search(map, r, make, now);
}

static inline void pfq_map_release(const struct pfq_map_request *r)
{
	pfq_bucket_unlock(r->guess);
}

static inline struct pfq_way pfq_map_held(const struct pfq_map_request *r)
{
	return (struct pfq_way){ r->guess, r->deadline - r->guess->deadline };
}

/* These two need the bucket's lock. In a file, one packet's time can be far too early. */
static inline void pfq_map_renew(u64 *deadline, u64 renewed)
{
	if (*deadline < renewed)
		WRITE_ONCE(*deadline, renewed);
}

void pfq_map_remove(struct pfq_way slot);

#endif
