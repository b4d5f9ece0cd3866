/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_FUNCTION_H
#define _PFQ_LANG_FUNCTION_H

#include "run.h"

/*
 * Begins the code of a function of the table. All of them are inlined into the
 * interpreter. The result chooses the jump: an action fails to drop the packet.
 */
#define PFQ_DEFINE(name)								\
	static __always_inline bool pfq_fn_##name(struct pfq_machine *m __maybe_unused,	\
			const struct pfq_context *context __maybe_unused,		\
			const struct pfq_insn *insn __maybe_unused)

static inline const struct pfq_headers *pfq_headers(struct pfq_machine *m)
{
	return pfq_parser_headers(&m->parser);
}

#endif
