// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The timestamp modes that give each packet a time of its own. */
#include <linux/math64.h>

#include "engine/engine.h"
#include "engine/receive.h"

/* The checksum, the preamble and the gap. */
#define FRAME_OVERHEAD	24

/* At 1 Gb/s. A longer gap between batches is taken for an idle link. */
#define MAX_NS_PER_BYTE	8

/*
 * The skb holds a pointer, which is nothing to a VLAN, a bond or a NIC that it was sent on to.
 * An skb with no NAPI id yet has come straight from its driver; sending puts a CPU's number there.
 */
static u64 ask_driver(const struct pfq_capdev *capdev, struct sk_buff *skb)
{
	if (!pfq_converts_stamps(capdev->dev) || (skb->napi_id && !pfq_was_polled(capdev, skb)))
		return 0;
	return netdev_get_tstamp(capdev->dev, skb_hwtstamps(skb), false);
}

/*
 * Outgoing skbs use the same flag bit and field for other things. One that AF_XDP sent may come
 * in again with a kernel address there, which as a time is negative.
 */
u64 pfq_adapter_time(const struct pfq_capdev *capdev, struct sk_buff *skb)
{
	if (skb_shinfo(skb)->tx_flags & SKBTX_HW_TSTAMP_NETDEV)
		return ask_driver(capdev, skb);
	return max_t(ktime_t, skb_hwtstamps(skb)->hwtstamp, 0);
}

/* When each packet would have ended, had the link been full since the queue's last batch. */
static void spread_times(const struct pfq_rx_batch *batch, u64 times[PFQ_BATCH_MAX])
{
	u64 *last = &pfq_capdev_queue(batch->capdev, batch->queue)->last_time;
	u64 now = ktime_get_real_ns(), bytes = 0, span, rate;
	unsigned int i;

	times[0] = now;
	if (pfq_batch_is_outgoing(batch))
		return;
	for (i = 0; i < batch->count; i++) {
		bytes += batch->descs[i].frame.len + FRAME_OVERHEAD;
		times[i] = bytes;
	}
	span = min(now - READ_ONCE(*last), bytes * MAX_NS_PER_BYTE);
	WRITE_ONCE(*last, now);
	rate = div64_u64(span << 16, bytes);
	for (i = 0; i < batch->count; i++)
		times[i] = now - ((bytes - times[i]) * rate >> 16);
}

const u64 *pfq_engine_times(struct pfq_engine *engine, const struct pfq_target *target)
{
	struct pfq_rx_batch *batch = engine->batch;

	switch (target->receiver->timestamps) {
	case PFQ_TIME_SPREAD:
		if (!batch->is_spread)
			spread_times(batch, engine->spread_times);
		batch->is_spread = true;
		return engine->spread_times;
	case PFQ_TIME_ADAPTER:
		return batch->adapter_times;
	default:
		return batch->times;
	}
}
