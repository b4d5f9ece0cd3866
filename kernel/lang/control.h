/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_CONTROL_H
#define _PFQ_LANG_CONTROL_H

#include "follow.h"
#include "function.h"

PFQ_DEFINE(unit)
{
	return true;
}

PFQ_DEFINE(broadcast)
{
	return pfq_set_route(m, PFQ_ROUTE_ALL, 0, 0);
}

PFQ_DEFINE(kernel)
{
	m->verdict.to_host = true;
	return true;
}

PFQ_DEFINE(forward)
{
	const struct pfq_destination *destination = PFQ_DATUM(0);

	m->verdict.destinations |= 1U << destination->index;
	return true;
}

PFQ_DEFINE(link)
{
	const u32 *mask = PFQ_DATUM(0);

	m->verdict.destinations |= *mask & ~context->way_back;
	return true;
}

PFQ_DEFINE(mark)
{
	m->verdict.labels.mark = insn->arg[0];
	return true;
}

PFQ_DEFINE(put_state)
{
	m->verdict.labels.state = insn->arg[0];
	return true;
}

PFQ_DEFINE(class_)
{
	m->verdict.labels.class_id = insn->arg[0];
	return true;
}

PFQ_DEFINE(snap)
{
	m->verdict.not_snap = ~insn->arg[0];
	return true;
}

static inline bool add_to(u64 *counter, s64 change)
{
	WRITE_ONCE(*counter, *counter + change);
	return true;
}

PFQ_DEFINE(inc)
{
	return add_to(&context->local->counters[insn->arg[0]], 1);
}

PFQ_DEFINE(dec)
{
	return add_to(&context->local->counters[insn->arg[0]], -1);
}

PFQ_DEFINE(log_msg)
{
	pfq_frame_log(m->parser.frame, m->verdict.labels.group, PFQ_DATUM(0), NULL);
	return true;
}

PFQ_DEFINE(log_packet)
{
	pfq_frame_log(m->parser.frame, m->verdict.labels.group, NULL, pfq_headers(m));
	return true;
}

PFQ_DEFINE(save)
{
	m->slots[insn->arg[0]].verdict = m->verdict;
	m->saved |= 1ULL << insn->arg[0];
	return true;
}

/* Giving the packet to the host and forwarding it are effects, and stand. */
PFQ_DEFINE(restore)
{
	u32 destinations = m->verdict.destinations;
	bool to_host = m->verdict.to_host;

	if (m->saved >> insn->arg[0] & 1)
		m->verdict = m->slots[insn->arg[0]].verdict;
	m->verdict.to_host = to_host;
	m->verdict.destinations = destinations;
	return true;
}

/* Fails if it comes to a later fragment whose first went further in. */
PFQ_DEFINE(enter)
{
	struct pfq_slot *slot = &m->slots[insn->arg[0]];
	const struct pfq_headers *h;
	u32 left;

	slot->layer = m->layer;
	slot->enter = insn;
	slot->verdict = m->verdict;
	slot->passed = true;
	m->entered |= 1ULL << insn->arg[0];

	for (left = insn->arg[1]; left && pfq_parser_descend(&m->parser, m->layer); left--)
		m->layer++;
	h = pfq_headers(m);
	if (!left || !(h->has & PFQ_FRAGMENT))
		return true;
	if (h->has & PFQ_LATER_FRAGMENT)
		return !pfq_follow(m, context, h, pfq_follow_user(context, insn), &slot->passed);
	pfq_follow_forget(context, h, pfq_follow_user(context, insn));
	return true;
}

PFQ_DEFINE(leave)
{
	const struct pfq_slot *slot = &m->slots[insn->arg[0]];
	bool passed = insn->arg[1] == PFQ_ENDING_PASS;

	if (!(m->entered >> insn->arg[0] & 1))
		return passed;
	if (insn->arg[1] == PFQ_ENDING_FOLLOW)
		passed = slot->passed;
	while (m->layer > slot->layer) {
		const struct pfq_headers *h = &m->parser.layer[--m->layer];

		if (h->has & PFQ_FIRST_FRAGMENT)
			pfq_follow_lead(m, context, h, pfq_follow_user(context, slot->enter),
					&slot->verdict, passed);
	}
	return passed;
}

PFQ_DEFINE(call)
{
	return pfq_call_plugin(m, context, insn);
}

#endif
