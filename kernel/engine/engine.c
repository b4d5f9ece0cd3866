// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* One group's turn at a batch: its program, and then the choice of members for each packet. */
#include "engine/engine.h"

#include "lang/run.h"

/* `inner steer_flow`, by which a team shares what the group's program has not steered. */
static const struct pfq_insn by_flow_insns[] = {
	{ PFQ_OP_enter, 1, 3, 0, { 0, U32_MAX } },
	{ PFQ_OP_steer_flow, 2, 2 },
	{ PFQ_OP_leave, PFQ_EXIT_PASS, PFQ_EXIT_DROP, 0, { 0, PFQ_ENDING_PASS } },
	{ PFQ_OP_leave, PFQ_EXIT_PASS, PFQ_EXIT_DROP, 0, { 0, PFQ_ENDING_FOLLOW } },
};

static const struct pfq_verified by_flow = {
	.insns = by_flow_insns,
	.nr_insns = ARRAY_SIZE(by_flow_insns),
	.depth = PFQ_DEPTH_TUNNELS,
	.enters = true,
	.nr_slots = 1,
	.sweep_len = PFQ_BATCH_MAX,
};

/* A group's turn. */
struct routing {
	struct pfq_engine *engine;
	const struct pfq_group_context *group;
	const struct pfq_filter *filter;
};

/* The members of a class that get some of a batch. */
struct sharing {
	u64 *shares;
	u8 *end;		/* of the list of those with a share */
};

static u64 run_program(struct pfq_engine *engine, const struct pfq_verified *program, u64 packets)
{
	struct pfq_machine *m = &engine->machine;

	if (program->depth > engine->parsed) {
		if (engine->parsed == PFQ_DEPTH_NONE)
			pfq_parse_outer(m->descs, engine->batch->count, &m->parsed);
		if (program->depth == PFQ_DEPTH_TUNNELS && m->parsed.may_be_tunnels)
			pfq_parse_tunnels(m->descs, &m->parsed, engine->ports);
		engine->parsed = program->depth;
	}
	if (program->nr_maps || unlikely(m->parsed.fragments))
		m->now = pfq_engine_now(engine);
	m->program = program;
	return pfq_run(m, packets);
}

/* Gives unsteered packets a hash. They stay unsteered for the members that are in no team. */
static noinline void hash_flows(struct pfq_engine *engine, u64 packets)
{
	struct pfq_machine *m = &engine->machine;
	const struct pfq_verified *program = m->program;
	struct pfq_local *local = m->local;
	u64 to_host = m->to_host;
	size_t i;

	engine->by_flow |= packets;
	pfq_for_each_packet(i, packets)
		m->descs[i].h = m->descs[i].layers;
	m->local = &engine->uncounted;
	run_program(engine, &by_flow, packets);
	pfq_for_each_packet(i, packets)
		m->descs[i].verdict.route = PFQ_ROUTE_NONE;
	m->program = program;
	m->local = local;
	m->to_host = to_host;
}

static inline void give(struct sharing *s, unsigned int member, u64 packets)
{
	u64 share = s->shares[member];

	if (unlikely(!share))
		*s->end++ = member;
	s->shares[member] = share | packets;
}

/* @except is NULL, or has a bit for each member that is to get nothing. */
static void give_to_all(struct sharing *s, const struct pfq_indir *table, const u64 *except,
			u64 packets)
{
	unsigned int word;

	for (word = 0; word < ARRAY_SIZE(table->members); word++) {
		u64 members = READ_ONCE(table->members[word]);

		if (except)
			members &= ~READ_ONCE(except[word]);
		for (; members; members &= members - 1)
			give(s, word * 64 + __ffs64(members), packets);
	}
}

static void give_by_flow(struct pfq_engine *engine, struct sharing *s,
			 const struct pfq_indir *table, u64 packets)
{
	unsigned int sole;
	size_t i;

	if (!pfq_indir_count(table))
		return;
	sole = READ_ONCE(table->sole);
	if (sole) {
		give(s, sole - 1, packets);
		return;
	}
	if (packets & ~engine->by_flow)
		hash_flows(engine, packets & ~engine->by_flow);
	pfq_for_each_packet(i, packets)
		give(s, pfq_indir_pick(table, engine->machine.descs[i].verdict.labels.hash),
		     BIT_ULL(i));
}

