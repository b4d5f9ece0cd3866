// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/pool.h"

#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <net/sock.h>

#define MAX_POOL_SIZE	16384
#define SMALL_SIZE	1024U

static unsigned int pool_size = 256;
module_param(pool_size, uint, 0444);
MODULE_PARM_DESC(pool_size, "Most spare skbs kept for each CPU, 0 to 16384 (default 256)");

DEFINE_PER_CPU(struct pfq_pool, pfq_pools);

struct page *pfq_page_origin __ro_after_init;

static struct sk_buff *no_skb __ro_after_init;
struct pfq_pool pfq_no_pool __ro_after_init = { .top = &no_skb };

/*
 * A small buffer cut from the usual 32 KiB page could pin all of that while it
 * waits in a socket of the host. So, as the kernel does, cut those from one page.
 */
static void *alloc_small(struct pfq_pool *pool)
{
	struct page *page;
	void *data;

	if (PAGE_ALIGNED(pool->small)) {
		page = alloc_page(GFP_ATOMIC | __GFP_NOWARN);
		if (!page)
			return NULL;
		page_ref_add(page, PAGE_SIZE / SMALL_SIZE - 1);
		pool->small = page_address(page);
	}
	data = pool->small;
	pool->small += SMALL_SIZE;
	return data;
}

struct sk_buff *pfq_pool_alloc(struct pfq_pool *pool, struct net_device *dev, unsigned int headroom,
			       unsigned int len)
{
	unsigned int size = max_t(unsigned int, SKB_HEAD_ALIGN(headroom + len), SMALL_SIZE);
	struct sk_buff *skb;
	void *data;
	bool spare;

	/* Only the kernel's allocator has large buffers, or may use the emergency reserve. */
	if (len > SKB_WITH_OVERHEAD(PAGE_SIZE) - headroom || sk_memalloc_socks()) {
		pfq_count(&pool->misses, 1);
		return NULL;
	}
	/* The kernel would kmalloc() a small buffer, and the pool cannot take such an skb. */
	spare = pfq_pool_has_spare(pool);
	if (unlikely(!spare) && (size > SMALL_SIZE || !pool_size))
		return NULL;
	data = size == SMALL_SIZE && PAGE_SIZE == SZ_4K ? alloc_small(pool) : napi_alloc_frag(size);
	if (!data)
		return NULL;
	skb = likely(spare) ? pfq_pool_build(pool, data, size) : build_skb(data, size);
	if (unlikely(!skb)) {
		skb_free_frag(data);
		return NULL;
	}
	skb_reserve(skb, headroom);
	skb->dev = dev;
	return skb;
}

/* As pfq_pool_put_other_host(), as long as each skb has one page, and that no page_pool's. */
static unsigned int put_plain(struct pfq_pool *pool, struct sk_buff **skbs, unsigned int count)
{
	long most = min_t(long, count, pool->last - pool->top), i;
	struct sk_buff **above = pool->top + 1 + most;

	/* Counting up to 0 needs no comparison. */
	skbs += most;
	OPTIMIZER_HIDE_VAR(above);
	for (i = -most; i && likely(pfq_pool_can_take(skbs[i], true)); i++) {
		void *head = skbs[i]->head;

		above[i] = skbs[i];
		pfq_put_head(head);
	}
	pool->top += most + i;
	return most + i;
}

unsigned int pfq_pool_put_other_host(struct pfq_pool *pool, struct sk_buff **skbs,
				     unsigned int count)
{
	size_t i = put_plain(pool, skbs, count);

	for (; i < count && skbs[i]->pkt_type == PACKET_OTHERHOST; i++)
		__pfq_pool_put(pool, skbs[i], true);
	return i;
}

/* After CPU hot-unplug this runs on another CPU than the list's own. */
static void take_returned(struct tasklet_struct *tasklet)
{
	struct pfq_pool *from = from_tasklet(from, tasklet, tasklet);
	struct pfq_pool *pool = this_cpu_ptr(&pfq_pools);
	struct llist_node *node, *next;

	llist_for_each_safe(node, next, llist_del_all(&from->returned)) {
		struct sk_buff *skb = pfq_node_to_skb(node);

		skb_mark_not_on_list(skb);
		pfq_pool_put_sent(pool, skb);
	}
}

