/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_TX_WIRE_H
#define _PFQ_TX_WIRE_H

#include <linux/if_vlan.h>
#include <linux/netdevice.h>

#include "compat/freestanding.h"

/* A device to send on. It takes no reference, so it can never hold up the device's removal. */
struct pfq_wire {
	struct net_device __rcu *dev;	/* NULL once that has gone */
	struct pfq_tx_control *shown;	/* where a sender reads the device's state, or NULL */
	const char *name;		/* of any device that is to take its place, or NULL */
	struct list_head node;
};

/* What became of the frames for a wire. Only one CPU writes it at a time. */
struct pfq_tally {
	u64 sent, bytes;
	u64 bad_length, link_down, dropped;
};

/*
 * PFQ's own frames have a negative skb_iif, which survives a qdisc and a sniffer's
 * clone, and which the next receiver overwrites.
 */
#define PFQ_IIF_FORWARDED	INT_MIN

static inline int pfq_iif_sent_by(u32 socket_id)
{
	return INT_MIN | (socket_id % INT_MAX + 1);
}

/* Both under the configuration lock. Attaching sets @dev, and detaching twice is harmless. */
int pfq_wire_attach(struct pfq_wire *wire, struct net *net, const char *name,
		    struct pfq_error *err);
void pfq_wire_detach(struct pfq_wire *wire);

/*
 * The rest is for use under RCU with bottom halves off. A device waits for that
 * before it closes, so what this returns can be sent on until then.
 */
static inline struct net_device *pfq_wire_if_up(const struct pfq_wire *wire)
{
	struct net_device *dev = rcu_dereference(wire->dev);

	/* It is "running" from before its driver opens it, and "up" until after that closes it. */
	if (!dev || !netif_running(dev) || !(READ_ONCE(dev->flags) & IFF_UP))
		return NULL;
	return netif_carrier_ok(dev) ? dev : NULL;
}

/* @protocol is the one in the frame's Ethernet header. */
static inline bool pfq_wire_fits(const struct net_device *dev, u32 len, __be16 protocol)
{
	u32 most = READ_ONCE(dev->mtu) + ETH_HLEN;

	return likely(len <= most) || (eth_type_vlan(protocol) && len <= most + VLAN_HLEN);
}

/* Does in software what the skb's device cannot offload, GSO aside. NULL if that failed. */
struct sk_buff *pfq_wire_adapt(struct sk_buff *skb);

/*
 * Hands skbs that need no offload straight to the driver, with one doorbell.
 * Returns how many it took; the others met a full queue and are still the caller's.
 */
unsigned int pfq_wire_burst(struct net_device *dev, u16 queue, struct sk_buff **skbs,
			    unsigned int count, struct pfq_tally *tally);

/* Consumes the skb, and sends it as the host would. */
void pfq_wire_enqueue(struct sk_buff *skb, struct pfq_tally *tally);

/* Adds to @sum, and may be called from anywhere. */
void pfq_tally_add(struct pfq_tally *sum, const struct pfq_tally *tally);
void pfq_tally_add_all(struct pfq_tally *sum, const struct pfq_tally __percpu *tallies);

static inline u64 pfq_tally_failed(const struct pfq_tally *tally)
{
	return tally->bad_length + tally->link_down + tally->dropped;
}

int pfq_wire_init(void);
void pfq_wire_exit(void);

#endif
