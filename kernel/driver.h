/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_DRIVER_H
#define _PFQ_DRIVER_H

#include <linux/etherdevice.h>
#include <net/busy_poll.h>

#include "compat/compat.h"
#include "port.h"

/* This CPU's pool while it gathers a batch, and else pfq_no_pool. */
DECLARE_PER_CPU(struct pfq_pool *, pfq_driver_pool);

bool pfq_driver_find_napi(const struct pfq_port *port, unsigned int napi_id);

/* Whether the packet came from a NAPI poll of the port's device. Under RCU. */
static inline bool pfq_was_polled(const struct pfq_port *port, const struct sk_buff *skb)
{
	return skb->napi_id >= MIN_NAPI_ID &&
	       (skb->napi_id == this_cpu_read(port->cpu->napi_id) ||
		pfq_driver_find_napi(port, skb->napi_id));
}

/* For a driver's dev_kfree_skb_any(). Returns whether the skb was PFQ's, and has been taken. */
bool pfq_driver_reclaim(struct sk_buff *skb);

bool pfq_driver_is_rebuilt(const struct net_device *dev);
void pfq_driver_init(void);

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

#endif
