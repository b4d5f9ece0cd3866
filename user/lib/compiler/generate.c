// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Turns the tree into instructions, last first. Each node is told where to go when it succeeds
 * and when it fails. Those places already exist, so nothing needs patching and every jump is
 * forward. Until the code is turned round, a place is a position from the end, or an exit.
 */
#include <stdlib.h>

#include "../error.h"
#include "data.h"
#include "tree.h"

struct generator {
	struct pfq_compiler *compiler;
	struct pfq_insn *insns;
	uint32_t count;
	uint32_t enters;
	uint32_t slot, kept; /* the first of each that is free */
	struct pfq_data data;
};

static uint16_t generate(struct generator *g, const struct pfq_node *node, uint16_t yes,
			 uint16_t no);

static uint16_t emit(struct generator *g, const struct pfq_node *node, struct pfq_insn insn)
{
	if (g->count == PFQ_MAX_INSNS)
		pfq_reject(g->compiler, node->token,
			   "the program needs more than the limit of %d instructions",
			   PFQ_MAX_INSNS);
	g->insns = pfq_grow(g->compiler, g->insns, g->count, sizeof(*g->insns));
	g->insns[g->count] = insn;
	return (uint16_t)g->count++;
}

/* Plug-ins are called through one instruction, whose first argument says which. */
static uint16_t generate_call(struct generator *g, const struct pfq_node *node, uint16_t yes,
			      uint16_t no)
{
	const struct pfq_signature signature = pfq_builtin_signature(node->function);
	struct pfq_insn insn = { (uint16_t)node->function->code, yes, no, 0, { 0 } };
	uint32_t *arg = insn.arg;

	if (node->function->kind == BUILTIN_PLUGIN)
		*arg++ = pfq_data_import(&g->data, node);
	for (uint32_t i = 0; i < node->nr_args; i++)
		arg[i] = pfq_type_has_datum(signature.arg[i]) ?
				 pfq_data_add(&g->data, node, i, signature.arg[i]) :
				 (uint32_t)node->args[i]->number;
	if (insn.op == PFQ_OP_share && arg[0] >= arg[1])
		pfq_reject(g->compiler, node->args[0]->token,
			   "shares are counted from 0, so the last of %u is %u", arg[1],
			   arg[1] - 1);
	/* It is as symmetric as its fields allow, asked or not. */
	if (insn.op == PFQ_OP_steer_key)
		arg[0] &= ~PFQ_KEY_SYMMETRIC;
	return emit(g, node, insn);
}

static uint16_t emit_step(struct generator *g, const struct pfq_node *node, enum pfq_op op,
			  uint32_t a, uint32_t b, uint16_t next)
{
	return emit(g, node, (struct pfq_insn){ op, next, next, 0, { a, b } });
}

/* For the instructions whose arguments are one word and a 64-bit number. */
static uint16_t emit_with_number(struct generator *g, const struct pfq_node *node, enum pfq_op op,
				 uint32_t first, uint64_t number, uint16_t yes, uint16_t no)
{
	return emit(g, node,
		    (struct pfq_insn){ op, yes, no, 0, { first, (uint32_t)number, number >> 32 } });
}

/* Keeps the left operand in a register, while the right one, a property, is worked out. */
static uint16_t generate_pair(struct generator *g, const struct pfq_node *node, enum pfq_op op,
			      uint16_t yes, uint16_t no)
{
	const struct pfq_node *left = node->args[0];

	if (g->kept == PFQ_MAX_KEPT)
		pfq_reject(g->compiler, node->token,
			   "right operands are nested deeper than the limit of %d", PFQ_MAX_KEPT);
	yes = emit(
		g, node,
		(struct pfq_insn){ op, yes, no, 0, { (uint32_t)node->function->value, g->kept } });
	g->kept++;
	yes = generate(g, node->args[1], yes, no);
	g->kept--;
	yes = emit_step(g, node, PFQ_OP_keep, g->kept, 0, yes);
	if (left->type == PFQ_T_PROPERTY)
		return generate(g, left, yes, no);
	return emit_step(g, node, PFQ_OP_constant, (uint32_t)left->number, left->number >> 32, yes);
}

static uint16_t generate_arithmetic(struct generator *g, const struct pfq_node *node, uint16_t yes,
				    uint16_t no)
{
	if (node->args[1]->type == PFQ_T_PROPERTY)
		return generate_pair(g, node, PFQ_OP_compute_kept, yes, no);
	yes = emit_with_number(g, node, PFQ_OP_compute, (uint32_t)node->function->value,
			       node->args[1]->number, yes, no);
	return generate(g, node->args[0], yes, no);
}

