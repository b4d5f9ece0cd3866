/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_STATE_FRAGMENTS_H
#define _PFQ_LANG_STATE_FRAGMENTS_H

#include "lang/packet/hash.h"

#define PFQ_FRAGMENT_SETS	1024
#define PFQ_FRAGMENT_WAYS	8

/* What became of recent first fragments, for the later ones to follow. */
struct pfq_fragments {
	struct pfq_fragment {
		u64 check;	/* the datagram's hash, XORed with @value */
		u64 value;
	} set[PFQ_FRAGMENT_SETS][PFQ_FRAGMENT_WAYS];
};

/* Names the datagram of a fragment, for the instruction numbered @user. */
u64 pfq_fragment_datagram(const struct pfq_key *key, const struct pfq_headers *h, u32 user);

void pfq_fragments_remember(struct pfq_fragments *cache, u64 datagram, u64 value);
bool pfq_fragments_recall(const struct pfq_fragments *cache, u64 datagram, u64 *value);

#endif
