/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_STATE_FRAGMENTS_H
#define _PFQ_LANG_STATE_FRAGMENTS_H

#include "compat/freestanding.h"

#define PFQ_FRAGMENT_SETS	1024
#define PFQ_FRAGMENT_WAYS	8
#define PFQ_STRAY_HINTS		1024

/* What became of recent first fragments, for the later ones to follow. */
struct pfq_fragments {
	struct pfq_fragment {
		u64 check;	/* the datagram's hash, XORed with the other two */
		u64 value;
		u64 time;
	} set[PFQ_FRAGMENT_SETS][PFQ_FRAGMENT_WAYS];

	/* By fragment id: the time until which a datagram with it may be one that has a stray. */
	u64 strays_until[PFQ_STRAY_HINTS];
};

/* @datagram is a hash. Times are in ns, and an entry lasts for @lifetime from when it was made. */
void pfq_fragments_remember(struct pfq_fragments *cache, u64 datagram, u64 value, u64 now);
bool pfq_fragments_recall(const struct pfq_fragments *cache, u64 datagram, u64 *value, u64 now,
			  u64 lifetime);

#endif
