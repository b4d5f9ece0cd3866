/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_BASE_CHARGE_H
#define _PFQ_BASE_CHARGE_H

#include <linux/fs.h>
#include <linux/log2.h>
#include <linux/pgtable.h>

#include "compat/freestanding.h"

/* What something takes from the host, on the account of the user who opened a socket. */
struct pfq_charge {
	struct pfq_account *account;	/* NULL if nothing is charged */
	u64 size;			/* of memory that cannot be reclaimed */
	u64 insns;			/* that a packet may have to go through */
	bool thread;
};

/* Sets the size of the charge, which begins zeroed, or else leaves it as it was. */
int pfq_charge(struct pfq_charge *charge, const struct file *payer, u64 size,
	       struct pfq_error *err);

/* Likewise for code that has a size and is about to run, in place of @replaced unless NULL. */
int pfq_charge_insns(struct pfq_charge *charge, const struct pfq_charge *replaced,
		     const struct file *payer, u64 insns, struct pfq_error *err);

/* Adds a kernel thread to a charge that has a size. */
int pfq_charge_thread(struct pfq_charge *charge, const struct file *payer, struct pfq_error *err);
void pfq_uncharge(struct pfq_charge *charge);

/* A lock for each user, so one whose cgroup throttles allocations keeps no other waiting. */
int pfq_turn_take(struct pfq_charge *turn, const struct file *payer, struct pfq_error *err);
void pfq_turn_end(struct pfq_charge *turn);

/* The most that kvmalloc() takes for that many bytes. */
static inline u64 pfq_as_allocated(u64 size)
{
	return size < PMD_SIZE ? roundup_pow_of_two(size ?: 1) : ALIGN(size, PMD_SIZE);
}

/* As kvzalloc_node(), for a size that a user chose. If it is too large, nobody is killed for it. */
void *pfq_alloc_large(u64 size, int node);

/* For a request's buffer, which a slow user page or a lock can keep for long. Or an ERR_PTR. */
void *pfq_buffer_alloc(struct pfq_charge *charge, const struct file *payer, size_t size,
		       struct pfq_error *err);
void pfq_buffer_free(struct pfq_charge *charge, void *buffer);

#endif
