// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lang/state/map.h"

#include "lang/packet/server_name.h"
#include "lang/state/bucket.h"
#include "lang/state/distinct.h"
#include "lang/state/window.h"

#define FOR_EVER	BIT_ULL(62)

static u32 half_of(const struct pfq_map_spec *spec)
{
	return (spec->capacity + 2 * PFQ_MAP_WAYS - 1) / (2 * PFQ_MAP_WAYS);
}

static size_t extra_size(const struct pfq_map_spec *spec)
{
	switch (spec->kind) {
	case PFQ_MAP_KIND_WINDOW:
		return sizeof(struct pfq_window);
	case PFQ_MAP_KIND_DISTINCT:
		return sizeof(struct pfq_sketch);
	case PFQ_MAP_KIND_HELLO:
		return sizeof(struct pfq_name_parser);
	default:
		return 0;
	}
}

u64 pfq_map_size(const struct pfq_map_spec *spec)
{
	u64 more = pfq_flow_more_words(spec->keys) * sizeof(u64) + extra_size(spec);

	return 2ULL * half_of(spec) * (sizeof(struct pfq_bucket) + PFQ_MAP_WAYS * more);
}

void pfq_map_init(struct pfq_map *map, const struct pfq_map_spec *spec, void *memory, u64 seed,
		  u64 __percpu *evicted)
{
	u64 buckets = 2ULL * half_of(spec), n;

	map->spec = *spec;
	map->half = half_of(spec);
	map->left = memory;
	map->right = map->left + map->half;
	map->more = (u64 *)(map->right + map->half);
	map->more_words = pfq_flow_more_words(spec->keys);
	map->extra = (u8 *)(map->more + buckets * PFQ_MAP_WAYS * map->more_words);
	map->extra_size = extra_size(spec);
	map->lifetime = spec->idle_ms ? spec->idle_ms * PFQ_NS_PER_MS + 1 : FOR_EVER;
	map->symmetric = spec->keys & PFQ_KEY_SYMMETRIC;
	map->evicted = evicted;
	pfq_key_expand(&map->key, seed);
	pfq_flow_mask(&map->mask, spec->keys);
	pfq_flow_mask(&map->counted, spec->counted);

	/* What the table has beyond the capacity is in the last ways. */
	for (n = spec->capacity; n < buckets * PFQ_MAP_WAYS; n++) {
		map->left[n % buckets].deadline[n / buckets] = PFQ_MAP_UNUSABLE;
		map->left[n % buckets].cell[n / buckets].upper = PFQ_MAP_UNUSABLE;
		map->left[n % buckets].cell[n / buckets].value = PFQ_MAP_UNUSABLE;
	}
}

u64 pfq_map_hash_wide(const struct pfq_map *map, const struct pfq_flow *flow)
{
	const u64 *more = flow->more;
	u64 rest = pfq_hash(&map->key, more[PFQ_FLOW_SRC_HIGH], more[PFQ_FLOW_DST_HIGH],
			    more[PFQ_FLOW_MIDDLES]);

	if (map->more_words == PFQ_FLOW_MORE)
		rest = pfq_hash(&map->key, more[PFQ_FLOW_SRC_MAC], more[PFQ_FLOW_DST_MAC], rest);
	return pfq_hash(&map->key, flow->addrs, flow->upper, rest);
}

static inline size_t first_way(unsigned long ways)
{
	return pfq_ffs(ways) / 8 - 1;
}

/* Sets @slot->way. It also finds an entry that has expired, so that a key never has two. */
static __always_inline bool find(const struct pfq_map *map, const struct pfq_map_request *r,
				 struct pfq_way *slot)
{
	unsigned long ways;

	for (ways = pfq_tag_matches(slot->bucket, r->tag); unlikely(ways); ways &= ways - 1) {
		slot->way = first_way(ways);
		if (slot->bucket->deadline[slot->way] &&
		    pfq_bucket_holds(map, slot->bucket, &slot->bucket->cell[slot->way], &r->flow))
			return true;
	}
	return false;
}

/* A CPU that waits for the lock writes back only what it has read, atomically. */
static void set_tag(struct pfq_bucket *bucket, u32 way, unsigned long tag)
{
	unsigned long byte = 0xff00UL << 8 * way;

	WRITE_ONCE(bucket->tags, (READ_ONCE(bucket->tags) & ~byte) | (tag & byte));
}

void pfq_map_remove(struct pfq_way slot)
{
	WRITE_ONCE(slot.bucket->deadline[slot.way], 0);
	set_tag(slot.bucket, slot.way, 0);
}

