/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_SKB_H
#define _PFQ_SKB_H

#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <linux/skbuff.h>

#include "compat/compat.h"
#include "lang/frame.h"

#define PFQ_REBUILT_HEAD	128
#define PFQ_SHORTEST		64	/* an Ethernet frame, with its checksum */

static inline unsigned int pfq_skb_rx_queue(const struct sk_buff *skb)
{
	return skb_rx_queue_recorded(skb) ? skb_get_rx_queue(skb) : 0;
}

static inline bool pfq_dev_is_ethernet(const struct net_device *dev)
{
	return dev->type == ARPHRD_ETHER || dev->type == ARPHRD_LOOPBACK;
}

/* Ethernet's shortest frames come fastest, and for them calling memcpy() doubles the cost. */
static __always_inline bool pfq_is_shortest(size_t len)
{
	return len > PFQ_SHORTEST - 8 && len <= PFQ_SHORTEST;
}

static __always_inline void pfq_copy_bytes(u8 *to, const u8 *from, size_t len)
{
	if (pfq_is_shortest(len)) {
		memcpy(to, from, PFQ_SHORTEST - 8);
		memcpy(to + len - 8, from + len - 8, 8);
	} else {
		memcpy(to, from, len);
	}
}

void pfq_skb_rebuild_head(struct pfq_frame *frame, u8 head[PFQ_REBUILT_HEAD]);
void pfq_skb_cook_head(struct pfq_frame *frame, u8 head[PFQ_REBUILT_HEAD]);

/* Whether the wire's bytes are all in the skb's head, of an Ethernet device. */
static __always_inline bool pfq_skb_is_flat(const struct sk_buff *skb)
{
	return !(skb->data_len | pfq_skb_tag_bits(skb));
}

/*
 * Shows an skb as the frame that was on the wire, and leaves it untouched. If the
 * wire's first bytes are not in the skb as they were, they are made in @head.
 */
static __always_inline void pfq_skb_view(struct sk_buff *skb, bool ethernet,
					 struct pfq_frame *frame, u8 head[PFQ_REBUILT_HEAD])
{
	const u8 *start = skb_mac_header(skb);
	s32 shift = start - skb->data;
	u32 len = skb->len - shift, head_len = len - skb->data_len;

	frame->owner = skb;
	if (unlikely(!ethernet)) {
		pfq_skb_cook_head(frame, head);
		return;
	}
	frame->head = start;
	frame->shift = shift;
	frame->len = len;
	frame->head_len = head_len;
	frame->caplen = likely(pfq_skb_frags_readable(skb)) ? len : head_len;
	if (unlikely(skb_vlan_tag_present(skb)))
		pfq_skb_rebuild_head(frame, head);
}

#endif
