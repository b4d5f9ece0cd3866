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

/* For a request that has its guess. @counted is reduced. Returns the count afterwards. */
u64 pfq_distinct_add(const struct pfq_map *map, struct pfq_map_request *r,
		     const struct pfq_flow *counted, u64 now);

/* Likewise, but it only reads. Unless @registers is NULL, they are copied there. */
u64 pfq_distinct_get(const struct pfq_map *map, struct pfq_map_request *r, u8 *registers, u64 now);

#endif
