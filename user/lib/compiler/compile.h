/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_COMPILE_H
#define PFQ_COMPILE_H

#include <linux/pfq_lang.h>
#include <stdint.h>

struct pfq_compiled {
	struct pfq_code *code; /* the caller frees it */
	uint32_t size;
};

int pfq_compile(const char *text, struct pfq_compiled *compiled);

#endif
