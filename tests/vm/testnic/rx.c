// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The poll, and the ways of handing a packet to the stack. */
#include "testnic.h"

enum way { GRO, GRO_FRAGS, RECEIVE_SKB, RECEIVE_LIST, NETIF_RX, GRO_OUTSIDE_POLL };

static unsigned int way;
module_param(way, uint, 0644);
MODULE_PARM_DESC(way, "How packets go to the stack, as enum way numbers them");

static bool switching;
module_param(switching, bool, 0644);
MODULE_PARM_DESC(switching, "Frames for lo's address come out of lo, as a switch's do of its ports");

static bool free_drops;
module_param(free_drops, bool, 0644);
MODULE_PARM_DESC(free_drops, "Frames that XDP drops do not count against the budget (vmxnet3)");

static unsigned int flood_ms;
module_param(flood_ms, uint, 0644);
MODULE_PARM_DESC(flood_ms, "A frame that is sent arrives again and again for this long");

static unsigned int longest_poll_ms;
module_param(longest_poll_ms, uint, 0444);
MODULE_PARM_DESC(longest_poll_ms, "The longest that one poll has taken in a flood");

static unsigned int unfinished_polls;
module_param(unfinished_polls, uint, 0444);
MODULE_PARM_DESC(unfinished_polls, "How often napi_complete_done() has refused");

DEFINE_PER_CPU(bool, testnic_completing);
static ktime_t flood_end;

void testnic_start_flood(void)
{
	if (flood_ms)
		WRITE_ONCE(flood_end, ktime_add_ms(ktime_get(), flood_ms));
}

static void hand_over(struct napi_struct *napi, struct sk_buff *skb, const struct sk_buff *sent,
		      struct list_head *list)
{
	struct net_device *dev = napi->dev;

	if (!skb)
		return;
	if (switching && is_zero_ether_addr(skb->data))
		dev = dev_net(dev)->loopback_dev;
	skb->protocol = eth_type_trans(skb, dev);
	if (skb_is_gso(sent))
		testnic_describe_merged(skb, sent);
	if (way == RECEIVE_SKB)
		netif_receive_skb(skb);
	else if (way == RECEIVE_LIST)
		list_add_tail(&skb->list, list);
	else if (way == NETIF_RX)
		netif_rx(skb);
	else
		napi_gro_receive(way == GRO_OUTSIDE_POLL ? &testnic.unpolled : napi, skb);
}

/* Returns whether the frame counts against the budget. */
static bool receive_in_buffers(struct napi_struct *napi, const struct sk_buff *sent,
			       struct list_head *list)
{
	unsigned int trailer = testnic_trailer_len();
	struct xdp_buff xdp;
	struct sk_buff *skb;

	if (!testnic_buffers_fill(&xdp, sent, trailer))
		return true;
	if (!testnic_xdp_passes(&xdp)) {
		testnic_buffers_release(&xdp);
		return !free_drops;
	}
	skb = testnic_buffers_to_skb(&xdp, trailer);
	if (skb)
		testnic_stamp(skb, sent->len);
	hand_over(napi, skb, sent, list);
	return true;
}

/* Likewise. */
static bool receive(struct napi_struct *napi, const struct sk_buff *sent, struct list_head *list)
{
	napi->dev->stats.rx_packets++;
	if (testnic_has_buffers())
		return receive_in_buffers(napi, sent, list);
	if (way != GRO_FRAGS)
		hand_over(napi, testnic_copy(napi, sent), sent, list);
	else if (testnic_copy_into(napi_get_frags(napi), sent, 0))
		napi_gro_frags(napi);
	return true;
}

static int receive_all(struct napi_struct *napi, int budget)
{
	ktime_t start = flood_ms ? ktime_get() : 0;
	struct sk_buff *sent;
	LIST_HEAD(list);
	int work = 0;

	while (work < budget && (sent = testnic_take_sent())) {
		if (testnic_merging)
			testnic_merge(sent);
		work += receive(napi, sent, &list);
		if (start && ktime_before(ktime_get(), READ_ONCE(flood_end)))
			skb_queue_head(&testnic.cable, sent);
		else
			consume_skb(sent);
	}
	netif_receive_skb_list(&list);
	if (start)
		longest_poll_ms = max_t(s64, longest_poll_ms, ktime_ms_delta(ktime_get(), start));
	return work;
}

/* Without GRO nothing is left to deliver, so 8139too holds its transmit lock for this. */
static void complete_under_lock(struct napi_struct *napi, int work)
{
	unsigned long flags;

	local_irq_save(flags);
	this_cpu_write(testnic_completing, true);
	napi_complete_done(napi, work);
	this_cpu_write(testnic_completing, false);
	local_irq_restore(flags);
}

int testnic_poll(struct napi_struct *napi, int budget)
{
	int work = napi == &testnic.napi ? receive_all(napi, budget) : 0;

	if (way == GRO_OUTSIDE_POLL && work)
		napi_schedule(&testnic.unpolled);
	if (work < budget && way == RECEIVE_SKB)
		complete_under_lock(napi, work);
	else if (work < budget && !napi_complete_done(napi, work))
		unfinished_polls++;
	return work;
}
