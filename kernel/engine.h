/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_ENGINE_H
#define _PFQ_ENGINE_H

#include "batch.h"
#include "port.h"
#include "skb.h"

/*
 * These are called under RCU with bottom halves off, and not from a hard
 * interrupt. pfq_engine_run() never calls into the network stack, so it is not
 * re-entered. Its caller then does the batch's errands with pfq_forward().
 */

/* Runs the port's groups on the batch, and delivers to their sockets. */
void pfq_engine_run(struct pfq_batch *batch);

/* An empty batch, to fill and run before anything else can happen on this CPU. */
struct pfq_batch *pfq_engine_spare_batch(struct pfq_port *port, u16 queue);

/* A batch of one, errands and all. Returns whether the host may have the packet. */
bool pfq_engine_receive(struct pfq_port *port, struct sk_buff *skb);
void pfq_engine_outgoing(struct pfq_port *port, struct sk_buff *skb);

size_t pfq_engine_size(void);
int pfq_engine_init(void);
void pfq_engine_exit(void);

#endif
