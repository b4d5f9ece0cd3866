// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lang/state/map.h"

#define FOR_EVER	BIT_ULL(62)
#define UNUSABLE	U64_MAX		/* the deadline and key of a cell beyond the capacity */

/* A cell, by its bucket. */
struct slot {
	struct pfq_bucket *bucket;
	size_t way;
};

static u32 half_of(const struct pfq_map_spec *spec)
{
	return (spec->capacity + 2 * PFQ_MAP_WAYS - 1) / (2 * PFQ_MAP_WAYS);
}

u64 pfq_map_size(const struct pfq_map_spec *spec)
{
	u64 more = pfq_flow_more_words(spec->keys) * sizeof(u64);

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
	map->lifetime = spec->idle_ms ? spec->idle_ms * PFQ_NS_PER_MS + 1 : FOR_EVER;
	map->symmetric = spec->keys & PFQ_KEY_SYMMETRIC;
	map->evicted = evicted;
	pfq_key_expand(&map->key, seed);
	pfq_flow_mask(&map->mask, spec->keys);

	/* What the table has beyond the capacity is in the last ways. */
	for (n = spec->capacity; n < buckets * PFQ_MAP_WAYS; n++) {
		map->left[n % buckets].deadline[n / buckets] = UNUSABLE;
		map->left[n % buckets].cell[n / buckets].upper = UNUSABLE;
	}
}

