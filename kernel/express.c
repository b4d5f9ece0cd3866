// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "express.h"

#include "counter.h"
#include "port.h"
#include "skb.h"

/* These two say whether the packet is in one piece, and then where. */
static __always_inline bool find_in_frame(const struct pfq_frame *frame, const u8 **head, u32 *len)
{
	*head = frame->head;
	*len = frame->len;
	return *len == frame->head_len;
}

static __always_inline bool find_in_skb(const struct sk_buff *skb, const u8 **head, u32 *len)
{
	*head = skb_mac_header(skb);
	*len = skb_tail_pointer(skb) - *head;
	return pfq_skb_is_flat(skb);
}

static __always_inline struct pfq_target __percpu *sole_member(const struct pfq_group *group,
							       const struct pfq_roster *roster)
{
	unsigned int seat = READ_ONCE(roster->sole) - 1;

	return seat < PFQ_MAX_MEMBERS ? READ_ONCE(group->seats[seat]) : NULL;
}

/* NULL if the member has just left. */
static __always_inline struct pfq_target __percpu *steer_plain(const struct pfq_group *group,
							       const struct pfq_roster *roster,
							       const u8 *head, u32 *hash)
{
	*hash = pfq_hash_plain_flow(&group->shared.key, head);
	return READ_ONCE(group->seats[pfq_roster_pick(roster, *hash)]);
}

static __always_inline struct pfq_target __percpu *steer(const struct pfq_group *group,
							 const struct pfq_roster *roster,
							 const u8 *head, u32 len, u32 *hash)
{
	return likely(pfq_is_plain(head, len)) ? steer_plain(group, roster, head, hash) : NULL;
}

/* Whether the socket takes that much with no more ado. */
static __always_inline bool takes_express(struct pfq_outbox *outbox, struct pfq_target *target,
					  u32 len)
{
	if (likely(len < target->express_below))
		return true;
	if (!target->tail)
		pfq_outbox_enlist(outbox, target);
	return len < target->express_below;
}

static __always_inline bool find(const struct pfq_batch *batch, const struct pfq_frame *frames,
				 size_t index, bool bare, const u8 **head, u32 *len)
{
	return bare ? find_in_frame(&frames[index], head, len) :
		      find_in_skb(batch->skb[index], head, len);
}

/* These two are compiled for each value of @bare. */
static __always_inline unsigned int steer_all(struct pfq_outbox *outbox,
					      const struct pfq_stage *stage,
					      const struct pfq_batch *batch,
					      const struct pfq_roster *roster, unsigned int from,
					      bool bare)
{
	const struct pfq_group *group = stage->group;
	struct pfq_copy *copy = &outbox->express[from];
	const struct pfq_copy *end = &outbox->express[batch->count];
	const struct pfq_frame *frames = batch->frames;
	u16 id = stage->id;
	size_t i = from;

	for (; copy < end; i++, copy++) {
		struct pfq_target __percpu *targets;
		struct pfq_target *target;
		const u8 *head;
		u32 len;

		if (unlikely(!find(batch, frames, i, bare, &head, &len)))
			break;
		targets = steer(group, roster, head, len, &copy->labels.hash);
		if (unlikely(!targets))
			break;
		target = this_cpu_ptr(targets);
		if (!takes_express(outbox, target, len))
			break;
		copy->head = head;
		copy->caplen = len;
		copy->labels.group = id;
		pfq_target_append(target, copy);
	}
	return copy - outbox->express;
}

/* With one target, each copy follows the last, and the sum of their sizes stays in a register. */
static __always_inline unsigned int pass_all(struct pfq_outbox *outbox,
					     const struct pfq_stage *stage,
					     const struct pfq_batch *batch,
					     const struct pfq_roster *roster, unsigned int from,
					     bool bare)
{
	struct pfq_target __percpu *targets = sole_member(stage->group, roster);
	struct pfq_copy *first = &outbox->express[from], *end = &outbox->express[batch->count];
	const struct pfq_frame *frames = batch->frames;
	struct pfq_target *target;
	struct pfq_copy *copy;
	u32 size = 0, below;
	u16 id = stage->id;
	size_t i = from;

	if (!targets)
		return from;
	target = this_cpu_ptr(targets);
	if (!target->tail)
		pfq_outbox_enlist(outbox, target);
	below = target->express_below;
	for (copy = first; copy < end; copy++, i++) {
		const u8 *head;
		u32 len;

		if (unlikely(!find(batch, frames, i, bare, &head, &len) || len >= below))
			break;
		copy->next = copy + 1;
		copy->head = head;
		copy->caplen = len;
		copy->labels.hash = 0;
		copy->labels.group = id;
		size += pfq_record_size(len);
	}
	if (copy != first) {
		*target->tail = first;
		target->tail = &copy[-1].next;
		target->size += size;
	}
	return copy - outbox->express;
}

unsigned int pfq_express_run(struct pfq_outbox *outbox, const struct pfq_stage *stage,
			     const struct pfq_batch *batch, const struct pfq_roster *roster,
			     unsigned int from)
{
	unsigned int end;

	if (stage->context.program)
		end = batch->frames ? steer_all(outbox, stage, batch, roster, from, true) :
				      steer_all(outbox, stage, batch, roster, from, false);
	else
		end = batch->frames ? pass_all(outbox, stage, batch, roster, from, true) :
				      pass_all(outbox, stage, batch, roster, from, false);
	pfq_count(&stage->stats->steered, end - from);
	return end;
}

