/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Brings older kernels up to the newest. The PFQ_HAVE_ macros come from probes.c. */
#ifndef _PFQ_COMPAT_H
#define _PFQ_COMPAT_H

/* An older btf.h uses these without declaring them. */
struct bpf_prog;
struct seq_file;

#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/module.h>
#include <linux/netdevice.h>
#include <net/sch_generic.h>

#include "probes.h"
#include "compat/backports.h"

#ifdef PFQ_HAVE_GSO_HEADER
#include <net/gso.h>
#endif

#ifdef PFQ_HAVE_RX_QUEUE_HEADER
#include <net/netdev_rx_queue.h>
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

static inline bool pfq_is_switch_conduit(const struct net_device *dev)
{
#if IS_ENABLED(CONFIG_NET_DSA)
	return dev->dsa_ptr;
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

/* As skb_vlan_tag_present(), but not cut down to one bit. */
static inline u32 pfq_skb_tag_bits(const struct sk_buff *skb)
{
#ifdef PFQ_HAVE_VLAN_ALL
	return skb->vlan_all;
#else
	return skb->vlan_present;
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

#ifdef PFQ_HAVE_NETDEV_LOCK_OPS
#include <net/netdev_lock.h>
#else
static inline void netdev_lock_ops(struct net_device *dev) {}
static inline void netdev_unlock_ops(struct net_device *dev) {}
#endif

static inline bool pfq_xdp_takes_fragments(const struct net_device *dev)
{
#ifdef PFQ_HAVE_XDP_FEATURES
	return dev->xdp_features & NETDEV_XDP_ACT_RX_SG;
#else
	return false;
#endif
}

/* The answer to NETDEV_CHANGEMTU: an error has the core put the old MTU back. */
#ifdef PFQ_HAVE_XDP_FEATURES
static inline int pfq_xdp_check_mtu(struct net_device *dev)
{
	return 0;
}
#else
int pfq_xdp_check_mtu(struct net_device *dev);
#endif

/* Only while the module starts. */
static inline bool pfq_module_has_btf(void)
{
#if defined(MODULE) && defined(CONFIG_DEBUG_INFO_BTF_MODULES)
	return THIS_MODULE->btf_data_size;
#else
	return false;
#endif
}

#ifndef PFQ_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef __bpf_kfunc
#define __bpf_kfunc			__used noinline
#endif
#ifndef BTF_KFUNCS_START
#define BTF_KFUNCS_START		BTF_SET8_START
#define BTF_KFUNCS_END			BTF_SET8_END
#endif
#ifndef KF_TRUSTED_ARGS
#define KF_TRUSTED_ARGS			0	/* now the rule */
#endif

#ifndef PFQ_HAVE_NAPI_LOCKED
#define netif_napi_add_weight_locked	netif_napi_add_weight
#define __netif_napi_del_locked		__netif_napi_del
extern typeof(netif_napi_add_weight) pfq_netif_napi_add_weight;
extern typeof(__netif_napi_del) pfq___netif_napi_del;
#endif

/* An older GRO marks any IPv4 frame with DF that the NIC has merged as having had one IP ID. */
static inline bool pfq_ip_ids_are_unknown(const struct sk_buff *skb)
{
#if defined(PFQ_HAVE_GRO_IS_ATOMIC) || defined(PFQ_HAVE_GRO_IS_ATOMIC_IN_NETDEVICE)
	return skb_shinfo(skb)->gso_type & SKB_GSO_TCP_FIXEDID &&
	       READ_ONCE(skb->dev->features) & NETIF_F_GRO_HW;
#else
	return false;
#endif
}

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

#ifdef PFQ_HAVE_SKBUFF_REF_HEADER
#include <linux/skbuff_ref.h>
#endif

#ifndef PFQ_HAVE_FRAG_FILL_PAGE_DESC
static inline void skb_frag_fill_page_desc(skb_frag_t *frag, struct page *page, int off, int size)
{
	__skb_frag_set_page(frag, page);
	skb_frag_off_set(frag, off);
	skb_frag_size_set(frag, size);
}
#endif

/*
 * Releases a head page of an skb that has pp_recycle, which may or may not be a page_pool's.
 * That pool's own NAPI poll needs no lock for it. The kernel can tell such a poll in a softirq,
 * but not in a thread. @polling vouches that the caller is in a poll that has not completed.
 */
#ifdef PFQ_HAVE_PAGE_IS_PP
#include <net/page_pool/helpers.h>

static __always_inline void pfq_recycle_page(struct page *page, bool polling)
{
	const struct napi_struct *napi;

	if (!page_pool_page_is_pp(page)) {
		put_page(page);
		return;
	}
	napi = polling && !in_serving_softirq() ? READ_ONCE(page->pp->p.napi) : NULL;
	page_pool_put_full_page(page->pp, page, napi && READ_ONCE(napi->thread) == current);
}
#else
static __always_inline void pfq_recycle_page(struct page *page, bool polling)
{
	skb_frag_t frag;

	skb_frag_fill_page_desc(&frag, page, 0, 0);
	__skb_frag_unref(&frag, true);
}
#endif

#endif
