/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Most programs test a protocol and perhaps a port, and then steer by flow. What such
 * a program does to a plain frame is worked out when it is loaded, and looked up.
 */
#ifndef _PFQ_LANG_SHORTCUT_H
#define _PFQ_LANG_SHORTCUT_H

#include "hash.h"

enum pfq_outcome {
	PFQ_UNKNOWN,		/* without running the program */
	PFQ_DROPS,
	PFQ_PASSES,		/* with the verdict as it started */
	PFQ_STEERS_FLOW,
};

struct pfq_shortcut {
	u32 sport, dport;	/* as pfq_port_bits() gives them, or above any port */
	u8 outcome[2][2];	/* by whether it is TCP, and whether either port matches */
	u8 always;		/* the outcome, if all four are the same */
};

struct pfq_insn;

/* The code must have been verified. */
void pfq_shortcut_find(struct pfq_shortcut *shortcut, const struct pfq_insn *insns);

/* A plain frame's way through a program. */
struct pfq_walk {
	u32 pc;			/* an instruction, an exit, or PFQ_WALKS_PART */
	bool steered;
};

#define PFQ_WALKS_PART	U32_MAX

/* Goes on as far as can be foreseen, which must be to the same place for all plain frames. */
struct pfq_walk pfq_shortcut_walk(const struct pfq_insn *insns, struct pfq_walk from);
enum pfq_outcome pfq_walk_outcome(struct pfq_walk end);

/* A port that is only to be compared need not be swapped. */
static __always_inline u16 pfq_port_bits(const u8 *at)
{
	u16 bits;

	__builtin_memcpy(&bits, at, sizeof(bits));
	return bits;
}

/* All that a shortcut asks of a plain frame. */
struct pfq_cue {
	size_t is_tcp;
	u32 sport, dport;
};

static __always_inline struct pfq_cue pfq_cue_of(const u8 *head)
{
	struct pfq_cue cue = { head[PFQ_PLAIN_PROTO] == PFQ_IP_TCP,
			       pfq_port_bits(head + PFQ_PLAIN_PORTS),
			       pfq_port_bits(head + PFQ_PLAIN_PORTS + 2) };

	return cue;
}

static __always_inline enum pfq_outcome pfq_shortcut_follow(const struct pfq_shortcut *shortcut,
							    struct pfq_cue cue)
{
	if (cue.sport == shortcut->sport || cue.dport == shortcut->dport)
		return (enum pfq_outcome)shortcut->outcome[cue.is_tcp][1];
	return (enum pfq_outcome)shortcut->outcome[cue.is_tcp][0];
}

/* These two take the head of a plain frame. */
static __always_inline enum pfq_outcome pfq_shortcut_take(const struct pfq_shortcut *shortcut,
							  const u8 *head)
{
	return pfq_shortcut_follow(shortcut, pfq_cue_of(head));
}

static __always_inline u32 pfq_hash_plain_flow(const struct pfq_key *key, const u8 *head)
{
	return pfq_hash_flow(key, pfq_ip4_word(pfq_load32(head + PFQ_PLAIN_SRC)),
			     pfq_ip4_word(pfq_load32(head + PFQ_PLAIN_DST)),
			     pfq_load16(head + PFQ_PLAIN_PORTS),
			     pfq_load16(head + PFQ_PLAIN_PORTS + 2), head[PFQ_PLAIN_PROTO]);
}

#endif
