/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_DELIVER_H
#define _PFQ_DELIVER_H

#include "batch.h"
#include "lang/run.h"
#include "socket.h"

#define PFQ_MAX_COPIES	256

/* One packet on its way to one socket. */
struct pfq_copy {
	struct pfq_copy *next;
	const struct pfq_frame *frame;
	u32 caplen;
	u32 index;		/* in the batch */
	struct pfq_labels labels;
};

/*
 * Collects a batch's copies by socket, so that each socket's queue is claimed
 * once for all of them. There is one for each CPU.
 */
struct pfq_outbox {
	struct pfq_batch *batch;
	u64 serial;		/* of the packet being offered; never 0, never repeated */
	u64 time;		/* of the batch, once some socket needed it */
	struct {
		const struct pfq_filter *filter;
		u64 serial;
		u32 keep;
	} last;			/* run of a group's filter */
	struct pfq_target *targets;
	struct pfq_copy *free;
	struct pfq_copy copies[PFQ_MAX_COPIES];
};

void pfq_outbox_make_room(struct pfq_outbox *outbox);
void pfq_outbox_finish(struct pfq_outbox *outbox);
u32 pfq_outbox_filter(struct pfq_outbox *outbox, struct pfq_target *target,
		      const struct pfq_filter *group_filter, const struct pfq_frame *frame);

static inline void pfq_outbox_start(struct pfq_outbox *outbox, struct pfq_batch *batch)
{
	outbox->batch = batch;
	outbox->time = 0;
	outbox->free = outbox->copies;
}

static inline u32 pfq_record_size(u32 caplen)
{
	return ALIGN(sizeof(struct pfq_packet) + caplen, PFQ_PACKET_ALIGN);
}

static inline void pfq_outbox_enlist(struct pfq_outbox *outbox, struct pfq_target *target)
{
	target->filter = rcu_dereference(target->socket->filter);
	target->snaplen = target->socket->snaplen;
	target->tail = &target->copies;
	target->next = outbox->targets;
	outbox->targets = target;
}

/*
 * However many groups offer a socket the packet, it gets one copy: the first that
 * passes. With the constant @alone, the caller knows that there is but one group.
 */
static __always_inline void pfq_outbox_offer(struct pfq_outbox *outbox, struct pfq_target *target,
					     const struct pfq_filter *group_filter,
					     const struct pfq_frame *frame, unsigned int index,
					     const struct pfq_verdict *verdict, bool alone)
{
	struct pfq_copy *copy;
	u32 caplen;

	if (!alone && unlikely(target->accepted == outbox->serial))
		return;
	if (unlikely(!target->tail))
		pfq_outbox_enlist(outbox, target);
	caplen = min3(frame->caplen, target->snaplen, ~verdict->not_snap);
	if (unlikely(target->filter || group_filter)) {
		u32 keep = pfq_outbox_filter(outbox, target, group_filter, frame);

		if (!keep)
			return;
		caplen = min(caplen, keep);
	}
	if (!alone) {
		target->rejections -= target->rejected == outbox->serial;
		target->accepted = outbox->serial;
	}
	if (unlikely(outbox->free == outbox->copies + PFQ_MAX_COPIES))
		pfq_outbox_make_room(outbox);

	copy = outbox->free++;
	copy->frame = frame;
	copy->caplen = caplen;
	copy->index = index;
	copy->labels = verdict->labels;
	*target->tail = copy;
	target->tail = &copy->next;
	target->size += pfq_record_size(caplen);
}

#endif
