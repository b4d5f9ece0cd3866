// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Where the receive paths meet: each packet of a batch through each group's program. */
#include "engine.h"

#include <linux/ktime.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>

#include "counter.h"
#include "deliver.h"
#include "express.h"
#include "lang/route.h"

/* After so many packets in a row that it could not take, a batch gives up the express way. */
#define MAX_MISSES	3

unsigned int pfq_batch_len __read_mostly = PFQ_BATCH_MAX;
module_param_named(batch_len, pfq_batch_len, uint, 0444);
MODULE_PARM_DESC(batch_len, "Most packets in a batch, 1 to 64 (default 64; the tap path stops at 32)");

struct engine {
	struct pfq_machine machine;
	struct pfq_outbox outbox;
	struct pfq_frame frames[PFQ_BATCH_MAX];
	struct pfq_probe probes[PFQ_BATCH_MAX];
	struct pfq_stage stages[PFQ_MAX_DEVICE_GROUPS];
	struct pfq_batch spare[2];	/* the second for use while the first is forwarded */
	u8 heads[PFQ_BATCH_MAX][PFQ_REBUILT_HEAD];
};

static DEFINE_PER_CPU(struct engine *, engines);

static noinline void set_outlets(struct pfq_stage *stage, const struct pfq_program *program,
				 const struct net_device *dev)
{
	unsigned int i;

	stage->outlets = READ_ONCE(stage->group->lapsed) ? NULL : program->outlets;
	stage->context.way_back = 0;
	for (i = 0; i < program->verified.forwards; i++)
		if (program->outlets[i] && rcu_access_pointer(program->outlets[i]->wire.dev) == dev)
			stage->context.way_back |= BIT(i);
}

/* As on packet sockets: a reader, and those that it shares traffic with, do not get its frames. */
static noinline bool has_sender(const struct pfq_group *group, const struct sk_buff *skb)
{
	unsigned int seat, count = READ_ONCE(group->seats_used);

	for (seat = 0; seat < count; seat++)
		if (READ_ONCE(group->senders[seat]) == skb->skb_iif)
			return true;
	return false;
}

/* Returns the end of the stages. */
static struct pfq_stage *set_stages(struct engine *engine, struct pfq_batch *batch)
{
	enum pfq_direction direction = batch->outgoing ? PFQ_DIRECTION_OUT : PFQ_DIRECTION_IN;
	struct pfq_stage *stage = engine->stages;
	const struct pfq_feed *feed;

	batch->exclusive = false;
	list_for_each_entry_rcu(feed, &batch->port->feeds, port_node) {
		struct pfq_group *group = feed->group;
		const struct pfq_program *program;

		if (!pfq_feed_takes(feed, direction, batch->queue))
			continue;
		if (batch->outgoing && batch->skb[0]->skb_iif < 0 &&
		    has_sender(group, batch->skb[0]))
			continue;
		program = rcu_dereference(group->program);
		stage->rules_host =
			!batch->outgoing && !READ_ONCE(group->lapsed) &&
			(group->host == PFQ_HOST_EXCLUSIVE || pfq_program_uses_host(program));
		batch->exclusive |= stage->rules_host;

		stage->group = group;
		stage->id = group->id;
		stage->stats = this_cpu_ptr(group->cpu);
		stage->filter = rcu_dereference(group->filter);
		stage->context.program = program ? &program->verified : NULL;
		stage->context.shared = &group->shared;
		stage->context.local = &stage->stats->local;
		if (program && program->verified.nr_maps)
			stage->context.now = ktime_get_ns();
		if (pfq_program_forwards(program))
			set_outlets(stage, program, batch->port->dev);

		/* The walk may meet both a feed that is going and the one that replaces it. */
		if (++stage == engine->stages + ARRAY_SIZE(engine->stages))
			break;
	}
	return stage;
}

static __always_inline bool offer(struct engine *engine, const struct pfq_stage *stage,
				  const struct pfq_frame *frame, unsigned int index,
				  unsigned int seat, bool alone)
{
	struct pfq_target __percpu *targets = READ_ONCE(stage->group->seats[seat]);

	if (unlikely(!targets))
		return false;
	pfq_outbox_offer(&engine->outbox, this_cpu_ptr(targets), stage->filter, frame, index,
			 &engine->machine.verdict, alone);
	return true;
}

static noinline bool offer_to_chosen(struct engine *engine, const struct pfq_stage *stage,
				     const struct pfq_roster *roster, u32 members,
				     unsigned int index)
{
	u64 chosen[ARRAY_SIZE(roster->seated)], seats;
	bool offered = false;
	unsigned int word;

	pfq_route_seats(&engine->machine.verdict, roster, members, stage->context.local, chosen);
	for (word = 0; word < ARRAY_SIZE(chosen); word++)
		for (seats = chosen[word]; seats; seats &= seats - 1)
			offered |= offer(engine, stage, engine->machine.parser.frame, index,
					 word * 64 + __ffs64(seats), false);
	return offered;
}

