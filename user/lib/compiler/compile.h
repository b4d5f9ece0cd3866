/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_COMPILE_H
#define PFQ_COMPILE_H

#include <linux/pfq_lang.h>
#include <stdint.h>

struct pfq_compiled {
	struct pfq_code *code; /* the caller frees it */
	uint32_t size;
	const struct pfq_set_spec *sets[PFQ_MAX_SETS]; /* in the code, by index; then null */
};

/* It reads no file. */
int pfq_compile(const char *text, struct pfq_compiled *compiled);

/* As pfq_check_program(), but it reads no file either. */
int pfq_check_text(const char *text);

/*
 * Puts the folder of @file before each relative path of a set, so that the program means the same
 * from anywhere. If it does, it frees *@text and points it at the result.
 */
int pfq_anchor_paths(char **text, const char *file);

#endif
