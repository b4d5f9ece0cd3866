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
#ifndef _PFQ_LANG_STATE_MAP_H
#define _PFQ_LANG_STATE_MAP_H

#include "lang/packet/hash.h"
#include "lang/state/flow.h"

#define PFQ_MAP_WAYS		7
#define PFQ_MAP_NOTE_BITS	24
#define PFQ_MAP_EACH_TAG	0x0101010101010100UL
#define PFQ_MAP_LETTERS		"abcdefghijklmnopqrstuvwxyz0123456789_'"
#define PFQ_NS_PER_MS		1000000ULL

struct pfq_cell {
	u64 addrs, upper;		/* of struct pfq_flow */
	u64 value;
};

/* Its first cache line is enough to miss a key, or to choose what to evict. */
struct pfq_bucket {
	unsigned long tags;		/* the lock's byte, then a byte of each entry's hash */
	u64 deadline[PFQ_MAP_WAYS];	/* 0 where a cell is free */
	struct pfq_cell cell[PFQ_MAP_WAYS];
	u8 note[PFQ_MAP_WAYS][PFQ_MAP_NOTE_BITS / 8];	/* 0 at first, and hidden from users */
	u8 padding[3];
};

struct pfq_map {
	struct pfq_bucket *left, *right;	/* the halves, one after the other */
	u64 *more;			/* @more_words for each cell, read only for a wide key */
	u8 *extra;			/* @extra_size bytes for each cell, by the map's kind */
	size_t extra_size;
	u64 half;			/* how many buckets each has */
	u64 lifetime;			/* in ns */
	struct pfq_key key;
	struct pfq_flow mask, counted;
	bool symmetric;
	unsigned int more_words;
	u64 __percpu *evicted;
	struct pfq_map_spec spec;
};

/* One key on its way through a map. */
struct pfq_map_request {
	struct pfq_flow flow;		/* reduced to the map's key */
	union {
		u64 *value;		/* for pfq_map_update_all() */
		u64 path;		/* for pfq_map_admit() */
	};

	/* Where the key can be. pfq_map_locate() sets these. */
	struct pfq_bucket *bucket[2];
	unsigned long tag;		/* in the place of each way's */

	/* Where pfq_map_guess_all() expects it or pfq_map_hold() has found it, or a NULL @guess. */
	struct pfq_bucket *guess;
	struct pfq_cell *cell;
	u64 *deadline;
};

/* The result is the entry's value afterwards. */
enum pfq_map_op {
	PFQ_MAP_OP_ADD,
	PFQ_MAP_OP_SET,
	PFQ_MAP_OP_SWAP,		/* as setting, but the result is the value as it was */
	PFQ_MAP_OP_PEEK,		/* the only one that does not renew the entry */
};

u64 pfq_map_size(const struct pfq_map_spec *spec);

/* @memory is zeroed, and best aligned to a cache line. */
void pfq_map_init(struct pfq_map *map, const struct pfq_map_spec *spec, void *memory, u64 seed,
		  u64 __percpu *evicted);

/* Finds the buckets for a hash of the request's key, and starts to fetch them. */
static __always_inline void pfq_map_place(const struct pfq_map *map, struct pfq_map_request *r,
					  u64 hash)
{
	/* The hash is a fraction, whose first two digits in base @half are the buckets. */
	struct pfq_product digit = pfq_multiply(hash, map->half);
	struct pfq_bucket *left = map->left + digit.high;
	struct pfq_bucket *right = map->right + pfq_multiply(digit.low, map->half).high;

	__builtin_prefetch(left);
	__builtin_prefetch(right);
	r->bucket[0] = left;
	r->bucket[1] = right;
	r->tag = (u8)hash * PFQ_MAP_EACH_TAG;
}

u64 pfq_map_hash_wide(const struct pfq_map *map, const struct pfq_flow *flow);

/* As pfq_map_place(), with the map's own hash. */
static __always_inline void pfq_map_locate(const struct pfq_map *map, struct pfq_map_request *r)
{
	pfq_map_place(map, r, unlikely(r->flow.upper & PFQ_FLOW_WIDE) ?
			      pfq_map_hash_wide(map, &r->flow) :
			      pfq_hash(&map->key, r->flow.addrs, r->flow.upper, 0));
}

/* The top bit of the byte of each way that has the tag, and perhaps of some later ways. */
static inline unsigned long pfq_tag_matches(const struct pfq_bucket *bucket, unsigned long tag)
{
	unsigned long differences = READ_ONCE(bucket->tags) ^ tag;

	return (differences - PFQ_MAP_EACH_TAG) & ~differences & PFQ_MAP_EACH_TAG << 7;
}

static inline bool pfq_map_has_tag(const struct pfq_map_request *r)
{
	return pfq_tag_matches(r->bucket[0], r->tag) | pfq_tag_matches(r->bucket[1], r->tag);
}

/* As pfq_map_update(), but it takes the locks even to read a key that is plainly absent. */
u64 __pfq_map_update(const struct pfq_map *map, const struct pfq_map_request *r, enum pfq_map_op op,
		     u64 operand, u64 now);

/**
 * pfq_map_update() - change or read one entry, atomically
 * @map: the map
 * @r: a request that has been located
 * @op: what to do
 * @operand: what to add or to set
 * @now: the time, in ns
 *
 * Context: Bottom halves are off.
 * Return: The result of @op.
 */
static __always_inline u64 pfq_map_update(const struct pfq_map *map,
					  const struct pfq_map_request *r, enum pfq_map_op op,
					  u64 operand, u64 now)
{
	return operand || pfq_map_has_tag(r) ? __pfq_map_update(map, r, op, operand, now) : 0;
}

/**
 * pfq_map_update_all() - carry out requests in order, with their cache misses overlapping
 * @map: the map
 * @r: the first, which like the rest has been located
 * @end: the end of them
 * @op: PFQ_MAP_OP_ADD or PFQ_MAP_OP_SET
 * @operand: that of all, or NULL for each one's @value
 * @now: the time, in ns
 *
 * Each request's @value gets its result.
 *
 * Context: Bottom halves are off.
 */
void pfq_map_update_all(const struct pfq_map *map, struct pfq_map_request *r,
			const struct pfq_map_request *end, enum pfq_map_op op, const u64 *operand,
			u64 now);

/**
 * pfq_map_admit() - start the lifetime of each request's entry, up to the first that is a copy
 * @map: the map
 * @r: the first request, which like the rest has been located
 * @end: the end of them
 * @now: the time, in ns
 * @at_once: the age up to which an entry with the same path makes a copy; any other always does
 *
 * Context: Bottom halves are off.
 * Return: That copy, which has changed nothing, or @end.
 */
const struct pfq_map_request *pfq_map_admit(const struct pfq_map *map,
					    const struct pfq_map_request *r,
					    const struct pfq_map_request *end, u64 now,
					    u64 at_once);

/* Sets each request's guess, with their cache misses overlapping. */
void pfq_map_guess_all(struct pfq_map_request *r, const struct pfq_map_request *end);

#endif