void pfq_map_describe(const struct pfq_map *map, struct pfq_map_stats *stats)
{
	*stats = (struct pfq_map_stats) {
		.idle_ms = map->spec.idle_ms,
		.keys = map->spec.keys,
		.capacity = map->spec.capacity,
		.memory = pfq_map_size(&map->spec),
	};
	memcpy(stats->name, map->spec.name, sizeof(stats->name));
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

static struct slot slot_of(const struct pfq_map *map, u32 cell)
{
	return (struct slot){ &map->left[cell / PFQ_MAP_WAYS], cell % PFQ_MAP_WAYS };
}

static u64 *more_of(const struct pfq_map *map, struct slot slot)
{
	return map->more + ((slot.bucket - map->left) * PFQ_MAP_WAYS + slot.way) * map->more_words;
}

static size_t more_size(const struct pfq_map *map, u64 upper)
{
	return upper & PFQ_FLOW_WIDE ? map->more_words * sizeof(u64) : 0;
}

/* As bit_spin_lock(), for callers that cannot be preempted anyway. */
static inline void lock(struct pfq_bucket *bucket)
{
	lockdep_assert_in_softirq();
	while (unlikely(test_and_set_bit_lock(0, &bucket->tags)))
		while (READ_ONCE(bucket->tags) & 1)
			cpu_relax();
}

static inline void unlock(struct pfq_bucket *bucket)
{
	__clear_bit_unlock(0, &bucket->tags);
}

/* The top bit of the byte of each way that has the tag, and perhaps of some later ways. */
static inline unsigned long matches(const struct pfq_bucket *bucket, unsigned long tag)
{
	unsigned long differences = READ_ONCE(bucket->tags) ^ tag;

	return (differences - PFQ_MAP_EACH_TAG) & ~differences & PFQ_MAP_EACH_TAG << 7;
}

static inline size_t first_way(unsigned long ways)
{
	return pfq_ffs(ways) / 8 - 1;
}

/* A map with wide keys has the words of IPv6 addresses, and perhaps those of link fields too. */
static inline bool has_same_more(const struct pfq_map *map, struct slot slot,
				 const struct pfq_flow *flow)
{
	const u64 *a = more_of(map, slot), *b = flow->more;

	return a[0] == b[0] && a[1] == b[1] && a[2] == b[2] &&
	       (map->more_words < PFQ_FLOW_MORE || (a[3] == b[3] && a[4] == b[4]));
}

static __always_inline bool holds(const struct pfq_map *map, struct pfq_bucket *bucket,
				  const struct pfq_cell *cell, const struct pfq_flow *flow)
{
	return likely(cell->addrs == flow->addrs) && likely(cell->upper == flow->upper) &&
	       (likely(!(flow->upper & PFQ_FLOW_WIDE)) ||
		has_same_more(map, (struct slot){ bucket, cell - bucket->cell }, flow));
}

/* Sets @slot->way. It also finds an entry that has expired, so that a key never has two. */
static __always_inline bool find(const struct pfq_map *map, const struct pfq_map_request *r,
				 struct slot *slot)
{
	unsigned long ways;

	for (ways = matches(slot->bucket, r->tag); unlikely(ways); ways &= ways - 1) {
		slot->way = first_way(ways);
		if (slot->bucket->deadline[slot->way] &&
		    holds(map, slot->bucket, &slot->bucket->cell[slot->way], &r->flow))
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

static u64 apply(const struct pfq_map *map, struct slot slot, enum pfq_map_op op,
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
	if (unlikely(!value)) {
		WRITE_ONCE(bucket->deadline[slot.way], 0);
		set_tag(bucket, slot.way, 0);
	} else if (deadline < now + map->lifetime) {
		/* In a file, one packet's time can be far too early. */
		WRITE_ONCE(bucket->deadline[slot.way], now + map->lifetime);
	}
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

static struct slot oldest_in(struct pfq_bucket *bucket)
{
	struct slot slot = { bucket, 0 };
	size_t way;

	for (way = 1; way < PFQ_MAP_WAYS; way++)
		if (bucket->deadline[way] < bucket->deadline[slot.way])
			slot.way = way;
	return slot;
}

/*
 * In the emptier bucket or, if both are full, in place of their entry that was idle longest.
 * The left bucket always has a usable cell.
 */
static __always_inline struct slot insert(const struct pfq_map *map,
					  const struct pfq_map_request *r, u64 value, u64 now)
{
	unsigned int left = count_live(r->bucket[0], now), right = count_live(r->bucket[1], now);
	struct slot slot = { r->bucket[right < left], 0 }, other;

	if (likely(min(left, right) < PFQ_MAP_WAYS)) {
		while (slot.bucket->deadline[slot.way] > now)
			slot.way++;
	} else {
		slot = oldest_in(r->bucket[0]);
		other = oldest_in(r->bucket[1]);
		if (other.bucket->deadline[other.way] < slot.bucket->deadline[slot.way])
			slot = other;
		this_cpu_inc(*map->evicted);
	}
	slot.bucket->cell[slot.way] = (struct pfq_cell){ r->flow.addrs, r->flow.upper, value };
	WRITE_ONCE(slot.bucket->deadline[slot.way], now + map->lifetime);
	if (unlikely(r->flow.upper & PFQ_FLOW_WIDE))
		memcpy(more_of(map, slot), r->flow.more, more_size(map, r->flow.upper));
	memset(slot.bucket->note[slot.way], 0, sizeof(slot.bucket->note[0]));
	set_tag(slot.bucket, slot.way, r->tag);
	return slot;
}

/* Under both locks. The slot's bucket is NULL if the key has no entry. */
static noinline struct slot search(const struct pfq_map *map, const struct pfq_map_request *r)
{
	struct slot slot = { r->bucket[0] };

	if (find(map, r, &slot))
		return slot;
	slot.bucket = r->bucket[1];
	return find(map, r, &slot) ? slot : (struct slot){ NULL };
}

static inline bool has_tag(const struct pfq_map_request *r)
{
	return matches(r->bucket[0], r->tag) | matches(r->bucket[1], r->tag);
}

u64 pfq_map_update(const struct pfq_map *map, const struct pfq_map_request *r, enum pfq_map_op op,
		   u64 operand, u64 now)
{
	struct slot slot = { NULL };
	u64 result = 0;

	if (unlikely(!operand) && !has_tag(r))
		return 0;
	lock(r->bucket[0]);
	lock(r->bucket[1]);
	if (unlikely(has_tag(r)))
		slot = search(map, r);
	if (slot.bucket) {
		result = apply(map, slot, op, operand, now);
	} else if (likely(operand) && op != PFQ_MAP_OP_PEEK) {
		insert(map, r, operand, now);
		result = op == PFQ_MAP_OP_SWAP ? 0 : operand;
	}
	unlock(r->bucket[1]);
	unlock(r->bucket[0]);
	return result;
}

static bool admit(const struct pfq_map *map, const struct pfq_map_request *r, u64 now, u64 at_once)
{
	struct slot slot = { NULL };
	u64 path = r->path ?: 1;
	bool admitted = true;

	lock(r->bucket[0]);
	lock(r->bucket[1]);
	if (unlikely(has_tag(r)))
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
	unlock(r->bucket[1]);
	unlock(r->bucket[0]);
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

struct pfq_map_held pfq_map_hold(const struct pfq_map *map, const struct pfq_map_request *r,
				 u64 now)
{
	struct pfq_map_held held = { 0 };
	struct slot slot;

	lock(r->bucket[0]);
	lock(r->bucket[1]);
	slot = search(map, r);
	if (!slot.bucket) {
		slot = insert(map, r, 1, now);
	} else if (slot.bucket->deadline[slot.way] > now) {
		const u8 *note = slot.bucket->note[slot.way];

		held.value = slot.bucket->cell[slot.way].value;
		held.note = note[0] << 16 | pfq_load16(note + 1);
	}
	held.cell = (slot.bucket - map->left) * PFQ_MAP_WAYS + slot.way;
	return held;
}

void pfq_map_release(const struct pfq_map *map, const struct pfq_map_request *r,
		     const struct pfq_map_held *held, u64 now)
{
	struct slot slot = slot_of(map, held->cell);
	u8 *note = slot.bucket->note[slot.way];

	apply(map, slot, PFQ_MAP_OP_SET, held->value, now);
	note[0] = held->note >> 16;
	note[1] = held->note >> 8;
	note[2] = held->note;
	unlock(r->bucket[1]);
	unlock(r->bucket[0]);
}

/* Notes the first cell that has the key's tag, and starts to fetch it. */
static void guess(struct pfq_map_request *r)
{
	struct pfq_bucket *bucket = r->bucket[0];
	unsigned long ways = matches(bucket, r->tag);
	size_t way;

	if (!ways) {
		bucket = r->bucket[1];
		ways = matches(bucket, r->tag);
	}
	if (!ways) {
		r->guess = NULL;
		return;
	}
	way = first_way(ways);
	r->guess = bucket;
	r->deadline = &bucket->deadline[way];
	r->cell = &bucket->cell[way];
	__builtin_prefetch(&bucket->cell[way].addrs);
	__builtin_prefetch(&bucket->cell[way].value);
}

/*
 * Carries out requests for as long as each finds a live entry at its guess and leaves it live.
 * Returns the first that does not. @kept has the bits of the old value that count.
 */
static noinline struct pfq_map_request *renew_guessed(const struct pfq_map *map,
						      struct pfq_map_request *r,
						      const struct pfq_map_request *end, u64 kept,
						      u64 now)
{
	u64 renewed = now + map->lifetime;

	for (; r < end && likely(r->guess); r++) {
		struct pfq_bucket *bucket = r->guess;
		struct pfq_cell *cell = r->cell;
		u64 value, *deadline = r->deadline, *operand = r->value;

		/* The guess took no lock, so the cell may hold anything by now. */
		lock(bucket);
		value = (cell->value & kept) + *operand;
		if (unlikely(!value) || unlikely(*deadline <= now) ||
		    !holds(map, bucket, cell, &r->flow)) {
			unlock(bucket);
			break;
		}
		cell->value = value;
		if (*deadline < renewed)
			WRITE_ONCE(*deadline, renewed);
		unlock(bucket);
		*operand = value;
	}
	return r;
}

void pfq_map_update_all(const struct pfq_map *map, struct pfq_map_request *r,
			const struct pfq_map_request *end, enum pfq_map_op op, u64 now)
{
	struct pfq_map_request *ahead;

	for (ahead = r; ahead < end; ahead++)
		guess(ahead);
	for (; r < end; r++) {
		if (r->guess)
			r = renew_guessed(map, r, end, op == PFQ_MAP_OP_ADD ? U64_MAX : 0, now);
		if (r == end)
			break;
		*r->value = pfq_map_update(map, r, op, *r->value, now);
	}
}

u64 pfq_map_update_key(const struct pfq_map *map, const struct pfq_map_key *key,
		       enum pfq_map_op op, u64 operand, u64 now)
{
	struct pfq_map_request r = { 0 };

	pfq_flow_import(&r.flow, key);
	pfq_flow_reduce(&r.flow, &map->mask, map->symmetric);
	pfq_map_locate(map, &r);
	return pfq_map_update(map, &r, op, operand, now);
}

bool pfq_map_is_live(const struct pfq_map *map, u32 cell, u64 now)
{
	struct slot slot = slot_of(map, cell);
	u64 deadline = READ_ONCE(slot.bucket->deadline[slot.way]);

	return deadline > now && deadline != UNUSABLE;
}

bool pfq_map_read(const struct pfq_map *map, u32 cell, u64 now, struct pfq_map_entry *entry)
{
	struct slot slot = slot_of(map, cell);
	struct pfq_bucket *bucket = slot.bucket;
	struct pfq_flow flow = { 0 };
	u64 deadline, value;

	if (!pfq_map_is_live(map, cell, now))
		return false;
	lock(bucket);
	deadline = bucket->deadline[slot.way];
	flow.addrs = bucket->cell[slot.way].addrs;
	flow.upper = bucket->cell[slot.way].upper;
	value = bucket->cell[slot.way].value;
	memcpy(flow.more, more_of(map, slot), more_size(map, flow.upper));
	unlock(bucket);
	if (deadline <= now)
		return false;

	pfq_flow_export(&flow, &entry->key);
	entry->value = value;
	entry->cursor = cell + 1;
	entry->age_ms = (now - min(now, deadline - map->lifetime)) / PFQ_NS_PER_MS;
	return true;
}