/* A property that the packet lacks fails, so the comparison is false whatever it is. */
static uint16_t generate_compare(struct generator *g, const struct pfq_node *node, uint16_t yes,
				 uint16_t no)
{
	const struct pfq_node *left = node->args[0];
	const struct pfq_node *right = node->args[1];
	uint32_t relation = (uint32_t)node->function->value;

	if (left->type == right->type)
		return generate_pair(g, node, PFQ_OP_compare_kept, yes, no);
	if (right->type == PFQ_T_PROPERTY) {
		left = node->args[1];
		right = node->args[0];
		relation = (relation & PFQ_EQUAL) | (relation & PFQ_LESS ? PFQ_GREATER : 0) |
			   (relation & PFQ_GREATER ? PFQ_LESS : 0);
	}
	yes = emit_with_number(g, node, PFQ_OP_compare, relation, right->number, yes, no);
	return generate(g, left, yes, no);
}

static uint16_t generate_bit_test(struct generator *g, const struct pfq_node *node, enum pfq_op op,
				  uint16_t yes, uint16_t no)
{
	const uint64_t mask = node->args[1]->number;

	yes = emit(g, node, (struct pfq_insn){ op, yes, no, 0, { (uint32_t)mask, mask >> 32 } });
	return generate(g, node->args[0], yes, no);
}

/* Nesting is limited to as many levels as there are slots. */
static uint16_t generate_inside(struct generator *g, const struct pfq_node *node, uint16_t yes,
				uint16_t no)
{
	g->slot++;
	const uint16_t entry = generate(g, node->args[0], yes, no);
	g->slot--;
	return entry;
}

/* Runs the first argument. If that drops, the verdict is put back as it was. */
static uint16_t generate_attempt(struct generator *g, const struct pfq_node *node, uint16_t yes,
				 uint16_t no)
{
	if (node->args[0]->function->kind == BUILTIN_FILTER)
		return generate(g, node->args[0], yes, no);
	no = emit_step(g, node, PFQ_OP_restore, g->slot, 0, no);
	return emit_step(g, node, PFQ_OP_save, g->slot, 0, generate_inside(g, node, yes, no));
}

static uint16_t generate_tunnel(struct generator *g, const struct pfq_node *node, uint32_t depth,
				uint16_t yes, uint16_t no)
{
	uint16_t ending[PFQ_ENDING_FOLLOW + 1];

	if (++g->enters > PFQ_MAX_ENTERS)
		pfq_reject(g->compiler, node->token,
			   "the program uses inner and shift more than the limit of %d times",
			   PFQ_MAX_ENTERS);
	for (uint32_t i = 0; i < ARRAY_SIZE(ending); i++)
		ending[i] = emit(g, node,
				 (struct pfq_insn){ PFQ_OP_leave, yes, no, 0, { g->slot, i } });

	const uint16_t body =
		generate_inside(g, node, ending[PFQ_ENDING_PASS], ending[PFQ_ENDING_DROP]);

	return emit(g, node,
		    (struct pfq_insn){
			    PFQ_OP_enter, body, ending[PFQ_ENDING_FOLLOW], 0, { g->slot, depth } });
}

/* Each operand comes twice: once for an even number of true ones before it, once for an odd. */
static uint16_t generate_xor(struct generator *g, const struct pfq_node *node, uint16_t yes,
			     uint16_t no)
{
	uint16_t odd = yes;
	uint16_t even = no;

	for (uint32_t i = node->nr_args - 1; i > 0; i--) {
		const uint16_t after_even = generate(g, node->args[i], odd, even);

		odd = generate(g, node->args[i], even, odd);
		even = after_even;
	}
	return generate(g, node->args[0], odd, even);
}

static uint16_t emit_forward(struct generator *g, const struct pfq_node *device, uint16_t next)
{
	return emit_step(g, device, PFQ_OP_forward, pfq_data_destination(&g->data, device), 0,
			 next);
}

/* A property that the packet lacks leaves the entry as it is. */
static uint16_t generate_update(struct generator *g, const struct pfq_node *node,
				enum pfq_op with_number, enum pfq_op with_value, uint16_t next)
{
	const uint32_t map = pfq_data_map(&g->data, node->args[0]);
	const struct pfq_node *value = node->args[1];

	if (value->type != PFQ_T_PROPERTY)
		return emit_with_number(g, node, with_number, map, value->number, next, next);
	return generate(g, value, emit_step(g, node, with_value, map, 0, next), next);
}

