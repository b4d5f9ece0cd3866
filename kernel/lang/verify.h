/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_VERIFY_H
#define _PFQ_LANG_VERIFY_H

#include "table.h"

#define PFQ_MAX_CODE_SIZE                                                                   \
	(sizeof(struct pfq_code) + PFQ_MAX_INSNS * sizeof(struct pfq_insn) + PFQ_MAX_DATA + \
	 PFQ_MAX_TEXT)

/* Code that is safe to run. It points into the bytes that were verified. */
struct pfq_verified {
	const struct pfq_insn *insns;
	const u8 *data;
	u32 nr_insns;
	u32 data_len;
	bool uses_host;
	bool only_steer_flow;
};

/* @code is aligned to 8 bytes and must not change afterwards. */
int pfq_verify(const struct pfq_code *code, size_t size, struct pfq_verified *out,
	       struct pfq_error *err);

/* Whether two programs do the same, however their text was written. */
bool pfq_verified_equal(const struct pfq_verified *a, const struct pfq_verified *b);

#endif
