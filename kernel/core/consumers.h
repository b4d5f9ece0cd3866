/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A frame that is addressed to another host skips the stack unless it has another consumer than
 * PFQ. A set of consumers is a mask with one bit for several EtherTypes, so it may seem to want a
 * frame that it does not, but never the reverse.
 */
#ifndef _PFQ_CORE_CONSUMERS_H
#define _PFQ_CORE_CONSUMERS_H

#include <linux/if_vlan.h>

#include "core/capdev.h"

#define PFQ_ALL_TYPES	U64_MAX

static inline u64 pfq_type_bit(__be16 type)
{
	return BIT_ULL(ntohs(type) % BITS_PER_TYPE(u64));
}

/* The stack takes off VLAN tags before it looks for a protocol's handlers. */
static inline bool pfq_is_consumed(u64 consumers, __be16 type, const u8 *payload, const u8 *end)
{
	for (; !(consumers & pfq_type_bit(type)); payload += VLAN_HLEN) {
		if (!eth_type_vlan(type))
			return false;
		if (payload + VLAN_HLEN > end)
			return true;
		type = ((const struct vlan_hdr *)payload)->h_vlan_encapsulated_proto;
	}
	return true;
}

static inline bool pfq_skb_is_consumed(u64 consumers, const struct sk_buff *skb)
{
	return consumers &&
	       pfq_is_consumed(consumers, skb->protocol, skb->data, skb_tail_pointer(skb));
}

/* These are called under RCU. */

/* Whether a hook, a sniffer or a second address is on the device, beside @own taps of PFQ's. */
bool pfq_dev_is_watched(const struct net_device *dev, unsigned int own);

/* The protocols whose handlers, of sockets or of the kernel, are bound to the device. */
u64 pfq_protocol_handlers(const struct net_device *dev);

/* The protocols of the packet sockets that are bound to that index, which is 0 for none. */
u64 pfq_packet_sockets(struct net *net, int ifindex);

/* Those of the device, and of the @bond for which it captures unless that is NULL. Softirq only. */
u64 pfq_consumers(const struct pfq_capdev *capdev, const struct pfq_capdev *bond);

#endif
