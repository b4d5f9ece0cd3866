/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CORE_FILTER_H
#define _PFQ_CORE_FILTER_H

#include "base/charge.h"
#include "base/config.h"
#include "core/target.h"

/* NULL for a length of 0. */
struct pfq_filter *pfq_filter_load(const struct file *payer, u64 address, u32 len,
				   struct pfq_error *err);
void pfq_filter_free(struct pfq_filter *filter);
bool pfq_filter_equal(const struct pfq_filter *a, const struct pfq_filter *b);

/* True for NULL too. */
bool pfq_filter_accepts_all(const struct pfq_filter *filter);

/* As pfq_filter_equal(), whatever length they keep of a frame. */
bool pfq_filter_alike(const struct pfq_filter *a, const struct pfq_filter *b);

/* If this fails, the filter is still the caller's. */
int pfq_filter_install(struct pfq_filter __rcu **place, struct pfq_filter *filter,
		       const struct file *payer, struct pfq_error *err);

#endif
