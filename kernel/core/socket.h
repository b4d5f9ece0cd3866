/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CORE_SOCKET_H
#define _PFQ_CORE_SOCKET_H

#include <linux/poll.h>

#include "base/queue.h"
#include "compat/compat.h"
#include "core/filter.h"
#include "tx/forward.h"

struct pfq_lane;

struct pfq_socket {
	struct pfq_receiver rx;
	struct pfq_target __percpu *targets;	/* NULL until it has a queue or an egress port */
	bool receives;
	u32 id;

	wait_queue_head_t readers ____cacheline_aligned_in_smp;
	u64 woken;			/* when they last were, with a wake gap */
	bool immediate;			/* it never has one */

	struct file *file;		/* its credentials are the socket's */
	struct net *net;
	netns_tracker net_tracker;
	struct pid *opener;
	struct pfq_queue *queue;
	struct pfq_charge charge;	/* for @targets */
	struct list_head members;
	unsigned int nr_members;
	struct list_head former_members;	/* whose packets may be in the queue */
	unsigned int nr_former_members;
	bool is_resumer;		/* of some group */
	char command[TASK_COMM_LEN];	/* of the opener */
	struct list_head node;
	struct pfq_retired retired;

	struct pfq_tally __percpu *egress_tallies;
	wait_queue_head_t senders;
	ktime_t closed;			/* when a descriptor of it last was */
	unsigned int nr_lanes;		/* only grows */
	struct pfq_lane *lanes[PFQ_MAX_LANES];
};

static inline struct pfq_socket *pfq_socket_of(const struct pfq_target *target)
{
	return container_of(target->receiver, struct pfq_socket, rx);
}

static inline void pfq_socket_wake(struct pfq_socket *socket)
{
	/* The caller's claim on the queue, a fully ordered atomic, is the barrier for this test. */
	if (waitqueue_active(&socket->readers))
		wake_up_interruptible_poll(&socket->readers, EPOLLIN | EPOLLRDNORM);
}

#endif