static u64 apply(const struct pfq_map *map, struct pfq_way slot, enum pfq_map_op op,
		 u64 operand, u64 now)
{
	struct pfq_bucket *bucket = slot.bucket;
	struct pfq_cell *cell = &bucket->cell[slot.way];
	u64 deadline = bucket->deadline[slot.way], old = cell->value, value = operand;

	if (unlikely(deadline <= now))
		old = 0;
	if (likely(op == PFQ_MAP_OP_ADD))
		value += old;
	else if (op == PFQ_MAP_OP_PEEK)
		return old;
	cell->value = value;
	if (unlikely(!value))
		pfq_map_remove(slot);
	else
		pfq_map_renew(&bucket->deadline[slot.way], now + map->lifetime);
	return unlikely(op == PFQ_MAP_OP_SWAP) ? old : value;
}

static inline unsigned int count_live(const struct pfq_bucket *bucket, u64 now)
{
	unsigned int way, live = 0;

	_Pragma("GCC unroll 7")
	for (way = 0; way < PFQ_MAP_WAYS; way++)
		live += now < bucket->deadline[way];
	return live;
}

/* A distinct map is there for its largest counts, which no flood of new keys may push out. */
static bool goes_before(const struct pfq_map *map, struct pfq_way a, struct pfq_way b)
{
	if (map->spec.kind == PFQ_MAP_KIND_DISTINCT &&
	    a.bucket->cell[a.way].value != b.bucket->cell[b.way].value)
		return a.bucket->cell[a.way].value < b.bucket->cell[b.way].value;
	return a.bucket->deadline[a.way] < b.bucket->deadline[b.way];
}

/* The entry that was idle longest. The left bucket always has a usable cell. */
static noinline struct pfq_way evict(const struct pfq_map *map, const struct pfq_map_request *r)
{
	struct pfq_way victim = { r->bucket[0], 0 }, slot;
	unsigned int side;

	for (side = 0; side < ARRAY_SIZE(r->bucket); side++) {
		slot.bucket = r->bucket[side];
		for (slot.way = 0; slot.way < PFQ_MAP_WAYS; slot.way++)
			if (goes_before(map, slot, victim))
				victim = slot;
	}
	this_cpu_inc(*map->evicted);
	return victim;
}

/* In the emptier bucket, unless both are full. */
static __always_inline struct pfq_way insert(const struct pfq_map *map,
					     const struct pfq_map_request *r, u64 value, u64 now)
{
	unsigned int left = count_live(r->bucket[0], now), right = count_live(r->bucket[1], now);
	struct pfq_way slot = { r->bucket[right < left], 0 };

	if (likely(min(left, right) < PFQ_MAP_WAYS)) {
		while (slot.bucket->deadline[slot.way] > now)
			slot.way++;
	} else {
		slot = evict(map, r);
	}
	slot.bucket->cell[slot.way] = (struct pfq_cell){ r->flow.addrs, r->flow.upper, value };
	WRITE_ONCE(slot.bucket->deadline[slot.way], now + map->lifetime);
	if (unlikely(r->flow.upper & PFQ_FLOW_WIDE))
		memcpy(pfq_map_more(map, slot), r->flow.more, map->more_words * sizeof(u64));
	memset(slot.bucket->note[slot.way], 0, sizeof(slot.bucket->note[0]));
	set_tag(slot.bucket, slot.way, r->tag);
	return slot;
}

/* Under both locks. The slot's bucket is NULL if the key has no entry. */
static noinline struct pfq_way search(const struct pfq_map *map, const struct pfq_map_request *r)
{
	struct pfq_way slot = { r->bucket[0] };

	if (find(map, r, &slot))
		return slot;
	slot.bucket = r->bucket[1];
	return find(map, r, &slot) ? slot : (struct pfq_way){ NULL };
}

u64 __pfq_map_update(const struct pfq_map *map, const struct pfq_map_request *r, enum pfq_map_op op,
		     u64 operand, u64 now)
{
	struct pfq_way slot = { NULL };
	u64 result = 0;

	pfq_bucket_lock(r->bucket[0]);
	pfq_bucket_lock(r->bucket[1]);
	if (unlikely(pfq_map_has_tag(r)))
		slot = search(map, r);
	if (slot.bucket) {
		result = apply(map, slot, op, operand, now);
	} else if (likely(operand) && op != PFQ_MAP_OP_PEEK) {
		insert(map, r, operand, now);
		result = op == PFQ_MAP_OP_SWAP ? 0 : operand;
	}
	pfq_bucket_unlock(r->bucket[1]);
	pfq_bucket_unlock(r->bucket[0]);
	return result;
}

static bool admit(const struct pfq_map *map, const struct pfq_map_request *r, u64 now, u64 at_once)
{
	struct pfq_way slot = { NULL };
	u64 path = r->path ?: 1;
	bool admitted = true;

	pfq_bucket_lock(r->bucket[0]);
	pfq_bucket_lock(r->bucket[1]);
	if (unlikely(pfq_map_has_tag(r)))
		slot = search(map, r);
	if (slot.bucket) {
		/* Below 0 by a little on another CPU, and by any amount in a file. */
		s64 age = now + map->lifetime - slot.bucket->deadline[slot.way];
		u64 *value = &slot.bucket->cell[slot.way].value;

		admitted = age + map->lifetime >= 2 * map->lifetime ||
			   (*value == path && age > (s64)at_once);
		if (admitted) {
			*value = path;
			WRITE_ONCE(slot.bucket->deadline[slot.way], now + map->lifetime);
		}
	} else {
		insert(map, r, path, now);
	}
	pfq_bucket_unlock(r->bucket[1]);
	pfq_bucket_unlock(r->bucket[0]);
	return admitted;
}

