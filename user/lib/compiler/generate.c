// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Turns the tree into instructions, last first. Each node is told where to go when it succeeds
 * and when it fails. Those places already exist, so nothing needs patching and every jump is
 * forward. Until the code is turned round, a place is a position from the end, or an exit.
 */
#include <stdlib.h>

#include "../error.h"
#include "compiler.h"

struct generator {
	struct pfq_compiler *compiler;
	struct pfq_insn *insns;
	uint32_t count;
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

static uint16_t generate_call(struct generator *g, const struct pfq_node *node, uint16_t yes,
			      uint16_t no)
{
	struct pfq_insn insn = { .op = (uint16_t)node->function->code,
				 .on_true = yes,
				 .on_false = no };

	for (uint32_t i = 0; i < node->nr_args; i++)
		insn.arg[i] = (uint32_t)node->args[i]->number;
	return emit(g, node, insn);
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

static uint16_t generate_form(struct generator *g, const struct pfq_node *node, uint16_t yes,
			      uint16_t no)
{
	const struct pfq_node *const *arg = node->args;

	switch ((enum pfq_form)node->function->code) {
	case FORM_SEQUENCE:
	case FORM_AND:
	case FORM_filter:
		for (uint32_t i = node->nr_args; i > 0; i--)
			yes = generate(g, arg[i - 1], yes, no);
		return yes;
	case FORM_OR:
		for (uint32_t i = node->nr_args; i > 0; i--)
			no = generate(g, arg[i - 1], yes, no);
		return no;
	case FORM_XOR:
		return generate_xor(g, node, yes, no);
	case FORM_not_:
		return generate(g, arg[0], no, yes);
	case FORM_drop:
		return no;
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
	struct generator g = { .compiler = compiler };
	const uint16_t entry = generate(&g, main, PFQ_EXIT_PASS, PFQ_EXIT_DROP);
	const size_t text_len = strlen(compiler->text);

	if (entry + 1U != g.count)
		emit(&g, main,
		     (struct pfq_insn){ .op = PFQ_OP_unit, .on_true = entry, .on_false = entry });

	const size_t size = sizeof(struct pfq_code) + g.count * sizeof(struct pfq_insn) + text_len;
	struct pfq_code *code = malloc(size);

	if (!code) {
		compiler->error = pfq_fail(ENOMEM, "out of memory while compiling the program");
		return;
	}
	*code = (struct pfq_code){ .nr_insns = g.count, .text_len = (uint32_t)text_len };

	struct pfq_insn *insn = (struct pfq_insn *)(code + 1);

	for (uint32_t i = g.count; i > 0; i--, insn++) {
		*insn = g.insns[i - 1];
		insn->on_true = turn_round(&g, insn->on_true);
		insn->on_false = turn_round(&g, insn->on_false);
	}
	memcpy(insn, compiler->text, text_len);
	*compiled = (struct pfq_compiled){ code, (uint32_t)size };
}