static const struct pfq_map *fused_map(const struct pfq_stage *stage)
{
	return stage->context.program->maps[stage->context.program->fused.map];
}

static __always_inline unsigned int start_probes(struct pfq_outbox *outbox,
						 struct pfq_probe *probes,
						 const struct pfq_map *map,
						 const struct pfq_batch *batch, unsigned int from,
						 bool bare, bool symmetric)
{
	struct pfq_copy *copy = &outbox->express[from];
	struct pfq_probe *probe = &probes[from];
	const struct pfq_probe *end = &probes[batch->count];
	const struct pfq_frame *frames = batch->frames;
	size_t i = from;

	for (; probe < end; i++, copy++, probe++) {
		const u8 *head;
		u32 len;

		if (unlikely(!find(batch, frames, i, bare, &head, &len)) ||
		    unlikely(!pfq_is_plain(head, len)))
			break;
		copy->head = head;
		copy->caplen = len;
		pfq_probe_start(probe, map, head, symmetric);
	}
	return probe - probes;
}

unsigned int pfq_express_probe(struct pfq_outbox *outbox, struct pfq_probe *probes,
			       const struct pfq_stage *stage, const struct pfq_batch *batch,
			       unsigned int from)
{
	const struct pfq_map *map = fused_map(stage);
	unsigned int end;

	if (map->symmetric)
		end = batch->frames ? start_probes(outbox, probes, map, batch, from, true, true) :
				      start_probes(outbox, probes, map, batch, from, false, true);
	else
		end = batch->frames ? start_probes(outbox, probes, map, batch, from, true, false) :
				      start_probes(outbox, probes, map, batch, from, false, false);
	pfq_probes_aim(probes + from, end - from);
	return end;
}

/* @steers and @all_pass are constants. With no roster, it takes nothing that passes. */
static __always_inline unsigned int judge(struct pfq_outbox *outbox, const struct pfq_probe *probes,
					  const struct pfq_stage *stage,
					  const struct pfq_roster *roster, unsigned int from,
					  unsigned int to, bool steers, bool all_pass)
{
	const struct pfq_fused *fused = &stage->context.program->fused;
	const struct pfq_group *group = stage->group;
	struct pfq_target __percpu *targets = steers || !roster ? NULL : sole_member(group, roster);
	const struct pfq_probe *probe = &probes[from], *end = &probes[to];
	struct pfq_copy *copy = &outbox->express[from];
	const struct pfq_map *map = fused_map(stage);
	unsigned int dropped = 0;

	for (; probe < end; probe++, copy++) {
		struct pfq_target *target;

		if (!pfq_fused_judge(fused, probe, map, copy->caplen, stage->context.now,
				     all_pass)) {
			dropped++;
			continue;
		}
		if (steers)
			targets = steer_plain(group, roster, copy->head, &copy->labels.hash);
		else
			copy->labels.hash = 0;
		if (unlikely(!targets))
			break;
		target = this_cpu_ptr(targets);
		if (!takes_express(outbox, target, copy->caplen))
			break;
		copy->labels.group = stage->id;
		pfq_target_append(target, copy);
	}
	pfq_count(&stage->stats->dropped, dropped);
	pfq_count(&stage->stats->steered, probe - probes - from - dropped);
	return probe - probes;
}

unsigned int pfq_express_judge(struct pfq_outbox *outbox, const struct pfq_probe *probes,
			       const struct pfq_stage *stage, unsigned int from, unsigned int to)
{
	const struct pfq_roster *roster = pfq_express_roster(stage->group, NULL, stage->filter);
	const struct pfq_fused *fused = &stage->context.program->fused;

	if (!roster || fused->passing != PFQ_STEERS_FLOW)
		return judge(outbox, probes, stage, roster, from, to, false, false);
	if (fused->span == U64_MAX && !fused->passes_none)
		return judge(outbox, probes, stage, roster, from, to, true, true);
	return judge(outbox, probes, stage, roster, from, to, true, false);
}

bool pfq_express_lone(struct pfq_lone *lone)
{
	struct list_head *feeds = &lone->port->feeds;
	const struct pfq_feed *feed = list_first_or_null_rcu(feeds, struct pfq_feed, port_node);
	struct pfq_target __percpu *targets;
	const struct pfq_program *program;
	const struct pfq_roster *roster;
	const struct pfq_group *group;
	u32 hash = 0;

	if (!feed || READ_ONCE(feed->port_node.next) != feeds ||
	    !pfq_feed_takes(feed, PFQ_DIRECTION_IN, lone->queue))
		return false;
	group = feed->group;
	program = rcu_dereference(group->program);
	roster = pfq_express_roster(group, program ? &program->verified : NULL,
				    rcu_access_pointer(group->filter));
	if (!roster)
		return false;
	targets = program ? steer(group, roster, lone->head, lone->len, &hash) :
			    sole_member(group, roster);
	if (!targets || !pfq_takes_lone(this_cpu_ptr(targets)->socket, lone->len))
		return false;
	this_cpu_inc(group->cpu->steered);
	this_cpu_inc(lone->port->cpu->packets);
	pfq_deliver_lone(this_cpu_ptr(targets), lone, hash, group->id);
	return true;
}
