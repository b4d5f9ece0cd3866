// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The verifier takes nothing on trust from the compiler. What passes here has
 * only known instructions, arguments within their types and forward jumps, and
 * the interpreter checks none of that again.
 */
#include "verify.h"

static int verify_layout(const struct pfq_code *code, size_t size, struct pfq_error *err)
{
	unsigned int i;

	if (size < sizeof(*code))
		return pfq_refuse(err, -EINVAL, "the program is shorter than its header");
	for (i = 0; i < ARRAY_SIZE(code->reserved); i++)
		if (code->reserved[i])
			return pfq_refuse(err, -EINVAL,
					  "the program's header has a field that this module does not know; update the module");
	if (!code->nr_insns || code->nr_insns > PFQ_MAX_INSNS)
		return pfq_refuse(err, -E2BIG, "the program has %u instructions; it needs 1 to %u",
				  code->nr_insns, PFQ_MAX_INSNS);
	if (code->data_len > PFQ_MAX_DATA || code->text_len > PFQ_MAX_TEXT)
		return pfq_refuse(err, -E2BIG,
				  "the program has over %u bytes of data or over %u of text",
				  PFQ_MAX_DATA, PFQ_MAX_TEXT);
	if (code->data_len % 8 || size != sizeof(*code) + code->nr_insns * sizeof(struct pfq_insn) +
					  code->data_len + code->text_len)
		return pfq_refuse(err, -EINVAL, "the program's parts do not add up to its size");
	return 0;
}

static bool jump_is_valid(const struct pfq_verified *program, u32 from, u32 to)
{
	return to >= PFQ_EXIT_PASS || (to > from && to < program->nr_insns);
}

static bool argument_is_valid(enum pfq_type type, u32 value)
{
	return value >= pfq_types[type].min && value <= pfq_types[type].max;
}

static int verify_insn(const struct pfq_verified *program, u32 pc, struct pfq_error *err)
{
	const struct pfq_insn *insn = &program->insns[pc];
	const struct pfq_signature *signature = pfq_op_signature(insn->op);
	unsigned int i;

	if (!signature || insn->reserved)
		return pfq_refuse(err, -EOPNOTSUPP,
				  "instruction %u calls function %u, which this module does not have; update the module",
				  pc, insn->op);
	if (!jump_is_valid(program, pc, insn->on_true) ||
	    !jump_is_valid(program, pc, insn->on_false))
		return pfq_refuse(err, -EINVAL,
				  "instruction %u jumps backwards or out of the program", pc);
	for (i = 0; i < PFQ_MAX_ARGS; i++)
		if (!argument_is_valid(signature->arg[i], insn->arg[i]))
			return pfq_refuse(err, -EINVAL, "argument %u of instruction %u must be %s",
					  i + 1, pc, pfq_types[signature->arg[i]].noun);
	return 0;
}

int pfq_verify(const struct pfq_code *code, size_t size, struct pfq_verified *out,
	       struct pfq_error *err)
{
	int ret = verify_layout(code, size, err);
	u32 pc;

	if (ret)
		return ret;
	out->insns = (const struct pfq_insn *)(code + 1);
	out->nr_insns = code->nr_insns;
	out->data = (const u8 *)(out->insns + out->nr_insns);
	out->data_len = code->data_len;
	out->uses_host = false;

	for (pc = 0; pc < out->nr_insns; pc++) {
		ret = verify_insn(out, pc, err);
		if (ret)
			return ret;
		out->uses_host |= out->insns[pc].op == PFQ_OP_kernel;
	}
	out->only_steer_flow = out->insns->op == PFQ_OP_steer_flow &&
			       out->insns->on_true == PFQ_EXIT_PASS;
	return 0;
}

bool pfq_verified_equal(const struct pfq_verified *a, const struct pfq_verified *b)
{
	return a->nr_insns == b->nr_insns && a->data_len == b->data_len &&
	       !memcmp(a->insns, b->insns, a->nr_insns * sizeof(*a->insns) + a->data_len);
}
