/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_BASE_POOL_H
#define _PFQ_BASE_POOL_H

#include <linux/interrupt.h>
#include <linux/skbuff.h>

#include "compat/compat.h"
#include "compat/freestanding.h"

/*
 * One CPU's spare skbs, without buffers. They came from the kernel's own slab,
 * so a driver or the stack may free one as it would any other.
 */
struct pfq_pool {
	struct sk_buff **skbs;	/* a stack, on top of a NULL */
	struct sk_buff **top, **last;
	u64 hits, misses;
	unsigned int credit;	/* how many skbs senders may take: one for each they return */
	u8 *small;		/* the unused end of a page of small buffers */
	struct llist_head returned;	/* from where the pool cannot be used */
	struct tasklet_struct tasklet;
};

DECLARE_PER_CPU(struct pfq_pool, pfq_pools);

/* Placeholder pool that is always empty, so that building an skb needs no NULL test. */
extern struct pfq_pool pfq_no_pool;

/* The bytes of an skb that have its bits of ownership, its extensions and its packet type. */
static __always_inline u32 pfq_skb_bits(const struct sk_buff *skb)
{
	u32 bits;

	memcpy(&bits, (const u8 *)skb + CLONED_OFFSET, sizeof(bits));
	return bits;
}

/* With the constant @plain, also that it is addressed to another host, and has no page_pool. */
static __always_inline bool pfq_skb_owns_page(const struct sk_buff *skb, bool plain)
{
	static const struct sk_buff wanted = { .head_frag = 1, .pkt_type = PACKET_OTHERHOST };
	static const struct sk_buff kind = { .pkt_type = 7, PFQ_WITH_PP_RECYCLE };
	static const struct sk_buff owner = {
		.cloned = 1, .fclone = 3, .head_frag = 1, .pfmemalloc = 1,
#ifdef CONFIG_SKB_EXTENSIONS
		.active_extensions = U8_MAX,
#endif
	};
	u32 mask = pfq_skb_bits(&owner) | (plain ? pfq_skb_bits(&kind) : 0);

	BUILD_BUG_ON(PKT_TYPE_OFFSET - CLONED_OFFSET >= sizeof(mask));
	return (pfq_skb_bits(skb) & mask) == (pfq_skb_bits(&wanted) & mask);
}

/*
 * Nobody else can reach it, and freeing it would only release its pages. With the
 * constant @plain, it also has but one, which is no page_pool's, and is addressed to another host.
 */
static __always_inline bool pfq_pool_can_take(struct sk_buff *skb, bool plain)
{
	const struct skb_shared_info *shinfo = skb_shinfo(skb);

	BUILD_BUG_ON(offsetofend(struct skb_shared_info, PFQ_SHINFO_FLAGS) > sizeof(u64) ||
		     offsetofend(struct skb_shared_info, nr_frags) > sizeof(u64));
	/* A plain read folds into the comparison. A count of 1 is ours, so it cannot change. */
	return pfq_skb_owns_page(skb, plain) && data_race(skb->users.refs.counter) == 1 &&
	       !((unsigned long)skb->destructor | skb->_skb_refdst | skb_get_nfct(skb) |
		 (unsigned long)shinfo->frag_list |
		 (plain ? *(const u64 *)shinfo : shinfo->PFQ_SHINFO_FLAGS));
}

/* Where the page of address 0 would be, if the direct map reached that far. */
extern struct page *pfq_page_origin;

/* As virt_to_page(), which on x86 also allows for the kernel's image, where no buffer is. */
static __always_inline struct page *pfq_buffer_page(const void *data)
{
	if (IS_ENABLED(CONFIG_X86_64) && IS_ENABLED(CONFIG_SPARSEMEM_VMEMMAP))
		return pfq_page_origin + ((unsigned long)data >> PAGE_SHIFT);
	return virt_to_page(data);
}

/* Bits of the word that PageTail() and page_is_pfmemalloc() both read. */
#define PFQ_PAGE_TAIL		BIT(0)
#define PFQ_PAGE_PFMEMALLOC	BIT(1)

static __always_inline bool pfq_page_has(const struct page *page, unsigned long bits)
{
	return (unsigned long)page->lru.next & bits;
}

/* As virt_to_head_page(). */
static __always_inline struct page *pfq_buffer_head_page(const void *data)
{
	struct page *page = pfq_buffer_page(data);

	return unlikely(pfq_page_has(page, PFQ_PAGE_TAIL)) ? compound_head(page) : page;
}

/* As skb_free_frag(), without the call. */
static __always_inline void pfq_put_head(void *head)
{
	folio_put((struct folio *)pfq_buffer_head_page(head));
}

/* Consumes the skb. @polling is as for pfq_recycle_page(). */
static __always_inline void __pfq_pool_put(struct pfq_pool *pool, struct sk_buff *skb, bool polling)
{
	struct skb_shared_info *shinfo = skb_shinfo(skb);
	unsigned int i;

	if (unlikely(pool->top == pool->last || !pfq_pool_can_take(skb, false))) {
		napi_consume_skb(skb, 1);
		return;
	}
	for (i = 0; unlikely(i < shinfo->nr_frags); i++)
		__skb_frag_unref(&shinfo->frags[i], pfq_skb_recycles(skb));
	if (pfq_skb_recycles(skb))
		pfq_recycle_page(pfq_buffer_head_page(skb->head), polling);
	else
		pfq_put_head(skb->head);
	*++pool->top = skb;
}

