/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_OPS_TABLE_H
#define _PFQ_LANG_OPS_TABLE_H

#include "lang/packet/keys.h"

struct pfq_type_info {
	enum pfq_kind kind;
	u64 min, max;
	const char *name;
	const char *noun;
};

struct pfq_signature {
	u8 result;
	u8 arg[PFQ_MAX_ARGS];	/* then PFQ_T_NONE */
};

extern const struct pfq_type_info pfq_types[PFQ_T_COUNT];

static inline bool pfq_type_has_datum(enum pfq_type type)
{
	return pfq_types[type].kind >= PFQ_KIND_MAP;
}

/* Whether a plug-in's function may have these types. */
bool pfq_import_types_are_valid(u8 result, const u8 arg[PFQ_PLUGIN_ARGS]);

/* A 64-bit number that is two arguments. */
static inline u64 pfq_wide(const u32 *halves)
{
	return (u64)halves[1] << 32 | halves[0];
}

/* False for a division by 0. */
static inline bool pfq_compute(enum pfq_operator op, u64 left, u64 right, u64 *result)
{
	if (op >= PFQ_DIVIDE && !right)
		return false;
	*result = op == PFQ_PLUS ? left + right : op == PFQ_MINUS ? left - right :
		  op == PFQ_TIMES ? left * right : op == PFQ_DIVIDE ? left / right : left % right;
	return true;
}

/* NULL if there is no such instruction. */
const struct pfq_signature *pfq_op_signature(unsigned int op);

#endif
