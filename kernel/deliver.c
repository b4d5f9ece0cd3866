// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "deliver.h"

#include <linux/netdevice.h>

#include "counter.h"
#include "port.h"
#include "skb.h"

static_assert(offsetof(struct pfq_packet, mark) + sizeof(struct pfq_labels) ==
	      sizeof(struct pfq_packet));

/* Of a record: the fields that a whole batch has in common. */
struct origin {
	u32 ifindex;
	u16 queue;
	u8 flags;
	u8 header_len;
};

static_assert(offsetof(struct pfq_packet, ifindex) + sizeof(struct origin) ==
	      offsetof(struct pfq_packet, mark));

struct record {
	u64 time_ns;
	u32 caplen, len;
	struct origin origin;
	struct pfq_labels labels;
	u8 frame[];
};

static struct origin origin_of(const struct pfq_batch *batch)
{
	const struct net_device *dev = batch->port->dev;

	return (struct origin) {
		.ifindex = dev->ifindex,
		.queue = batch->queue,
		.flags = (batch->outgoing ? PFQ_PACKET_OUTGOING : 0) |
			 (pfq_dev_is_ethernet(dev) ? 0 : PFQ_PACKET_COOKED),
		.header_len = sizeof(struct record),
	};
}

static u64 batch_time(struct pfq_outbox *outbox, enum pfq_timestamps mode)
{
	if (mode == PFQ_TIME_NONE)
		return 0;
	if (!outbox->time)
		outbox->time = ktime_get_real_ns();
	return outbox->time;
}

/* Outgoing skbs use the same flag bit and field for other things. */
static void use_adapter_time(struct record *record, struct origin origin,
			     const struct pfq_batch *batch, struct sk_buff *skb)
{
	u64 time = skb_hwtstamps(skb)->hwtstamp;

	if (batch->outgoing)
		return;
	if (skb_shinfo(skb)->tx_flags & SKBTX_HW_TSTAMP_NETDEV)
		time = netdev_get_tstamp(batch->port->dev, skb_hwtstamps(skb), false);
	if (!time)
		return;
	record->time_ns = time;
	record->origin.flags = origin.flags | PFQ_PACKET_ADAPTER_TIME;
}

static void use_own_time(struct record *record, struct origin origin, enum pfq_timestamps mode,
			 const struct pfq_batch *batch, unsigned int index)
{
	if (mode == PFQ_TIME_ADAPTER)
		use_adapter_time(record, origin, batch, batch->skb[index]);
	else if (batch->time[index])
		record->time_ns = batch->time[index];
}

static __always_inline void copy_frame(u8 *to, const struct pfq_frame *frame, u32 len)
{
	if (unlikely(len > frame->head_len))
		pfq_frame_copy(frame, 0, to, len);
	else
		pfq_copy_bytes(to, frame->head, len);
}

/*
 * Writes the copies that fit the claim, and returns the first that does not.
 * The records are in the reader's memory, so nothing is read back from them.
 */
static const struct pfq_copy *write_records(struct pfq_outbox *outbox, struct pfq_target *target,
					    const struct pfq_claim *claim)
{
	enum pfq_timestamps mode = target->socket->timestamps;
	const struct origin origin = origin_of(outbox->batch);
	u64 time = batch_time(outbox, mode), bytes = 0;
	u8 *at = claim->start, *end = at + claim->room;
	const struct pfq_copy *copy;
	u32 records = 0;

	for (copy = target->copies; copy; copy = copy->next) {
		const struct pfq_frame *frame = copy->frame;
		struct record *record = (struct record *)at;
		u32 caplen = copy->caplen;

		if (unlikely(pfq_record_size(caplen) > end - at))
			break;
		at += pfq_record_size(caplen);
		records++;
		bytes += frame->len;
		if (unlikely(caplen != frame->len))
			pfq_count(&target->truncated, 1);

		record->time_ns = time;
		record->caplen = caplen;
		record->len = frame->len;
		record->origin = origin;
		record->labels = copy->labels;
		if (mode >= PFQ_TIME_PACKET)
			use_own_time(record, origin, mode, outbox->batch, copy->index);
		copy_frame(record->frame, frame, caplen);
	}

	/* Counted first, so that a reader never has more than the statistics admit. */
	pfq_count(&target->delivered, records);
	pfq_count(&target->bytes, bytes);
	pfq_ring_commit(&target->socket->ring, claim, at - claim->start, records);
	return copy;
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
		pfq_count(&target->bytes, copy->frame->len);
		pfq_forward_ask(target->socket->egress, outbox->batch, copy->index);
	}
}

static void deliver(struct pfq_outbox *outbox, struct pfq_target *target)
{
	const struct pfq_copy *left_over;
	struct pfq_claim claim;

	if (!target->size)
		return;
	*target->tail = NULL;
	left_over = target->copies;
	if (unlikely(target->socket->egress)) {
		pass_to_egress(outbox, target);
		left_over = NULL;
	} else if (pfq_ring_claim(&target->socket->ring, target->size, &claim)) {
		left_over = write_records(outbox, target, &claim);
		/* Any later claim finds the queue already readable. */
		if (!claim.offset)
			pfq_socket_wake(target->socket);
	}
	for (; left_over; left_over = left_over->next)
		pfq_count(&target->lost, 1);
	target->size = 0;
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
		target->tail = NULL;
	}
	outbox->targets = NULL;
}
