/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_TABLE_H
#define _PFQ_LANG_TABLE_H

#include "base.h"

#include <linux/pfq_lang.h>

/* What a type is made from. Types of one kind differ only in the values they allow. */
enum pfq_kind {
	PFQ_KIND_ACTION,
	PFQ_KIND_PREDICATE,
	PFQ_KIND_NUMBER,
};

struct pfq_type_info {
	enum pfq_kind kind;
	u64 min, max;
	const char *noun;
};

struct pfq_signature {
	u8 result;
	u8 arg[PFQ_MAX_ARGS];	/* then PFQ_T_NONE */
};

extern const struct pfq_type_info pfq_types[PFQ_T_COUNT];

/* NULL if there is no such instruction. */
const struct pfq_signature *pfq_op_signature(unsigned int op);

#endif
