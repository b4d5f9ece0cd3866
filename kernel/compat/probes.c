// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The build compiles this once for each PROBE_X, and defines PFQ_HAVE_X in
 * probes.h if that succeeds. Distributions backport, so versions would mislead.
 */
#include <linux/netdevice.h>

#if defined(PROBE_TCX)
static_assert(sizeof_field(struct net_device, tcx_ingress));
#elif defined(PROBE_VLAN_ALL)
static_assert(sizeof_field(struct sk_buff, vlan_all));
#elif defined(PROBE_UNREADABLE_FRAGS)
typeof(skb_frags_readable) *probe;
#elif defined(PROBE_HRTIMER_SETUP)
typeof(hrtimer_setup) *probe;
#elif defined(PROBE_NET_HOTDATA)
#include <net/hotdata.h>
static_assert(sizeof_field(struct net_hotdata, ptype_all));
#elif defined(PROBE_NETNS_PTYPE_ALL)
static_assert(sizeof_field(struct net, ptype_all));
#elif defined(PROBE_NAPI_LOCKED)
typeof(netif_napi_add_weight_locked) *probe;
#elif defined(PROBE_GRO_NODE)
typeof(gro_receive_skb) *probe;
#elif defined(PROBE_QDISC_DEFER_LIST)
#include <net/sch_generic.h>
static_assert(sizeof_field(struct Qdisc, defer_list));
#elif defined(PROBE_NETDEV_LOCK_OPS)
#include <net/netdev_lock.h>
#elif defined(PROBE_RX_QUEUE_HEADER)
#include <net/netdev_rx_queue.h>
#elif defined(PROBE_XDP_FEATURES)
static_assert(sizeof_field(struct net_device, xdp_features));
#elif defined(PROBE_GSO_HEADER)
#include <net/gso.h>
#elif defined(PROBE_GRO_IS_ATOMIC)
#include <net/gro.h>
typeof(((struct napi_gro_cb *)NULL)->is_atomic == 0) probe;
#elif defined(PROBE_GRO_IS_ATOMIC_IN_NETDEVICE)
typeof(((struct napi_gro_cb *)NULL)->is_atomic == 0) probe;
#elif defined(PROBE_KFREE_SKB_ANY_REASON)
typeof(dev_kfree_skb_any_reason) *probe;
#elif defined(PROBE_NAPI_ALLOC_SKB_GFP)
typeof(__napi_alloc_skb) *probe;
#elif defined(PROBE_SKBUFF_REF_HEADER)
#include <linux/skbuff_ref.h>
#elif defined(PROBE_FRAG_FILL_PAGE_DESC)
typeof(skb_frag_fill_page_desc) *probe;
#elif defined(PROBE_PAGE_IS_PP)
#include <net/page_pool/helpers.h>
typeof(page_pool_page_is_pp(NULL) ? ((struct page *)NULL)->pp->p.napi : NULL) probe;
#elif defined(PROBE_PDE_DATA)
#include <linux/proc_fs.h>
typeof(pde_data(NULL)) *probe;
#elif defined(PROBE_FOLIO)
typeof(folio_put) *probe;
#elif defined(PROBE_NETDEVICE_TRACKER)
netdevice_tracker probe;
#elif defined(PROBE_NETDEV_HOLD)
typeof(netdev_hold) *probe;
#elif defined(PROBE_NETNS_TRACKER)
typeof(get_net_track) *probe;
#elif defined(PROBE_NAPI_ADD_WEIGHT)
#undef netif_napi_add_weight
typeof(netif_napi_add_weight) *probe;
#elif defined(PROBE_NAPI_BUILD_SKB)
typeof(napi_build_skb) *probe;
#elif defined(PROBE_NOLOCK_QDISC_IS_EMPTY)
#include <net/sch_generic.h>
typeof(nolock_qdisc_is_empty) *probe;
#elif defined(PROBE_GET_TSTAMP)
typeof(netdev_get_tstamp) *probe;
#elif defined(PROBE_PLAIN_OFFSETS)
static_assert(CLONED_OFFSET);
#elif defined(PROBE_SET_END_OFFSET)
typeof(skb_set_end_offset) *probe;
#elif defined(PROBE_DELIVERY_TIME)
typeof(skb_set_delivery_time) *probe;
#elif defined(PROBE_ALLOC_CPU)
static_assert(sizeof_field(struct sk_buff, alloc_cpu));
#elif defined(PROBE_SHINFO_FLAGS)
static_assert(sizeof_field(struct skb_shared_info, flags));
#elif defined(PROBE_PP_RECYCLE)
struct sk_buff probe = { .pp_recycle = 1 };
#elif defined(PROBE_XDP_FRAGS)
#include <net/xdp.h>
typeof(xdp_get_buff_len) *probe;
#endif
