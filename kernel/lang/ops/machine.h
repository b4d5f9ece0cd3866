/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the interpreter works on, and how a function of the table is written. */
#ifndef _PFQ_LANG_OPS_MACHINE_H
#define _PFQ_LANG_OPS_MACHINE_H

#include "lang/ops/program.h"
#include "lang/packet/bpf.h"
#include "lang/state/fallbacks.h"
#include "lang/state/fragments.h"

#define PFQ_MAX_SAVED	512	/* over all slots and packets of a sweep */

/* What a group's programs share between CPUs. */
struct pfq_shared {
	struct pfq_key key;
	struct pfq_key share_key;	/* as @key, but never random: other hosts must agree */
	struct pfq_fragments fragments;
};

#define PFQ_DEFAULT_SHARE_KEY	1

/* What they keep for each CPU. */
struct pfq_local {
	u64 stray_fragments;
	struct pfq_fallbacks fallbacks;
	u64 counters[PFQ_COUNTERS];
	u8 turn[PFQ_CLASSES];
};

/* All that a program has done to one packet. */
struct pfq_outcome {
	struct pfq_verdict verdict;
	u32 destinations;	/* a bit for each of the program's */
	bool to_host;
	u8 dedup;		/* 0, or 1 plus the last map that judged it inside a fragment */
	bool is_copy;		/* as that found */
};

/* What a `save` or an `enter` left for its partner. The masks say what else holds a value. */
struct pfq_slot {
	u64 saved;
	u64 descended;			/* into a tunnel */
	u64 dropped;			/* as their first fragments were */
};

/* What a slot's last `save` left for one packet, or its last `enter` for a first fragment. */
struct pfq_saved {
	struct pfq_outcome outcome;
	const struct pfq_insn *enter;
};

/* Packets that wait at an instruction. */
struct pfq_work {
	u64 packets;
	u32 pc;
};

struct pfq_machine {
	/* The batch. */
	struct pfq_desc *descs;
	struct pfq_parsed parsed;

	/* The group, as one CPU runs it. */
	const struct pfq_verified *program;
	struct pfq_shared *shared;
	struct pfq_local *local;
	u64 now;			/* in ns; only if there are maps or fragments */
	u32 way_back;			/* the destinations that are the batch's own device */
	struct pfq_work *trace;		/* NULL, or room for each step of a lone packet */

	/* Results, which hold even for packets that are then dropped. */
	u64 to_host;
	u64 forwards[PFQ_MAX_DESTINATIONS];

	/* The interpreter's own. */
	size_t first;		/* packet of the sweep */
	struct pfq_work work[1 + PFQ_BATCH_MAX];
	u16 parked_at[PFQ_BATCH_MAX];
	u64 kept[PFQ_MAX_KEPT][PFQ_BATCH_MAX];
	u64 fell_back;		/* and have been counted for that */
	u64 strays;		/* later fragments that were judged without their first */
	u64 unfollowed;		/* and those that found no outcome of it to follow */
	u64 deduped, copies;		/* as in struct pfq_outcome; the first says which count */
	u8 dedups[PFQ_BATCH_MAX];
	struct {
		u64 judged, copies;
	} later[PFQ_MAX_MAPS];		/* what each map of `dedup` has said of later fragments */
	struct pfq_bpf_cuts cuts;
	struct pfq_map_request requests[PFQ_BATCH_MAX];
	struct pfq_slot slots[PFQ_MAX_SLOTS];

	/* By slot, and then by packet of the sweep. */
	struct pfq_saved saved[PFQ_MAX_SAVED];
	const struct pfq_headers *entered_from[PFQ_MAX_SAVED];
};

/*
 * The code of a function of the table runs on a mask of packets, and returns those for which it
 * succeeded. That chooses their jump: an action fails to drop the packet.
 */
#define PFQ_DEFINE_BATCH(name)								\
	u64 pfq_fn_##name(struct pfq_machine *m __maybe_unused,				\
			  const struct pfq_insn *insn __maybe_unused, u64 packets)

#define PFQ_FUNCTION(code, name, ...) PFQ_DEFINE_BATCH(name);
#define PFQ_STEP PFQ_FUNCTION
#include <linux/pfq_functions.def>

#define PFQ_DEFINE_BODY(body)								\
	static inline bool body(struct pfq_machine *m __maybe_unused,			\
				const struct pfq_insn *insn __maybe_unused,		\
				struct pfq_desc *d __maybe_unused,			\
				const struct pfq_headers *h __maybe_unused)

/* Most functions are written for one packet @d, whose present layer is @h. This adds the loop. */
#define PFQ_DEFINE(name)								\
	PFQ_DEFINE_BODY(name##_body);							\
	PFQ_DEFINE_BATCH(name)								\
	{										\
		struct pfq_desc *descs = m->descs;					\
		u64 failed = 0;								\
		size_t i;								\
											\
		pfq_for_each_packet(i, packets)						\
			if (!name##_body(m, insn, &descs[i], descs[i].h))		\
				failed |= BIT_ULL(i);					\
		return packets ^ failed;						\
	}										\
	PFQ_DEFINE_BODY(name##_body)

/* The content of the datum that is argument @n. */
#define PFQ_DATUM(n)	pfq_datum_at(m->program, insn->arg[n])

static inline const struct pfq_map *pfq_map_of(const struct pfq_machine *m,
					       const struct pfq_insn *insn, unsigned int argument)
{
	return m->program->maps[((const struct pfq_map_spec *)PFQ_DATUM(argument))->index];
}

/* Whether there is a packet inside the present layer's. */
static inline bool pfq_is_tunnel(const struct pfq_machine *m, const struct pfq_desc *d)
{
	return m->parsed.tunnels >> (d - m->descs) & 1 && d->h != d->innermost;
}

static inline bool pfq_set_route(struct pfq_desc *d, enum pfq_route route, u32 hash, u32 other)
{
	d->verdict.labels.hash = hash;
	d->verdict.other = other;
	d->verdict.route = route;
	return true;
}

/* Supplied by whoever links plug-ins to programs. */
bool pfq_call_plugin(struct pfq_machine *m, const struct pfq_insn *insn, struct pfq_desc *d);

/* What `dedup` does to the packets, with that map. Returns those that are not copies. */
u64 pfq_dedup(struct pfq_machine *m, const struct pfq_map *map, u64 packets);

/* Starts to fetch what an instruction that uses a map will need for these packets. */
void pfq_prefetch_entries(struct pfq_machine *m, const struct pfq_insn *insn, u64 packets);

#endif
