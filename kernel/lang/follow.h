/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_FOLLOW_H
#define _PFQ_LANG_FOLLOW_H

#include "run.h"

/*
 * A later fragment has none of the headers by which its first was judged, so
 * what an instruction did to the first one's verdict is done to it too. @user
 * tells apart the instructions that do this, in this program and in others.
 */
static inline u32 pfq_follow_user(const struct pfq_context *context, const struct pfq_insn *insn)
{
	return pfq_scramble(context->program->identity + (insn - context->program->insns));
}

/* Remembers how the machine's verdict differs from @before. */
void pfq_follow_lead(const struct pfq_machine *m, const struct pfq_context *context,
		     const struct pfq_headers *first, u32 user, const struct pfq_verdict *before,
		     bool passed);

/* For a first fragment that leads nowhere, but may have the id of one that did. */
void pfq_follow_forget(const struct pfq_context *context, const struct pfq_headers *first,
		       u32 user);

/* If the first fragment is remembered, changes the verdict and sets @passed. */
bool pfq_follow(struct pfq_machine *m, const struct pfq_context *context,
		const struct pfq_headers *later, u32 user, bool *passed);

static inline void pfq_count_stray(const struct pfq_context *context)
{
	WRITE_ONCE(context->local->stray_fragments, context->local->stray_fragments + 1);
}

#endif