/* Gives out the packets that the program has routed, and returns the rest. @members is not 0. */
static noinline u64 give_routed(const struct pfq_desc *descs, struct sharing *sharing,
				const struct pfq_indir *table, u32 members, u8 *turn, u64 packets)
{
	u64 for_all = 0, unsteered = 0;
	struct sharing s = *sharing;
	size_t i;

	pfq_for_each_packet(i, packets) {
		const struct pfq_verdict *v = &descs[i].verdict;

		if (likely(v->route == PFQ_ROUTE_HASH)) {
			give(&s, pfq_indir_pick(table, v->labels.hash), BIT_ULL(i));
		} else if (v->route == PFQ_ROUTE_NONE) {
			unsteered |= BIT_ULL(i);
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
	*sharing = s;
	if (for_all)
		give_to_all(sharing, table, NULL, for_all);
	return unsteered;
}

/* Returns the packets, or 0 if the member has just left. */
static inline u64 offer_to(const struct routing *r, unsigned int member, u64 packets, bool observes)
{
	struct pfq_target __percpu *targets = READ_ONCE(r->group->targets[member]);
	struct pfq_target *target;
	u64 before;

	if (unlikely(!targets))
		return 0;
	target = this_cpu_ptr(targets);
	before = target->packets;
	pfq_offer(r->engine, target, packets, r->filter);
	if (observes)
		target->observed |= target->packets ^ before;
	return packets;
}

static u64 offer_shares(const struct routing *r, const struct sharing *s, bool observes)
{
	const u8 *member;
	u64 offered = 0;

	for (member = r->engine->sharers; member < s->end; member++) {
		offered |= offer_to(r, *member, s->shares[*member], observes);
		s->shares[*member] = 0;
	}
	return offered;
}

static noinline u64 offer_to_class(const struct routing *r, unsigned int class_id,
				   const struct pfq_indir *table, u32 members, u64 packets)
{
	struct pfq_engine *engine = r->engine;
	struct sharing s = { engine->shares, engine->sharers };
	const struct pfq_team *team = rcu_dereference(r->group->teams);

	packets = give_routed(engine->machine.descs, &s, table, members,
			      &engine->machine.local->turn[class_id], packets);
	if (packets) {
		give_to_all(&s, table, r->group->in_teams, packets);
		for (; team; team = rcu_dereference(team->next))
			if (team->classes & PFQ_CLASS_BIT(class_id))
				give_by_flow(engine, &s, &team->table, packets);
	}
	return offer_shares(r, &s, false);
}

/* Observers must not move the class's turn, so theirs starts from the count of packets. */
static noinline void offer_to_observers(const struct routing *r, unsigned int class_id, u8 turn,
					u64 packets)
{
	const struct pfq_team *team = rcu_dereference(r->group->observers);
	struct pfq_engine *engine = r->engine;

	for (; team; team = rcu_dereference(team->next)) {
		struct sharing s = { engine->shares, engine->sharers };
		u32 members = pfq_indir_count(&team->table);
		u8 own_turn = turn;
		u64 unsteered;

		if (!members || !(team->classes & PFQ_CLASS_BIT(class_id)))
			continue;
		unsteered = give_routed(engine->machine.descs, &s, &team->table, members, &own_turn,
					packets);
		if (unsteered)
			give_by_flow(engine, &s, &team->table, unsteered);
		offer_shares(r, &s, true);
	}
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

/* Returns the packets for which some member was there to take a share. */
static u64 route(struct pfq_engine *engine, const struct pfq_group_context *group,
		 const struct pfq_group_counts *counts, bool has_classes, u64 packets)
{
	const struct routing r = { engine, group, rcu_dereference(group->filter) };
	const struct pfq_desc *descs = engine->machine.descs;
	u64 offered = 0, part;

	engine->by_group.judged = 0;
	engine->by_flow = 0;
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
		if (likely(members)) {
			sole = READ_ONCE(table->sole);
			offered |= sole ? offer_to(&r, sole - 1, part, false) :
					  offer_to_class(&r, class_id, table, members, part);
		}
		if (unlikely(rcu_access_pointer(group->observers)))
			offer_to_observers(&r, class_id, counts->steered + counts->unclaimed, part);
	}
	return offered;
}

u64 pfq_engine_run_group(struct pfq_engine *engine, struct pfq_group_context *group,
			 const struct pfq_verified *program, struct pfq_group_counts *counts)
{
	struct pfq_machine *m = &engine->machine;
	u64 passed = engine->all, steered;

	/* Groups share the parser's work only if they know tunnels by the same ports. */
	if (engine->parsed == PFQ_DEPTH_TUNNELS && engine->ports != pfq_ports_of(program))
		engine->parsed = PFQ_DEPTH_NONE;
	engine->ports = pfq_ports_of(program);
	pfq_start_verdicts(m->descs, engine->batch->count, group->id);
	m->shared = &group->shared;
	m->local = &counts->local;
	if (program)
		passed = run_program(engine, program, passed);
	steered = route(engine, group, counts, program && program->sets_class, passed);

	pfq_count(&counts->steered, pfq_engine_count(engine, steered));
	if (steered != engine->all) {
		pfq_count(&counts->dropped, pfq_engine_count(engine, engine->all ^ passed));
		pfq_count(&counts->unclaimed, hweight64(passed ^ steered));
	}
	return passed;
}
