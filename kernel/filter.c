// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "filter.h"

#include <linux/slab.h>
#include <linux/uaccess.h>

struct pfq_filter *pfq_filter_load(u64 address, u32 len, struct pfq_error *err)
{
	u32 copied = min_t(u32, len, PFQ_MAX_FILTER_INSNS);
	struct pfq_filter *filter;
	int ret = -EFAULT;

	if (!len)
		return NULL;
	filter = kvmalloc(struct_size(filter, insns, copied), GFP_KERNEL_ACCOUNT);
	if (!filter)
		return ERR_PTR(-ENOMEM);

	/* The verifier refuses an excessive length before it reads anything. */
	if (!copy_from_user(filter->insns, u64_to_user_ptr(address),
			    flex_array_size(filter, insns, copied)))
		ret = pfq_bpf_verify(filter->insns, len, err);
	if (ret) {
		kvfree(filter);
		return ERR_PTR(ret);
	}
	return filter;
}

static void release(struct pfq_retired *retired)
{
	kvfree(container_of(retired, struct pfq_filter, retired));
}

void pfq_filter_install(struct pfq_filter __rcu **place, struct pfq_filter *filter)
{
	struct pfq_filter *old = pfq_config_replace(*place, filter);

	if (old)
		pfq_config_retire(&old->retired, release);
	else if (filter)
		pfq_config_wait_at_unlock();
}
