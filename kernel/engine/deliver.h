/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_ENGINE_DELIVER_H
#define _PFQ_ENGINE_DELIVER_H

#include "engine/engine.h"

/*
 * Offers a socket some packets, with their present verdicts. However many groups offer it a
 * packet, it gets one copy: the first that a filter does not reject.
 */
void pfq_offer(struct pfq_engine *engine, struct pfq_target *target, u64 packets,
	       const struct pfq_filter *group_filter);

#endif
