/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_RUN_H
#define _PFQ_LANG_RUN_H

#include "fragments.h"
#include "verify.h"

enum pfq_route {
	PFQ_ROUTE_ALL,		/* every member of the class */
	PFQ_ROUTE_HASH,		/* the one that @hash picks */
};

/* What the reader is told: the end of struct pfq_packet. */
struct pfq_labels {
	u32 mark;
	u32 state;
	u32 hash;
	u16 group;
	u8 class_id;
	u8 reserved;
};

struct pfq_verdict {
	struct pfq_labels labels;
	u8 route;		/* enum pfq_route */
	bool to_host;		/* holds even if the packet is then dropped */
};

/* What a group's programs share between CPUs. It outlives a swap. */
struct pfq_shared {
	struct pfq_key key;
	struct pfq_fragments fragments;
};

/* What they keep for each CPU. */
struct pfq_local {
	u64 stray_fragments;
};

/* A group's program, as one CPU runs it. */
struct pfq_context {
	const struct pfq_verified *program;
	struct pfq_shared *shared;
	struct pfq_local *local;
};

struct pfq_machine {
	struct pfq_parser parser;
	struct pfq_verdict verdict;
};

/* The verdict with which every packet starts. */
static inline void pfq_verdict_start(struct pfq_verdict *verdict, u16 group)
{
	memset(verdict, 0, sizeof(*verdict));
	verdict->labels.group = group;
}

/* Runs on the parser's frame and changes the verdict. False means drop. */
bool pfq_run(struct pfq_machine *m, const struct pfq_context *context);

/*
 * The commonest program on the commonest frame needs no interpreter and no
 * parser. If this is true, it has done what pfq_run() would, and the frame passes.
 */
static __always_inline bool pfq_run_fused(struct pfq_machine *m, const struct pfq_context *context,
					  const struct pfq_frame *frame)
{
	const u8 *head = frame->head;

	if (!context->program->only_steer_flow || !pfq_frame_is_plain(frame))
		return false;
	m->verdict.labels.hash =
		pfq_hash_flow(&context->shared->key, pfq_load32(head + PFQ_PLAIN_SRC),
			      pfq_load32(head + PFQ_PLAIN_DST), pfq_load16(head + PFQ_PLAIN_PORTS),
			      pfq_load16(head + PFQ_PLAIN_PORTS + 2), head[PFQ_PLAIN_PROTO]);
	m->verdict.route = PFQ_ROUTE_HASH;
	return true;
}

#endif
