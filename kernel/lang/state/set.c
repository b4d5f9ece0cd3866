// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lang/state/set.h"

/* Of entries, between two chances for the scheduler to run. */
#define STRETCH	16384

static void breathe(size_t done)
{
	if (done % STRETCH == 0)
		cond_resched();
}

/* A range of either family, by its number in the list. */
static void get_range(const struct pfq_ranges *ranges, size_t i, struct pfq_addr bounds[2])
{
	if (i < ranges->nr_ip4) {
		bounds[0] = (struct pfq_addr){ 0, pfq_ranges_ip4(ranges)[2 * i] };
		bounds[1] = (struct pfq_addr){ 0, pfq_ranges_ip4(ranges)[2 * i + 1] };
	} else {
		memcpy(bounds, pfq_ranges_ip6(ranges) + 2 * (i - ranges->nr_ip4),
		       2 * sizeof(*bounds));
	}
}

static bool networks_are_valid(struct pfq_set *set)
{
	const struct pfq_ranges *ranges = set->list;
	struct pfq_addr range[2], before = { 0 };
	size_t i;

	if (set->length < sizeof(*ranges) || set->length != pfq_ranges_size(ranges))
		return false;
	set->entries = ranges->nr_ip4 + ranges->nr_ip6;
	for (i = 0; i < set->entries; breathe(++i)) {
		get_range(ranges, i, range);
		if (pfq_addr_less(&range[1], &range[0]) ||
		    (i != ranges->nr_ip4 && pfq_addr_less(&range[0], &before)))
			return false;
		before = range[0];
	}
	return true;
}

/* The order rules out repeats, which would make one run of the table as long as the list. */
static bool names_are_valid(struct pfq_set *set)
{
	const char *name = set->list, *end = name + set->length, *before = "";

	if (set->length && end[-1])
		return false;
	for (; name < end; breathe(++set->entries)) {
		size_t len = strnlen(name, PFQ_MAX_NAME + 1);

		if (len > PFQ_MAX_NAME || strcmp(before, name) >= 0)
			return false;
		before = name;
		name += len + 1;
	}
	return true;
}

int pfq_set_verify(struct pfq_set *set, enum pfq_set_kind kind, const void *list, u32 length,
		   struct pfq_error *err)
{
	*set = (struct pfq_set){ .list = list, .length = length, .kind = kind };
	if (!(kind == PFQ_SET_NETWORKS ? networks_are_valid(set) : names_are_valid(set)))
		return pfq_refuse(err, -EINVAL, "the set's list is malformed or out of order");
	if (set->entries > PFQ_MAX_SET_ENTRIES)
		return pfq_refuse(err, -E2BIG, "the set has %u entries; the limit is %u",
				  set->entries, PFQ_MAX_SET_ENTRIES);
	return 0;
}

/* The table is at most half full, so every probe ends. */
static u32 places_for(u32 names)
{
	u32 places = 1;

	while (places < 2 * names)
		places *= 2;
	return places;
}

u64 pfq_set_size(const struct pfq_set *set)
{
	if (set->kind == PFQ_SET_NAMES)
		return places_for(set->entries) * sizeof(u32);
	/* An index has up to 2 starts more than it has ranges. */
	return set->length + (set->entries + 4) * sizeof(u32);
}

static u64 key_of(const struct pfq_set *set, bool ip6, size_t bound)
{
	return ip6 ? set->ip6[bound].high : set->ip4[bound];
}

static void build_index(const struct pfq_set *set, struct pfq_range_index *index, bool ip6,
			u32 count)
{
	u32 bucket, range = 0;
	u64 span;

	if (!count)
		return;
	index->least = key_of(set, ip6, 0);
	span = key_of(set, ip6, 2 * count - 1) - index->least;
	while (span >> index->shift > count)
		index->shift++;
	index->buckets = (span >> index->shift) + 1;
	for (bucket = 0; bucket < index->buckets; breathe(++bucket)) {
		while (key_of(set, ip6, 2 * range + 1) - index->least < (u64)bucket << index->shift)
			range++;
		index->starts[bucket] = range;
	}
	index->starts[bucket] = count - 1;
}

static void put_bound(struct pfq_set *set, bool ip6, size_t bound, struct pfq_addr addr)
{
	if (ip6)
		set->ip6[bound] = addr;
	else
		set->ip4[bound] = addr.low;
}

/* Copies a family's ranges, joining those that overlap. Returns how many that leaves. */
static u32 join_ranges(struct pfq_set *set, bool ip6, size_t from, size_t to)
{
	struct pfq_addr range[2], reach = { 0 };
	u32 count = 0;

	for (; from < to; breathe(++from)) {
		get_range(set->list, from, range);
		if (!count || pfq_addr_less(&reach, &range[0]))
			put_bound(set, ip6, 2 * count++, range[0]);
		if (pfq_addr_less(&reach, &range[1]))
			reach = range[1];
		put_bound(set, ip6, 2 * count - 1, reach);
	}
	return count;
}

static void build_networks(struct pfq_set *set, void *memory)
{
	const struct pfq_ranges *ranges = set->list;
	size_t nr_ip4 = ranges->nr_ip4, nr_ip6 = ranges->nr_ip6;

	set->ip6 = memory;
	set->ip4 = (u32 *)(set->ip6 + 2 * nr_ip6);
	set->index4.starts = set->ip4 + 2 * nr_ip4;
	set->index6.starts = set->index4.starts + nr_ip4 + 2;
	build_index(set, &set->index4, false, join_ranges(set, false, 0, nr_ip4));
	build_index(set, &set->index6, true, join_ranges(set, true, nr_ip4, set->entries));
}

/* A name is hashed from its end, so that one pass gives the hash of each domain above it. */
static u64 prepend(const struct pfq_set *set, u64 hash, u8 letter)
{
	return pfq_fold(hash ^ set->key.word[0] ^ letter, set->key.word[1] | 1);
}

static void build_names(struct pfq_set *set, void *memory, u64 seed)
{
	const char *list = set->list;
	size_t offset = 0, len, i;

	set->table = memory;
	set->mask = places_for(set->entries) - 1;
	pfq_key_expand(&set->key, seed);
	for (i = 0; i < set->entries; breathe(++i)) {
		u64 hash = 0;

		for (len = strlen(list + offset); len; len--)
			hash = prepend(set, hash, list[offset + len - 1]);
		for (hash = pfq_scramble(hash); set->table[hash & set->mask]; hash++)
			;
		set->table[hash & set->mask] = offset + 1;
		offset += strlen(list + offset) + 1;
	}
}

void pfq_set_build(struct pfq_set *set, void *memory, u64 seed)
{
	if (set->kind == PFQ_SET_NAMES)
		build_names(set, memory, seed);
	else
		build_networks(set, memory);
}

static bool is_listed(const struct pfq_set *set, u64 hash, const char *name, size_t len)
{
	for (hash = pfq_scramble(hash); set->table[hash & set->mask]; hash++) {
		const char *listed = (const char *)set->list + set->table[hash & set->mask] - 1;

		if (!strncmp(listed, name, len) && !listed[len])
			return true;
	}
	return false;
}

bool pfq_set_has_name(const struct pfq_set *set, const char *name, size_t len)
{
	size_t at = len;
	u64 hash = 0;

	while (at--) {
		hash = prepend(set, hash, name[at]);
		if ((!at || name[at - 1] == '.') && is_listed(set, hash, name + at, len - at))
			return true;
	}
	return false;
}
