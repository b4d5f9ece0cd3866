// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Collects a batch's packets by socket, so that each socket's queue is claimed once for all of
 * them, and writes their records.
 */
#include "engine/engine.h"

#include "lang/packet/bpf.h"

/* The fields of a record that a whole batch has in common. */
union origin {
	struct {
		u32 ifindex;
		u16 queue;
		u8 flags;
		u8 header_len;
	};
	u64 word;
};

/* As struct pfq_packet. */
struct record {
	u64 time_ns;
	u32 caplen, len;
	union origin origin;
	union pfq_labels labels;
	u8 frame[];
};

static_assert(offsetof(struct pfq_packet, ifindex) == offsetof(struct record, origin) &&
	      offsetof(struct pfq_packet, mark) == offsetof(struct record, labels) &&
	      sizeof(struct pfq_packet) == sizeof(struct record), "a record is a pfq_packet");

static inline size_t record_size(size_t caplen)
{
	return ALIGN(caplen + sizeof(struct record), PFQ_PACKET_ALIGN);
}

static inline void add_copies(struct pfq_target *target, const struct pfq_desc *descs, u64 packets)
{
	u32 snaplen = target->receiver->snaplen, size = 0;
	size_t i;

	target->packets |= packets;
	pfq_for_each_packet(i, packets) {
		const struct pfq_desc *d = &descs[i];
		u32 caplen = min(d->frame.caplen, d->verdict.snap);

		caplen = min(caplen, snaplen);
		target->caplens[i] = caplen;
		target->labels[0][i] = d->verdict.labels.words[0];
		target->labels[1][i] = d->verdict.labels.words[1];
		size += (u32)record_size(caplen);
	}
	target->size += size;
}

/* No filter runs twice on a packet: neither for each group nor for each member. */
static noinline void add_filtered(struct pfq_engine *engine, struct pfq_target *target, u64 packets,
				  const struct pfq_filter *filter)
{
	struct pfq_filtered *f = &engine->by_group;
	struct pfq_desc *descs = engine->machine.descs;
	size_t i;

	if (target->filter) {
		filter = target->filter;
		f = &engine->by_socket;
		f->judged = target->rejected;
		f->accepted = 0;
	}
	f->accepted &= f->judged;
	f->result.cut &= f->judged;
	f->accepted |= pfq_bpf_run(filter->insns, filter->with_tag, descs, packets & ~f->judged,
				   &f->result);
	f->judged |= packets;
	target->rejected |= packets & ~f->accepted;
	packets &= f->accepted;

	add_copies(target, descs, packets);
	pfq_for_each_packet(i, packets & f->result.cut) {
		u32 keep = min(f->result.keep[i], target->caplens[i]);

		target->size -= record_size(target->caplens[i]) - record_size(keep);
		target->caplens[i] = keep;
	}
}

void pfq_offer(struct pfq_engine *engine, struct pfq_target *target, u64 packets,
	       const struct pfq_filter *group_filter)
{
	/* An offer is never empty, so the first leaves one of the masks set. */
	if (!(target->packets | target->rejected)) {
		target->filter = rcu_dereference(target->receiver->filter);
		target->size = 0;
		target->next = engine->targets;
		engine->targets = target;
	}
	packets &= ~target->packets;
	if (target->filter || group_filter)
		add_filtered(engine, target, packets, group_filter);
	else
		add_copies(target, engine->machine.descs, packets);
}

/* The first of the target's packets, as far as there is room for them. */
static noinline u64 those_that_fit(const struct pfq_target *target, u64 room)
{
	size_t i;

	pfq_for_each_packet(i, target->packets) {
		if (record_size(target->caplens[i]) > room)
			return target->packets & (BIT_ULL(i) - 1);
		room -= record_size(target->caplens[i]);
	}
	return target->packets;
}

/* The records are in the reader's memory, so nothing is read back from them. */
static noinline void write_own_times(struct pfq_engine *engine, const struct pfq_target *target,
				     u64 packets, u8 *at)
{
	bool adapter = target->receiver->timestamps == PFQ_TIME_ADAPTER;
	const u64 *times = pfq_engine_times(engine, target);
	size_t i;

	pfq_for_each_packet(i, times ? packets : 0) {
		struct record *record = (struct record *)at;

		if (times[i])
			record->time_ns = times[i];
		if (times[i] && adapter)
			record->origin.flags = engine->batch->flags | PFQ_PACKET_ADAPTER_TIME;
		at += record_size(target->caplens[i]);
	}
}