static uint16_t generate_state(struct generator *g, const struct pfq_node *node, uint16_t yes,
			       uint16_t no)
{
	const struct pfq_node *first = node->args[0];

	switch (node->function->code) {
	case FORM_set_fstate:
		return generate_update(g, node, PFQ_OP_set_number, PFQ_OP_set_value, yes);
	case FORM_add_fstate:
		return generate_update(g, node, PFQ_OP_add_number, PFQ_OP_add_value, yes);
	case FORM_first_packets:
		return emit_with_number(g, node, PFQ_OP_count_packets,
					pfq_data_own_map(&g->data, node, OWN_FIRST_PACKETS),
					first->number, yes, no);
	case FORM_first_bytes:
		return emit_with_number(g, node, PFQ_OP_count_bytes,
					pfq_data_own_map(&g->data, node, OWN_FIRST_BYTES),
					first->number, yes, no);
	case FORM_dedup:
		return emit_with_number(g, node, PFQ_OP_is_new,
					pfq_data_own_map(&g->data, node, OWN_DEDUP), 0, yes, no);
	default:
		return emit_with_number(g, node, PFQ_OP_add_number, pfq_data_map(&g->data, first),
					node->function->code == FORM_incr_fstate ? 1 : U64_MAX, yes,
					yes);
	}
}

static uint16_t generate_name_test(struct generator *g, const struct pfq_node *node, uint16_t yes,
				   uint16_t no)
{
	struct pfq_insn insn = { PFQ_OP_test_server_name, yes, no, 0, { 0 } };

	insn.arg[2] = pfq_data_set(&g->data, node->args[0]);
	insn.arg[1] = pfq_data_own_map(&g->data, node, OWN_HELLOS);
	insn.arg[0] = pfq_data_own_map(&g->data, node, OWN_NAMED_FLOWS);
	return emit(g, node, insn);
}

/*
 * An update leaves the entry's value, so a read of the same map that comes straight after
 * it can go. That spares a look-up, and with one instruction for the map, the packets of a batch
 * need not take turns. Nothing else jumps to the read, which began the previous operand.
 */
static uint16_t fuse_update_and_get(struct generator *g, uint16_t entry, uint32_t before)
{
	struct pfq_insn *get = &g->insns[before - 1];
	struct pfq_insn *update = get + 1;
	const bool of_length = g->count == before + 2 && update[1].op == PFQ_OP_frame_len;

	if (g->count != before + 1 + of_length || entry != g->count - 1 ||
	    (get->op != PFQ_OP_get_fstate && get->op != PFQ_OP_get_distinct) ||
	    update->on_true != before - 1 || update->arg[0] != get->arg[0])
		return entry;
	if (of_length ? update->op != PFQ_OP_add_value && update->op != PFQ_OP_set_value :
			update->op != PFQ_OP_add_number && update->op != PFQ_OP_set_number &&
				update->op != PFQ_OP_add_distinct)
		return entry;
	update->on_true = update->on_false = get->on_true;
	if (of_length)
		update[1].on_true = update[1].on_false = (uint16_t)(before - 1);
	memmove(get, update, (1 + of_length) * sizeof(*get));
	return (uint16_t)(--g->count - 1);
}

static uint16_t generate_sequence(struct generator *g, const struct pfq_node *node, uint16_t yes,
				  uint16_t no)
{
	const uint32_t start = g->count;

	for (uint32_t i = node->nr_args; i > 0; i--) {
		const uint32_t before = g->count;
		const bool follows_own_code = before > start && yes == before - 1;

		yes = generate(g, node->args[i - 1], yes, no);
		if (follows_own_code)
			yes = fuse_update_and_get(g, yes, before);
	}
	return yes;
}

