// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* One group's turn at a batch: its program, and then the choice of members for each packet. */
#include "engine/engine.h"

#include "lang/run.h"

/* The members of a class that get some of a batch. */
struct sharing {
	u64 *shares;
	u8 *end;		/* of the list of those with a share */
};

static inline void give(struct sharing *s, unsigned int member, u64 packets)
{
	u64 share = s->shares[member];

	if (unlikely(!share))
		*s->end++ = member;
	s->shares[member] = share | packets;
}

static void give_to_all(struct sharing *s, const struct pfq_indir *table, u64 packets)
{
	unsigned int word;
	u64 members;

	for (word = 0; word < ARRAY_SIZE(table->members); word++)
		for (members = READ_ONCE(table->members[word]); members; members &= members - 1)
			give(s, word * 64 + __ffs64(members), packets);
}

/* Fills the engine's shares, and returns the end of its sharers. @members is not 0. */
static u8 *share_out(struct pfq_engine *engine, const struct pfq_indir *table, u32 members,
		     u8 *turn, u64 packets)
{
	struct sharing s = { engine->shares, engine->sharers };
	const struct pfq_desc *descs = engine->machine.descs;
	u64 for_all = 0;
	size_t i;

	pfq_for_each_packet(i, packets) {
		const struct pfq_verdict *v = &descs[i].verdict;

		if (likely(v->route == PFQ_ROUTE_HASH)) {
			give(&s, pfq_indir_pick(table, v->labels.hash), BIT_ULL(i));
		} else if (v->route == PFQ_ROUTE_DOUBLE) {
			give(&s, pfq_indir_pick(table, v->labels.hash), BIT_ULL(i));
			give(&s, pfq_indir_pick(table, v->other), BIT_ULL(i));
		} else if (v->route == PFQ_ROUTE_NTH) {
			give(&s, READ_ONCE(table->order[v->other % members]), BIT_ULL(i));
		} else if (v->route == PFQ_ROUTE_TURN) {
			give(&s, READ_ONCE(table->order[*turn % members]), BIT_ULL(i));
			*turn = (*turn + 1U) % members;
		} else {
			for_all |= BIT_ULL(i);
		}
	}
	if (for_all)
		give_to_all(&s, table, for_all);
	return s.end;
}

/* Returns the packets, or 0 if the member has just left. */
static inline u64 offer_to(struct pfq_engine *engine, const struct pfq_group_context *group,
			   const struct pfq_filter *filter, unsigned int member, u64 packets)
{
	struct pfq_target __percpu *targets = READ_ONCE(group->targets[member]);

	if (unlikely(!targets))
		return 0;
	pfq_offer(engine, this_cpu_ptr(targets), packets, filter);
	return packets;
}

static noinline u64 offer_shares(struct pfq_engine *engine, const struct pfq_group_context *group,
				 const struct pfq_filter *filter, const struct pfq_indir *table,
				 u32 members, u8 *turn, u64 packets)
{
	const u8 *member, *end = share_out(engine, table, members, turn, packets);
	u64 offered = 0;

	for (member = engine->sharers; member < end; member++) {
		offered |= offer_to(engine, group, filter, *member, engine->shares[*member]);
		engine->shares[*member] = 0;
	}
	return offered;
}

/* The packets that are of the same class as the first. */
static u64 of_first_class(const struct pfq_desc *descs, u64 packets)
{
	u8 class_id = descs[__ffs64(packets)].verdict.labels.class_id;
	size_t i;

	pfq_for_each_packet(i, packets)
		if (descs[i].verdict.labels.class_id != class_id)
			packets &= ~BIT_ULL(i);
	return packets;
}

/* Returns the packets for which some member was there. */
static u64 route(struct pfq_engine *engine, const struct pfq_group_context *group,
		 struct pfq_local *local, bool has_classes, u64 packets)
{
	const struct pfq_filter *filter = rcu_dereference(group->filter);
	const struct pfq_desc *descs = engine->machine.descs;
	u64 offered = 0, part;

	engine->by_group.judged = 0;
	for (; packets; packets ^= part) {
		unsigned int class_id = PFQ_CLASS_DEFAULT, members, sole;
		const struct pfq_indir *table;

		part = packets;
		if (has_classes) {
			part = of_first_class(descs, packets);
			class_id = descs[__ffs64(part)].verdict.labels.class_id;
		}
		table = READ_ONCE(group->tables[class_id]);
		members = likely(table) ? pfq_indir_count(table) : 0;
		if (unlikely(!members))
			continue;
		sole = READ_ONCE(table->sole);
		offered |= sole ? offer_to(engine, group, filter, sole - 1, part) :
				  offer_shares(engine, group, filter, table, members,
					       &local->turn[class_id], part);
	}
	return offered;
}

u64 pfq_engine_run_group(struct pfq_engine *engine, struct pfq_group_context *group,
			 const struct pfq_verified *program, struct pfq_group_counts *counts)
{
	struct pfq_machine *m = &engine->machine;
	u64 passed = engine->all, steered;

	pfq_start_verdicts(m->descs, engine->batch->count, group->id);
	if (program) {
		if (program->depth > engine->parsed) {
			if (engine->parsed == PFQ_DEPTH_NONE)
				pfq_parse_outer(m->descs, engine->batch->count, &m->parsed);
			if (program->depth == PFQ_DEPTH_TUNNELS && m->parsed.may_be_tunnels)
				pfq_parse_tunnels(m->descs, &m->parsed);
			engine->parsed = program->depth;
		}
		m->program = program;
		m->shared = &group->shared;
		m->local = &counts->local;
		passed = pfq_run(m, passed);
	}
	steered = route(engine, group, &counts->local, program && program->sets_class, passed);

	pfq_count(&counts->steered, pfq_engine_count(engine, steered));
	if (steered != engine->all) {
		pfq_count(&counts->dropped, pfq_engine_count(engine, engine->all ^ passed));
		pfq_count(&counts->unclaimed, hweight64(passed ^ steered));
	}
	return passed;
}
