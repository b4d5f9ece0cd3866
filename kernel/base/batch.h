/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_BASE_BATCH_H
#define _PFQ_BASE_BATCH_H

#include "lang/packet/desc.h"

struct pfq_capdev;
struct pfq_pending_tx;
struct sk_buff;

/* Packets of one device, queue and direction, in order. The engine only reads their bytes. */
struct pfq_rx_batch {
	struct pfq_desc *descs;
	unsigned int count;		/* never 0 when it is run */
	u32 ifindex;
	u16 queue;
	u8 flags;			/* PFQ_PACKET_* */
	u64 now;			/* the batch's time; 0 until a socket needs it */
	const u64 *times;		/* of arrival, or NULL. A 0 among them stands for @now */

	/* The rest is for the module alone. */
	struct pfq_capdev *capdev;
	struct pfq_capdev *bond;	/* whose groups also get it, or NULL */
	const u64 *adapter_times;	/* or NULL. A 0 among them stands for @now */
	struct sk_buff **skbs;		/* NULL on the xdp path, which brings its own @descs */
	bool is_spread;			/* spread times have been worked out */
	u64 withheld;			/* result: what some exclusive group kept from the host */
	struct pfq_pending_tx *pending;	/* result: what pfq_forward() is to send */
};

static inline bool pfq_batch_is_outgoing(const struct pfq_rx_batch *batch)
{
	return batch->flags & PFQ_PACKET_OUTGOING;
}

static inline u64 pfq_batch_time(struct pfq_rx_batch *batch)
{
	if (!batch->now)
		batch->now = ktime_get_real_ns();
	return batch->now;
}

#endif
