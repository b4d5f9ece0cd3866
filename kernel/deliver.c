// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "deliver.h"

#include <linux/netdevice.h>

#include "counter.h"
#include "port.h"
#include "skb.h"
#include "times.h"
#include "wake.h"

static_assert(offsetof(struct pfq_packet, mark) + sizeof(struct pfq_labels) ==
	      sizeof(struct pfq_packet));

static_assert(offsetof(struct pfq_packet, ifindex) + sizeof(union pfq_origin) ==
	      offsetof(struct pfq_packet, mark));

struct record {
	u64 time_ns;
	u32 caplen, len;
	union pfq_origin origin;
	struct pfq_labels labels;
	u8 frame[];
};

static union pfq_origin make_origin(const struct net_device *dev, u16 queue, u8 flags)
{
	return (union pfq_origin) {
		.ifindex = dev->ifindex,
		.queue = queue,
		.flags = flags,
		.header_len = sizeof(struct record),
	};
}

static u32 len_of(const struct pfq_copy *copy)
{
	return copy->frame ? copy->frame->len : copy->caplen;
}

static void lose(struct pfq_target *target, const struct pfq_copy *first)
{
	for (; first; first = first->next)
		pfq_count(&target->lost, 1);
}

/* Each packet's time, or NULL if they all have @time. A 0 among them means the same. */
static const u64 *times_for(struct pfq_outbox *outbox, enum pfq_timestamps mode, u64 *time)
{
	struct pfq_batch *batch = outbox->batch;

	*time = mode == PFQ_TIME_NONE || mode == PFQ_TIME_SPREAD ? 0 : pfq_batch_time(batch);
	if (mode == PFQ_TIME_PACKET && batch->timed)
		return batch->times;
	if (mode != PFQ_TIME_SPREAD)
		return NULL;
	if (!outbox->is_spread)
		pfq_spread_times(batch, outbox->spread);
	outbox->is_spread = true;
	return outbox->spread;
}

static noinline void use_adapter_time(struct record *record, union pfq_origin origin,
				      const struct pfq_batch *batch, unsigned int index)
{
	u64 time = pfq_adapter_time(batch, index);

	if (!time)
		return;
	record->time_ns = time;
	record->origin.flags = origin.flags | PFQ_PACKET_ADAPTER_TIME;
}

/*
 * Writes the copies that fit the claim, and returns the first that does not.
 * The records are in the reader's memory, so nothing is read back from them.
 *
 * Compiled twice. With the constant @regular, all copies fit, are whole and in
 * one piece, and have one time.
 */
static __always_inline const struct pfq_copy *write_records(struct pfq_outbox *outbox,
							    struct pfq_target *target,
							    const struct pfq_claim *claim,
							    bool regular)
{
	enum pfq_timestamps mode = target->socket->timestamps;
	const union pfq_origin origin = { .word = outbox->origin.word };
	u8 *at = claim->start, *end = at + claim->room;
	const struct pfq_copy *copy;
	u64 time, bytes = 0;
	const u64 *times = NULL;
	u32 records = 0;

	if (regular)
		time = mode == PFQ_TIME_NONE ? 0 : pfq_batch_time(outbox->batch);
	else
		times = times_for(outbox, mode, &time);
	for (copy = target->copies; copy; copy = copy->next) {
		struct record *record = (struct record *)at;
		size_t caplen = copy->caplen, len = regular ? caplen : len_of(copy);

		if (!regular && unlikely(pfq_record_size(caplen) > end - at))
			break;
		records++;
		bytes += len;
		if (unlikely(caplen != len))
			pfq_count(&target->truncated, 1);

		record->time_ns = times ? times[copy->index] ?: time : time;
		WRITE_ONCE(record->caplen, caplen);
		WRITE_ONCE(record->len, len);
		record->origin.word = origin.word;
		record->labels = copy->labels;
		if (!regular && mode == PFQ_TIME_ADAPTER)
			use_adapter_time(record, origin, outbox->batch, copy->index);
		if (!regular && copy->frame && caplen > copy->frame->head_len) {
			pfq_frame_copy(copy->frame, 0, record->frame, caplen);
		} else if (likely(pfq_is_shortest(caplen))) {
			pfq_copy_bytes(record->frame, copy->head, caplen);
			at += pfq_record_size(PFQ_SHORTEST);
			continue;
		} else {
			memcpy(record->frame, copy->head, caplen);
		}
		at += pfq_record_size(caplen);
	}

	/* Counted first, so that a reader never has more than the statistics admit. */
	pfq_count(&target->delivered, records);
	pfq_count(&target->bytes, bytes);
	pfq_ring_commit(&target->socket->ring, claim, at - claim->start, records);
	return copy;
}

static noinline void write_with_care(struct pfq_outbox *outbox, struct pfq_target *target,
				     struct pfq_claim claim)
{
	lose(target, write_records(outbox, target, &claim, false));
}

