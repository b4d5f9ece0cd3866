/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An entry of a distinct map has a HyperLogLog sketch, and lasts for one window from its first
 * packet. Its value is the martingale estimate: each change of a register adds the inverse of the
 * chance that a new value had of changing any. That needs no pass over the registers and no
 * correction for small counts, and its standard error is 0.83 / sqrt(PFQ_REGISTERS).
 */
#ifndef _PFQ_LANG_STATE_DISTINCT_H
#define _PFQ_LANG_STATE_DISTINCT_H

#include "lang/state/bucket.h"

#define PFQ_MAX_RANK	32

struct pfq_sketch {
	u64 chance;		/* the sum of 2^(PFQ_MAX_RANK - register) */
	u64 estimate;		/* in fixed point */
	u8 registers[PFQ_REGISTERS];
};

/* This is ABI, since the sketches of different hosts are merged. The key is digits of pi. */
static __always_inline u64 pfq_distinct_hash(const struct pfq_flow *flow)
{
	static const struct pfq_key key = { {
		0x243f6a8885a308d3, 0x13198a2e03707344, 0xa4093822299f31d0, 0x082efa98ec4e6c89
	} };
	const u64 *more = flow->more;
	u64 rest = 0;

	if (unlikely(flow->upper & PFQ_FLOW_WIDE))
		rest = pfq_hash(&key, more[PFQ_FLOW_SRC_MAC], more[PFQ_FLOW_DST_MAC],
				pfq_hash(&key, more[PFQ_FLOW_SRC_HIGH], more[PFQ_FLOW_DST_HIGH],
					 more[PFQ_FLOW_MIDDLES]));
	return pfq_hash(&key, flow->addrs, flow->upper, rest);
}

void pfq_sketch_start(struct pfq_sketch *sketch);

/* Gives one of its registers a higher rank, and sets @count. */
void pfq_sketch_raise(struct pfq_sketch *sketch, u8 *reg, u8 rank, u64 *count);

/* For a request that has its guess. @counted is reduced. Returns the count afterwards. */
static __always_inline u64 pfq_distinct_add(const struct pfq_map *map, struct pfq_map_request *r,
					    const struct pfq_flow *counted, u64 now)
{
	u64 hash = pfq_distinct_hash(counted), count;
	enum pfq_found found = pfq_map_hold(map, r, true, now);
	struct pfq_sketch *sketch = pfq_map_extra(map, pfq_map_held(r));
	u8 *reg = &sketch->registers[(hash >> PFQ_MAX_RANK) % PFQ_REGISTERS];
	u8 rank = pfq_ffs(hash | BIT_ULL(PFQ_MAX_RANK - 1)) + 1;

	if (unlikely(found == PFQ_MAP_NEW))
		pfq_sketch_start(sketch);
	if (unlikely(rank > *reg))
		pfq_sketch_raise(sketch, reg, rank, &r->cell->value);
	count = r->cell->value;
	pfq_map_release(r);
	return count;
}

/* Likewise, but it only reads. Unless @registers is NULL, they are copied there. */
u64 pfq_distinct_get(const struct pfq_map *map, struct pfq_map_request *r, u8 *registers, u64 now);

#endif
