// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Classic BPF on a frame, with no need of an skb. A filter means what it does on a packet socket:
 * the outer VLAN tag is not among the frame's bytes, and ancillary loads tell of it.
 */
#include "lang/packet/bpf.h"

#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>

#define TAG_OFFSET	12
#define TAG_LEN		4

/* One run's registers. A word of memory is 0 until it has been written. */
struct scratch {
	u32 x, written, a;
	u32 hidden;		/* bytes at TAG_OFFSET */
	u32 memory[BPF_MEMWORDS];
};

static bool is_ancillary(const struct sock_filter *insn)
{
	if (BPF_CLASS(insn->code) != BPF_LD || BPF_MODE(insn->code) != BPF_ABS)
		return false;
	switch (insn->k - SKF_AD_OFF) {
	case SKF_AD_PROTOCOL:
	case SKF_AD_PKTTYPE:
	case SKF_AD_IFINDEX:
	case SKF_AD_VLAN_TAG:
	case SKF_AD_VLAN_TAG_PRESENT:
	case SKF_AD_VLAN_TPID:
		return true;
	default:
		return false;
	}
}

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
		if ((s32)insn->k < 0 && !is_ancillary(insn))
			return "is an ancillary load that PFQ lacks";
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

static bool compares_with(const struct sock_filter *insn, u32 value)
{
	return insn->code == (BPF_JMP | BPF_JEQ | BPF_K) && insn->k == value;
}

/* 0x8100 is also a port. libpcap may load the type long before, but goes on to the next TPID. */
bool pfq_bpf_expects_tag(const struct sock_filter *insns, u32 len)
{
	bool expects = false;
	u32 pc;

	for (pc = 0; pc + 1 < len; pc++) {
		const struct sock_filter *insn = &insns[pc];

		if (is_ancillary(insn))
			return false;
		if (insn->code == (BPF_LD | BPF_H | BPF_ABS) && insn->k == TAG_OFFSET)
			expects |= compares_with(insn + 1, ETH_P_8021Q);
		else if (compares_with(insn, ETH_P_8021Q))
			expects |= compares_with(insn + 1, ETH_P_8021AD);
	}
	return expects;
}

/* The TPID and the TCI of the tag that Linux would have taken out, or 0. */
static __always_inline u32 outer_tag(struct pfq_desc *d)
{
	const u8 *at;
	u32 tag;

	if (!pfq_peek(d, TAG_OFFSET, TAG_LEN + ETH_TLEN, &at) ||
	    (likely(pfq_raw16(at) != cpu_to_be16(ETH_P_8021Q)) &&
	     likely(pfq_raw16(at) != cpu_to_be16(ETH_P_8021AD))))
		return 0;
	tag = pfq_load32(at);
	return pfq_frame_arrival(&d->frame).keeps_tag ? 0 : tag;
}

/* As eth_type_trans(), which takes a length in place of the type for IEEE 802.3. */
static u32 protocol_of(struct pfq_desc *d, const struct pfq_arrival *arrival)
{
	size_t offset = TAG_OFFSET + (outer_tag(d) ? TAG_LEN : 0);
	const u8 *at;

	if (!pfq_peek(d, offset, ETH_TLEN, &at))
		return 0;
	if (pfq_load16(at) >= ETH_P_802_3_MIN || arrival->cooked)
		return pfq_load16(at);
	return pfq_peek(d, offset + ETH_TLEN, 2, &at) && pfq_load16(at) == U16_MAX ? ETH_P_802_3 :
										     ETH_P_802_2;
}

static u32 packet_type_of(struct pfq_desc *d, const struct pfq_arrival *arrival)
{
	const u8 *to;

	if (arrival->outgoing)
		return PACKET_OUTGOING;
	if (arrival->for_host)
		return PACKET_HOST;
	if (!pfq_peek(d, 0, ETH_ALEN, &to) || !(*to & 1))
		return PACKET_OTHERHOST;
	return pfq_load48(to) == U64_MAX >> 16 ? PACKET_BROADCAST : PACKET_MULTICAST;
}

