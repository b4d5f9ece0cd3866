/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_PROGRAM_H
#define _PFQ_PROGRAM_H

#include "config.h"
#include "lang/verify.h"

struct pfq_program {
	struct pfq_verified verified;
	struct pfq_code *code;
	struct pfq_retired retired;
};

/* NULL for a length of 0. */
struct pfq_program *pfq_program_load(u64 address, u32 len, struct pfq_error *err);

/* For one that was never installed. */
void pfq_program_free(struct pfq_program *program);

void pfq_program_install(struct pfq_program __rcu **place, struct pfq_program *program);

static inline bool pfq_program_uses_host(const struct pfq_program *program)
{
	return program && program->verified.uses_host;
}

#endif
