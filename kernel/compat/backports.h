/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What Linux has gained between 5.10 and 6.1. A distribution's kernel can have any part of it, so
 * each part has its own test. Only compat.h includes this.
 */
#ifndef _PFQ_COMPAT_BACKPORTS_H
#define _PFQ_COMPAT_BACKPORTS_H

#include <linux/llist.h>
#include <linux/mm.h>
#include <net/xdp.h>

#ifndef in_hardirq
#define in_hardirq()			in_irq()
#endif

#ifndef PFQ_HAVE_PDE_DATA
#define pde_data			PDE_DATA
#endif

#ifndef PFQ_HAVE_FOLIO
struct folio {
	struct page page;
};

#define page_folio(member)		((struct folio *)compound_head(member))
#define folio_put(folio)		put_page(&(folio)->page)
#define folio_size(folio)		page_size(&(folio)->page)
#define folio_test_hugetlb(folio)	PageHuge(&(folio)->page)
#define folio_test_swapbacked(folio)	PageSwapBacked(&(folio)->page)
#endif

/* References are counted as ever, but not tracked. */
#ifndef PFQ_HAVE_NETDEVICE_TRACKER
#define netdevice_tracker		struct {}
#endif

#ifndef PFQ_HAVE_NETDEV_HOLD
#define netdev_hold(dev, tracker, gfp)	((void)(tracker), dev_hold(dev))
#define netdev_put(dev, tracker)	((void)(tracker), dev_put(dev))
#endif

#ifndef PFQ_HAVE_NETNS_TRACKER
#define netns_tracker			struct {}
#define get_net_track(net, tracker, gfp) get_net(net)
#define put_net_track(net, tracker)	put_net(net)
#endif

#ifndef PFQ_HAVE_NAPI_ADD_WEIGHT
#undef netif_napi_add_weight
#define netif_napi_add_weight		netif_napi_add
extern typeof(netif_napi_add) pfq_netif_napi_add;
#endif

#ifndef PFQ_HAVE_NAPI_BUILD_SKB
static inline struct sk_buff *napi_build_skb(void *data, unsigned int size)
{
	return build_skb(data, size);
}
#endif

/* Such a qdisc can hold frames while it is marked empty, and the kernel never bypasses it. */
#ifndef PFQ_HAVE_NOLOCK_QDISC_IS_EMPTY
static inline bool nolock_qdisc_is_empty(const struct Qdisc *qdisc)
{
	return false;
}
#endif

/* Without the callback, every driver puts the time itself in the skb. */
#ifdef PFQ_HAVE_GET_TSTAMP
#define pfq_converts_stamps(dev)	((dev)->netdev_ops->ndo_get_tstamp)
#else
#define pfq_converts_stamps(dev)	false
#define SKBTX_HW_TSTAMP_NETDEV		0
#define netdev_get_tstamp(dev, stamps, cycles) ((stamps)->hwtstamp)
#endif

#ifndef SKB_HEAD_ALIGN
#define SKB_HEAD_ALIGN(size) \
	(SKB_DATA_ALIGN(size) + SKB_DATA_ALIGN(sizeof(struct skb_shared_info)))
#endif

#ifndef PFQ_HAVE_PLAIN_OFFSETS
#undef CLONED_OFFSET
#undef PKT_TYPE_OFFSET
#define CLONED_OFFSET			offsetof(struct sk_buff, __cloned_offset)
#define PKT_TYPE_OFFSET			offsetof(struct sk_buff, __pkt_type_offset)
#endif

#ifndef PFQ_HAVE_SET_END_OFFSET
static inline void skb_set_end_offset(struct sk_buff *skb, unsigned int offset)
{
	skb->end = offset;
}
#endif

#ifndef PFQ_HAVE_DELIVERY_TIME
static inline void skb_set_delivery_time(struct sk_buff *skb, ktime_t time, bool monotonic)
{
	skb->tstamp = time;
}
#endif

static __always_inline void pfq_skb_set_alloc_cpu(struct sk_buff *skb)
{
#ifdef PFQ_HAVE_ALLOC_CPU
	skb->alloc_cpu = raw_smp_processor_id();
#endif
}

/* An skb's ll_node overlays its first word, which serves as well where it has no such name. */
static_assert(offsetof(struct sk_buff, next) == 0);

static inline struct llist_node *pfq_skb_to_node(struct sk_buff *skb)
{
	return (struct llist_node *)skb;
}

static inline struct sk_buff *pfq_node_to_skb(struct llist_node *node)
{
	return (struct sk_buff *)node;
}

/* The member of skb_shared_info that marks zero-copy pages. */
#ifdef PFQ_HAVE_SHINFO_FLAGS
#define PFQ_SHINFO_FLAGS		flags
#else
#define PFQ_SHINFO_FLAGS		tx_flags
#endif

/*
 * Before pp_recycle, a driver took a page out of its page_pool to put it in an skb. The change
 * that brought it also moved the mark of an emergency page from @index to @lru.
 */
#ifdef PFQ_HAVE_PP_RECYCLE
#define PFQ_WITH_PP_RECYCLE		.pp_recycle = 1
#define PFQ_PFMEMALLOC_IS_IN_LRU	true
#define pfq_skb_recycles(skb)		((skb)->pp_recycle)
#else
#define PFQ_WITH_PP_RECYCLE
#define PFQ_PFMEMALLOC_IS_IN_LRU	false
#define pfq_skb_recycles(skb)		false
#define __skb_frag_unref(frag, recycle)	__skb_frag_unref(frag)
#endif

#ifndef PFQ_HAVE_XDP_FRAGS
static inline bool xdp_buff_has_frags(const struct xdp_buff *xdp)
{
	return false;
}

static inline size_t xdp_get_buff_len(const struct xdp_buff *xdp)
{
	return xdp->data_end - xdp->data;
}
#endif

/* PFQ_WHY_NO_KFUNC says why the module can have failed to register one, and what cures that. */
#ifdef BTF_ID_FLAGS
#define PFQ_WHY_NO_KFUNC	"the module was built without BTF; mend what its build reported"
#else
#define PFQ_WHY_NO_KFUNC	"this kernel is too old for XDP to call a module; use Linux 6.1 or later"

struct pfq_no_kfuncs {
	struct module *owner;
	const void *set;
};

#define BTF_SET8_START(name)		static const char name;
#define BTF_SET8_END(name)
#define BTF_ID_FLAGS(...)
#define btf_kfunc_id_set		pfq_no_kfuncs
#define register_btf_kfunc_id_set(type, set) ((void)(set), -EOPNOTSUPP)
#endif

#endif