static noinline void copy_long(struct record *record, const struct pfq_frame *frame, size_t caplen)
{
	if (likely(caplen <= frame->head_len))
		pfq_memcpy(record->frame, frame->head, caplen);
	else
		pfq_frame_copy(frame, 0, record->frame, caplen);
}

/* Returns the end of the records. */
static noinline u8 *write_records(struct pfq_target *target, const struct pfq_desc *descs,
				  u64 packets, u8 *at, u64 time, union origin origin)
{
	size_t i;

	pfq_for_each_packet(i, packets) {
		const struct pfq_frame *frame = &descs[i].frame;
		struct record *record = (struct record *)at;
		size_t caplen = target->caplens[i], len = frame->len;

		OPTIMIZER_HIDE_VAR(caplen);	/* or the compiler would keep it in both widths */
		record->time_ns = time;
		/* Plain stores would be merged, at twice the cost. */
		WRITE_ONCE(record->caplen, caplen);
		WRITE_ONCE(record->len, len);
		record->origin.word = origin.word;
		record->labels.words[0] = target->labels[0][i];
		record->labels.words[1] = target->labels[1][i];
		pfq_count(&target->bytes, len);
		if (unlikely(caplen != len))
			pfq_count(&target->truncated, 1);
		if (likely((u32)caplen <= frame->head_len && pfq_is_short(caplen)))
			pfq_copy_short(record->frame, frame->head, caplen);
		else
			copy_long(record, frame, caplen);
		at += record_size(caplen);
	}
	return at;
}

/* Each also counts in the group that offered it, unless the socket only observes that group. */
static noinline void lose(struct pfq_engine *engine, struct pfq_target *target, u64 packets)
{
	unsigned int count = 0;
	union pfq_labels labels;
	u16 group = 0;
	size_t i;

	pfq_count(&target->lost, pfq_engine_count(engine, packets));
	pfq_for_each_packet(i, packets & ~target->observed) {
		labels.words[1] = target->labels[1][i];
		if (labels.group != group && count) {
			pfq_engine_count_lost(engine, group, count);
			count = 0;
		}
		group = labels.group;
		count++;
	}
	if (count)
		pfq_engine_count_lost(engine, group, count);
}

static void deliver(struct pfq_engine *engine, struct pfq_target *target)
{
	const struct pfq_receiver *receiver = target->receiver;
	struct pfq_rx_batch *batch = engine->batch;
	union origin origin = { { batch->ifindex, batch->queue, batch->flags,
				  sizeof(struct record) } };
	u64 time = receiver->timestamps == PFQ_TIME_NONE ? 0 : pfq_batch_time(batch);
	u64 packets = target->packets, records;
	struct pfq_claim claim;
	u8 *end;

	if (unlikely(!pfq_ring_claim(&receiver->ring, target->size, &claim))) {
		lose(engine, target, packets);
		return;
	}
	if (unlikely(claim.size > claim.room)) {
		packets = those_that_fit(target, claim.room);
		lose(engine, target, target->packets ^ packets);
	}
	end = write_records(target, batch->descs, packets, claim.start, time, origin);
	if (receiver->timestamps > PFQ_TIME_BATCH)
		write_own_times(engine, target, packets, claim.start);

	/* Counted first, so that a reader never has more than the statistics admit. */
	records = pfq_engine_count(engine, packets);
	pfq_count(&target->delivered, records);
	pfq_ring_commit(&receiver->ring, &claim, end - claim.start, records);
	if (!claim.offset || READ_ONCE(receiver->wake_gap))
		pfq_target_wake(target, claim.offset, claim.size);
}

void pfq_engine_finish(struct pfq_engine *engine)
{
	struct pfq_target *target;

	for (target = engine->targets; target; target = target->next) {
		target->rejected &= ~target->packets;
		if (unlikely(target->rejected))
			pfq_count(&target->filtered, hweight64(target->rejected));
		if (unlikely(target->receiver->egress))
			pfq_target_forward(target, engine->batch);
		else if (likely(target->packets))
			deliver(engine, target);
		target->packets = 0;
		target->rejected = 0;
		target->observed = 0;
	}
	engine->targets = NULL;
}
