// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "compat/compat.h"

#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/pfq_driver.h>
#include <linux/rtnetlink.h>

#if !defined(PFQ_HAVE_NETNS_PTYPE_ALL) && !defined(PFQ_HAVE_NET_HOTDATA)
/* The list is not exported, but it is all that dev_nit_active() can find for this device. */
static struct net_device unwatched = { .ptype_all = LIST_HEAD_INIT(unwatched.ptype_all) };

bool pfq_has_global_sniffer(const struct net_device *dev)
{
	return dev_nit_active(&unwatched);
}
#endif

#ifndef PFQ_HAVE_XDP_FEATURES
/*
 * Here virtio_net takes any MTU while it has a program, but above a page it then refuses to detach
 * that, and the device keeps a pointer to the freed link. Other drivers refuse the MTU themselves.
 */
int pfq_xdp_check_mtu(struct net_device *dev)
{
	const struct bpf_link *link = (void *)dev->xdp_state[XDP_MODE_DRV].link;

	ASSERT_RTNL();
	if (!link || dev->mtu <= PAGE_SIZE - XDP_PACKET_HEADROOM ||
	    strcmp(link->prog->aux->name, KBUILD_MODNAME) || !dev->dev.parent ||
	    strcmp(dev_driver_string(dev->dev.parent), "virtio_net"))
		return 0;
	netdev_warn(dev, "cannot take an MTU of %u while PFQ's XDP program is attached\n",
		    dev->mtu);
	return -EBUSY;
}
#endif

#ifndef PFQ_HAVE_NAPI_LOCKED
void pfq_netif_napi_add_weight(struct net_device *dev, struct napi_struct *napi,
			       int (*poll)(struct napi_struct *, int), int weight)
{
	pfq_netif_napi_add_weight_locked(dev, napi, poll, weight);
}
EXPORT_SYMBOL_GPL(pfq_netif_napi_add_weight);

void pfq___netif_napi_del(struct napi_struct *napi)
{
	pfq___netif_napi_del_locked(napi);
}
EXPORT_SYMBOL_GPL(pfq___netif_napi_del);
#endif

#ifndef PFQ_HAVE_NAPI_ADD_WEIGHT
void pfq_netif_napi_add(struct net_device *dev, struct napi_struct *napi,
			int (*poll)(struct napi_struct *, int), int weight)
{
	pfq_netif_napi_add_weight_locked(dev, napi, poll, weight);
}
EXPORT_SYMBOL_GPL(pfq_netif_napi_add);
#endif

#ifdef PFQ_HAVE_GRO_NODE
/*
 * Here napi_gro_receive() is an inline function round this. If a driver has a node of its
 * own, no poll matches the supposed context, and nothing of that but the node is used.
 */
gro_result_t pfq_gro_receive_skb(struct gro_node *gro, struct sk_buff *skb)
{
	return pfq_napi_gro_receive(container_of(gro, struct napi_struct, gro), skb);
}
EXPORT_SYMBOL_GPL(pfq_gro_receive_skb);
#endif

#ifdef PFQ_HAVE_NAPI_ALLOC_SKB_GFP
/* Here napi_alloc_skb() is an inline function, and this is what drivers call. */
struct sk_buff *pfq___napi_alloc_skb(struct napi_struct *napi, unsigned int len, gfp_t gfp)
{
	if (gfp & (GFP_DMA | __GFP_DIRECT_RECLAIM))
		return __napi_alloc_skb(napi, len, gfp);
	return pfq_napi_alloc_skb(napi, len);
}
EXPORT_SYMBOL_GPL(pfq___napi_alloc_skb);
#endif

#ifdef PFQ_HAVE_KFREE_SKB_ANY_REASON
void pfq_dev_kfree_skb_any_reason(struct sk_buff *skb, enum skb_drop_reason reason)
{
	if (!pfq_driver_reclaim(skb))
		dev_kfree_skb_any_reason(skb, reason);
}
EXPORT_SYMBOL_GPL(pfq_dev_kfree_skb_any_reason);
#else
void pfq___dev_kfree_skb_any(struct sk_buff *skb, enum skb_free_reason reason)
{
	if (!pfq_driver_reclaim(skb))
		__dev_kfree_skb_any(skb, reason);
}
EXPORT_SYMBOL_GPL(pfq___dev_kfree_skb_any);
#endif
