/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_TX_FORWARD_H
#define _PFQ_TX_FORWARD_H

#include <linux/interrupt.h>

#include "base/batch.h"
#include "base/config.h"
#include "tx/wire.h"

/* The packets of one CPU's batch that are to leave by one egress port. */
struct pfq_pending_tx {
	u64 packets;		/* bit n is for packet n */
	u64 last_use;		/* those of them that nobody needs afterwards */
	struct pfq_pending_tx *next;
	struct pfq_egress *egress;
};

/* An egress port: where a program or an egress socket forwards to. */
struct pfq_egress {
	struct pfq_wire wire;
	struct pfq_pending_tx __percpu *pending;
	struct pfq_tally __percpu *tallies;	/* the owner's, which outlive this */
	struct sk_buff_head deferred;
	struct tasklet_struct tasklet;
	char name[ALTIFNAMSIZ];
};

/* Under the configuration lock. It is destroyed a grace period after its last use. */
struct pfq_egress *pfq_egress_create(struct net *net, const char *device,
				     struct pfq_tally __percpu *tallies, struct pfq_error *err);
void pfq_egress_destroy(struct pfq_egress *egress);

/*
 * Set while this CPU forwards. Sending can come back to a receive path, through a
 * sniffer or a tc redirect, and that must take none of the outer path's locks or state.
 */
DECLARE_PER_CPU(bool, pfq_forwarding);

/* A frame that PFQ forwarded is not forwarded again on its way out, or it might never stop. */
static inline bool pfq_is_own_forward(const struct pfq_rx_batch *batch, unsigned int index)
{
	return pfq_batch_is_outgoing(batch) && batch->skbs[index]->skb_iif == PFQ_IIF_FORWARDED;
}

/* Has some packets of the batch sent later. For the engine, which calls nothing that could send. */
void pfq_forward_ask(struct pfq_egress *egress, struct pfq_rx_batch *batch, u64 packets);

/*
 * After the engine, if the batch has anything pending. Returns which of the @spare skbs it
 * consumed. One that is NULL counts as dropped.
 */
u64 pfq_forward(struct pfq_rx_batch *batch, u64 spare);

#endif
