/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_VERIFY_H
#define _PFQ_LANG_VERIFY_H

#include "lang/ops/program.h"

#define PFQ_MAX_CODE_SIZE                                                                   \
	(sizeof(struct pfq_code) + PFQ_MAX_INSNS * sizeof(struct pfq_insn) + PFQ_MAX_DATA + \
	 PFQ_MAX_TEXT)

/* @code is aligned to 8 bytes and must not change afterwards. */
int pfq_verify(const struct pfq_code *code, size_t size, struct pfq_verified *out,
	       struct pfq_error *err);

/* Whether two programs do the same, however their text was written. */
bool pfq_verified_equal(const struct pfq_verified *a, const struct pfq_verified *b);

#endif
