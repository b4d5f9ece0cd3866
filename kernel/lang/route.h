/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_ROUTE_H
#define _PFQ_LANG_ROUTE_H

#include "roster.h"
#include "run.h"

static inline void pfq_choose(u64 *chosen, unsigned int seat)
{
	chosen[seat / 64] |= 1ULL << seat % 64;
}

/* Sets a bit for each seat that gets the packet. @members is the roster's count, and not 0. */
static inline void pfq_route_seats(const struct pfq_verdict *verdict,
				   const struct pfq_roster *roster, u32 members,
				   struct pfq_local *local, u64 chosen[PFQ_MAX_MEMBERS / 64])
{
	u8 *turn = &local->turn[verdict->labels.class_id];
	unsigned int word;

	for (word = 0; word < PFQ_MAX_MEMBERS / 64; word++)
		chosen[word] = verdict->route == PFQ_ROUTE_ALL ? READ_ONCE(roster->seated[word]) :
								 0;

	if (verdict->route == PFQ_ROUTE_HASH || verdict->route == PFQ_ROUTE_DOUBLE)
		pfq_choose(chosen, pfq_roster_pick(roster, verdict->labels.hash));
	if (verdict->route == PFQ_ROUTE_DOUBLE)
		pfq_choose(chosen, pfq_roster_pick(roster, verdict->other));
	if (verdict->route == PFQ_ROUTE_NTH)
		pfq_choose(chosen, READ_ONCE(roster->order[verdict->other % members]));
	if (verdict->route == PFQ_ROUTE_TURN) {
		pfq_choose(chosen, READ_ONCE(roster->order[*turn % members]));
		*turn = (*turn + 1U) % members;
	}
}

#endif
