/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_BASE_QUEUE_H
#define _PFQ_BASE_QUEUE_H

#include "base/charge.h"

/* Memory that a process has lent to the kernel: pinned, charged and mapped. */
struct pfq_queue {
	void *memory;
	u64 size;
	u64 page_size;		/* of the smallest page under it */
	u8 **huge_pages;	/* as in struct pfq_ring */
	struct page **pages;
	struct mm_struct *mm;
	struct pfq_charge charge;
};

struct pfq_queue *pfq_queue_pin(const struct file *file, u64 address, u64 size,
				struct pfq_error *err);
void pfq_queue_unpin(struct pfq_queue *queue);

#endif
