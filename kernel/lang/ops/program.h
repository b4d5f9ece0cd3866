/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_OPS_PROGRAM_H
#define _PFQ_LANG_OPS_PROGRAM_H

#include "lang/ops/table.h"
#include "lang/packet/parse.h"
#include "lang/state/map.h"
#include "lang/state/set.h"

#define PFQ_MAX_SLOTS	64

struct pfq_function;

/* Code that is safe to run. It points into the bytes that were verified. */
struct pfq_verified {
	const struct pfq_insn *insns;
	const u8 *data;
	u32 nr_insns;
	u32 data_len;

	/* What the verifier found that it needs. */
	enum pfq_depth depth;
	bool uses_host;
	bool sets_class;
	bool steers;		/* it can give a packet to some members and not to all */
	bool steers_twice;	/* by several instructions, between which fragments may part */
	bool may_not_broadcast;	/* some way to pass does not end with that */
	bool tests_ports;
	bool has_state;		/* as pfq_insn_has_state() */
	bool enters;		/* it uses `inner` or `shift` */
	u8 nr_kept;		/* registers for left operands */
	u8 forwards;		/* 0, or one more than its highest destination */
	u8 nr_maps;
	u8 nr_sets;
	u8 nr_slots;
	u8 sweep_len;		/* the most packets for whose saved verdicts there is room */
	u32 ordered_from;	/* in this range, packets must meet state one by one */
	u32 ordered_len;
	u32 dedups, name_tests;
	u32 bpf_insns;
	struct pfq_tunnel_ports ports;	/* empty unless it names some */
	u64 identity;		/* a hash of what it does */
	const struct pfq_destination *destinations[PFQ_MAX_DESTINATIONS];
	const struct pfq_import *imports[PFQ_MAX_IMPORTS];
	const struct pfq_map_spec *specs[PFQ_MAX_MAPS];
	const struct pfq_set_spec *set_specs[PFQ_MAX_SETS];

	/* For the loader to fill. */
	u64 salt;		/* sets its entries in the fragment cache apart from all others */
	const struct pfq_function *plugins[PFQ_MAX_IMPORTS];
	struct pfq_map *maps[PFQ_MAX_MAPS];
	struct pfq_set __rcu *sets[PFQ_MAX_SETS];
};

static inline const struct pfq_tunnel_ports *pfq_ports_of(const struct pfq_verified *program)
{
	return program && program->ports.count ? &program->ports : &pfq_usual_ports;
}

static inline const void *pfq_datum_at(const struct pfq_verified *program, u32 offset)
{
	return program->data + offset + sizeof(struct pfq_datum);
}

static inline u32 pfq_datum_len(const struct pfq_verified *program, u32 offset)
{
	return ((const struct pfq_datum *)(program->data + offset))->len;
}

static inline bool pfq_insn_uses_map(const struct pfq_insn *insn)
{
	enum pfq_kind kind = pfq_types[pfq_op_signature(insn->op)->arg[0]].kind;

	return kind == PFQ_KIND_MAP || kind == PFQ_KIND_DISTINCT;
}

/* Whether it matters in which order packets come to the instruction. */
static inline bool pfq_insn_has_state(const struct pfq_insn *insn)
{
	return pfq_insn_uses_map(insn) || insn->op == PFQ_OP_call || insn->op == PFQ_OP_log_msg ||
	       insn->op == PFQ_OP_log_packet;
}

#endif
