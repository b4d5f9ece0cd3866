/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Chooses a lane by running steer_flow, so that fragments too stay in order with their flow. */
#ifndef PFQ_SPREAD_H
#define PFQ_SPREAD_H

#include <stdint.h>

struct pfq_spread;

int pfq_spread_create(struct pfq_spread **spread);
void pfq_spread_destroy(struct pfq_spread *spread);
unsigned int pfq_spread_pick(struct pfq_spread *spread, const void *frame, uint32_t len,
			     unsigned int lanes);

#endif
