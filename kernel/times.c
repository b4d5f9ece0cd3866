// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "times.h"

#include <linux/math64.h>

#include "driver.h"

/* The checksum, the preamble and the gap. */
#define FRAME_OVERHEAD	24

/* At 1 Gb/s. A longer gap between batches is taken for an idle link. */
#define MAX_NS_PER_BYTE	8

/*
 * The skb holds a pointer, which is nothing to a VLAN, a bond or a NIC that it was sent on to.
 * An skb with no NAPI id yet has come straight from its driver; sending puts a CPU's number there.
 */
static u64 ask_driver(const struct pfq_port *port, struct sk_buff *skb)
{
	if (!port->dev->netdev_ops->ndo_get_tstamp || (skb->napi_id && !pfq_was_polled(port, skb)))
		return 0;
	return netdev_get_tstamp(port->dev, skb_hwtstamps(skb), false);
}

/*
 * Outgoing skbs use the same flag bit and field for other things. One that AF_XDP sent may come
 * in again with a kernel address there, which as a time is negative.
 */
u64 pfq_adapter_time(const struct pfq_batch *batch, unsigned int index)
{
	struct sk_buff *skb;

	if (batch->outgoing || batch->frames)
		return 0;
	skb = batch->skb[index];
	if (skb_shinfo(skb)->tx_flags & SKBTX_HW_TSTAMP_NETDEV)
		return ask_driver(batch->port, skb);
	return max_t(ktime_t, skb_hwtstamps(skb)->hwtstamp, 0);
}

static u32 wire_bytes(const struct pfq_batch *batch, unsigned int index)
{
	if (batch->frames)
		return batch->frames[index].len + FRAME_OVERHEAD;
	return batch->skb[index]->len + ETH_HLEN + FRAME_OVERHEAD;
}

void pfq_spread_times(const struct pfq_batch *batch, u64 times[PFQ_BATCH_MAX])
{
	u64 *last = &pfq_port_queue(batch->port, batch->queue)->last_time;
	u64 now = ktime_get_real_ns(), bytes = 0, span, rate;
	unsigned int i;

	times[0] = now;
	if (batch->outgoing)
		return;
	for (i = 0; i < batch->count; i++) {
		bytes += wire_bytes(batch, i);
		times[i] = bytes;
	}
	span = min(now - READ_ONCE(*last), bytes * MAX_NS_PER_BYTE);
	WRITE_ONCE(*last, now);
	rate = div64_u64(span << 16, bytes);
	for (i = 0; i < batch->count; i++)
		times[i] = now - ((bytes - times[i]) * rate >> 16);
}
