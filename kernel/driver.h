/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_DRIVER_H
#define _PFQ_DRIVER_H

#include <net/busy_poll.h>

#include "port.h"

/*
 * On the driver path, the packets of a NAPI poll have been through the engine
 * before the tap sees them. Any others, as from netif_rx() or redirected from
 * another device, are left to the tap. Under RCU.
 */
static inline bool pfq_driver_has_seen(const struct pfq_port *port, const struct sk_buff *skb)
{
	return READ_ONCE(port->path) == PFQ_INGRESS_DRIVER &&
	       dev_get_by_napi_id(skb->napi_id) == port->dev;
}

/* For a driver's dev_kfree_skb_any(). Returns whether the skb was PFQ's, and has been taken. */
bool pfq_driver_reclaim(struct sk_buff *skb);

bool pfq_driver_is_rebuilt(const struct net_device *dev);

/* What pfq-omatic puts in place of the kernel's functions of the same names. */
extern typeof(netif_napi_add_weight) pfq_netif_napi_add_weight;
extern typeof(__netif_napi_del) pfq___netif_napi_del;
extern typeof(free_netdev) pfq_free_netdev;
extern typeof(napi_complete_done) pfq_napi_complete_done;
extern typeof(napi_gro_receive) pfq_napi_gro_receive;
extern typeof(napi_gro_frags) pfq_napi_gro_frags;
extern typeof(netif_receive_skb) pfq_netif_receive_skb;
extern typeof(netif_receive_skb_list) pfq_netif_receive_skb_list;
extern typeof(napi_build_skb) pfq_napi_build_skb;
extern typeof(build_skb) pfq_build_skb;
extern typeof(__netdev_alloc_skb) pfq___netdev_alloc_skb;
extern typeof(napi_alloc_skb) pfq_napi_alloc_skb;
extern typeof(napi_consume_skb) pfq_napi_consume_skb;

#endif