/* Consumes the skb. */
static __always_inline void pfq_pool_put(struct pfq_pool *pool, struct sk_buff *skb)
{
	__pfq_pool_put(pool, skb, false);
}

/*
 * Consumes skbs as long as they are addressed to another host, as on a mirror port, and returns
 * how many that was. Only for a NAPI poll that has not yet completed.
 */
unsigned int pfq_pool_put_other_host(struct pfq_pool *pool, struct sk_buff **skbs,
				     unsigned int count);

/* As pfq_pool_put(), for an skb that PFQ has sent. */
static inline void pfq_pool_put_sent(struct pfq_pool *pool, struct sk_buff *skb)
{
	struct sk_buff **top = pool->top;

	pfq_pool_put(pool, skb);
	/* A full pool can spare one, whatever became of this. */
	if ((pool->top > top || top == pool->last) && pool->credit < pool->top - pool->skbs)
		pool->credit++;
}

/* As pfq_pool_put_sent() on an unshared skb, from any context. */
void pfq_pool_put_any(struct sk_buff *skb);

/* If this is true, pfq_pool_build() may be called once. */
static inline bool pfq_pool_has_spare(struct pfq_pool *pool)
{
	if (likely(*pool->top))
		return true;
	if (pool != &pfq_no_pool)
		pfq_count(&pool->misses, 1);
	return false;
}

/* Likewise for a sender, which may not drain the pool into a driver that returns nothing. */
static inline bool pfq_pool_lends_spare(struct pfq_pool *pool)
{
	if (!pool->credit)
		return false;
	pool->credit--;
	return pfq_pool_has_spare(pool);
}

/*
 * The whole words round those bytes of a constant. They become immediate operands, where
 * memset() or memcpy() would be a string instruction, which is slow to start.
 */
static __always_inline void pfq_stamp(void *to, const void *blank, size_t start, size_t end)
{
	size_t i;

	_Pragma("GCC unroll 32")
	for (i = start / sizeof(u64); i < DIV_ROUND_UP(end, sizeof(u64)); i++)
		((u64 *)to)[i] = ((const u64 *)blank)[i];
}

/*
 * Makes a spare skb what build_skb() would return, in half the instructions, if the buffer is
 * not from the emergency reserve. pfq_pool_init() checks that against the running kernel.
 */
static __always_inline void pfq_pool_wrap(struct sk_buff *skb, u8 *data, unsigned int size)
{
	static const struct skb_shared_info blank_shinfo;
	static const struct sk_buff blank = {
		.head_frag = true, .mac_header = U16_MAX, .transport_header = U16_MAX,
	};
	unsigned int room = SKB_WITH_OVERHEAD(size);
	struct skb_shared_info *shinfo = (struct skb_shared_info *)(data + room);

	/* The state between these two parts is clear, or the pool would not have taken the skb. */
	pfq_stamp(skb, &blank, 0, offsetof(struct sk_buff, _skb_refdst));
	pfq_stamp(skb, &blank, offsetof(struct sk_buff, len), offsetofend(struct sk_buff, tail));
	skb->head = data;
	skb->data = data;
	skb_set_end_offset(skb, room);
	skb->truesize = SKB_TRUESIZE(room);
	pfq_skb_set_alloc_cpu(skb);

	/* No further: a driver may read the XDP fields that it wrote after the count. */
	pfq_stamp(shinfo, &blank_shinfo, 0, offsetof(struct skb_shared_info, dataref));
	atomic_set(&shinfo->dataref, 1);
}

/* As napi_build_skb(), round a page fragment that was allocated with __GFP_NOMEMALLOC. */
static __always_inline struct sk_buff *pfq_pool_build_unmarked(struct pfq_pool *pool, void *data,
							       unsigned int size)
{
	struct sk_buff *skb = *pool->top;

	pfq_pool_wrap(skb, data, size);
	pool->top--;
	pfq_count(&pool->hits, 1);
	return skb;
}

/* Likewise round any, so that the host knows emergency memory however the skb reaches it. */
static __always_inline struct sk_buff *pfq_pool_build(struct pfq_pool *pool, void *data,
						      unsigned int size)
{
	struct sk_buff *skb = pfq_pool_build_unmarked(pool, data, size);
	struct page *page = pfq_buffer_page(data);

	if (!PFQ_PFMEMALLOC_IS_IN_LRU ||
	    unlikely(pfq_page_has(page, PFQ_PAGE_TAIL | PFQ_PAGE_PFMEMALLOC))) {
		OPTIMIZER_HIDE_VAR(page);	/* or the usual case loads the word for this one */
		skb_propagate_pfmemalloc(compound_head(page), skb);
	}
	return skb;
}

/* As napi_alloc_skb(), or NULL to leave it to the kernel. */
struct sk_buff *pfq_pool_alloc(struct pfq_pool *pool, struct net_device *dev, unsigned int headroom,
			       unsigned int len);

size_t pfq_pool_size(void);
int pfq_pool_init(void);
void pfq_pool_exit(void);

#endif
