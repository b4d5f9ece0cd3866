/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_DELIVER_H
#define _PFQ_DELIVER_H

#include "batch.h"
#include "lang/run.h"
#include "socket.h"

#define PFQ_MAX_COPIES	256

/* Of a record: the fields that a whole batch has in common. */
union pfq_origin {
	struct {
		u32 ifindex;
		u16 queue;
		u8 flags;
		u8 header_len;
	};
	u64 word;
};

/* One packet on its way to one socket. */
struct pfq_copy {
	struct pfq_copy *next;
	const u8 *head;
	const struct pfq_frame *frame;	/* NULL if all of the packet is at @head */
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
	union pfq_origin origin;
	bool is_spread;		/* @spread has been worked out */
	struct {
		const struct pfq_filter *filter;
		u64 serial;
		u32 keep;
	} last;			/* run of a group's filter */
	struct pfq_target *targets;
	struct pfq_copy *free;
	struct pfq_copy copies[PFQ_MAX_COPIES];
	struct pfq_copy express[PFQ_BATCH_MAX];		/* one for each packet */
	u64 spread[PFQ_BATCH_MAX];
};

void pfq_outbox_init(struct pfq_outbox *outbox);
void pfq_outbox_start(struct pfq_outbox *outbox, struct pfq_batch *batch);
void pfq_outbox_make_room(struct pfq_outbox *outbox);
void pfq_outbox_finish(struct pfq_outbox *outbox);
u32 pfq_outbox_filter(struct pfq_outbox *outbox, struct pfq_target *target,
		      const struct pfq_filter *group_filter, const struct pfq_frame *frame);

/* Else the socket needs the care that a batch gets. */
static inline bool pfq_takes_lone(const struct pfq_socket *socket, u32 len)
{
	return !rcu_access_pointer(socket->filter) && !socket->egress && len <= socket->snaplen &&
	       socket->timestamps == PFQ_TIME_BATCH;
}

void pfq_deliver_lone(struct pfq_target *target, struct pfq_lone *lone, u32 hash, u16 group);

/* In the type of @caplen, which saves converting it. */
#define pfq_record_size(caplen)	ALIGN((caplen) + (u32)sizeof(struct pfq_packet), PFQ_PACKET_ALIGN)

static inline void pfq_outbox_enlist(struct pfq_outbox *outbox, struct pfq_target *target)
{
	target->filter = rcu_dereference(target->socket->filter);
	target->snaplen = target->socket->snaplen;
	target->express_below = target->filter ? 0 : target->snaplen + 1;
	target->tail = &target->copies;
	target->next = outbox->targets;
	outbox->targets = target;
}

static __always_inline void pfq_target_append(struct pfq_target *target, struct pfq_copy *copy)
{
	target->size += pfq_record_size(copy->caplen);
	*target->tail = copy;
	target->tail = &copy->next;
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
	copy->head = frame->head;
	copy->frame = frame;
	copy->caplen = caplen;
	copy->index = index;
	copy->labels = verdict->labels;
	if (unlikely(caplen != frame->len || caplen > frame->head_len))
		target->irregular = true;
	pfq_target_append(target, copy);
}

#endif
