/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_TX_LANE_H
#define _PFQ_TX_LANE_H

#include <linux/ktime.h>
#include <linux/mutex.h>

#include "base/batch.h"
#include "base/queue.h"
#include "tx/buffers.h"
#include "tx/wire.h"

/* One transmit queue of a socket. */
struct pfq_lane {
	struct pfq_queue *queue;
	struct pfq_charge charge;	/* for pfq_lane_most_memory(), and the thread */
	struct pfq_tx_control *control;
	u64 half_size;
	struct pfq_wire wire;
	u32 hw_queue;			/* modulo the device's number of them */
	int iif;
	struct socket *account;		/* for a virtual device: the owner of the skbs in flight */
	wait_queue_head_t *senders;	/* woken when @taken or @finished grows */

	struct mutex lock;		/* guards the rest, which only its holder writes */
	u64 taken, finished;		/* halves */
	const u8 *next, *end;		/* what is left of the half */
	struct pfq_tx_packet record;	/* @count is the copies left */
	const u8 *frame;
	unsigned int first, count;	/* of @skbs, those that the driver has not taken */
	struct sk_buff *skbs[PFQ_BATCH_MAX];
	u32 pause_ns;			/* before the next try at a busy driver */
	struct pfq_tally tally;
	u64 cancelled;
	struct pfq_buffers buffers;

	struct task_struct *thread;	/* or NULL; see transmit.c */
	bool kicked;
};

#define PFQ_LANE_IDLE	KTIME_MAX

/* Takes over the memory. */
void pfq_lane_init(struct pfq_lane *lane, struct pfq_queue *queue);

/* The most that it can hold, apart from its queue. */
u64 pfq_lane_most_memory(const struct pfq_lane *lane);

static inline bool pfq_lane_has_fill(const struct pfq_lane *lane)
{
	return READ_ONCE(lane->control->head) & PFQ_TX_FILL_MASK;
}

/* What @taken, and then @finished, will be once all that is queued now has been. */
u64 pfq_lane_horizon(struct pfq_lane *lane);

/* Sends at most one batch, and never sleeps for it. Returns when to go on: 0, a time or idle. */
ktime_t pfq_lane_step(struct pfq_lane *lane);

/* Discards what has not been sent, and returns how many frames that was. */
u64 pfq_lane_cancel(struct pfq_lane *lane);

#endif