const struct pfq_map_request *pfq_map_admit(const struct pfq_map *map,
					    const struct pfq_map_request *r,
					    const struct pfq_map_request *end, u64 now, u64 at_once)
{
	while (r < end && admit(map, r, now, at_once))
		r++;
	return r;
}

static void point_at(struct pfq_map_request *r, struct pfq_bucket *bucket, size_t way)
{
	r->guess = bucket;
	r->deadline = &bucket->deadline[way];
	r->cell = &bucket->cell[way];
}

enum pfq_found pfq_map_search(const struct pfq_map *map, struct pfq_map_request *r, bool make,
			      u64 now)
{
	enum pfq_found found = PFQ_MAP_LIVE;
	struct pfq_way slot = { NULL };

	if (!make && !pfq_map_has_tag(r))
		return PFQ_MAP_ABSENT;
	pfq_bucket_lock(r->bucket[0]);
	pfq_bucket_lock(r->bucket[1]);
	if (pfq_map_has_tag(r))
		slot = search(map, r);
	if (slot.bucket && slot.bucket->deadline[slot.way] <= now) {
		pfq_map_remove(slot);
		slot.bucket = NULL;
	}
	if (!slot.bucket && make) {
		slot = insert(map, r, 0, now);
		found = PFQ_MAP_NEW;
	}
	if (slot.bucket != r->bucket[1])
		pfq_bucket_unlock(r->bucket[1]);
	if (slot.bucket != r->bucket[0])
		pfq_bucket_unlock(r->bucket[0]);
	if (!slot.bucket)
		return PFQ_MAP_ABSENT;
	point_at(r, slot.bucket, slot.way);
	return found;
}

/* Notes the first cell that has the key's tag, and starts to fetch it. */
static void guess(struct pfq_map_request *r)
{
	struct pfq_bucket *bucket = r->bucket[0];
	unsigned long ways = pfq_tag_matches(bucket, r->tag);
	size_t way;

	if (!ways) {
		bucket = r->bucket[1];
		ways = pfq_tag_matches(bucket, r->tag);
	}
	if (!ways) {
		r->guess = NULL;
		return;
	}
	way = first_way(ways);
	point_at(r, bucket, way);
	__builtin_prefetch(&bucket->cell[way].addrs);
	__builtin_prefetch(&bucket->cell[way].value);
}

void pfq_map_guess_all(struct pfq_map_request *r, const struct pfq_map_request *end)
{
	for (; r < end; r++)
		guess(r);
}

/*
 * Carries out requests for as long as each finds a live entry at its guess and leaves it live.
 * Returns the first that does not. @kept has the bits of the old value that count, and @own those
 * of the request's, which are added to @number.
 */
static noinline struct pfq_map_request *renew_guessed(const struct pfq_map *map,
						      struct pfq_map_request *r,
						      const struct pfq_map_request *end, u64 kept,
						      u64 own, u64 number, u64 now)
{
	u64 renewed = now + map->lifetime;

	for (; r < end && likely(r->guess); r++) {
		struct pfq_bucket *bucket = r->guess;
		struct pfq_cell *cell = r->cell;
		u64 value, *deadline = r->deadline, *operand = r->value;

		/* The guess took no lock, so the cell may hold anything by now. */
		pfq_bucket_lock(bucket);
		value = (cell->value & kept) + (*operand & own) + number;
		if (unlikely(!value) || unlikely(*deadline <= now) ||
		    !pfq_bucket_holds(map, bucket, cell, &r->flow)) {
			pfq_bucket_unlock(bucket);
			break;
		}
		cell->value = value;
		pfq_map_renew(deadline, renewed);
		pfq_bucket_unlock(bucket);
		*operand = value;
	}
	return r;
}

void pfq_map_update_all(const struct pfq_map *map, struct pfq_map_request *r,
			const struct pfq_map_request *end, enum pfq_map_op op, const u64 *operand,
			u64 now)
{
	u64 kept = op == PFQ_MAP_OP_ADD ? U64_MAX : 0;
	u64 own = operand ? 0 : U64_MAX, number = operand ? *operand : 0;

	pfq_map_guess_all(r, end);
	for (; r < end; r++) {
		if (r->guess)
			r = renew_guessed(map, r, end, kept, own, number, now);
		if (r == end)
			break;
		*r->value = pfq_map_update(map, r, op, (*r->value & own) + number, now);
	}
}
