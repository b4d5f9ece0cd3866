// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/view.h"

#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <net/xdp.h>

#include "compat/compat.h"

#define ADDRESSES_LEN	(2 * ETH_ALEN)

DEFINE_PER_CPU(const struct net_device *, pfq_viewed_dev);

void pfq_xdp_copy(const struct xdp_buff *xdp, u32 offset, u8 *to, u32 len)
{
	const skb_frag_t *frag = xdp_get_shared_info_from_buff((void *)xdp)->frags;
	u32 size = xdp->data_end - xdp->data;
	const u8 *from = xdp->data;

	for (;; frag++) {
		u32 skip = min(offset, size), part = min(len, size - skip);

		pfq_memcpy(to, from + skip, part);
		offset -= skip;
		to += part;
		len -= part;
		if (!len)
			return;
		from = skb_frag_address(frag);
		size = skb_frag_size(frag);
	}
}

/*
 * A frame ends where its skb does. So an offset in the skb can be negative: that is in the link
 * header, which the stack has pulled but not lost.
 */
void pfq_frame_copy_tail(const struct pfq_frame *frame, u32 offset, u8 *to, u32 len)
{
	const struct pfq_xdp_source *source = frame->owner;
	const struct sk_buff *skb = frame->owner;

	if (frame->is_xdp)
		pfq_xdp_copy(source->xdp, offset, to, len);
	else if (WARN_ON_ONCE(skb_copy_bits(skb, (int)(offset + skb->len - frame->len), to, len)))
		memset(to, 0, len);
}

static struct pfq_arrival xdp_arrival(const struct pfq_frame *frame, const struct net_device *dev)
{
	const struct pfq_xdp_source *source = frame->owner;

	return (struct pfq_arrival) {
		.ifindex = dev->ifindex,
		.queue = source->queue,
		.for_host = frame->head_len >= ETH_ALEN &&
			    ether_addr_equal_unaligned(frame->head, dev->dev_addr),
	};
}

static struct pfq_arrival skb_arrival(const struct sk_buff *skb, const struct net_device *dev)
{
	bool outgoing = skb->pkt_type == PACKET_OUTGOING;

	return (struct pfq_arrival) {
		.nic_hash = skb->sw_hash || outgoing ? 0 : skb_get_hash_raw(skb),
		.ifindex = dev->ifindex,
		.queue = outgoing ? skb_get_queue_mapping(skb) : pfq_skb_rx_queue(skb),
		.for_host = skb->pkt_type == PACKET_HOST,
		.outgoing = outgoing,
		.cooked = !pfq_dev_is_ethernet(dev),
		.keeps_tag = outgoing && !skb_vlan_tag_present(skb),
	};
}

struct pfq_arrival pfq_frame_arrival(const struct pfq_frame *frame)
{
	const struct net_device *dev = this_cpu_read(pfq_viewed_dev);

	return frame->is_xdp ? xdp_arrival(frame, dev) : skb_arrival(frame->owner, dev);
}

void pfq_frame_log(const struct pfq_frame *frame, u16 group, const char *text,
		   const struct pfq_headers *headers)
{
	static DEFINE_RATELIMIT_STATE(limit, 5 * HZ, 10);
	char summary[PFQ_SUMMARY_SIZE];

	if (__ratelimit(&limit))
		pr_info("group %u on %s: %s\n", group, netdev_name(this_cpu_read(pfq_viewed_dev)),
			text ?: pfq_headers_summary(headers, frame->len, summary));
}

/* Puts back the VLAN tag that the NIC or the core took out. */
static void restore_tag(struct pfq_frame *frame, const struct sk_buff *skb, u8 *head)
{
	const __be16 tag[] = { skb->vlan_proto, htons(skb_vlan_tag_get(skb)) };
	u32 rest = 0;

	if (likely(frame->head_len >= ADDRESSES_LEN)) {
		rest = min_t(u32, frame->head_len, PFQ_REBUILT_HEAD - VLAN_HLEN) - ADDRESSES_LEN;
		memcpy(head, frame->head, ADDRESSES_LEN);
	} else if (frame->caplen >= ADDRESSES_LEN) {
		pfq_frame_copy(frame, 0, head, ADDRESSES_LEN);
	} else {
		return;
	}
	memcpy(head + ADDRESSES_LEN, tag, VLAN_HLEN);
	pfq_copy(head + ADDRESSES_LEN + VLAN_HLEN, frame->head + ADDRESSES_LEN, rest);
	frame->head = head;
	frame->head_len = ADDRESSES_LEN + VLAN_HLEN + rest;
	frame->caplen += VLAN_HLEN;
	frame->len += VLAN_HLEN;
}

/* For a frame that starts at its skb's link header, but has pages or a stripped tag besides. */
static noinline void add_parts(struct pfq_frame *frame, const struct sk_buff *skb, u8 *head)
{
	frame->len += skb->data_len;
	if (pfq_skb_frags_readable(skb))
		frame->caplen = frame->len;
	if (skb_vlan_tag_present(skb))
		restore_tag(frame, skb, head);
}

/* Gives a packet from tun, WireGuard and the like an Ethernet header, so that all look alike. */
static noinline void cook(struct pfq_frame *frame, struct sk_buff *skb, u8 *head)
{
	u32 start = skb->pkt_type == PACKET_OUTGOING ? skb_network_offset(skb) : 0;

	start = min(start, skb_headlen(skb));
	memset(head, 0, ADDRESSES_LEN);
	memcpy(head + ADDRESSES_LEN, &skb->protocol, ETH_TLEN);
	frame->head = head;
	frame->owner = skb;
	frame->len = skb->len - start + ETH_HLEN;
	frame->caplen = frame->len - (pfq_skb_frags_readable(skb) ? 0 : skb->data_len);
	frame->head_len = min_t(u32, frame->caplen, PFQ_REBUILT_HEAD);
	pfq_frame_copy_tail(frame, ETH_HLEN, head + ETH_HLEN, frame->head_len - ETH_HLEN);
}

void pfq_view_skbs(struct pfq_desc *descs, struct sk_buff *const *skbs, unsigned int count,
		   bool ethernet, u8 (*heads)[PFQ_REBUILT_HEAD])
{
	struct sk_buff *const *end = skbs + count;
	struct pfq_desc *d = descs;
	size_t i;

	if (unlikely(!ethernet)) {
		for (i = 0; i < count; i++)
			cook(&descs[i].frame, skbs[i], heads[i]);
		return;
	}
	do {
		struct sk_buff *skb = *skbs;
		const u8 *start = skb_mac_header(skb);
		u32 len = skb_tail_pointer(skb) - start;

		d->frame.head = start;
		d->frame.owner = skb;
		d->frame.head_len = len;
		/* Plain stores would be merged, at twice the cost. */
		WRITE_ONCE(d->frame.caplen, len);
		WRITE_ONCE(d->frame.len, len);
		if (unlikely(skb->data_len | pfq_skb_tag_bits(skb)))
			add_parts(&d->frame, skb, *heads++);
		d++;
	} while (++skbs < end);
}
