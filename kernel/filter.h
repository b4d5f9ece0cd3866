/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_FILTER_H
#define _PFQ_FILTER_H

#include "config.h"
#include "lang/bpf.h"

struct pfq_filter {
	struct pfq_retired retired;
	struct sock_filter insns[];
};

/* NULL for a length of 0. Until it is installed, free it with kvfree(). */
struct pfq_filter *pfq_filter_load(u64 address, u32 len, struct pfq_error *err);

void pfq_filter_install(struct pfq_filter __rcu **place, struct pfq_filter *filter);

#endif
