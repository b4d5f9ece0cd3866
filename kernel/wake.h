/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_WAKE_H
#define _PFQ_WAKE_H

#include <linux/hrtimer.h>

#include "socket.h"

/* One CPU's wake-ups that were not yet due. */
struct pfq_alarms {
	u64 due;		/* of the first, or 0 */
	spinlock_t lock;	/* for all of this, and the targets' alarms */
	struct hlist_head targets;
	struct hrtimer timer;
};

DECLARE_PER_CPU(struct pfq_alarms, pfq_alarms);

/* Between the wake-ups of each of so many readers. */
u32 pfq_wake_gap(unsigned int readers);

void pfq_wake_when_due(struct pfq_target *target);
void pfq_wake_those_due(void);

/* After a claim has been committed. A later one than the first finds the queue readable. */
static __always_inline void pfq_wake_for(struct pfq_target *target, const struct pfq_claim *claim)
{
	struct pfq_socket *socket = target->socket;
	u64 pressing = socket->ring.half_size / 8;

	if (!READ_ONCE(socket->wake_gap)) {
		if (!claim->offset)
			pfq_socket_wake(socket);
	} else if (unlikely(claim->offset + claim->size >= pressing)) {
		if (claim->offset < pressing)
			pfq_socket_wake(socket);
	} else if (!claim->offset) {
		pfq_wake_when_due(target);
	}
}

/* After each batch, so that the timer is needed only when traffic stops. */
static inline void pfq_wake_check(void)
{
	if (unlikely(this_cpu_read(pfq_alarms.due)))
		pfq_wake_those_due();
}

/* Once no packet can reach the socket. */
void pfq_wake_forget(struct pfq_socket *socket);

void pfq_wake_init(void);
void pfq_wake_exit(void);

#endif
