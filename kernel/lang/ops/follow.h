/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A later fragment has none of the headers by which its first was judged, so what an instruction
 * did to the first one's outcome is done to it too.
 */
#ifndef _PFQ_LANG_OPS_FOLLOW_H
#define _PFQ_LANG_OPS_FOLLOW_H

#include "lang/ops/machine.h"

/* Who uses an entry of the fragment cache. Steering goes by its keys, which are below these. */
enum {
	PFQ_FOR_MAPS = PFQ_KEY_SYMMETRIC,
	PFQ_FOR_PORTS,
	PFQ_FOR_ORDER,
	PFQ_FOR_SHARES,
	PFQ_FOR_OUTCOMES,	/* and up */
};

/* An entry is for the datagram of fragment @h, and for the running program alone. */
void pfq_remember(const struct pfq_machine *m, const struct pfq_headers *h, u32 user, u64 value);
bool pfq_recall(const struct pfq_machine *m, const struct pfq_headers *h, u32 user, u64 *value);

/*
 * As soon as a later fragment has missed its first. pfq_keep_together() skips other datagrams, if
 * the program steers in one place only.
 */
void pfq_announce_stray(const struct pfq_machine *m, const struct pfq_headers *h);

/* Before the program runs on these fragments: gives each later one the ports of its first. */
void pfq_inherit_ports(struct pfq_machine *m, u64 packets);

/*
 * After the program has passed these fragments: the rest of a stray's datagram gets its hash. If
 * another CPU has steered the first fragment meanwhile, the stray gets the hash of that.
 */
void pfq_keep_together(const struct pfq_machine *m, u64 packets);

static inline void pfq_get_outcome(const struct pfq_machine *m, size_t i,
				   struct pfq_outcome *outcome)
{
	unsigned int n;

	outcome->verdict = m->descs[i].verdict;
	outcome->to_host = m->to_host >> i & 1;
	outcome->dedup = 0;
	outcome->is_copy = false;
	outcome->destinations = 0;
	if (unlikely(m->deduped >> i & 1)) {
		outcome->dedup = m->dedups[i] + 1;
		outcome->is_copy = m->copies >> i & 1;
	}
	for (n = 0; n < m->program->forwards; n++)
		outcome->destinations |= (m->forwards[n] >> i & 1) << n;
}

/* Remembers, for that instruction, how packet @i's outcome differs from @before. */
void pfq_follow_lead(const struct pfq_machine *m, const struct pfq_insn *insn, size_t i,
		     const struct pfq_headers *first, const struct pfq_outcome *before,
		     bool passed);

/* For a first fragment that is no tunnel, so that the rest have no outcome to follow. */
void pfq_follow_nowhere(const struct pfq_machine *m, const struct pfq_insn *insn,
			const struct pfq_headers *first);

/* If the first fragment is remembered, changes the outcome and sets @passed. */
bool pfq_follow(struct pfq_machine *m, const struct pfq_insn *insn, size_t i, bool *passed);

#endif
