/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A set of networks or of names. It never changes: a change makes another. */
#ifndef _PFQ_LANG_STATE_SET_H
#define _PFQ_LANG_STATE_SET_H

#include "lang/packet/networks.h"

/*
 * Cuts the span of a family's ranges into about as many equal buckets, so that a search needs
 * only the few ranges that touch one. IPv6 goes by the high word.
 */
struct pfq_range_index {
	u64 least;
	u32 *starts;		/* the first range that ends in or after each; then the last */
	u32 buckets, shift;
};

struct pfq_set {
	const void *list;	/* as in struct pfq_set_content */
	u32 length;
	enum pfq_set_kind kind;
	u32 entries;

	/* Of networks: the bounds, with overlapping ranges joined. */
	u32 *ip4;
	struct pfq_addr *ip6;
	struct pfq_range_index index4, index6;

	/* Of names: a table with linear probing, of 1 plus each one's offset in the list. */
	u32 *table;
	u32 mask;
	struct pfq_key key;
};

/* Takes nothing on trust. @list is aligned to 8 bytes, and must not change afterwards. */
int pfq_set_verify(struct pfq_set *set, enum pfq_set_kind kind, const void *list, u32 length,
		   struct pfq_error *err);

/* After that, so many zeroed bytes make it ready for look-ups. This may sleep. */
u64 pfq_set_size(const struct pfq_set *set);
void pfq_set_build(struct pfq_set *set, void *memory, u64 seed);

static __always_inline bool pfq_set_has_addr(const struct pfq_set *set, const struct pfq_headers *h,
					     enum pfq_side side)
{
	struct pfq_addr addr = pfq_addr_of(h, side);
	const u32 *starts;
	u64 bucket;

	if (likely(h->ethertype == PFQ_ETH_IP4)) {
		bucket = (addr.low - set->index4.least) >> set->index4.shift;
		starts = set->index4.starts;
		return bucket < set->index4.buckets &&
		       pfq_ranges_have_ip4(set->ip4, starts[bucket], starts[bucket + 1] + 1,
					   addr.low);
	}
	bucket = (addr.high - set->index6.least) >> set->index6.shift;
	starts = set->index6.starts;
	return bucket < set->index6.buckets &&
	       pfq_ranges_have_ip6(set->ip6, starts[bucket], starts[bucket + 1] + 1, &addr);
}

/* Whether the name, which is in lower case and has no NUL, is listed or is under one that is. */
bool pfq_set_has_name(const struct pfq_set *set, const char *name, size_t len);

#endif
