/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The tap path's batches. These are called under RCU with bottom halves off. But they are not
 * called while this CPU forwards, for it may then be holding its batch's lock.
 */
#ifndef _PFQ_RX_HOLD_H
#define _PFQ_RX_HOLD_H

#include <linux/interrupt.h>

#include "core/consumers.h"
#include "engine/receive.h"

/* The kernel's per-CPU cache of skbs takes this many back without a trip to the slab. */
#define PFQ_MAX_HELD	32U

/* One CPU's skbs, of one device, NAPI context and queue. Only that CPU adds to them. */
struct pfq_held {
	spinlock_t lock;		/* guards all, and is kept until the skbs are delivered */
	struct pfq_capdev *capdev;	/* NULL once they have been */
	unsigned int napi_id;
	u16 queue_mapping;
	u64 consumers;			/* as of the first */
	struct pfq_rx_batch batch;
	struct sk_buff *skbs[PFQ_MAX_HELD];
	u64 times[PFQ_MAX_HELD], adapter_times[PFQ_MAX_HELD];
	struct tasklet_struct tasklet;
};

extern struct pfq_held __percpu *pfq_held;

/* Whether the skb belongs with those that are held, and nothing else wants it. */
static inline bool pfq_held_takes(const struct pfq_held *held, const struct pfq_capdev *capdev,
				  const struct sk_buff *skb)
{
	return READ_ONCE(held->capdev) == capdev && held->napi_id == skb->napi_id &&
	       held->queue_mapping == skb->queue_mapping &&
	       !pfq_skb_is_consumed(held->consumers, skb);
}

/* Takes an unshared skb for another host, unless it turns out to have another consumer. */
bool pfq_hold(struct pfq_capdev *capdev, struct sk_buff *skb);

/* Delivers what another CPU holds from an earlier poll of the context that made this skb. */
void pfq_hold_take_over(const struct pfq_capdev *capdev, const struct sk_buff *skb,
			const struct net_device *orig_dev);

/* Delivers what this CPU holds for the device. */
void pfq_hold_flush(const struct pfq_capdev *capdev);

/* Delivers what any CPU still holds, a grace period after the device's tap has gone. May sleep. */
void pfq_hold_drain(const struct pfq_capdev *capdev);

int pfq_hold_init(void);
void pfq_hold_exit(void);

#endif
