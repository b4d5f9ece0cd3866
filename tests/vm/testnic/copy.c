// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Receiving without buffers: a frame of any length is copied into a new skb and new pages. */
#include "testnic.h"

#define FRAG_ORDER	3
#define HEAD_LEN	20	/* ends inside the IP header */
#define RESERVE_LEN	933	/* such a frame lands in a page of the emergency reserve */

struct sk_buff *testnic_copy_into(struct sk_buff *skb, const struct sk_buff *sent, int head_len)
{
	int at, len;

	if (!skb)
		return NULL;
	skb_copy_bits(sent, 0, skb_put(skb, head_len), head_len);
	for (at = head_len; at < sent->len; at += len) {
		struct page *page = dev_alloc_pages(FRAG_ORDER);

		if (!page)
			break;
		len = min_t(int, sent->len - at, PAGE_SIZE << FRAG_ORDER);
		skb_copy_bits(sent, at, page_address(page), len);
		skb_add_rx_frag(skb, skb_shinfo(skb)->nr_frags, page, 0, len,
				PAGE_SIZE << FRAG_ORDER);
	}
	/* Both come from the frame's length, so that a test can foresee them. */
	skb_record_rx_queue(skb, sent->len % QUEUES);
	testnic_stamp(skb, sent->len);
	return skb;
}

/* Every other buffer is the tail of a compound page, whose head alone has the mark. */
static struct sk_buff *copy_into_reserve(const struct sk_buff *sent)
{
	static unsigned int order;
	struct sk_buff *skb;
	struct page *page;

	order ^= 1;
	page = dev_alloc_pages(order);
	if (!page)
		return NULL;
	set_page_pfmemalloc(page);
	skb = napi_build_skb(page_address(page) + order * PAGE_SIZE, PAGE_SIZE);
	if (!skb) {
		put_page(page);
		return NULL;
	}
	skb_reserve(skb, NET_SKB_PAD);
	return testnic_copy_into(skb, sent, sent->len);
}

struct sk_buff *testnic_copy(struct napi_struct *napi, const struct sk_buff *sent)
{
	if (sent->len == RESERVE_LEN)
		return copy_into_reserve(sent);
	return testnic_copy_into(napi_alloc_skb(napi, 128), sent, min(sent->len, HEAD_LEN + 0U));
}
