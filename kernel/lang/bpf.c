// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Classic BPF on a frame. The kernel's own engine runs on an skb, from which
 * the outer VLAN tag is missing, so there a filter means something else than it
 * does on a file. Here it means the same, and needs no skb.
 */
#include "bpf.h"

static bool is_jump(u16 code)
{
	u16 op = code & ~BPF_X;

	return op == (BPF_JMP | BPF_JEQ) || op == (BPF_JMP | BPF_JGT) ||
	       op == (BPF_JMP | BPF_JGE) || op == (BPF_JMP | BPF_JSET);
}

static bool is_arithmetic(u16 code)
{
	return code <= 0xff && BPF_CLASS(code) == BPF_ALU && BPF_OP(code) <= BPF_XOR &&
	       code != (BPF_ALU | BPF_NEG | BPF_X);
}

/* What is wrong with an instruction that has @left others after it, or NULL. */
static const char *fault_in(const struct sock_filter *insn, u32 left)
{
	switch (insn->code) {
	case BPF_LD | BPF_W | BPF_ABS:
	case BPF_LD | BPF_H | BPF_ABS:
	case BPF_LD | BPF_B | BPF_ABS:
	case BPF_LDX | BPF_B | BPF_MSH:
		if ((s32)insn->k < 0)
			return "is a Linux ancillary load; compile it with pcap_open_dead()";
		return NULL;
	case BPF_LD | BPF_MEM:
	case BPF_LDX | BPF_MEM:
	case BPF_ST:
	case BPF_STX:
		return insn->k < BPF_MEMWORDS ? NULL : "is outside the scratch memory";
	case BPF_ALU | BPF_DIV | BPF_K:
	case BPF_ALU | BPF_MOD | BPF_K:
		return insn->k ? NULL : "divides by zero";
	case BPF_JMP | BPF_JA:
		return insn->k < left ? NULL : "jumps out of the filter";
	case BPF_LD | BPF_W | BPF_IND:
	case BPF_LD | BPF_H | BPF_IND:
	case BPF_LD | BPF_B | BPF_IND:
	case BPF_LD | BPF_LEN:
	case BPF_LDX | BPF_LEN:
	case BPF_LD | BPF_IMM:
	case BPF_LDX | BPF_IMM:
	case BPF_MISC | BPF_TAX:
	case BPF_MISC | BPF_TXA:
	case BPF_RET | BPF_K:
	case BPF_RET | BPF_A:
		return NULL;
	default:
		if (is_jump(insn->code))
			return insn->jt < left && insn->jf < left ? NULL :
								    "jumps out of the filter";
		return is_arithmetic(insn->code) ? NULL : "is not classic BPF";
	}
}

int pfq_bpf_verify(const struct sock_filter *insns, u32 len, struct pfq_error *err)
{
	u32 pc;

	if (!len || len > PFQ_MAX_FILTER_INSNS)
		return pfq_refuse(err, -E2BIG, "the filter has %u instructions; it needs 1 to %u",
				  len, PFQ_MAX_FILTER_INSNS);
	for (pc = 0; pc < len; pc++) {
		const char *fault = fault_in(&insns[pc], len - pc - 1);

		if (fault)
			return pfq_refuse(err, -EINVAL, "instruction %u of the filter %s", pc,
					  fault);
	}
	if (BPF_CLASS(insns[len - 1].code) != BPF_RET)
		return pfq_refuse(err, -EINVAL, "the filter does not end in a return");
	return 0;
}

static __always_inline bool load(const struct pfq_frame *frame, u16 size, u64 offset, u32 *value)
{
	u32 len = size == BPF_W ? 4 : size == BPF_H ? 2 : 1;
	const u8 *bytes;
	u8 bounce[4];

	bytes = offset <= U32_MAX ? pfq_frame_peek(frame, offset, len, bounce) : NULL;
	if (!bytes)
		return false;
	*value = size == BPF_W ? pfq_load32(bytes) : size == BPF_H ? pfq_load16(bytes) : *bytes;
	return true;
}

static bool calculate(u16 op, u32 *a, u32 operand)
{
	switch (op) {
	case BPF_ADD:
		*a += operand;
		break;
	case BPF_SUB:
		*a -= operand;
		break;
	case BPF_MUL:
		*a *= operand;
		break;
	case BPF_DIV:
	case BPF_MOD:
		if (!operand)
			return false;
		*a = op == BPF_DIV ? *a / operand : *a % operand;
		break;
	case BPF_OR:
		*a |= operand;
		break;
	case BPF_AND:
		*a &= operand;
		break;
	case BPF_XOR:
		*a ^= operand;
		break;
	case BPF_LSH:
		*a = operand < 32 ? *a << operand : 0;
		break;
	case BPF_RSH:
		*a = operand < 32 ? *a >> operand : 0;
		break;
	default:
		*a = -*a;
	}
	return true;
}

static u32 jump(const struct sock_filter *insn, u32 a, u32 operand)
{
	switch (BPF_OP(insn->code)) {
	case BPF_JEQ:
		return a == operand ? insn->jt : insn->jf;
	case BPF_JGT:
		return a > operand ? insn->jt : insn->jf;
	case BPF_JGE:
		return a >= operand ? insn->jt : insn->jf;
	case BPF_JSET:
		return a & operand ? insn->jt : insn->jf;
	default:
		return insn->k;
	}
}

static __always_inline bool fetch(const struct sock_filter *insn, const struct pfq_frame *frame,
				  const u32 *memory, u32 x, u32 *value)
{
	switch (BPF_MODE(insn->code)) {
	case BPF_ABS:
		return load(frame, BPF_SIZE(insn->code), insn->k, value);
	case BPF_IND:
		return load(frame, BPF_SIZE(insn->code), (u64)x + insn->k, value);
	case BPF_MSH:
		if (!load(frame, BPF_B, insn->k, value))
			return false;
		*value = (*value & 0xf) * 4;
		return true;
	case BPF_LEN:
		*value = frame->len;
		return true;
	case BPF_MEM:
		*value = memory[insn->k];
		return true;
	default:
		*value = insn->k;
		return true;
	}
}

u32 pfq_bpf_run(const struct sock_filter *insn, const struct pfq_frame *frame)
{
	u32 memory[BPF_MEMWORDS] = { 0 };
	u32 a = 0, x = 0;

	for (;; insn++) {
		u16 code = insn->code;

		switch (BPF_CLASS(code)) {
		case BPF_LD:
			if (!fetch(insn, frame, memory, x, &a))
				return 0;
			break;
		case BPF_LDX:
			if (!fetch(insn, frame, memory, x, &x))
				return 0;
			break;
		case BPF_ST:
			memory[insn->k] = a;
			break;
		case BPF_STX:
			memory[insn->k] = x;
			break;
		case BPF_ALU:
			if (!calculate(BPF_OP(code), &a, BPF_SRC(code) == BPF_X ? x : insn->k))
				return 0;
			break;
		case BPF_JMP:
			insn += jump(insn, a, BPF_SRC(code) == BPF_X ? x : insn->k);
			break;
		case BPF_RET:
			return BPF_RVAL(code) == BPF_A ? a : insn->k;
		default:
			if (BPF_MISCOP(code) == BPF_TAX)
				x = a;
			else
				a = x;
		}
	}
}
