// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Classic BPF on a frame. The kernel's own engine runs on an skb, from which
 * the outer VLAN tag is missing, so there a filter means something else than it
 * does on a file. Here it means the same, and needs no skb.
 */
#include "lang/packet/bpf.h"

#include <linux/filter.h>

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

static __always_inline bool load(struct pfq_desc *d, u16 size, u64 offset, u32 *value)
{
	const u8 *bytes;

	if (!pfq_peek(d, offset, size == BPF_W ? 4 : size == BPF_H ? 2 : 1, &bytes))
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

/* The registers. A word of memory is 0 until it has been written. */
struct scratch {
	u32 x, written, a;
	u32 memory[BPF_MEMWORDS];
};

static bool fetch(const struct sock_filter *insn, struct pfq_desc *d, const struct scratch *s,
		  u32 *value)
{
	switch (BPF_MODE(insn->code)) {
	case BPF_ABS:
		return load(d, BPF_SIZE(insn->code), insn->k, value);
	case BPF_IND:
		return load(d, BPF_SIZE(insn->code), (u64)s->x + insn->k, value);
	case BPF_MSH:
		if (!load(d, BPF_B, insn->k, value))
			return false;
		*value = (*value & 0xf) * 4;
		return true;
	case BPF_LEN:
		*value = d->frame.len;
		return true;
	case BPF_MEM:
		*value = s->written >> insn->k & 1 ? s->memory[insn->k] : 0;
		return true;
	default:
		*value = insn->k;
		return true;
	}
}

/* Any instruction but a jump or a return. False rejects the frame. */
static noinline bool execute(const struct sock_filter *insn, struct pfq_desc *d, struct scratch *s)
{
	u16 code = insn->code;
	u32 *a = &s->a;
	u32 value;

	switch (BPF_CLASS(code)) {
	case BPF_LD:
	case BPF_LDX:
		if (!fetch(insn, d, s, &value))
			return false;
		if (BPF_CLASS(code) == BPF_LD)
			*a = value;
		else
			s->x = value;
		return true;
	case BPF_ST:
	case BPF_STX:
		s->memory[insn->k] = BPF_CLASS(code) == BPF_ST ? *a : s->x;
		s->written |= 1U << insn->k;
		return true;
	case BPF_ALU:
		return calculate(BPF_OP(code), a, BPF_SRC(code) == BPF_X ? s->x : insn->k);
	default:
		if (BPF_MISCOP(code) == BPF_TAX)
			s->x = *a;
		else
			*a = s->x;
		return true;
	}
}

/*
 * Kernels that guard against Spectre have no jump tables, so a switch is a search. The
 * instructions of which libpcap's filters mostly consist are therefore tested for first.
 */
static u32 run(const struct sock_filter *insn, struct pfq_desc *d, struct scratch *s)
{
	u32 a = 0;

	s->x = 0;
	s->written = 0;
	for (;; insn++) {
		u16 code = insn->code;

		if (likely(code == (BPF_JMP | BPF_JEQ | BPF_K))) {
			insn += a == insn->k ? insn->jt : insn->jf;
		} else if (likely(code == (BPF_LD | BPF_H | BPF_ABS))) {
			if (!load(d, BPF_H, insn->k, &a))
				return 0;
		} else if (likely(code == (BPF_LD | BPF_B | BPF_ABS))) {
			if (!load(d, BPF_B, insn->k, &a))
				return 0;
		} else if (likely(code == (BPF_RET | BPF_K))) {
			return insn->k;
		} else if (code == (BPF_RET | BPF_A)) {
			return a;
		} else if (BPF_CLASS(code) == BPF_JMP) {
			insn += jump(insn, a, BPF_SRC(code) == BPF_X ? s->x : insn->k);
		} else {
			s->a = a;
			if (!execute(insn, d, s))
				return 0;
			a = s->a;
		}
	}
}

u64 pfq_bpf_run(const struct sock_filter *insns, struct pfq_desc *descs, u64 packets,
		struct pfq_bpf_cuts *cuts)
{
	struct scratch scratch;
	size_t i;

	pfq_for_each_packet(i, packets) {
		u32 keep = run(insns, &descs[i], &scratch);

		if (!keep) {
			packets &= ~BIT_ULL(i);
		} else if (keep < descs[i].frame.caplen) {
			cuts->cut |= BIT_ULL(i);
			cuts->keep[i] = keep;
		}
	}
	return packets;
}
