// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The functions that change a verdict or have an effect, and the steps of `par` and `inner`. */
#include "lang/ops/follow.h"

PFQ_DEFINE_BATCH(unit)
{
	return packets;
}

/* The verifier has noted the ports, and the parser has used them. */
PFQ_DEFINE_BATCH(tunnel_ports)
{
	return packets;
}

PFQ_DEFINE(broadcast)
{
	return pfq_set_route(d, PFQ_ROUTE_ALL, 0, 0);
}

PFQ_DEFINE_BATCH(kernel)
{
	m->to_host |= packets;
	return packets;
}

PFQ_DEFINE_BATCH(withhold)
{
	m->to_host &= ~packets;
	return packets;
}

PFQ_DEFINE_BATCH(forward)
{
	const struct pfq_destination *destination = PFQ_DATUM(0);

	m->forwards[destination->index] |= packets;
	return packets;
}

PFQ_DEFINE_BATCH(link)
{
	u32 destinations = *(const u32 *)PFQ_DATUM(0) & ~m->way_back;

	for (; destinations; destinations &= destinations - 1)
		m->forwards[__ffs64(destinations)] |= packets;
	return packets;
}

PFQ_DEFINE(mark)
{
	d->verdict.labels.mark = insn->arg[0];
	return true;
}

PFQ_DEFINE(put_state)
{
	d->verdict.labels.state = insn->arg[0];
	return true;
}

PFQ_DEFINE(class_)
{
	d->verdict.labels.class_id = insn->arg[0];
	return true;
}

PFQ_DEFINE(snap)
{
	d->verdict.snap = insn->arg[0];
	return true;
}

PFQ_DEFINE_BATCH(inc)
{
	pfq_count(&m->local->counters[insn->arg[0]], hweight64(packets));
	return packets;
}

PFQ_DEFINE_BATCH(dec)
{
	pfq_count(&m->local->counters[insn->arg[0]], -(u64)hweight64(packets));
	return packets;
}

PFQ_DEFINE(log_msg)
{
	pfq_frame_log(&d->frame, d->verdict.labels.group, PFQ_DATUM(0), NULL);
	return true;
}

PFQ_DEFINE(log_packet)
{
	pfq_frame_log(&d->frame, d->verdict.labels.group, NULL, h);
	return true;
}

PFQ_DEFINE(call)
{
	return pfq_call_plugin(m, insn, d);
}

/* Where a slot's entry for packet 0 would be. Only those of the sweep's packets are there. */
static size_t base_of(const struct pfq_machine *m, const struct pfq_insn *insn)
{
	return (size_t)insn->arg[0] * m->program->sweep_len - m->first;
}

PFQ_DEFINE_BATCH(save)
{
	const struct pfq_desc *descs = m->descs;
	size_t base = base_of(m, insn), i;

	m->slots[insn->arg[0]].saved |= packets;
	pfq_for_each_packet(i, packets)
		m->saved[base + i].outcome.verdict = descs[i].verdict;
	return packets;
}

/* Giving the packet to the host, taking it back and forwarding it are effects, and stand. */
PFQ_DEFINE_BATCH(restore)
{
	struct pfq_desc *descs = m->descs;
	size_t base = base_of(m, insn), i;

	pfq_for_each_packet(i, packets & m->slots[insn->arg[0]].saved)
		descs[i].verdict = m->saved[base + i].outcome.verdict;
	return packets;
}

/* Returns the packets that are later fragments of a datagram whose first went further in. */
static noinline u64 enter_fragments(struct pfq_machine *m, const struct pfq_insn *insn, u64 packets)
{
	struct pfq_slot *slot = &m->slots[insn->arg[0]];
	size_t base = base_of(m, insn), i;
	u64 followed = 0;

	slot->dropped &= ~packets;
	pfq_for_each_packet(i, packets & m->parsed.first_fragments) {
		struct pfq_saved *saved = &m->saved[base + i];

		pfq_get_outcome(m, i, &saved->outcome);
		saved->enter = insn;
	}
	pfq_for_each_packet(i, packets) {
		const struct pfq_headers *h = m->descs[i].h;
		bool passed;
		u32 depth = 0;

		if (!(h->has & PFQ_FRAGMENT))
			continue;
		if (slot->descended & BIT_ULL(i))
			depth = h - m->entered_from[base + i];
		if (depth == insn->arg[1])
			continue;
		if (h->has & PFQ_FIRST_FRAGMENT) {
			pfq_follow_nowhere(m, insn, h);
		} else if (pfq_follow(m, insn, i, &passed)) {
			followed |= BIT_ULL(i);
			if (!passed)
				slot->dropped |= BIT_ULL(i);
		}
	}
	return followed;
}

PFQ_DEFINE_BATCH(enter)
{
	struct pfq_slot *slot = &m->slots[insn->arg[0]];
	u64 tunnels = packets & m->parsed.tunnels;
	size_t base = base_of(m, insn), most = insn->arg[1], i;
	struct pfq_desc *descs = m->descs;

	slot->descended |= tunnels;
	pfq_for_each_packet(i, tunnels) {
		struct pfq_desc *d = &descs[i];
		const struct pfq_headers *from = d->h;

		d->h = likely(most >= PFQ_MAX_TUNNELS) ? d->innermost :
		       from + min(most, (size_t)(d->innermost - from));
		m->entered_from[base + i] = from;
	}
	if (unlikely(packets & m->parsed.fragments))
		packets &= ~enter_fragments(m, insn, packets & m->parsed.fragments);
	return packets;
}

/* Each first fragment that a packet was inside leads the rest of its datagram. */
static noinline void leave_fragments(struct pfq_machine *m, size_t base, u64 packets, u64 passed)
{
	size_t i;

	pfq_for_each_packet(i, packets) {
		const struct pfq_saved *saved = &m->saved[base + i];
		const struct pfq_headers *h = m->descs[i].h;

		while (h > m->entered_from[base + i])
			if ((--h)->has & PFQ_FIRST_FRAGMENT)
				pfq_follow_lead(m, saved->enter, i, h, &saved->outcome,
						passed & BIT_ULL(i));
	}
}

PFQ_DEFINE_BATCH(leave)
{
	const struct pfq_slot *slot = &m->slots[insn->arg[0]];
	u64 tunnels = packets & slot->descended;
	size_t base = base_of(m, insn), i;
	struct pfq_desc *descs = m->descs;

	if (insn->arg[1] != PFQ_ENDING_PASS)
		packets &= insn->arg[1] == PFQ_ENDING_FOLLOW ? ~slot->dropped : 0;
	if (unlikely(tunnels & m->parsed.first_fragments))
		leave_fragments(m, base, tunnels & m->parsed.first_fragments, packets);
	/* At the end of the program, nothing looks at the layer any more. */
	if (min(insn->on_true, insn->on_false) >= PFQ_EXIT_PASS)
		return packets;
	/* Only outward, whatever the order of the instructions: that bounds the leads. */
	pfq_for_each_packet(i, tunnels)
		if (m->entered_from[base + i] < descs[i].h)
			descs[i].h = m->entered_from[base + i];
	return packets;
}
