/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_ENGINE_WAKE_H
#define _PFQ_ENGINE_WAKE_H

#include <linux/hrtimer.h>

#include "core/socket.h"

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

void pfq_wake_those_due(void);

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
