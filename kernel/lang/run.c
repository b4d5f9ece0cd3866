// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The interpreter. It runs one instruction at a time, on all the packets that have come to it.
 * Jumps only go forward, so one sweep from the first instruction to the last runs the program,
 * and packets that took different branches meet again.
 *
 * Two things make the order of packets matter:
 *
 * - Several instructions use one map, or log, or call plug-ins. A packet that comes to state in
 *   that range of the program is parked. Once all others are past it, the parked packets go
 *   through the range one by one, in order of arrival.
 * - A first fragment leaves a record that the others of its datagram read. So it shares no sweep
 *   with those: whichever arrived later waits for the next.
 */
#include "lang/run.h"

#include "lang/ops/follow.h"

#define NOWHERE	U32_MAX		/* after every instruction and exit */

/* One switch made from the function table, and no indirect call. */
noinline u64 pfq_step(struct pfq_machine *m, const struct pfq_insn *insn, u64 packets)
{
	switch (insn->op) {
#define PFQ_FUNCTION(code, name, ...) case (code): return pfq_fn_##name(m, insn, packets);
#define PFQ_STEP PFQ_FUNCTION
#include <linux/pfq_functions.def>
	}
	return 0;
}

static inline u64 traced_step(struct pfq_machine *m, const struct pfq_insn *insn, u64 packets)
{
	u64 yes = pfq_step(m, insn, packets);

	if (unlikely(m->trace))
		*m->trace++ = (struct pfq_work){ yes, (u32)(insn - m->program->insns) };
	return yes;
}

/*
 * The work list is a stack, sorted so that the earliest instruction is on @top, above an entry
 * for NOWHERE. No packet is in two entries, which bounds it. Returns the new top.
 */
static struct pfq_work *add_work(struct pfq_work *top, u32 pc, u64 packets)
{
	struct pfq_work *at = top, *moved;

	while (at->pc < pc)
		at--;
	if (at->pc == pc) {
		at->packets |= packets;
		return top;
	}
	for (moved = top; moved > at; moved--)
		moved[1] = *moved;
	at[1] = (struct pfq_work){ packets, pc };
	return top + 1;
}

static bool is_ordered(const struct pfq_verified *program, u32 pc)
{
	return pc - program->ordered_from < program->ordered_len;
}

static noinline void park(struct pfq_machine *m, u32 pc, u64 packets)
{
	const struct pfq_insn *insn = &m->program->insns[pc];
	size_t i;

	if (pfq_insn_uses_map(insn))
		pfq_prefetch_entries(m, insn, packets);
	pfq_for_each_packet(i, packets)
		m->parked_at[i] = pc;
}

static noinline struct pfq_work *run_parked(struct pfq_machine *m, struct pfq_work *top, u64 parked)
{
	size_t i;

	pfq_for_each_packet(i, parked) {
		u32 pc = m->parked_at[i];

		while (is_ordered(m->program, pc)) {
			const struct pfq_insn *insn = &m->program->insns[pc];

			pc = traced_step(m, insn, BIT_ULL(i)) ? insn->on_true : insn->on_false;
		}
		top = add_work(top, pc, BIT_ULL(i));
	}
	return top;
}

/* The exits sort after the instructions, and passing comes before dropping. */
static u64 sweep(struct pfq_machine *m, u64 packets)
{
	const struct pfq_verified *program = m->program;
	struct pfq_work *top = m->work;
	u64 parked = 0;
	u32 pc = 0;

	top->pc = NOWHERE;
	for (;;) {
		if (unlikely(is_ordered(program, pc)) && pfq_insn_has_state(&program->insns[pc])) {
			park(m, pc, packets);
			parked |= packets;
		} else if (unlikely(parked) && !is_ordered(program, pc)) {
			top = run_parked(m, add_work(top, pc, packets), parked);
			parked = 0;
		} else if (pc < PFQ_EXIT_PASS) {
			const struct pfq_insn *insn = &program->insns[pc];
			u64 yes = traced_step(m, insn, packets);

			pc = yes ? insn->on_true : insn->on_false;
			if (yes && yes != packets) {
				top = add_work(top, insn->on_false, packets ^ yes);
				packets = yes;
			}
			if (likely(pc < top->pc))
				continue;
			top = add_work(top, pc, packets);
		} else {
			return pc == PFQ_EXIT_PASS ? packets : 0;
		}
		if (unlikely(top == m->work)) {
			top = run_parked(m, top, parked);
			parked = 0;
		}
		pc = top->pc;
		packets = top->packets;
		top--;
	}
}

/* Nothing that another group's run has left may be read. */
static void clear(struct pfq_machine *m)
{
	const struct pfq_verified *program = m->program;
	unsigned int i;

	m->to_host = 0;
	m->deduped = 0;
	m->fell_back = 0;
	m->strays = 0;
	m->unfollowed = 0;
	for (i = 0; i < program->forwards; i++)
		m->forwards[i] = 0;
	for (i = 0; i < program->nr_slots; i++) {
		m->slots[i].saved = 0;
		m->slots[i].descended = 0;
		m->slots[i].dropped = 0;
	}
	if (unlikely(m->parsed.fragments))
		memset(m->later, 0, program->nr_maps * sizeof(*m->later));
	if (program->nr_kept)
		memset(m->kept, 0, program->nr_kept * sizeof(*m->kept));
}

/* Those of the packets that can share a sweep. If there is state, none overtakes one that waits. */
static noinline u64 independent(const struct pfq_machine *m, u64 packets)
{
	u32 seen = 0, led = 0;
	size_t i;

	pfq_for_each_packet(i, packets & m->parsed.fragments) {
		bool is_first = m->parsed.first_fragments & BIT_ULL(i);
		u32 datagrams = m->descs[i].datagrams;

		if (datagrams & (is_first ? seen : led)) {
			if (m->program->has_state)
				return packets & (BIT_ULL(i) - 1);
			packets ^= BIT_ULL(i);
		}
		seen |= datagrams;
		led |= is_first ? datagrams : 0;
	}
	return packets;
}

u64 pfq_run(struct pfq_machine *m, u64 packets)
{
	u64 passed = 0;

	clear(m);
	if (m->program->tests_ports && unlikely(m->parsed.fragments))
		pfq_inherit_ports(m, packets & m->parsed.fragments);
	do {
		u64 part;

		m->first = __ffs64(packets);
		part = packets & pfq_packets_upto(m->program->sweep_len) << m->first;
		if (unlikely(part & m->parsed.first_fragments))
			part = independent(m, part);
		packets ^= part;
		part = sweep(m, part);
		if (unlikely(part & m->parsed.fragments))
			pfq_keep_together(m, part & m->parsed.fragments);
		passed |= part;
	} while (packets);
	return passed;
}