void pfq_pool_put_any(struct sk_buff *skb)
{
	struct pfq_pool *pool = get_cpu_ptr(&pfq_pools);

	if (llist_add(pfq_skb_to_node(skb), &pool->returned))
		tasklet_schedule(&pool->tasklet);
	put_cpu_ptr(&pfq_pools);
}

size_t pfq_pool_size(void)
{
	return pool_size * (sizeof(struct sk_buff *) + SKB_DATA_ALIGN(sizeof(struct sk_buff)));
}

/* Leaves nothing as it was but what pfq_pool_can_take() vouches for. */
static void __init poison(struct sk_buff *skb)
{
	memset(skb_shinfo(skb), U8_MAX, offsetofend(struct skb_shared_info, dataref));
	memset(skb, U8_MAX, offsetof(struct sk_buff, end));
	skb->destructor = NULL;
	skb->_skb_refdst = 0;
	skb_set_nfct(skb, 0);
}

/* Builds one skb the kernel's way and then the pool's way, and compares the two. */
static int __init check_wrap(void)
{
	const unsigned int size = SKB_HEAD_ALIGN(ETH_FRAME_LEN);
	u8 header[offsetofend(struct sk_buff, users)];
	u8 shinfo[offsetof(struct skb_shared_info, frags)];
	void *data = netdev_alloc_frag(size);
	struct sk_buff *skb;
	bool same;

	if (!data)
		return -ENOMEM;
	memset(data, U8_MAX, size);
	preempt_disable();
	skb = build_skb(data, size);
	if (!skb) {
		preempt_enable();
		skb_free_frag(data);
		return -ENOMEM;
	}
	memcpy(header, skb, sizeof(header));
	memcpy(shinfo, skb_shinfo(skb), sizeof(shinfo));
	poison(skb);
	pfq_pool_wrap(skb, data, size);
	skb_propagate_pfmemalloc(virt_to_head_page(data), skb);
	preempt_enable();

	same = !memcmp(header, skb, sizeof(header)) &&
	       !memcmp(shinfo, skb_shinfo(skb), sizeof(shinfo));
	memcpy(skb, header, sizeof(header));
	memcpy(skb_shinfo(skb), shinfo, sizeof(shinfo));
	consume_skb(skb);
	if (!same) {
		pr_warn("this kernel builds skbs in a way that the pool does not know, so the pool is off\n");
		pool_size = 0;
	}
	return 0;
}

int __init pfq_pool_init(void)
{
	int cpu, ret;

	if (pool_size > MAX_POOL_SIZE) {
		pr_err("pool_size=%u is impossible; choose from 0 to %u\n", pool_size,
		       MAX_POOL_SIZE);
		return -EINVAL;
	}
	pfq_page_origin = pfn_to_page(0) - (PAGE_OFFSET >> PAGE_SHIFT);
	ret = check_wrap();
	if (ret)
		return ret;
	for_each_possible_cpu(cpu) {
		struct pfq_pool *pool = per_cpu_ptr(&pfq_pools, cpu);

		tasklet_setup(&pool->tasklet, take_returned);
		pool->skbs = kvzalloc_node((pool_size + 1) * sizeof(*pool->skbs), GFP_KERNEL,
					   cpu_to_node(cpu));
		if (!pool->skbs) {
			pfq_pool_exit();
			return -ENOMEM;
		}
		pool->top = pool->skbs;
		pool->last = pool->skbs + pool_size;
	}
	return 0;
}

/* Only the kernel knows the slab, and with no buffer and no state this returns just that. */
static void free_spare(struct sk_buff *skb)
{
	memset(skb, 0, sizeof(*skb));
	__kfree_skb(skb);
}

void pfq_pool_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		tasklet_kill(&per_cpu(pfq_pools, cpu).tasklet);
	for_each_possible_cpu(cpu) {
		struct pfq_pool *pool = per_cpu_ptr(&pfq_pools, cpu);

		while (pool->top != pool->skbs)
			free_spare(*pool->top--);
		while (!PAGE_ALIGNED(pool->small))
			skb_free_frag(alloc_small(pool));
		kvfree(pool->skbs);
	}
}
