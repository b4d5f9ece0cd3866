/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A flow map: a fixed table that all CPUs share.
 *
 * A key's hash names one bucket in the left half and one in the right, and its entry is in
 * one of the two. An entry never moves, so a key whose tag is in neither is absent, which
 * takes no lock to see. All else is done under the bucket's lock. Making an entry takes both
 * locks, the left first, so two CPUs cannot each make one for the same key.
 *
 * Nothing sweeps the table: an entry has expired once its deadline has passed. In the module,
 * callers have bottom halves off.
 */
#ifndef _PFQ_LANG_MAP_H
#define _PFQ_LANG_MAP_H

#include "flow.h"
#include "hash.h"

#define PFQ_MAP_WAYS		7
#define PFQ_MAP_EACH_TAG	0x0101010101010100UL
#define PFQ_MAP_LETTERS		"abcdefghijklmnopqrstuvwxyz0123456789_'"
#define PFQ_NS_PER_MS		1000000ULL

struct pfq_cell {
	u64 addrs, upper;		/* of struct pfq_flow */
	u64 value;			/* never 0 in an entry */
};

/* Its first cache line is enough to miss a key, or to choose what to evict. */
struct pfq_bucket {
	unsigned long tags;		/* the lock's byte, then a byte of each entry's hash */
	u64 deadline[PFQ_MAP_WAYS];	/* 0 where there is no entry */
	struct pfq_cell cell[PFQ_MAP_WAYS];
	u64 padding[3];
};

struct pfq_map {
	struct pfq_bucket *left, *right;	/* the halves, one after the other */
	u64 *more;			/* @more_words for each cell, read only for a wide key */
	u64 half;			/* how many buckets each has */
	u64 lifetime;			/* in ns */
	struct pfq_key key;
	struct pfq_flow mask;
	bool symmetric;
	unsigned int more_words;
	u64 __percpu *evicted;
	struct pfq_map_spec spec;
};

/* Where a key can be. */
struct pfq_places {
	struct pfq_bucket *bucket[2];
	unsigned long tag;		/* in the place of each way's */
};

enum pfq_map_op {
	PFQ_MAP_OP_PEEK,		/* the only one that does not renew the entry */
	PFQ_MAP_OP_ADD,
	PFQ_MAP_OP_SET,
};

u64 pfq_map_size(const struct pfq_map_spec *spec);

/* @memory is zeroed, and best aligned to a cache line. */
void pfq_map_init(struct pfq_map *map, const struct pfq_map_spec *spec, void *memory, u64 seed,
		  u64 __percpu *evicted);

/* Fills in what never changes, and zeroes the rest. */
void pfq_map_describe(const struct pfq_map *map, struct pfq_map_stats *stats);

/* Atomic. Returns the value as it was. The key must have been reduced to the map's. */
u64 pfq_map_update(const struct pfq_map *map, const struct pfq_flow *flow, enum pfq_map_op op,
		   u64 operand, u64 now);

/* Cells are numbered from 0. */
static inline u32 pfq_map_nr_cells(const struct pfq_map *map)
{
	return 2 * map->half * PFQ_MAP_WAYS;
}

bool pfq_map_is_live(const struct pfq_map *map, u32 cell, u64 now);

/* False if that cell has no entry. */
bool pfq_map_read(const struct pfq_map *map, u32 cell, u64 now, struct pfq_map_entry *entry);

static __always_inline struct pfq_places pfq_map_places(const struct pfq_map *map, u64 addrs,
							u64 upper, u64 more)
{
	u64 hash = pfq_hash(&map->key, addrs, upper, more);
	struct pfq_places places;

	places.bucket[0] = map->left + ((hash >> 32) * map->half >> 32);
	places.bucket[1] = map->right + ((u32)hash * map->half >> 32);
	places.tag = (u8)hash * PFQ_MAP_EACH_TAG;
	return places;
}

/* The top bit of the byte of each way that has the tag, and perhaps of some later ways. */
static __always_inline unsigned long pfq_bucket_matches(const struct pfq_bucket *bucket,
							unsigned long tag)
{
	unsigned long differences = READ_ONCE(bucket->tags) ^ tag;

	return (differences - PFQ_MAP_EACH_TAG) & ~differences & PFQ_MAP_EACH_TAG << 7;
}

static __always_inline size_t pfq_first_way(unsigned long matches)
{
	return (size_t)__ffs64(matches) / 8 - 1;
}

/* As bit_spin_lock(), for callers that cannot be preempted anyway. */
static __always_inline void pfq_bucket_lock(struct pfq_bucket *bucket)
{
	lockdep_assert_in_softirq();
	while (unlikely(test_and_set_bit_lock(0, &bucket->tags)))
		while (READ_ONCE(bucket->tags) & 1)
			cpu_relax();
}

static __always_inline void pfq_bucket_unlock(struct pfq_bucket *bucket)
{
	__clear_bit_unlock(0, &bucket->tags);
}

#endif
