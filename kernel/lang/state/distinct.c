// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lang/state/distinct.h"

#define CERTAIN		((u64)PFQ_REGISTERS << PFQ_MAX_RANK)
#define FRACTION_BITS	16

/* This is ABI, since the sketches of different hosts are merged. The key is digits of pi. */
static u64 hash_of(const struct pfq_flow *flow)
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
	return pfq_scramble(pfq_hash(&key, flow->addrs, flow->upper, rest));
}

static noinline void raise_register(struct pfq_sketch *sketch, u8 *reg, u8 rank, u64 *count)
{
	sketch->estimate += (CERTAIN << FRACTION_BITS) / sketch->chance;
	sketch->chance -= BIT_ULL(PFQ_MAX_RANK - *reg) - BIT_ULL(PFQ_MAX_RANK - rank);
	*reg = rank;
	*count = (sketch->estimate + BIT_ULL(FRACTION_BITS - 1)) >> FRACTION_BITS;
}

u64 pfq_distinct_add(const struct pfq_map *map, struct pfq_map_request *r,
		     const struct pfq_flow *counted, u64 now)
{
	u64 hash = hash_of(counted), count;
	bool is_new = pfq_map_hold(map, r, true, now) == PFQ_MAP_NEW;
	struct pfq_sketch *sketch = pfq_map_extra(map, pfq_map_held(r));
	u8 *reg = &sketch->registers[(hash >> PFQ_MAX_RANK) % PFQ_REGISTERS];
	u8 rank = pfq_ffs(hash | BIT_ULL(PFQ_MAX_RANK - 1)) + 1;

	if (unlikely(is_new))
		*sketch = (struct pfq_sketch){ .chance = CERTAIN };
	if (unlikely(rank > *reg))
		raise_register(sketch, reg, rank, &r->cell->value);
	count = r->cell->value;
	pfq_map_release(r);
	return count;
}

u64 pfq_distinct_get(const struct pfq_map *map, struct pfq_map_request *r, u8 *registers, u64 now)
{
	const struct pfq_sketch *sketch;
	u64 count;

	if (registers)
		memset(registers, 0, PFQ_REGISTERS);
	if (pfq_map_hold(map, r, false, now) == PFQ_MAP_ABSENT)
		return 0;
	sketch = pfq_map_extra(map, pfq_map_held(r));
	if (registers)
		memcpy(registers, sketch->registers, PFQ_REGISTERS);
	count = r->cell->value;
	pfq_map_release(r);
	return count;
}
