/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An entry of a window map keeps what was added in each of the last ticks, which together are the
 * window. Its value is their sum.
 */
#ifndef _PFQ_LANG_STATE_WINDOW_H
#define _PFQ_LANG_STATE_WINDOW_H

#include "lang/state/map.h"

#define PFQ_WINDOW_TICKS	16

struct pfq_window {
	u64 tick;			/* the latest that @added has */
	u64 added[PFQ_WINDOW_TICKS];	/* a ring, by tick */
};

/*
 * As pfq_map_update_all(), with any @op. Adding a number whose top bit is set subtracts, from the
 * oldest of what was added and down to 0.
 */
void pfq_window_update_all(const struct pfq_map *map, struct pfq_map_request *r,
			   const struct pfq_map_request *end, enum pfq_map_op op,
			   const u64 *operand, u64 now);

/* Brings an entry up to that time, under its lock. */
void pfq_window_advance(const struct pfq_map *map, struct pfq_window *window, u64 *value, u64 now);

#endif
