/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A later fragment has none of the headers by which its first was judged, so what an instruction
 * did to the first one's outcome is done to it too.
 */
#ifndef _PFQ_LANG_OPS_FOLLOW_H
#define _PFQ_LANG_OPS_FOLLOW_H

#include "lang/ops/machine.h"

static inline void pfq_get_outcome(const struct pfq_machine *m, const struct pfq_desc *d,
				   struct pfq_outcome *outcome)
{
	size_t i = d - m->descs;
	unsigned int n;

	outcome->verdict = d->verdict;
	outcome->to_host = m->to_host >> i & 1;
	outcome->destinations = 0;
	for (n = 0; n < m->program->forwards; n++)
		outcome->destinations |= (m->forwards[n] >> i & 1) << n;
}

/* Remembers, for that instruction, how the packet's outcome differs from @before. */
void pfq_follow_lead(const struct pfq_machine *m, const struct pfq_insn *insn,
		     const struct pfq_desc *d, const struct pfq_headers *first,
		     const struct pfq_outcome *before, bool passed);

/* For a first fragment that leads nowhere, but may have the id of one that did. */
void pfq_follow_forget(const struct pfq_machine *m, const struct pfq_insn *insn,
		       const struct pfq_headers *first);

/* If the first fragment is remembered, changes the outcome and sets @passed. */
bool pfq_follow(struct pfq_machine *m, const struct pfq_insn *insn, struct pfq_desc *d,
		bool *passed);

#endif