static uint16_t generate_form(struct generator *g, const struct pfq_node *node, uint16_t yes,
			      uint16_t no)
{
	const struct pfq_node *const *arg = node->args;

	switch ((enum pfq_form)node->function->code) {
	case FORM_SEQUENCE:
	case FORM_AND:
	case FORM_filter:
		return generate_sequence(g, node, yes, no);
	case FORM_OR:
		for (uint32_t i = node->nr_args; i > 0; i--)
			no = generate(g, arg[i - 1], yes, no);
		return no;
	case FORM_XOR:
		return generate_xor(g, node, yes, no);
	case FORM_COMPARE:
		return generate_compare(g, node, yes, no);
	case FORM_ARITHMETIC:
		return generate_arithmetic(g, node, yes, no);
	case FORM_has_server_name:
		return generate_name_test(g, node, yes, no);
	case FORM_any_bit:
		return generate_bit_test(g, node, PFQ_OP_test_any, yes, no);
	case FORM_all_bit:
		return generate_bit_test(g, node, PFQ_OP_test_all, yes, no);
	case FORM_deliver:
		yes = emit_step(g, node, PFQ_OP_broadcast, 0, 0, yes);
		return emit_step(g, node, PFQ_OP_class_, (uint32_t)arg[0]->number, 0, yes);
	case FORM_dispatch:
		return emit_step(g, node, PFQ_OP_class_, (uint32_t)arg[0]->number, 0,
				 generate(g, arg[1], yes, no));
	case FORM_detour:
		return emit_step(g, node, PFQ_OP_kernel, 0, 0, no);
	case FORM_bridge:
		return emit_forward(g, arg[0], no);
	case FORM_tee:
		return emit_forward(g, arg[0], generate(g, arg[1], yes, no));
	case FORM_tap:
		return generate(g, arg[1], yes, emit_forward(g, arg[0], no));
	case FORM_inv:
		return generate_attempt(g, node, no, yes);
	case FORM_par:
		return generate_attempt(g, node, yes, generate(g, arg[1], yes, no));
	case FORM_inner:
		return generate_tunnel(g, node, UINT32_MAX, yes, no);
	case FORM_shift:
		return generate_tunnel(g, node, 1, yes, no);
	case FORM_set_fstate:
	case FORM_add_fstate:
	case FORM_incr_fstate:
	case FORM_decr_fstate:
	case FORM_first_packets:
	case FORM_first_bytes:
	case FORM_dedup:
		return generate_state(g, node, yes, no);
	case FORM_mod: /* the parser has made it the operator */
	case FORM_flow_map:
	case FORM_window_map:
	case FORM_distinct_map:
	case FORM_net_set:
	case FORM_name_set:
	case FORM_named:
	case FORM_symmetric:
		break; /* values, which are only ever arguments */
	case FORM_not_:
		return generate(g, arg[0], no, yes);
	case FORM_drop:
		return emit_step(g, node, PFQ_OP_withhold, 0, 0, no);
	case FORM_when:
		return generate(g, arg[0], generate(g, arg[1], yes, no), yes);
	case FORM_unless:
		return generate(g, arg[0], yes, generate(g, arg[1], yes, no));
	case FORM_conditional: {
		const uint16_t otherwise = generate(g, arg[2], yes, no);

		return generate(g, arg[0], generate(g, arg[1], yes, no), otherwise);
	}
	}
	abort();
}

static uint16_t generate(struct generator *g, const struct pfq_node *node, uint16_t yes,
			 uint16_t no)
{
	const struct pfq_builtin *function = node->function;

	if (function->kind == BUILTIN_FORM)
		return generate_form(g, node, yes, no);
	if (function->kind == BUILTIN_FILTER && !function->value)
		return generate_call(g, node, no, yes);
	return function->code == PFQ_OP_unit ? yes : generate_call(g, node, yes, no);
}

static uint16_t turn_round(const struct generator *g, uint16_t place)
{
	return place >= PFQ_EXIT_PASS ? place : (uint16_t)(g->count - 1 - place);
}

void pfq_generate(struct pfq_compiler *compiler, const struct pfq_node *main,
		  struct pfq_compiled *compiled)
{
	struct generator g = { .compiler = compiler, .data = { .compiler = compiler } };
	const uint16_t entry = generate(&g, main, PFQ_EXIT_PASS, PFQ_EXIT_DROP);
	const size_t text_len = strlen(compiler->text);

	if (entry + 1U != g.count)
		emit(&g, main,
		     (struct pfq_insn){ .op = PFQ_OP_unit, .on_true = entry, .on_false = entry });

	const size_t size =
		sizeof(struct pfq_code) + g.count * sizeof(struct pfq_insn) + g.data.len + text_len;
	struct pfq_code *code = malloc(size);

	if (!code) {
		compiler->error = pfq_fail(ENOMEM, "out of memory while compiling the program");
		return;
	}
	*code = (struct pfq_code){ .nr_insns = g.count,
				   .data_len = g.data.len,
				   .text_len = (uint32_t)text_len };

	struct pfq_insn *insn = (struct pfq_insn *)(code + 1);

	for (uint32_t i = g.count; i > 0; i--, insn++) {
		*insn = g.insns[i - 1];
		insn->on_true = turn_round(&g, insn->on_true);
		insn->on_false = turn_round(&g, insn->on_false);
	}
	pfq_data_write(&g.data, (uint8_t *)insn);
	memcpy((uint8_t *)insn + g.data.len, compiler->text, text_len);
	*compiled = (struct pfq_compiled){ code, (uint32_t)size };
	for (uint32_t i = 0; i < g.data.nr_sets; i++)
		compiled->sets[i] = (const void *)((uint8_t *)insn + g.data.sets[i].offset +
						   sizeof(struct pfq_datum));
}
