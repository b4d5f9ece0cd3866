/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_TX_BUFFERS_H
#define _PFQ_TX_BUFFERS_H

#include <linux/mm.h>

#define PFQ_MAX_BUFFER_PAGES	512

/*
 * The pages that a lane cuts its frames from, oldest first. Each frame holds a
 * reference, so a page that only this holds is free to be cut again. That spares
 * the page allocator, which would also zero it.
 */
struct pfq_buffers {
	struct page *page;		/* the newest */
	u8 *next, *end;			/* what is left of it */
	unsigned int first, count;
	unsigned int most;
	struct page *pages[PFQ_MAX_BUFFER_PAGES];
};

bool pfq_buffers_turn_page(struct pfq_buffers *buffers);
void pfq_buffers_release(struct pfq_buffers *buffers);

/* A page fragment of at most a page, or NULL. It does not sleep. */
static __always_inline void *pfq_buffers_cut(struct pfq_buffers *buffers, unsigned int size)
{
	void *data;

	if (unlikely(size > buffers->end - buffers->next) && !pfq_buffers_turn_page(buffers))
		return NULL;
	data = buffers->next;
	buffers->next += size;
	page_ref_inc(buffers->page);
	return data;
}

#endif
