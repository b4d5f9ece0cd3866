// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An outcome takes one entry of the fragment cache, and up to three more for all but a route. */
#include "lang/ops/follow.h"

enum part { ROUTE, LABELS, NUMBERS, DESTINATIONS, PARTS };

/* The ROUTE entry is the hash, then these flags, the class and the route. */
enum {
	KNOWN = 0x01,
	PASSED = 0x02,
	SETS_ROUTE = 0x04,
	SETS_CLASS = 0x08,
	SETS_TO_HOST = 0x10,
	SETS_MARK = 0x20,
	SETS_STATE = 0x40,
	SETS_SNAP = 0x80,
	HAS_OTHER = 0x100,
	FORWARDS = 0x200,
	NEEDS_MORE = SETS_MARK | SETS_STATE | SETS_SNAP | HAS_OTHER,
	FLAGS_SHIFT = 32,
	CLASS_SHIFT = 48,
	ROUTE_SHIFT = 56,
};

/* The instruction's place and its program's identity tell apart those that use the cache. */
static u64 datagram(const struct pfq_machine *m, const struct pfq_insn *insn,
		    const struct pfq_headers *h, enum part part)
{
	u32 user = m->program->identity + (insn - m->program->insns) * PARTS;

	return pfq_fragment_datagram(&m->shared->key, h, user + part);
}

static u32 changes(const struct pfq_outcome *before, const struct pfq_outcome *after)
{
	const struct pfq_verdict *a = &before->verdict, *b = &after->verdict;
	bool routed = a->route != b->route || a->labels.hash != b->labels.hash ||
		      a->other != b->other;

	return (routed ? SETS_ROUTE : 0) | (routed && b->other ? HAS_OTHER : 0) |
	       (a->labels.class_id != b->labels.class_id ? SETS_CLASS : 0) |
	       (before->to_host != after->to_host ? SETS_TO_HOST : 0) |
	       (before->destinations != after->destinations ? FORWARDS : 0) |
	       (a->labels.mark != b->labels.mark ? SETS_MARK : 0) |
	       (a->labels.state != b->labels.state ? SETS_STATE : 0) |
	       (a->snap != b->snap ? SETS_SNAP : 0);
}

void pfq_follow_lead(const struct pfq_machine *m, const struct pfq_insn *insn,
		     const struct pfq_desc *d, const struct pfq_headers *first,
		     const struct pfq_outcome *before, bool passed)
{
	struct pfq_fragments *cache = &m->shared->fragments;
	const struct pfq_verdict *v = &d->verdict;
	struct pfq_outcome after;
	u64 flags;

	pfq_get_outcome(m, d, &after);
	flags = KNOWN | (passed ? PASSED : 0) | changes(before, &after);
	if (flags & NEEDS_MORE) {
		pfq_fragments_remember(cache, datagram(m, insn, first, LABELS),
				       (u64)v->labels.mark << 32 | v->labels.state);
		pfq_fragments_remember(cache, datagram(m, insn, first, NUMBERS),
				       (u64)v->other << 32 | v->snap);
	}
	if (flags & FORWARDS)
		pfq_fragments_remember(cache, datagram(m, insn, first, DESTINATIONS),
				       after.destinations & ~before->destinations);
	pfq_fragments_remember(cache, datagram(m, insn, first, ROUTE),
			       v->labels.hash | flags << FLAGS_SHIFT |
				       (u64)v->labels.class_id << CLASS_SHIFT |
				       (u64)v->route << ROUTE_SHIFT);
}

void pfq_follow_forget(const struct pfq_machine *m, const struct pfq_insn *insn,
		       const struct pfq_headers *first)
{
	struct pfq_fragments *cache = &m->shared->fragments;
	u64 name = datagram(m, insn, first, ROUTE), route;

	if (pfq_fragments_recall(cache, name, &route))
		pfq_fragments_remember(cache, name, 0);
}

static void apply(struct pfq_verdict *v, u32 flags, u64 route, u64 labels, u64 numbers)
{
	if (flags & SETS_ROUTE) {
		v->route = route >> ROUTE_SHIFT;
		v->labels.hash = route;
		v->other = numbers >> 32;
	}
	if (flags & SETS_CLASS)
		v->labels.class_id = (route >> CLASS_SHIFT) % PFQ_CLASSES;
	if (flags & SETS_MARK)
		v->labels.mark = labels >> 32;
	if (flags & SETS_STATE)
		v->labels.state = labels;
	if (flags & SETS_SNAP)
		v->snap = numbers;
}

bool pfq_follow(struct pfq_machine *m, const struct pfq_insn *insn, struct pfq_desc *d,
		bool *passed)
{
	const struct pfq_fragments *cache = &m->shared->fragments;
	u64 route, labels = 0, numbers = 0, destinations = 0;
	size_t i = d - m->descs;
	unsigned int n;
	u32 flags;

	if (!pfq_fragments_recall(cache, datagram(m, insn, d->h, ROUTE), &route))
		return false;
	flags = route >> FLAGS_SHIFT;
	if (!(flags & KNOWN))
		return false;
	if (flags & NEEDS_MORE &&
	    (!pfq_fragments_recall(cache, datagram(m, insn, d->h, LABELS), &labels) ||
	     !pfq_fragments_recall(cache, datagram(m, insn, d->h, NUMBERS), &numbers)))
		return false;
	if (flags & FORWARDS &&
	    !pfq_fragments_recall(cache, datagram(m, insn, d->h, DESTINATIONS), &destinations))
		return false;
	for (n = 0; n < m->program->forwards; n++)
		m->forwards[n] |= (destinations >> n & 1) << i;
	if (flags & SETS_TO_HOST)
		m->to_host |= BIT_ULL(i);
	apply(&d->verdict, flags, route, labels, numbers);
	*passed = flags & PASSED;
	return true;
}
