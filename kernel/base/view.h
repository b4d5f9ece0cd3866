/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Shows skbs and XDP buffers to the engine as the frames that were on the wire. */
#ifndef _PFQ_BASE_VIEW_H
#define _PFQ_BASE_VIEW_H

#include <linux/if_arp.h>
#include <linux/skbuff.h>

#include "lang/packet/desc.h"

#define PFQ_REBUILT_HEAD	128

struct xdp_buff;

/* What frames that never were an skb have as their owner. */
struct pfq_xdp_source {
	const struct xdp_buff *xdp;	/* of the one frame that may have a tail */
	u16 queue;
};

/* The device whose groups this CPU is running. A bond's frames are still its port's. */
DECLARE_PER_CPU(const struct net_device *, pfq_viewed_dev);

/* The range must be within the buffer and its fragments. */
void pfq_xdp_copy(const struct xdp_buff *xdp, u32 offset, u8 *to, u32 len);

static inline unsigned int pfq_skb_rx_queue(const struct sk_buff *skb)
{
	return skb_rx_queue_recorded(skb) ? skb_get_rx_queue(skb) : 0;
}

static inline bool pfq_dev_is_ethernet(const struct net_device *dev)
{
	return dev->type == ARPHRD_ETHER || dev->type == ARPHRD_LOOPBACK;
}

/**
 * pfq_view_skbs() - set the frames of a batch's descriptors, and leave the skbs untouched
 * @descs: the descriptors
 * @skbs: one for each
 * @count: how many there are, at least 1
 * @ethernet: whether their device is
 * @heads: room for the first bytes of each frame whose skb does not have them as the wire did
 *
 * Context: Any.
 */
void pfq_view_skbs(struct pfq_desc *descs, struct sk_buff *const *skbs, unsigned int count,
		   bool ethernet, u8 (*heads)[PFQ_REBUILT_HEAD]);

#endif