/* Returns whether any member was there to be offered the packet. */
static __always_inline bool route(struct engine *engine, const struct pfq_stage *stage,
				  const struct pfq_frame *frame, unsigned int index, bool alone)
{
	const struct pfq_verdict *verdict = &engine->machine.verdict;
	const struct pfq_roster *roster =
		READ_ONCE(stage->group->rosters[verdict->labels.class_id]);
	u32 members = likely(roster) ? pfq_roster_count(roster) : 0;
	unsigned int seat;

	if (unlikely(!members))
		return false;
	if (likely(verdict->route == PFQ_ROUTE_HASH)) {
		seat = pfq_roster_pick(roster, verdict->labels.hash);
	} else {
		seat = READ_ONCE(roster->sole) - 1;
		if (seat >= PFQ_MAX_MEMBERS)
			return offer_to_chosen(engine, stage, roster, members, index);
	}
	return offer(engine, stage, frame, index, seat, alone);
}

static __always_inline void ask_to_forward(const struct pfq_stage *stage, struct pfq_batch *batch,
					   unsigned int index, u32 destinations)
{
	for (; destinations; destinations &= destinations - 1) {
		struct pfq_outlet *outlet = stage->outlets ? stage->outlets[__ffs(destinations)] :
							     NULL;

		if (likely(outlet))
			pfq_forward_ask(outlet, batch, index);
		else
			pfq_count(&stage->stats->forwarding.dropped, 1);
	}
}

static __always_inline void run_stage(struct engine *engine, const struct pfq_stage *stage,
				      struct pfq_batch *batch, const struct pfq_frame *frame,
				      unsigned int index, enum pfq_outcome outcome, bool alone)
{
	struct pfq_machine *machine = &engine->machine;
	bool passed;

	pfq_verdict_start(&machine->verdict, stage->id);
	passed = pfq_judge(machine, &stage->context, outcome);
	if (outcome == PFQ_UNKNOWN) {
		if (unlikely(machine->verdict.to_host) && stage->rules_host) {
			batch->to_host |= BIT_ULL(index);
			pfq_count(&stage->stats->to_host, 1);
		}
		/* A mix-up in the fragment cache could give any program destinations. */
		if (unlikely(machine->verdict.destinations) && stage->context.program->forwards)
			ask_to_forward(stage, batch, index, machine->verdict.destinations);
	}
	if (!passed)
		pfq_count(&stage->stats->dropped, 1);
	else if (likely(route(engine, stage, frame, index, alone)))
		pfq_count(&stage->stats->steered, 1);
	else
		pfq_count(&stage->stats->unclaimed, 1);
}

static __always_inline const struct pfq_frame *start_frame(struct engine *engine,
							   const struct pfq_batch *batch,
							   unsigned int index, bool ethernet)
{
	const struct pfq_frame *frame = &engine->frames[index];

	if (batch->frames)
		frame = &batch->frames[index];
	else
		pfq_skb_view(batch->skb[index], ethernet, &engine->frames[index],
			     engine->heads[index]);
	pfq_parser_start(&engine->machine.parser, frame);
	engine->outbox.serial++;
	return frame;
}

static __always_inline enum pfq_outcome foresee(const struct pfq_stage *stage,
						const struct pfq_frame *frame, bool plain)
{
	if (!stage->context.program)
		return PFQ_PASSES;
	return plain ? pfq_shortcut_take(&stage->context.program->shortcut, frame->head) :
		       PFQ_UNKNOWN;
}

/* Returns the first stage that may want the plain frame, or @end. */
static __always_inline const struct pfq_stage *pass_by(const struct pfq_stage *stage,
						       const struct pfq_stage *end, const u8 *head)
{
	struct pfq_cue cue = pfq_cue_of(head);

	for (; stage < end && stage->context.program; stage++) {
		if (pfq_shortcut_follow(&stage->context.program->shortcut, cue) != PFQ_DROPS)
			break;
		pfq_count(&stage->stats->dropped, 1);
	}
	return stage;
}

static noinline void run_stages(struct engine *engine, const struct pfq_stage *end,
				struct pfq_batch *batch)
{
	bool ethernet = pfq_dev_is_ethernet(batch->port->dev);
	unsigned int i, count = batch->count;

	for (i = 0; i < count; i++) {
		const struct pfq_frame *frame = start_frame(engine, batch, i, ethernet);
		const struct pfq_stage *stage = engine->stages;
		bool plain = pfq_frame_is_plain(frame);

		while (stage < end) {
			enum pfq_outcome outcome = foresee(stage, frame, plain);

			if (outcome == PFQ_DROPS) {
				pfq_count(&stage->stats->dropped, 1);
				stage = pass_by(stage + 1, end, frame->head);
			} else {
				run_stage(engine, stage++, batch, frame, i, outcome, false);
			}
		}
	}
}

