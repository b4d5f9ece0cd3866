// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Receiving as a card does: into buffers of a page each, which XDP sees before there is an skb. */
#include "testnic.h"

#include <linux/bpf.h>
#ifdef HAVE_PAGE_POOL_NAPI
#include <net/page_pool/helpers.h>
#else
#include <net/page_pool.h>
#endif

enum kind {
	NONE,		/* see copy.c; with xdp=1, as the next */
	OWN_PAGES,	/* that the driver reuses once it alone holds them (igb) */
	POOL_PAGES,	/* from a page_pool (bnxt with XDP) */
	POOL_HALVES,	/* two to a page of a page_pool (iavf) */
};

static unsigned int buffers;
module_param(buffers, uint, 0444);
MODULE_PARM_DESC(buffers, "Where buffers come from, as enum kind numbers them");

static bool copy_break;
module_param(copy_break, bool, 0444);
MODULE_PARM_DESC(copy_break, "A frame's start is copied to an ordinary skb (bnxt, mlx5)");

static unsigned int pool_pages;
module_param(pool_pages, uint, 0444);
MODULE_PARM_DESC(pool_pages, "How many pages the page_pool has had to allocate");

#define RING_SIZE	256
#define HEAD_LEN	2048U
#define COPIED_LEN	128U

static struct page *own_pages[RING_SIZE];
static unsigned int next_page;
static struct page_pool *pool;

bool testnic_has_buffers(void)
{
	return buffers != NONE || testnic_xdp;
}

int testnic_buffers_start(void)
{
	struct page_pool_params params = {
		.order = buffers == POOL_HALVES,
		.pool_size = RING_SIZE,
		.nid = first_online_node,	/* or it frees its pages when the poll moves */
#ifdef HAVE_PAGE_POOL_NAPI
		.napi = &testnic.napi,
#endif
#ifdef PP_FLAG_PAGE_FRAG
		.flags = buffers == POOL_HALVES ? PP_FLAG_PAGE_FRAG : 0,
#endif
	};
	struct page_pool *made;

#ifndef HAVE_PP_RECYCLE
	if (buffers >= POOL_PAGES)
		return -EOPNOTSUPP;
#endif
	made = buffers >= POOL_PAGES ? page_pool_create(&params) : NULL;
	if (IS_ERR(made))
		return PTR_ERR(made);
	pool = made;
	return 0;
}

void testnic_buffers_stop(void)
{
	unsigned int i;

	page_pool_destroy(pool);
	for (i = 0; i < RING_SIZE; i++) {
		if (own_pages[i])
			put_page(own_pages[i]);
		own_pages[i] = NULL;
	}
}

static struct page *take_own_page(void)
{
	struct page **page = &own_pages[next_page++ % RING_SIZE];

	if (!*page || page_ref_count(*page) != 1) {
		if (*page)
			put_page(*page);
		*page = dev_alloc_page();
	}
	if (*page)
		page_ref_inc(*page);
	return *page;
}

static void *take_buffer(void)
{
	unsigned int offset = 0;
	struct page *page;

	if (!pool)
		page = take_own_page();
	else if (buffers == POOL_HALVES)
		page = page_pool_dev_alloc_frag(pool, &offset, PAGE_SIZE);
	else
		page = page_pool_dev_alloc_pages(pool);
	if (pool)
		pool_pages = pool->pages_state_hold_cnt;
	return page ? page_address(page) + offset : NULL;
}

static void put_buffer(void *buffer)
{
	if (pool)
		page_pool_recycle_direct(pool, virt_to_head_page(buffer));
	else
		page_ref_dec(virt_to_page(buffer));
}

static unsigned int count_frags(struct xdp_buff *xdp)
{
	return xdp_buff_has_frags(xdp) ? xdp_get_shared_info_from_buff(xdp)->nr_frags : 0;
}

void testnic_buffers_release(struct xdp_buff *xdp)
{
	unsigned int i;

	for (i = 0; i < count_frags(xdp); i++)
		put_buffer(skb_frag_address(&xdp_get_shared_info_from_buff(xdp)->frags[i]));
	put_buffer(xdp->data_hard_start);
}

/* Past the end of the frame comes its trailer. */
static void write_part(u8 *to, const struct sk_buff *sent, unsigned int at, unsigned int len)
{
	unsigned int of_frame = at < sent->len ? min(len, sent->len - at) : 0;

	if (of_frame)
		skb_copy_bits(sent, at, to, of_frame);
	if (of_frame < len)
		memset(to + of_frame, 0xee, len - of_frame);
}

