/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The engine takes a batch from its frames to records in the sockets' queues: pfq_engine_start(),
 * then pfq_engine_run_group() for each group, then pfq_engine_finish().
 *
 * It is freestanding. In the module there is one for each CPU, and it runs under RCU with bottom
 * halves off. It never sends or passes on a packet itself, so it is not re-entered.
 */
#ifndef _PFQ_ENGINE_ENGINE_H
#define _PFQ_ENGINE_ENGINE_H

#include "base/batch.h"
#include "core/context.h"
#include "lang/packet/bpf.h"

/* What a filter has said of a batch, so that it runs on no packet twice. */
struct pfq_filtered {
	u64 judged, accepted;
	struct pfq_bpf_cuts result;
};

struct pfq_engine {
	struct pfq_rx_batch *batch;
	u64 all;			/* the mask of its packets */
	enum pfq_depth parsed;		/* no deeper than a program has needed */
	const struct pfq_tunnel_ports *ports;	/* of the running group */
	u64 by_flow;			/* unsteered packets that have got their flow's hash */
	struct pfq_target *targets;	/* that have been offered something */
	struct pfq_filtered by_group, by_socket;
	struct pfq_machine machine;
	u64 shares[PFQ_MAX_MEMBERS];	/* each member's packets, during routing; else 0 */
	u8 sharers[PFQ_MAX_MEMBERS];
	struct pfq_local uncounted;	/* for the run that fills @by_flow */
	u64 spread_times[PFQ_BATCH_MAX];	/* for pfq_engine_times() */
};

static inline void pfq_engine_start(struct pfq_engine *engine, struct pfq_rx_batch *batch)
{
	engine->batch = batch;
	engine->all = pfq_packets_upto(batch->count);
	engine->parsed = PFQ_DEPTH_NONE;
	engine->machine.descs = batch->descs;
	engine->machine.parsed.fragments = 0;
	engine->machine.parsed.first_fragments = 0;
}

/**
 * pfq_engine_run_group() - run a group's program on the batch, and offer its members what passes
 * @engine: the engine, in whose machine the caller has set @way_back
 * @group: the group
 * @program: its program, or NULL to pass everything
 * @counts: this CPU's counters of the group
 *
 * With a program, the machine then has the packets that are to go to the host and to devices.
 *
 * Return: The mask of the packets that passed.
 */
u64 pfq_engine_run_group(struct pfq_engine *engine, struct pfq_group_context *group,
			 const struct pfq_verified *program, struct pfq_group_counts *counts);

/*
 * Offers a socket some packets, with their present verdicts. However many groups offer the socket
 * a packet, it gets one copy, the first that a filter does not reject.
 */
void pfq_offer(struct pfq_engine *engine, struct pfq_target *target, u64 packets,
	       const struct pfq_filter *group_filter);

/* Writes what each socket has accepted to its queue. */
void pfq_engine_finish(struct pfq_engine *engine);

static inline unsigned int pfq_engine_count(const struct pfq_engine *engine, u64 packets)
{
	return packets == engine->all ? engine->batch->count : hweight64(packets);
}

/* Whoever runs the engine supplies these five. */

/* The time in ns, by which entries of maps and of the fragment cache expire. */
u64 pfq_engine_now(const struct pfq_engine *engine);

/* For packets that the group with this id steered to a queue that was full. */
void pfq_engine_count_lost(const struct pfq_engine *engine, u16 group_id, unsigned int count);

/* Each packet's time in the target's mode, or NULL. A 0 stands for the batch's time. */
const u64 *pfq_engine_times(struct pfq_engine *engine, const struct pfq_target *target);

/* After the commit of a claim, if the reader may be waiting for it. */
void pfq_target_wake(struct pfq_target *target, u64 offset, u64 size);

/* In place of the records, for a socket that has an egress port. */
void pfq_target_forward(struct pfq_target *target, struct pfq_rx_batch *batch);

#endif
