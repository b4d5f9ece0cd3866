// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a rebuilt driver calls to make and free its skbs, so that they come from the pool. */
#include "rx/driver.h"

#include <linux/export.h>

#include "base/pool.h"

DEFINE_PER_CPU(struct pfq_pool *, pfq_driver_pool);

/* The same result in half the instructions, for unicast Ethernet II. */
__be16 pfq_eth_type_trans(struct sk_buff *skb, struct net_device *dev)
{
	const struct ethhdr *eth = (const struct ethhdr *)skb->data;
	int rest = skb->len - ETH_HLEN;

	if (unlikely(rest < (int)skb->data_len || pfq_is_switch_conduit(dev) ||
		     !eth_proto_is_802_3(eth->h_proto) || is_multicast_ether_addr(eth->h_dest)))
		return eth_type_trans(skb, dev);
	skb->dev = dev;
	skb->len = rest;
	skb_reset_mac_header(skb);
	/* It has every bit of the other types that a received frame can have. */
	if (!ether_addr_equal_64bits(eth->h_dest, dev->dev_addr))
		skb->pkt_type |= PACKET_OTHERHOST;
	skb->data += ETH_HLEN;
	return eth->h_proto;
}
EXPORT_SYMBOL_GPL(pfq_eth_type_trans);

/* A hard interrupt is not part of the poll that it interrupted. */
static __always_inline struct pfq_pool *current_pool(void)
{
	return likely(!in_hardirq()) ? this_cpu_read(pfq_driver_pool) : &pfq_no_pool;
}

/* A size of 0 means a buffer from kmalloc(), which is the kernel's business. */
static __always_inline bool can_build(struct pfq_pool *pool, unsigned int size)
{
	return size && pfq_pool_has_spare(pool);
}

/* The kernel's is not for hard interrupts either. */
struct sk_buff *pfq_napi_build_skb(void *data, unsigned int size)
{
	struct pfq_pool *pool = this_cpu_read(pfq_driver_pool);

	return can_build(pool, size) ? pfq_pool_build(pool, data, size) :
				       napi_build_skb(data, size);
}
EXPORT_SYMBOL_GPL(pfq_napi_build_skb);

struct sk_buff *pfq_build_skb(void *data, unsigned int size)
{
	struct pfq_pool *pool = current_pool();

	return can_build(pool, size) ? pfq_pool_build(pool, data, size) : build_skb(data, size);
}
EXPORT_SYMBOL_GPL(pfq_build_skb);

static struct sk_buff *alloc_from_pool(struct net_device *dev, unsigned int headroom,
				       unsigned int len)
{
	struct pfq_pool *pool = current_pool();

	return pool != &pfq_no_pool ? pfq_pool_alloc(pool, dev, headroom, len) : NULL;
}

struct sk_buff *pfq___netdev_alloc_skb(struct net_device *dev, unsigned int len, gfp_t gfp)
{
	struct sk_buff *skb = gfp & GFP_DMA ? NULL : alloc_from_pool(dev, NET_SKB_PAD, len);

	return skb ?: __netdev_alloc_skb(dev, len, gfp);
}
EXPORT_SYMBOL_GPL(pfq___netdev_alloc_skb);

struct sk_buff *pfq_napi_alloc_skb(struct napi_struct *napi, unsigned int len)
{
	return alloc_from_pool(napi->dev, NET_SKB_PAD + NET_IP_ALIGN, len) ?:
		       napi_alloc_skb(napi, len);
}
EXPORT_SYMBOL_GPL(pfq_napi_alloc_skb);

/* What PFQ sent goes back to the pool. With a budget, the caller has bottom halves off. */
void pfq_napi_consume_skb(struct sk_buff *skb, int budget)
{
	if (budget && skb && skb->skb_iif < 0)
		pfq_pool_put_sent(this_cpu_ptr(&pfq_pools), skb);
	else
		napi_consume_skb(skb, budget);
}
EXPORT_SYMBOL_GPL(pfq_napi_consume_skb);

bool pfq_driver_reclaim(struct sk_buff *skb)
{
	if (!skb || skb->skb_iif >= 0 || skb_shared(skb))
		return false;
	pfq_pool_put_any(skb);
	return true;
}
