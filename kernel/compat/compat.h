/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Brings older kernels up to the newest. The PFQ_HAVE_ macros come from probes.c. */
#ifndef _PFQ_COMPAT_H
#define _PFQ_COMPAT_H

#include <linux/netdevice.h>
#include <net/sch_generic.h>

#include "probes.h"

#ifdef PFQ_HAVE_GSO_HEADER
#include <net/gso.h>
#endif

/* As Kconfig says, which a build outside the tree does not read. */
#if !defined(CONFIG_64BIT) || !defined(CONFIG_NETFILTER_INGRESS) || \
	!defined(CONFIG_NET_RX_BUSY_POLL)
#error "PFQ needs a 64-bit kernel with CONFIG_NETFILTER_INGRESS and CONFIG_NET_RX_BUSY_POLL"
#endif
#ifdef CONFIG_PREEMPT_RT
#error "PFQ does not support PREEMPT_RT: its per-CPU state relies on softirqs not being preempted"
#endif

static inline bool pfq_has_tc_ingress(const struct net_device *dev)
{
#if defined(PFQ_HAVE_TCX)
	return rcu_access_pointer(dev->tcx_ingress);
#elif defined(CONFIG_NET_CLS_ACT)
	return rcu_access_pointer(dev->miniq_ingress);
#else
	return false;
#endif
}

static inline bool pfq_has_egress_hook(const struct net_device *dev)
{
#ifdef CONFIG_NETFILTER_EGRESS
	if (rcu_access_pointer(dev->nf_hooks_egress))
		return true;
#endif
#if defined(PFQ_HAVE_TCX)
	return rcu_access_pointer(dev->tcx_egress);
#elif defined(CONFIG_NET_CLS_ACT)
	return rcu_access_pointer(dev->miniq_egress);
#else
	return false;
#endif
}

/* Frames that it has accepted, and that wait for another CPU to enqueue them. */
static inline bool pfq_qdisc_has_deferred(const struct Qdisc *qdisc)
{
#ifdef PFQ_HAVE_QDISC_DEFER_LIST
	return !llist_empty(&qdisc->defer_list);
#else
	return false;
#endif
}

static inline bool pfq_skb_frags_readable(const struct sk_buff *skb)
{
#ifdef PFQ_HAVE_UNREADABLE_FRAGS
	return skb_frags_readable(skb);
#else
	return true;
#endif
}

/* Whether a sniffer that is bound to no device would see this one's frames. */
#if defined(PFQ_HAVE_NETNS_PTYPE_ALL)
static inline bool pfq_has_global_sniffer(const struct net_device *dev)
{
	return !list_empty(&dev_net(dev)->ptype_all);
}
#elif defined(PFQ_HAVE_NET_HOTDATA)
#include <net/hotdata.h>

static inline bool pfq_has_global_sniffer(const struct net_device *dev)
{
	return !list_empty(&net_hotdata.ptype_all);
}
#else
bool pfq_has_global_sniffer(const struct net_device *dev);
#endif

#ifndef PFQ_HAVE_NAPI_LOCKED
#define netif_napi_add_weight_locked	netif_napi_add_weight
#define __netif_napi_del_locked		__netif_napi_del
extern typeof(netif_napi_add_weight) pfq_netif_napi_add_weight;
extern typeof(__netif_napi_del) pfq___netif_napi_del;
#endif

#ifdef PFQ_HAVE_GRO_NODE
extern typeof(gro_receive_skb) pfq_gro_receive_skb;
#endif

#ifdef PFQ_HAVE_KFREE_SKB_ANY_REASON
extern typeof(dev_kfree_skb_any_reason) pfq_dev_kfree_skb_any_reason;
#else
extern typeof(__dev_kfree_skb_any) pfq___dev_kfree_skb_any;
#endif

#ifdef PFQ_HAVE_NAPI_ALLOC_SKB_GFP
extern typeof(__napi_alloc_skb) pfq___napi_alloc_skb;
#endif

#endif
