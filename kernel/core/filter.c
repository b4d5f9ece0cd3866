// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "core/filter.h"

#include <linux/filter.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "lang/packet/bpf.h"

struct owned_filter {
	struct pfq_filter filter;
	struct pfq_retired retired;
	struct pfq_charge charge;
	struct sock_filter insns[];
};

static struct owned_filter *owner_of(struct pfq_filter *filter)
{
	return container_of(filter, struct owned_filter, filter);
}

struct pfq_filter *pfq_filter_load(const struct file *payer, u64 address, u32 len,
				   struct pfq_error *err)
{
	u32 copied = min_t(u32, len, PFQ_MAX_FILTER_INSNS);
	struct owned_filter *owned;
	int ret;

	if (!len)
		return NULL;
	owned = kvzalloc(struct_size(owned, insns, copied), GFP_KERNEL_ACCOUNT);
	if (!owned)
		return ERR_PTR(-ENOMEM);
	owned->filter = (struct pfq_filter){ owned->insns, copied };
	ret = pfq_charge(&owned->charge, payer,
			 pfq_as_allocated(struct_size(owned, insns, copied)), err);
	if (!ret && copy_from_user(owned->insns, u64_to_user_ptr(address),
				   flex_array_size(owned, insns, copied)))
		ret = -EFAULT;

	/* The verifier refuses an excessive length before it reads anything. */
	ret = ret ?: pfq_bpf_verify(owned->insns, len, err);
	if (ret) {
		pfq_filter_free(&owned->filter);
		return ERR_PTR(ret);
	}
	owned->filter.with_tag = pfq_bpf_expects_tag(owned->insns, len);
	return &owned->filter;
}

void pfq_filter_free(struct pfq_filter *filter)
{
	if (!filter)
		return;
	pfq_uncharge(&owner_of(filter)->charge);
	kvfree(owner_of(filter));
}

bool pfq_filter_equal(const struct pfq_filter *a, const struct pfq_filter *b)
{
	return a->len == b->len && !memcmp(a->insns, b->insns, a->len * sizeof(*a->insns));
}

static bool accepts(const struct sock_filter *insn)
{
	return insn->code == (BPF_RET | BPF_K) && insn->k;
}

bool pfq_filter_accepts_all(const struct pfq_filter *filter)
{
	return !filter || accepts(filter->insns);
}

bool pfq_filter_alike(const struct pfq_filter *a, const struct pfq_filter *b)
{
	u32 pc;

	for (pc = 0; a->len == b->len && pc < a->len; pc++)
		if (memcmp(&a->insns[pc], &b->insns[pc], sizeof(*a->insns)) &&
		    !(accepts(&a->insns[pc]) && accepts(&b->insns[pc])))
			return false;
	return a->len == b->len;
}

static void release(struct pfq_retired *retired)
{
	pfq_filter_free(&container_of(retired, struct owned_filter, retired)->filter);
}

int pfq_filter_install(struct pfq_filter __rcu **place, struct pfq_filter *filter,
		       const struct file *payer, struct pfq_error *err)
{
	struct pfq_filter *old = pfq_config_dereference(*place);
	const struct pfq_charge *replaced = old ? &owner_of(old)->charge : NULL;
	int ret = 0;

	if (filter)
		ret = pfq_charge_insns(&owner_of(filter)->charge, replaced, payer, filter->len,
				       err);
	if (ret)
		return ret;
	rcu_assign_pointer(*place, filter);
	if (old)
		pfq_config_retire(&owner_of(old)->retired, release);
	else if (filter)
		pfq_config_wait_at_unlock();
	return 0;
}