static noinline void pass_to_egress(struct pfq_outbox *outbox, struct pfq_target *target)
{
	const struct pfq_copy *copy;

	for (copy = target->copies; copy; copy = copy->next) {
		if (pfq_is_own_forward(outbox->batch, copy->index)) {
			pfq_count(&target->filtered, 1);
			continue;
		}
		pfq_count(&target->delivered, 1);
		pfq_count(&target->bytes, len_of(copy));
		pfq_forward_ask(target->socket->egress, outbox->batch, copy->index);
	}
}

static __always_inline void deliver(struct pfq_outbox *outbox, struct pfq_target *target)
{
	struct pfq_socket *socket = target->socket;
	struct pfq_claim claim;

	if (!target->size)
		return;
	*target->tail = NULL;
	if (unlikely(socket->egress)) {
		pass_to_egress(outbox, target);
	} else if (pfq_ring_claim(&socket->ring, target->size, &claim)) {
		if (target->irregular || claim.size > claim.room ||
		    socket->timestamps > PFQ_TIME_BATCH)
			write_with_care(outbox, target, claim);
		else
			write_records(outbox, target, &claim, true);
		pfq_wake_for(target, &claim);
	} else {
		lose(target, target->copies);
	}
	target->size = 0;
	target->irregular = false;
}

void pfq_deliver_lone(struct pfq_target *target, struct pfq_lone *lone, u32 hash, u16 group)
{
	struct pfq_socket *socket = target->socket;
	u32 len = lone->len, size = pfq_record_size(len);
	struct pfq_claim claim;
	struct record *record;

	if (!*lone->now) {
		*lone->now = ktime_get_real_ns();
		pfq_wake_check();
	}
	if (unlikely(!pfq_ring_claim(&socket->ring, size, &claim))) {
		pfq_count(&target->lost, 1);
		return;
	}
	if (unlikely(size > claim.room)) {
		pfq_count(&target->lost, 1);
		pfq_ring_commit(&socket->ring, &claim, 0, 0);
		pfq_wake_for(target, &claim);
		return;
	}
	record = (struct record *)claim.start;
	*record = (struct record) {
		.time_ns = *lone->now,
		.caplen = len,
		.len = len,
		.origin = make_origin(lone->port->dev, lone->queue, 0),
		.labels = { .hash = hash, .group = group },
	};
	memcpy(record->frame, lone->head, len);
	pfq_count(&target->delivered, 1);
	pfq_count(&target->bytes, len);
	pfq_ring_commit(&socket->ring, &claim, size, 1);
	pfq_wake_for(target, &claim);
}

/*
 * Returns how much of the frame the socket wants. No filter runs twice on a
 * packet: not a socket's for each of its groups, nor a group's for each member.
 */
u32 pfq_outbox_filter(struct pfq_outbox *outbox, struct pfq_target *target,
		      const struct pfq_filter *group_filter, const struct pfq_frame *frame)
{
	bool rejected = target->rejected == outbox->serial;
	u32 keep;

	if (target->filter) {
		keep = rejected ? 0 : pfq_bpf_run(target->filter->insns, frame);
	} else {
		if (outbox->last.filter != group_filter || outbox->last.serial != outbox->serial)
			outbox->last.keep = pfq_bpf_run(group_filter->insns, frame);
		outbox->last.filter = group_filter;
		outbox->last.serial = outbox->serial;
		keep = outbox->last.keep;
	}
	if (!keep && !rejected) {
		target->rejections++;
		target->rejected = outbox->serial;
	}
	return keep;
}

void __init pfq_outbox_init(struct pfq_outbox *outbox)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(outbox->express); i++)
		outbox->express[i].index = i;
}

void pfq_outbox_start(struct pfq_outbox *outbox, struct pfq_batch *batch)
{
	const struct net_device *dev = batch->port->dev;

	outbox->batch = batch;
	outbox->origin = make_origin(dev, batch->queue,
				     (batch->outgoing ? PFQ_PACKET_OUTGOING : 0) |
				     (pfq_dev_is_ethernet(dev) ? 0 : PFQ_PACKET_COOKED));
	outbox->is_spread = false;
	outbox->free = outbox->copies;
}

/* For a batch with more copies than the outbox holds. */
void pfq_outbox_make_room(struct pfq_outbox *outbox)
{
	struct pfq_target *target;

	for (target = outbox->targets; target; target = target->next) {
		deliver(outbox, target);
		target->tail = &target->copies;
	}
	outbox->free = outbox->copies;
}

void pfq_outbox_finish(struct pfq_outbox *outbox)
{
	struct pfq_target *target;

	for (target = outbox->targets; target; target = target->next) {
		deliver(outbox, target);
		pfq_count(&target->filtered, target->rejections);
		target->rejections = 0;
		target->express_below = 0;
		target->tail = NULL;
	}
	outbox->targets = NULL;
	pfq_wake_check();
}
