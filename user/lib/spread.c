// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "spread.h"

#include <stdlib.h>

#include "compiler/compile.h"
#include "engine/flat_frame.h"
#include "error.h"
#include "lang/run.h"
#include "lang/verify.h"

struct pfq_spread {
	struct pfq_compiled compiled;
	struct pfq_verified program;
	struct pfq_desc desc;
	struct pfq_machine machine;
	struct pfq_local local;
	struct pfq_shared shared;
};

int pfq_spread_create(struct pfq_spread **spread)
{
	struct pfq_spread *made = calloc(1, sizeof(*made));
	struct pfq_error error;

	if (!made)
		return pfq_fail(ENOMEM, "out of memory");

	const int result = pfq_compile("steer_flow", &made->compiled) ?:
				   pfq_verify(made->compiled.code, made->compiled.size,
					      &made->program, &error);

	if (result < 0) {
		pfq_spread_destroy(made);
		return result;
	}
	pfq_key_expand(&made->shared.key, 1);
	made->machine.descs = &made->desc;
	made->machine.program = &made->program;
	made->machine.shared = &made->shared;
	made->machine.local = &made->local;
	*spread = made;
	return 0;
}

void pfq_spread_destroy(struct pfq_spread *spread)
{
	if (spread)
		free(spread->compiled.code);
	free(spread);
}

unsigned int pfq_spread_pick(struct pfq_spread *spread, const void *frame, uint32_t len,
			     unsigned int lanes)
{
	struct pfq_desc *desc = &spread->desc;

	desc->frame = pfq_flat_frame(frame, len, len);
	pfq_parse_outer(desc, 1, &spread->machine.parsed);
	pfq_start_verdicts(desc, 1, 0);
	pfq_run(&spread->machine, 1);
	return (unsigned int)((uint64_t)desc->verdict.labels.hash * lanes >> 32);
}
