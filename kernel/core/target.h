/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A socket as the engine sees it. Freestanding. */
#ifndef _PFQ_CORE_TARGET_H
#define _PFQ_CORE_TARGET_H

#include "base/ring.h"
#include "lang/packet/desc.h"

struct pfq_egress;
struct sock_filter;

struct pfq_filter {
	const struct sock_filter *insns;
	u32 len;
	bool with_tag;			/* as for pfq_bpf_run() */
};

/* Only @filter and @wake_gap change once the socket is in a group. */
struct pfq_receiver {
	struct pfq_ring ring;
	struct pfq_filter __rcu *filter;
	struct pfq_egress *egress;	/* in place of @ring, or NULL */
	u32 snaplen;
	enum pfq_timestamps timestamps;
	u32 wake_gap;			/* the least time between wake-ups, in ns */
};

/* A receiver as one CPU delivers to it. */
struct pfq_target {
	struct pfq_receiver *receiver;

	/* For the length of a batch. The masks are 0 between batches. */
	u64 packets;
	u64 rejected;			/* by a filter, in some group */
	u64 observed;			/* of @packets, those that it only gets a copy of */
	const struct pfq_filter *filter;
	struct pfq_target *next;
	u32 size;			/* of the records for @packets */

	u64 delivered, filtered, lost, truncated, bytes;

	struct hlist_node alarm;	/* on the CPU's list, until @wake_due */
	u64 wake_due;

	/* What it is to get of each of @packets. Arrays of words need no multiplying. */
	u32 caplens[PFQ_BATCH_MAX];
	u64 labels[2][PFQ_BATCH_MAX];
};

#endif
