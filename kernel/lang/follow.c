// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A verdict takes one entry of the fragment cache, and up to three more for all but a route. */
#include "follow.h"

enum part { ROUTE, LABELS, NUMBERS, DESTINATIONS };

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

static u64 datagram(const struct pfq_context *context, const struct pfq_headers *h, u32 user,
		    enum part part)
{
	return pfq_fragment_datagram(&context->shared->key, h, user + part);
}

static u32 changes(const struct pfq_verdict *a, const struct pfq_verdict *b)
{
	bool routed = a->route != b->route || a->labels.hash != b->labels.hash ||
		      a->other != b->other;

	return (routed ? SETS_ROUTE : 0) | (routed && b->other ? HAS_OTHER : 0) |
	       (a->labels.class_id != b->labels.class_id ? SETS_CLASS : 0) |
	       (a->to_host != b->to_host ? SETS_TO_HOST : 0) |
	       (a->destinations != b->destinations ? FORWARDS : 0) |
	       (a->labels.mark != b->labels.mark ? SETS_MARK : 0) |
	       (a->labels.state != b->labels.state ? SETS_STATE : 0) |
	       (a->not_snap != b->not_snap ? SETS_SNAP : 0);
}

void pfq_follow_lead(const struct pfq_machine *m, const struct pfq_context *context,
		     const struct pfq_headers *first, u32 user, const struct pfq_verdict *before,
		     bool passed)
{
	struct pfq_fragments *cache = &context->shared->fragments;
	const struct pfq_verdict *v = &m->verdict;
	u64 flags = KNOWN | (passed ? PASSED : 0) | changes(before, v);

	if (flags & NEEDS_MORE) {
		pfq_fragments_remember(cache, datagram(context, first, user, LABELS),
				       (u64)v->labels.mark << 32 | v->labels.state);
		pfq_fragments_remember(cache, datagram(context, first, user, NUMBERS),
				       (u64)v->other << 32 | v->not_snap);
	}
	if (flags & FORWARDS)
		pfq_fragments_remember(cache, datagram(context, first, user, DESTINATIONS),
				       v->destinations & ~before->destinations);
	pfq_fragments_remember(cache, datagram(context, first, user, ROUTE),
			       v->labels.hash | flags << FLAGS_SHIFT |
				       (u64)v->labels.class_id << CLASS_SHIFT |
				       (u64)v->route << ROUTE_SHIFT);
}

void pfq_follow_forget(const struct pfq_context *context, const struct pfq_headers *first, u32 user)
{
	struct pfq_fragments *cache = &context->shared->fragments;
	u64 name = datagram(context, first, user, ROUTE), route;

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
	if (flags & SETS_TO_HOST)
		v->to_host = true;
	if (flags & SETS_MARK)
		v->labels.mark = labels >> 32;
	if (flags & SETS_STATE)
		v->labels.state = labels;
	if (flags & SETS_SNAP)
		v->not_snap = numbers;
}

bool pfq_follow(struct pfq_machine *m, const struct pfq_context *context,
		const struct pfq_headers *later, u32 user, bool *passed)
{
	const struct pfq_fragments *cache = &context->shared->fragments;
	u64 route, labels = 0, numbers = 0, destinations = 0;
	u32 flags;

	if (!pfq_fragments_recall(cache, datagram(context, later, user, ROUTE), &route))
		return false;
	flags = route >> FLAGS_SHIFT;
	if (!(flags & KNOWN))
		return false;
	if (flags & NEEDS_MORE &&
	    (!pfq_fragments_recall(cache, datagram(context, later, user, LABELS), &labels) ||
	     !pfq_fragments_recall(cache, datagram(context, later, user, NUMBERS), &numbers)))
		return false;
	if (flags & FORWARDS &&
	    !pfq_fragments_recall(cache, datagram(context, later, user, DESTINATIONS),
				  &destinations))
		return false;
	m->verdict.destinations |= destinations;
	apply(&m->verdict, flags, route, labels, numbers);
	*passed = flags & PASSED;
	return true;
}
