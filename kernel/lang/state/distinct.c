// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lang/state/distinct.h"

#define CERTAIN		((u64)PFQ_REGISTERS << PFQ_MAX_RANK)
#define FRACTION_BITS	16

void pfq_sketch_start(struct pfq_sketch *sketch)
{
	*sketch = (struct pfq_sketch){ .chance = CERTAIN };
}

void pfq_sketch_raise(struct pfq_sketch *sketch, u8 *reg, u8 rank, u64 *count)
{
	sketch->estimate += (CERTAIN << FRACTION_BITS) / sketch->chance;
	sketch->chance -= BIT_ULL(PFQ_MAX_RANK - *reg) - BIT_ULL(PFQ_MAX_RANK - rank);
	*reg = rank;
	*count = (sketch->estimate + BIT_ULL(FRACTION_BITS - 1)) >> FRACTION_BITS;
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
