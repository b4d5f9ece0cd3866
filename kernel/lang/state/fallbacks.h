/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Counts the packets that steering could place only by their address pair or their MAC pair. */
#ifndef _PFQ_LANG_STATE_FALLBACKS_H
#define _PFQ_LANG_STATE_FALLBACKS_H

#include "compat/freestanding.h"

#define PFQ_FALLBACK_CAUSES	16
#define PFQ_FALLBACK_SHIFT	17		/* of the count, above the cause */
#define PFQ_BY_PROTOCOL		0x10000		/* marks an IP protocol, not an EtherType */

/* One CPU's. A new cause replaces the rarest, whose packets then count only in the total. */
struct pfq_fallbacks {
	u64 total;
	u64 causes[PFQ_FALLBACK_CAUSES];	/* each in one word, so that readers see it whole */
};

static inline u32 pfq_fallback_cause(u64 word)
{
	return word % BIT_ULL(PFQ_FALLBACK_SHIFT);
}

static inline void pfq_fallbacks_count(struct pfq_fallbacks *fallbacks, u32 cause)
{
	u64 *word, *rarest = fallbacks->causes;

	pfq_count(&fallbacks->total, 1);
	for (word = rarest; word < fallbacks->causes + PFQ_FALLBACK_CAUSES; word++) {
		if (pfq_fallback_cause(*word) == cause) {
			pfq_count(word, BIT_ULL(PFQ_FALLBACK_SHIFT));
			return;
		}
		if (*word < *rarest)
			rarest = word;
	}
	WRITE_ONCE(*rarest, BIT_ULL(PFQ_FALLBACK_SHIFT) | cause);
}

#endif
