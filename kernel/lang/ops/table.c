// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lang/ops/table.h"

const struct pfq_type_info pfq_types[PFQ_T_COUNT] = {
	[PFQ_T_NONE] = { PFQ_KIND_NUMBER, 0, 0, "NONE", "nothing" },
#define PFQ_TYPE(name, kind, min, max, noun) \
	[PFQ_T_##name] = { PFQ_KIND_##kind, min, max, #name, noun },
#include <linux/pfq_functions.def>
};

static const struct pfq_signature signatures[] = {
#define PFQ_FUNCTION(code, name, meaning, type, ...) \
	[code] = { type, { __VA_ARGS__ } },
#define PFQ_STEP(code, name, ...) PFQ_FUNCTION(code, name, "", __VA_ARGS__)
#include <linux/pfq_functions.def>
};

const struct pfq_signature *pfq_op_signature(unsigned int op)
{
	if (op >= ARRAY_SIZE(signatures) || signatures[op].result == PFQ_T_NONE)
		return NULL;
	return &signatures[op];
}

bool pfq_import_types_are_valid(u8 result, const u8 arg[PFQ_PLUGIN_ARGS])
{
	unsigned int i;

	for (i = 0; i < PFQ_PLUGIN_ARGS; i++) {
		if (arg[i] != PFQ_T_NONE && arg[i] != PFQ_T_NUMBER && arg[i] != PFQ_T_PORT &&
		    arg[i] != PFQ_T_OFFSET && arg[i] != PFQ_T_TEXT)
			return false;
		if (i && arg[i] != PFQ_T_NONE && arg[i - 1] == PFQ_T_NONE)
			return false;
	}
	return result == PFQ_T_ACTION || result == PFQ_T_PREDICATE || result == PFQ_T_PROPERTY;
}