/* For the only stage, on an Ethernet device. */
static noinline void run_alone(struct engine *engine, struct pfq_batch *batch, unsigned int from,
			       unsigned int to)
{
	const struct pfq_stage *stage = engine->stages;

	for (; from < to; from++) {
		const struct pfq_frame *frame = start_frame(engine, batch, from, true);
		bool plain = pfq_frame_is_plain(frame);

		run_stage(engine, stage, batch, frame, from, foresee(stage, frame, plain), true);
	}
}

static noinline void run_fused(struct engine *engine, struct pfq_batch *batch)
{
	const struct pfq_stage *stage = engine->stages;
	unsigned int next = 0, end, misses = 0;

	while (misses < MAX_MISSES && next < batch->count) {
		end = pfq_express_probe(&engine->outbox, engine->probes, stage, batch, next);
		misses = end == next ? misses + 1 : 0;
		for (; next < end; next++) {
			next = pfq_express_judge(&engine->outbox, engine->probes, stage, next, end);
			if (next < end)
				run_stage(engine, stage, batch,
					  start_frame(engine, batch, next, true), next,
					  stage->context.program->fused.passing, true);
		}
		next = min(end + 1, batch->count);
		run_alone(engine, batch, end, next);
	}
	run_alone(engine, batch, next, batch->count);
}

static void run_only_stage(struct engine *engine, struct pfq_batch *batch)
{
	const struct pfq_stage *stage = engine->stages;
	const struct pfq_roster *roster =
		pfq_express_roster(stage->group, stage->context.program, stage->filter);
	unsigned int next = 0, stop, misses = 0;

	if (!roster && stage->context.program && stage->context.program->fused.passing)
		return run_fused(engine, batch);
	while (roster && misses < MAX_MISSES && next < batch->count) {
		stop = pfq_express_run(&engine->outbox, stage, batch, roster, next);
		if (stop == batch->count)
			return;
		misses = stop == next ? misses + 1 : 0;
		next = stop + 1;
		run_alone(engine, batch, stop, next);
	}
	run_alone(engine, batch, next, batch->count);
}

void pfq_engine_run(struct pfq_batch *batch)
{
	struct engine *engine = this_cpu_read(engines);
	const struct pfq_stage *end = set_stages(engine, batch);
	bool ethernet = pfq_dev_is_ethernet(batch->port->dev);

	lockdep_assert_in_softirq();
	pfq_count(&this_cpu_ptr(batch->port->cpu)->packets, batch->count);
	batch->to_host = 0;
	batch->errands = NULL;
	/* Outgoing frames come under a transmit lock, and nested ones on top of a send. */
	batch->takes_errands = ethernet && !batch->outgoing && !this_cpu_read(pfq_forwarding);
	if (end == engine->stages)
		return;

	pfq_outbox_start(&engine->outbox, batch);
	if (end == engine->stages + 1 && ethernet)
		run_only_stage(engine, batch);
	else
		run_stages(engine, end, batch);
	pfq_outbox_finish(&engine->outbox);
}

struct pfq_batch *pfq_engine_spare_batch(struct pfq_port *port, u16 queue)
{
	struct pfq_batch *batch = &this_cpu_read(engines)->spare[this_cpu_read(pfq_forwarding)];

	batch->port = port;
	batch->queue = queue;
	batch->outgoing = false;
	batch->timed = false;
	batch->count = 0;
	batch->now = 0;
	batch->frames = NULL;
	return batch;
}

bool pfq_engine_receive(struct pfq_port *port, struct sk_buff *skb)
{
	struct pfq_batch *batch = pfq_engine_spare_batch(port, pfq_skb_rx_queue(skb));

	pfq_batch_add(batch, skb);
	pfq_engine_run(batch);
	if (unlikely(batch->errands))
		pfq_forward(batch, 0);
	return !batch->exclusive || batch->to_host;
}

void pfq_engine_outgoing(struct pfq_port *port, struct sk_buff *skb)
{
	struct pfq_batch *batch = pfq_engine_spare_batch(port, skb_get_queue_mapping(skb));

	batch->outgoing = true;
	pfq_batch_add(batch, skb);
	pfq_engine_run(batch);
}

size_t pfq_engine_size(void)
{
	return sizeof(struct engine);
}

int __init pfq_engine_init(void)
{
	int cpu;

	if (!pfq_batch_len || pfq_batch_len > PFQ_BATCH_MAX) {
		pr_err("batch_len=%u is impossible; choose from 1 to %u\n", pfq_batch_len,
		       PFQ_BATCH_MAX);
		return -EINVAL;
	}
	for_each_possible_cpu(cpu) {
		per_cpu(engines, cpu) =
			kvzalloc_node(sizeof(struct engine), GFP_KERNEL, cpu_to_node(cpu));
		if (!per_cpu(engines, cpu)) {
			pfq_engine_exit();
			return -ENOMEM;
		}
		pfq_outbox_init(&per_cpu(engines, cpu)->outbox);
	}
	return 0;
}

void pfq_engine_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		kvfree(per_cpu(engines, cpu));
}
