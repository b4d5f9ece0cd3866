// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Captures an skb outside any batch. One that GRO, a NIC or a sender has merged is split again. */
#include <linux/if_vlan.h>

#include "compat/compat.h"
#include "engine/receive.h"
#include "tx/forward.h"

#define MAX_SEGMENTS	2048	/* a guest can ask for a segment for each byte */
#define BATCH_LEN	16	/* its arrays are on the stack */

/*
 * LRO does not keep what the headers had, and its gso_size may be only a mean. Some drivers give
 * it no type. Others do, but leave the checksum unlike GRO's, which is ready to be split.
 */
static bool is_from_lro(const struct sk_buff *skb)
{
	unsigned int type = skb_shinfo(skb)->gso_type;

	return !type || (READ_ONCE(skb->dev->features) & NETIF_F_LRO &&
			 skb->ip_summed != CHECKSUM_PARTIAL && !(type & SKB_GSO_FRAGLIST));
}

/* Returns a list of the frames, with their checksums, or NULL. @merged is left as it is. */
static struct sk_buff *segment(struct sk_buff *merged)
{
	const struct skb_shared_info *shinfo = skb_shinfo(merged);
	struct sk_buff *skb, *segments = NULL;

	if (is_from_lro(merged) || pfq_ip_ids_are_unknown(merged) ||
	    merged->len / shinfo->gso_size > MAX_SEGMENTS)
		return NULL;
	skb = skb_clone(merged, GFP_ATOMIC);
	if (skb && !skb_unclone(skb, GFP_ATOMIC)) {
		/* GSO takes the link header to include a first tag that is still in the frame. */
		skb_set_network_header(skb, eth_type_vlan(skb->protocol) ? VLAN_HLEN : 0);
		if (pfq_dev_is_ethernet(skb->dev))
			__skb_push(skb, skb->data - skb_mac_header(skb));
		/* GSO warns of a merged frame whose checksum nobody has looked at. */
		if (skb->ip_summed == CHECKSUM_NONE)
			skb->ip_summed = CHECKSUM_UNNECESSARY;
		segments = __skb_gso_segment(skb, NETIF_F_SG, false);
	}
	/* A list that GRO only chained together comes back with @skb first, and a reference. */
	consume_skb(skb);
	return IS_ERR(segments) ? NULL : segments;
}

/* Returns whether the groups allow the host every frame. */
static bool run(struct pfq_rx_batch *batch, struct sk_buff **skbs, unsigned int count)
{
	batch->skbs = skbs;
	batch->count = count;
	pfq_receive(batch);
	if (unlikely(batch->pending))
		pfq_forward(batch, 0);
	return !batch->withheld;
}

static noinline bool run_merged(struct pfq_rx_batch *batch, struct sk_buff *merged)
{
	struct sk_buff *segments = segment(merged), *next = segments, *skbs[BATCH_LEN];
	const struct pfq_capdev *counted = batch->bond ?: batch->capdev;
	u64 adapter_times[BATCH_LEN];
	unsigned int count;
	bool to_host = true;

	if (!segments) {
		this_cpu_inc(counted->cpu->merged);
		batch->flags |= PFQ_PACKET_MERGED;
		return run(batch, &merged, 1);
	}
	this_cpu_inc(counted->cpu->split);
	memset64(adapter_times, *batch->adapter_times, BATCH_LEN);
	batch->adapter_times = adapter_times;
	while (next) {
		for (count = 0; next && count < BATCH_LEN; count++) {
			skbs[count] = next;
			next = next->next;
			skb_mark_not_on_list(skbs[count]);
		}
		to_host &= run(batch, skbs, count);
		while (count)
			consume_skb(skbs[--count]);
	}
	return to_host;
}

bool pfq_receive_skb(struct pfq_capdev *capdev, struct sk_buff *skb)
{
	u64 adapter_time = READ_ONCE(capdev->nr_adapter_clocks) ? pfq_adapter_time(capdev, skb) : 0;
	struct pfq_rx_batch batch;

	pfq_batch_init(&batch, capdev, pfq_skb_rx_queue(skb));
	batch.adapter_times = &adapter_time;
	return unlikely(skb_is_gso(skb)) ? run_merged(&batch, skb) : run(&batch, &skb, 1);
}
