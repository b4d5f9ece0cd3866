// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "table.h"

const struct pfq_type_info pfq_types[PFQ_T_COUNT] = {
	[PFQ_T_NONE] = { PFQ_KIND_NUMBER, 0, 0, "nothing" },
#define PFQ_TYPE(name, kind, min, max, noun) \
	[PFQ_T_##name] = { PFQ_KIND_##kind, min, max, noun },
#include <linux/pfq_functions.def>
};

static const struct pfq_signature signatures[] = {
#define PFQ_FUNCTION(code, name, meaning, type, ...) \
	[code] = { type, { __VA_ARGS__ } },
#include <linux/pfq_functions.def>
};

const struct pfq_signature *pfq_op_signature(unsigned int op)
{
	if (op >= ARRAY_SIZE(signatures) || signatures[op].result == PFQ_T_NONE)
		return NULL;
	return &signatures[op];
}
