// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "fused.h"

#include "verify.h"

void pfq_probes_aim(struct pfq_probe *probes, unsigned int count)
{
	struct pfq_probe *probe;

	for (probe = probes; probe < probes + count; probe++) {
		struct pfq_bucket *bucket = probe->places.bucket[0];
		unsigned long ways = pfq_bucket_matches(bucket, probe->places.tag);

		if (!ways) {
			bucket = probe->places.bucket[1];
			ways = pfq_bucket_matches(bucket, probe->places.tag);
		}
		if (!ways) {
			probe->bucket = NULL;
			continue;
		}
		probe->bucket = bucket;
		probe->deadline = bucket->deadline + pfq_first_way(ways);
		probe->cell = bucket->cell + pfq_first_way(ways);
		__builtin_prefetch(&probe->cell->addrs);
		__builtin_prefetch(&probe->cell->value);
	}
}

u64 pfq_probe_add_slowly(const struct pfq_probe *probe, const struct pfq_map *map, u64 addend,
			 u64 now)
{
	struct pfq_flow flow = { .addrs = probe->addrs, .upper = probe->upper };

	return pfq_map_update(map, &flow, PFQ_MAP_OP_ADD, addend, now) + addend;
}

static const struct pfq_insn *after(const struct pfq_verified *program, const struct pfq_insn *insn,
				    enum pfq_op op)
{
	if (insn->on_true >= PFQ_EXIT_PASS || program->insns[insn->on_true].op != op)
		return NULL;
	return &program->insns[insn->on_true];
}

/* Returns the instruction that leaves the sum, if the one at @pc begins an addition. */
static const struct pfq_insn *find_addition(const struct pfq_verified *program, u32 pc,
					    struct pfq_fused *fused)
{
	const struct pfq_insn *insn = &program->insns[pc];

	switch (insn->op) {
	case PFQ_OP_frame_len:
		fused->length_mask = U32_MAX;
		return after(program, insn, PFQ_OP_add_value);
	case PFQ_OP_add_number:
		fused->addend = pfq_wide(&insn->arg[1]);
		return insn;
	case PFQ_OP_get_fstate:
		return insn;
	default:
		return NULL;
	}
}

/* The sums that stand in that relation to the bound are one range, if there are any. */
static void set_range(struct pfq_fused *fused, u32 relation, u64 bound)
{
	bool holds_at_bound = relation & PFQ_EQUAL;
	u64 below = relation & PFQ_LESS ? bound : 0, above = relation & PFQ_GREATER ? ~bound : 0;

	fused->passes_none = !below && !above && !holds_at_bound;
	fused->span = below + above + holds_at_bound - 1;
	if (holds_at_bound)
		fused->first = bound - below;
	else
		fused->first = above ? bound + 1 : 0;
}

void pfq_fused_find(struct pfq_verified *program)
{
	struct pfq_walk start = pfq_shortcut_walk(program->insns, (struct pfq_walk){ 0, false });
	const struct pfq_insn *addition, *test;
	const struct pfq_map_spec *spec;
	struct pfq_fused fused = { 0 };
	enum pfq_outcome yes, no;
	u32 relation = 0;

	addition = start.pc < PFQ_EXIT_PASS ? find_addition(program, start.pc, &fused) : NULL;
	if (!addition)
		return;
	spec = pfq_datum_at(program, addition->arg[0]);
	test = after(program, addition, PFQ_OP_compare);

	start.pc = test ? test->on_true : addition->on_true;
	yes = pfq_walk_outcome(pfq_shortcut_walk(program->insns, start));
	start.pc = test ? test->on_false : addition->on_true;
	no = pfq_walk_outcome(pfq_shortcut_walk(program->insns, start));
	if (spec->keys & PFQ_LINK_KEYS || yes == PFQ_UNKNOWN || no == PFQ_UNKNOWN ||
	    (yes != no && yes != PFQ_DROPS && no != PFQ_DROPS))
		return;

	if (yes != PFQ_DROPS)
		relation |= test ? test->arg[0] : U32_MAX;
	if (no != PFQ_DROPS && test)
		relation |= ~test->arg[0];
	set_range(&fused, relation, test ? pfq_wide(&test->arg[1]) : 0);
	fused.map = spec->index;
	fused.passing = yes == PFQ_DROPS ? no : yes;
	program->fused = fused;
}
