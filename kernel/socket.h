/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_SOCKET_H
#define _PFQ_SOCKET_H

#include <linux/poll.h>

#include "filter.h"
#include "forward.h"
#include "queue.h"
#include "ring.h"

struct pfq_copy;
struct pfq_lane;

/* A socket as one CPU delivers to it. Up to the counters, it is deliver.c's scratch. */
struct pfq_target {
	struct pfq_socket *socket;
	const struct pfq_filter *filter;	/* the socket's, for this batch */
	u32 size;			/* of the records for @copies */
	u32 rejections;
	u32 express_below;		/* shorter frames are taken whole, unasked */
	bool irregular;			/* some copy is cut, or not in one piece */
	u32 snaplen;
	u64 accepted, rejected;		/* serial numbers of the latest such packets */
	struct pfq_copy *copies, **tail;	/* not ended with NULL until it is delivered */
	struct pfq_target *next;

	u64 delivered, filtered, lost, truncated, bytes;

	struct hlist_node alarm;	/* on the CPU's list, until @wake_due */
	u64 wake_due;
};

struct pfq_socket {
	/* What the packet path reads. Only @filter and @wake_gap change once it has a use. */
	struct pfq_ring ring;
	struct pfq_filter __rcu *filter;
	struct pfq_target __percpu *targets;
	u32 snaplen;
	enum pfq_timestamps timestamps;
	u32 wake_gap;			/* the least time between wake-ups, in ns */
	bool receives;
	struct pfq_outlet *egress;
	u32 id;

	wait_queue_head_t readers ____cacheline_aligned_in_smp;
	u64 woken;			/* when they last were, with a @wake_gap */
	bool immediate;			/* it never has one */

	struct file *file;		/* its credentials are the socket's */
	struct net *net;
	netns_tracker net_tracker;
	struct pid *opener;
	struct pfq_queue *queue;
	struct list_head members;
	unsigned int nr_members;
	struct list_head node;
	struct pfq_retired retired;

	struct pfq_tally __percpu *egress_tallies;
	wait_queue_head_t senders;
	ktime_t closed;			/* when a descriptor of it last was */
	unsigned int nr_lanes;		/* only grows */
	struct pfq_lane *lanes[PFQ_MAX_LANES];
};

struct pfq_socket *pfq_socket_create(struct file *file);
void pfq_socket_destroy(struct pfq_socket *socket);

int pfq_socket_setup_rx(struct pfq_socket *socket, const struct pfq_req_rx_setup *setup,
			struct pfq_error *err);
int pfq_socket_set_egress(struct pfq_socket *socket, const char *device, struct pfq_error *err);
__poll_t pfq_socket_poll(struct pfq_socket *socket, poll_table *table);
void pfq_socket_notify(struct pfq_socket *socket, unsigned int notice);
void pfq_socket_report_gone(struct pfq_socket *socket, const char *device);
void pfq_socket_get_stats(const struct pfq_socket *socket, struct pfq_socket_stats *stats);
bool pfq_socket_is_admin(const struct pfq_socket *socket);

static inline void pfq_socket_wake(struct pfq_socket *socket)
{
	/* The caller's last write to the queue's words was a fully ordered atomic. */
	if (waitqueue_active(&socket->readers))
		wake_up_interruptible_poll(&socket->readers, EPOLLIN | EPOLLRDNORM);
}

#endif
