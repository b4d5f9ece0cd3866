/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The module's entry points for rebuilt drivers. They follow compat/compat.h. */
#ifndef _LINUX_PFQ_DRIVER_H
#define _LINUX_PFQ_DRIVER_H

#include <linux/etherdevice.h>

/* What pfq-omatic puts in place of the kernel's functions of the same names. */
extern typeof(netif_napi_add_weight_locked) pfq_netif_napi_add_weight_locked;
extern typeof(__netif_napi_del_locked) pfq___netif_napi_del_locked;
extern typeof(free_netdev) pfq_free_netdev;
extern typeof(napi_complete_done) pfq_napi_complete_done;
extern typeof(napi_gro_receive) pfq_napi_gro_receive;
extern typeof(napi_gro_frags) pfq_napi_gro_frags;
extern typeof(netif_receive_skb) pfq_netif_receive_skb;
extern typeof(netif_receive_skb_list) pfq_netif_receive_skb_list;
extern typeof(eth_type_trans) pfq_eth_type_trans;
extern typeof(napi_build_skb) pfq_napi_build_skb;
extern typeof(build_skb) pfq_build_skb;
extern typeof(__netdev_alloc_skb) pfq___netdev_alloc_skb;
extern typeof(napi_alloc_skb) pfq_napi_alloc_skb;
extern typeof(napi_consume_skb) pfq_napi_consume_skb;

/* For a driver's dev_kfree_skb_any(). Returns whether the skb was PFQ's, and has been taken. */
bool pfq_driver_reclaim(struct sk_buff *skb);

#endif
