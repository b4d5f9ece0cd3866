// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "tx/buffers.h"

static struct page *take_oldest(struct pfq_buffers *buffers)
{
	struct page *page = buffers->pages[buffers->first];

	buffers->first = (buffers->first + 1) % PFQ_MAX_BUFFER_PAGES;
	buffers->count--;
	return page;
}

bool pfq_buffers_turn_page(struct pfq_buffers *buffers)
{
	struct page *page;

	if (buffers->count && page_ref_count(buffers->pages[buffers->first]) == 1) {
		/* Pairs with the last frame's put_page(): its owner has finished reading. */
		smp_acquire__after_ctrl_dep();
		page = take_oldest(buffers);
	} else {
		page = alloc_page(GFP_ATOMIC | __GFP_NOMEMALLOC | __GFP_NOWARN);
		if (!page)
			return false;
		if (buffers->count == buffers->most)
			put_page(take_oldest(buffers));
	}
	buffers->pages[(buffers->first + buffers->count++) % PFQ_MAX_BUFFER_PAGES] = page;
	buffers->page = page;
	buffers->next = page_address(page);
	buffers->end = buffers->next + PAGE_SIZE;
	return true;
}

void pfq_buffers_release(struct pfq_buffers *buffers)
{
	while (buffers->count)
		put_page(take_oldest(buffers));
}