static bool add_frag(struct xdp_buff *xdp, const struct sk_buff *sent, unsigned int at,
		     unsigned int len)
{
	struct skb_shared_info *shinfo = xdp_get_shared_info_from_buff(xdp);
	u8 *buffer = count_frags(xdp) < MAX_SKB_FRAGS ? take_buffer() : NULL;
	struct page *page;
	skb_frag_t *frag;

	if (!buffer)
		return false;
#ifdef HAVE_XDP_FRAGS
	if (!xdp_buff_has_frags(xdp)) {
		xdp_buff_set_frags_flag(xdp);
		shinfo->nr_frags = 0;
		shinfo->xdp_frags_size = 0;
	}
	shinfo->xdp_frags_size += len;
#endif
	write_part(buffer, sent, at, len);
	page = virt_to_head_page(buffer);
	frag = &shinfo->frags[shinfo->nr_frags++];
#ifdef HAVE_PAGE_POOL_NAPI
	skb_frag_fill_page_desc(frag, page, buffer - (u8 *)page_address(page), len);
#else
	*frag = (skb_frag_t){ page, len, buffer - (u8 *)page_address(page) };
#endif
	return true;
}

/* False, with nothing held, if the frame does not fit or there is no memory. */
bool testnic_buffers_fill(struct xdp_buff *xdp, const struct sk_buff *sent, unsigned int trailer)
{
	bool empty_head = testnic_wants_empty_head();
	unsigned int len = sent->len + trailer;
	unsigned int at = empty_head ? 0 : min(len, HEAD_LEN);
	void *head = take_buffer();

	if (!head)
		return false;
	xdp_init_buff(xdp, PAGE_SIZE, &testnic.rxq);
	xdp_prepare_buff(xdp, head, XDP_PACKET_HEADROOM, at, false);
	/* What is in an empty head must not pass for the frame's address. */
	if (empty_head)
		eth_broadcast_addr(xdp->data);
	write_part(xdp->data, sent, 0, at);
	for (; at < len; at += PAGE_SIZE) {
		if (!add_frag(xdp, sent, at, min_t(unsigned int, len - at, PAGE_SIZE))) {
			testnic_buffers_release(xdp);
			return false;
		}
	}
	return true;
}

static void attach(struct sk_buff *skb, void *data, unsigned int len)
{
	struct page *page = virt_to_head_page(data);

	skb_add_rx_frag(skb, skb_shinfo(skb)->nr_frags, page, data - page_address(page), len,
			PAGE_SIZE);
}

static struct sk_buff *copy_head(struct xdp_buff *xdp)
{
	unsigned int len = xdp->data_end - xdp->data, copied = min(len, COPIED_LEN);
	struct sk_buff *skb = napi_alloc_skb(&testnic.napi, COPIED_LEN);

	if (!skb)
		return NULL;
	skb_put_data(skb, xdp->data, copied);
	if (copied < len)
		attach(skb, xdp->data + copied, len - copied);
	else
		put_buffer(xdp->data);
	return skb;
}

static struct sk_buff *wrap_head(struct xdp_buff *xdp)
{
	const skb_frag_t *frags = xdp_get_shared_info_from_buff(xdp)->frags;
	unsigned int i, nr_frags = count_frags(xdp);
	struct sk_buff *skb = napi_build_skb(xdp->data_hard_start, PAGE_SIZE);

	if (!skb)
		return NULL;
	skb_reserve(skb, xdp->data - xdp->data_hard_start);
	__skb_put(skb, xdp->data_end - xdp->data);
	for (i = 0; i < nr_frags; i++)
		attach(skb, skb_frag_address(&frags[i]), skb_frag_size(&frags[i]));
	return skb;
}

/* Consumes the buffers. */
struct sk_buff *testnic_buffers_to_skb(struct xdp_buff *xdp, unsigned int trailer)
{
	struct sk_buff *skb;

	skb = copy_break && !xdp_buff_has_frags(xdp) ? copy_head(xdp) : wrap_head(xdp);
	if (!skb) {
		testnic_buffers_release(xdp);
		return NULL;
	}
	if (pool)
		skb_mark_for_recycle(skb);
	skb_record_rx_queue(skb, 0);
	if (!pskb_may_pull(skb, ETH_HLEN) || (trailer && pskb_trim(skb, skb->len - trailer))) {
		kfree_skb(skb);
		return NULL;
	}
	return skb;
}