u32 pfq_bpf_ancillary(struct pfq_desc *d, u32 offset)
{
	struct pfq_arrival arrival;

	switch (offset) {
	case SKF_AD_VLAN_TAG_PRESENT:
		return !!outer_tag(d);
	case SKF_AD_VLAN_TAG:
		return (u16)outer_tag(d);
	case SKF_AD_VLAN_TPID:
		return outer_tag(d) >> 16;
	}
	arrival = pfq_frame_arrival(&d->frame);
	if (offset == SKF_AD_PROTOCOL)
		return protocol_of(d, &arrival);
	return offset == SKF_AD_PKTTYPE ? packet_type_of(d, &arrival) : arrival.ifindex;
}

/* A load that spans the hidden tag's place. */
static noinline bool load_across(struct pfq_desc *d, u32 offset, u32 len, u32 *value)
{
	const u8 *bytes;
	u32 i;

	if (!pfq_peek(d, offset, len + TAG_LEN, &bytes))
		return false;
	*value = 0;
	for (i = 0; i < len; i++)
		*value = *value << 8 | bytes[offset + i < TAG_OFFSET ? i : i + TAG_LEN];
	return true;
}

static __always_inline bool load(struct pfq_desc *d, const struct scratch *s, u16 size, u64 offset,
				 u32 *value)
{
	u32 len = size == BPF_W ? 4 : size == BPF_H ? 2 : 1;
	const u8 *bytes;

	if (likely(offset >= TAG_OFFSET))
		offset += s->hidden;
	else if (s->hidden && offset + len > TAG_OFFSET)
		return load_across(d, offset, len, value);
	if (!pfq_peek(d, offset, len, &bytes))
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

/* It goes backwards only in a filter that the verifier refuses, and that a reader runs. */
static s32 jump(const struct sock_filter *insn, u32 a, u32 operand)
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

static bool fetch(const struct sock_filter *insn, struct pfq_desc *d, const struct scratch *s,
		  u32 *value)
{
	switch (BPF_MODE(insn->code)) {
	case BPF_ABS:
		if (likely((s32)insn->k >= 0))
			return load(d, s, BPF_SIZE(insn->code), insn->k, value);
		*value = pfq_bpf_ancillary(d, insn->k - SKF_AD_OFF);
		return true;
	case BPF_IND:
		return load(d, s, BPF_SIZE(insn->code), (u64)s->x + insn->k, value);
	case BPF_MSH:
		if (!load(d, s, BPF_B, insn->k, value))
			return false;
		*value = (*value & 0xf) * 4;
		return true;
	case BPF_LEN:
		*value = d->frame.len - s->hidden;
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
	/* Past the tag's place, the head has two bytes at each of @room offsets. */
	u32 skipped = TAG_OFFSET + s->hidden + 1, a = 0;
	u32 room = max(d->frame.head_len, skipped) - skipped;
	const u8 *rest = d->frame.head + s->hidden;

	s->x = 0;
	s->written = 0;
	for (;; insn++) {
		u16 code = insn->code;

		if (likely(code == (BPF_JMP | BPF_JEQ | BPF_K))) {
			insn += a == insn->k ? insn->jt : insn->jf;
		} else if (likely(code == (BPF_LD | BPF_H | BPF_ABS)) &&
			   likely(insn->k - TAG_OFFSET < room)) {
			a = pfq_load16(rest + insn->k);
		} else if (likely(code == (BPF_LD | BPF_B | BPF_ABS)) &&
			   likely(insn->k - TAG_OFFSET < room)) {
			a = rest[insn->k];
		} else if (likely(code == (BPF_RET | BPF_K))) {
			return insn->k;
		} else if (code == (BPF_RET | BPF_A)) {
			return a ? max(a, a + s->hidden) : 0;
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

u64 pfq_bpf_run(const struct sock_filter *insns, bool with_tag, struct pfq_desc *descs,
		u64 packets, struct pfq_bpf_cuts *cuts)
{
	struct scratch scratch;
	size_t i;

	pfq_for_each_packet(i, packets) {
		u32 keep;

		scratch.hidden = !with_tag && outer_tag(&descs[i]) ? TAG_LEN : 0;
		keep = run(insns, &descs[i], &scratch);
		if (!keep) {
			packets &= ~BIT_ULL(i);
		} else if (keep < descs[i].frame.caplen) {
			cuts->cut |= BIT_ULL(i);
			cuts->keep[i] = keep;
		}
	}
	return packets;
}
