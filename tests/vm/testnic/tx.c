// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sending, which puts frames on the cable. */
#include "testnic.h"

bool testnic_byte_limits;
module_param_named(byte_limits, testnic_byte_limits, bool, 0444);
MODULE_PARM_DESC(byte_limits, "Byte queue limits, and no doorbell under xmit_more (forcedeth)");

static unsigned int coalesce;
module_param(coalesce, uint, 0644);
MODULE_PARM_DESC(coalesce, "No interrupt until this many frames have arrived");

static void ring_doorbell(void)
{
	struct sk_buff *skb;

	while ((skb = __skb_dequeue(&testnic.ring)))
		skb_queue_tail(&testnic.cable, skb);
	testnic_start_flood();
	if (skb_queue_len_lockless(&testnic.cable) >= coalesce)
		napi_schedule(&testnic.napi);
}

netdev_tx_t testnic_transmit(struct sk_buff *skb, struct net_device *dev)
{
	WARN_ON_ONCE(this_cpu_read(testnic_completing));
	/* Or the sender could run out of buffer space before the interrupt is due. */
	if (coalesce)
		skb_orphan(skb);
	__skb_queue_tail(&testnic.ring, skb);
	if (testnic_byte_limits)
		netdev_sent_queue(dev, skb->len);
	if (!testnic_byte_limits || !netdev_xmit_more())
		ring_doorbell();
	return NETDEV_TX_OK;
}

/* Takes the next frame off the cable, which completes its sending. */
struct sk_buff *testnic_take_sent(void)
{
	struct sk_buff *skb = skb_dequeue(&testnic.cable);

	if (skb && testnic_byte_limits)
		netdev_completed_queue(testnic.dev, 1, skb->len);
	return skb;
}

void testnic_tx_stop(void)
{
	__skb_queue_purge(&testnic.ring);
	skb_queue_purge(&testnic.cable);
	netdev_reset_queue(testnic.dev);
}
