/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_POOL_H
#define _PFQ_POOL_H

#include <linux/interrupt.h>
#include <linux/skbuff.h>

#include "counter.h"

/*
 * One CPU's spare skbs, without buffers. They came from the kernel's own slab,
 * so a driver or the stack may free one as it would any other.
 */
struct pfq_pool {
	struct sk_buff **skbs;
	unsigned int count;
	unsigned int size;
	u64 hits, misses;
	u8 *small;		/* the unused end of a page of small buffers */
	struct llist_head returned;	/* from where the pool cannot be used */
	struct tasklet_struct tasklet;
};

DECLARE_PER_CPU(struct pfq_pool, pfq_pools);

/* Nobody else can reach it, and freeing it would only release its pages. */
static __always_inline bool pfq_pool_can_take(struct sk_buff *skb)
{
	const struct skb_shared_info *shinfo = skb_shinfo(skb);

	return refcount_read(&skb->users) == 1 && !skb->cloned && !skb->fclone && skb->head_frag &&
	       !skb->pfmemalloc && !skb->pp_recycle && !skb_has_extensions(skb) &&
	       !((unsigned long)skb->destructor | skb->_skb_refdst | skb_get_nfct(skb) |
		 (unsigned long)shinfo->frag_list | shinfo->flags);
}

/* Consumes the skb. */
static __always_inline void pfq_pool_put(struct pfq_pool *pool, struct sk_buff *skb)
{
	const struct skb_shared_info *shinfo = skb_shinfo(skb);
	unsigned int i;

	if (unlikely(pool->count == pool->size || !pfq_pool_can_take(skb))) {
		napi_consume_skb(skb, 1);
		return;
	}
	for (i = 0; unlikely(i < shinfo->nr_frags); i++)
		put_page(skb_frag_page(&shinfo->frags[i]));
	/* As skb_free_frag(), without the call. */
	folio_put(virt_to_folio(skb->head));
	pool->skbs[pool->count++] = skb;
}

/* As pfq_pool_put() on an unshared skb, from any context. */
void pfq_pool_put_any(struct sk_buff *skb);

/* If this is true, pfq_pool_build() may be called once. */
static inline bool pfq_pool_has_spare(struct pfq_pool *pool)
{
	if (likely(pool->count))
		return true;
	pfq_count(&pool->misses, 1);
	return false;
}

/* A memset() of these few words would be a string instruction, which is slow to start. */
static __always_inline void pfq_clear_words(void *memory, size_t size)
{
	u64 *word = memory;
	size_t i;

	_Pragma("GCC unroll 32")
	for (i = 0; i < size / sizeof(*word); i++)
		WRITE_ONCE(word[i], 0);
	memset(word + i, 0, size % sizeof(*word));
}

/*
 * Makes a spare skb what build_skb() would return, in half the instructions.
 * pfq_pool_init() checks that against the running kernel. One step is put off
 * until pfq_pool_finish(), as most of these skbs never reach the host.
 */
static __always_inline void pfq_pool_wrap(struct sk_buff *skb, u8 *data, unsigned int size)
{
	unsigned int room = SKB_WITH_OVERHEAD(size);
	struct skb_shared_info *shinfo = (struct skb_shared_info *)(data + room);

	pfq_clear_words(skb, offsetof(struct sk_buff, tail));
	skb->head = data;
	skb->data = data;
	skb_reset_tail_pointer(skb);
	skb_set_end_offset(skb, room);
	skb->truesize = SKB_TRUESIZE(room);
	skb->head_frag = true;
	skb->mac_header = U16_MAX;
	skb->transport_header = U16_MAX;
	skb->alloc_cpu = raw_smp_processor_id();

	pfq_clear_words(shinfo, offsetof(struct skb_shared_info, dataref));
	atomic_set(&shinfo->dataref, 1);
}

/* Before the host gets an skb that may be from the pool. */
static inline void pfq_pool_finish(struct sk_buff *skb)
{
	if (skb->head_frag)
		skb_propagate_pfmemalloc(virt_to_head_page(skb->head), skb);
}

/* As napi_build_skb(), round a page fragment. */
static __always_inline struct sk_buff *pfq_pool_build(struct pfq_pool *pool, void *data,
						      unsigned int size)
{
	struct sk_buff *skb = pool->skbs[--pool->count];

	pfq_count(&pool->hits, 1);
	pfq_pool_wrap(skb, data, size);
	return skb;
}

/* As napi_alloc_skb(), or NULL to leave it to the kernel. */
struct sk_buff *pfq_pool_alloc(struct pfq_pool *pool, struct net_device *dev, unsigned int headroom,
			       unsigned int len);

size_t pfq_pool_size(void);
int pfq_pool_init(void);
void pfq_pool_exit(void);

#endif
