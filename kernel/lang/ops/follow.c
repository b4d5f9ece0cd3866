// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An outcome takes one entry of the fragment cache, and up to three more for all but a route.
 *
 * A mirror can deliver each fragment of a datagram twice. If `dedup` looked inside the first, the
 * datagram then has two outcomes: that of the first fragment, and that of its copy.
 */
#include "lang/ops/follow.h"

/* As long as Linux waits for the rest of a datagram. */
#define IP4_LIFETIME	(30000 * PFQ_NS_PER_MS)
#define IP6_LIFETIME	(60000 * PFQ_NS_PER_MS)

enum part { ROUTE, LABELS, NUMBERS, EFFECTS, PARTS };

/* The ROUTE entry is the hash, then these flags, the class and the route. */
enum {
	KNOWN = 0x01,
	PASSED = 0x02,
	SETS_ROUTE = 0x04,
	SETS_CLASS = 0x08,
	GIVES_TO_HOST = 0x10,
	WITHHOLDS = 0x20,
	SETS_MARK = 0x40,
	SETS_STATE = 0x80,
	SETS_SNAP = 0x100,
	HAS_OTHER = 0x200,
	FORWARDS = 0x400,
	DEDUPED = 0x800,
	NEEDS_NUMBERS = SETS_MARK | SETS_STATE | SETS_SNAP | HAS_OTHER,
	NEEDS_EFFECTS = FORWARDS | DEDUPED,
	FLAGS_SHIFT = 32,
	CLASS_SHIFT = 48,
	ROUTE_SHIFT = 56,
};

static __always_inline u64 datagram(const struct pfq_machine *m, const struct pfq_headers *h,
				    u32 user)
{
	const struct pfq_key *key = &m->shared->key;

	return m->program->salt ^ pfq_hash(key, pfq_addr_word(key, h, PFQ_SRC),
					   pfq_addr_word(key, h, PFQ_DST),
					   (u64)user << 32 | h->fragment_id);
}

noinline void pfq_remember(const struct pfq_machine *m, const struct pfq_headers *h, u32 user,
			   u64 value)
{
	pfq_fragments_remember(&m->shared->fragments, datagram(m, h, user), value, m->now);
}

noinline bool pfq_recall(const struct pfq_machine *m, const struct pfq_headers *h, u32 user,
			 u64 *value)
{
	return pfq_fragments_recall(&m->shared->fragments, datagram(m, h, user), value, m->now,
				    h->ethertype == PFQ_ETH_IP4 ? IP4_LIFETIME : IP6_LIFETIME);
}

static u64 *hint_of(const struct pfq_machine *m, const struct pfq_headers *h)
{
	return &m->shared->fragments.strays_until[h->fragment_id % PFQ_STRAY_HINTS];
}

void pfq_announce_stray(const struct pfq_machine *m, const struct pfq_headers *h)
{
	WRITE_ONCE(*hint_of(m, h), m->now + IP6_LIFETIME);
}

/* A first fragment that has no ports replaces the entry of an earlier one with its id. */
static void inherit_ports(struct pfq_machine *m, size_t i, struct pfq_headers *h)
{
	u64 ports = 0;

	if (h->has & PFQ_FIRST_FRAGMENT) {
		if (h->has & PFQ_HAS_PORTS)
			ports = BIT_ULL(32) | pfq_load32((const u8 *)h->ports);
		pfq_remember(m, h, PFQ_FOR_PORTS, ports);
		return;
	}
	if (h->has & PFQ_LATER_FRAGMENT && !pfq_recall(m, h, PFQ_FOR_PORTS, &ports)) {
		pfq_announce_stray(m, h);
		m->strays |= BIT_ULL(i);
		ports = 0;
	}
	if (ports) {
		h->ports[PFQ_SRC] = cpu_to_be16((u16)(ports >> 16));
		h->ports[PFQ_DST] = cpu_to_be16((u16)ports);
		h->has |= PFQ_INHERITS_PORTS;
	} else {
		h->has &= ~PFQ_INHERITS_PORTS;
	}
}

void pfq_inherit_ports(struct pfq_machine *m, u64 packets)
{
	u64 tunnels = m->program->depth == PFQ_DEPTH_TUNNELS ? m->parsed.tunnels : 0;
	struct pfq_headers *h;
	size_t i;

	pfq_for_each_packet(i, packets) {
		struct pfq_desc *d = &m->descs[i];

		for (h = d->layers; h <= (tunnels & BIT_ULL(i) ? d->innermost : d->layers); h++)
			inherit_ports(m, i, h);
	}
}

/* In a datagram's entry of PFQ_FOR_ORDER, above the hash: all its fragments are to have that. */
#define OUT_OF_ORDER	BIT_ULL(32)

/* A fragment may be inside another, and then takes both datagrams where the outer one must go. */
static noinline void keep_together(const struct pfq_machine *m, struct pfq_desc *d,
				   const struct pfq_headers *last)
{
	u64 packet = BIT_ULL(d - m->descs);
	bool stray = m->strays & packet;
	u32 to_note = 0;	/* a bit for each layer */
	const struct pfq_headers *h;
	u64 entry, imposed = 0;

	for (h = d->layers; h <= last; h++) {
		bool first = h->has & PFQ_FIRST_FRAGMENT, known;

		if (!(h->has & PFQ_FRAGMENT))
			continue;
		known = pfq_recall(m, h, PFQ_FOR_ORDER, &entry);
		if (known && (entry & OUT_OF_ORDER || (stray && !first)))
			imposed = imposed ?: entry | OUT_OF_ORDER;
		else if (first || (!known && (m->strays | m->unfollowed) & packet))
			to_note |= 1U << (h - d->layers);
	}
	if (imposed)
		d->verdict.labels.hash = imposed;
	for (h = d->layers; to_note; h++, to_note >>= 1) {
		bool in_order = h->has & PFQ_FIRST_FRAGMENT && !imposed;

		if (!(to_note & 1))
			continue;
		if (!in_order)
			pfq_announce_stray(m, h);
		pfq_remember(m, h, PFQ_FOR_ORDER,
			     d->verdict.labels.hash | (in_order ? 0 : OUT_OF_ORDER));
	}
}

static bool may_have_strays(const struct pfq_machine *m, const struct pfq_headers *h,
			    const struct pfq_headers *last)
{
	do {
		if (h->has & PFQ_FRAGMENT && unlikely(m->now < READ_ONCE(*hint_of(m, h))))
			return true;
	} while (h++ < last);
	return false;
}

void pfq_keep_together(const struct pfq_machine *m, u64 packets)
{
	u64 tunnels = m->program->enters ? m->parsed.tunnels : 0;
	bool always = m->program->steers_twice;
	struct pfq_desc *descs = m->descs;
	size_t i;

	pfq_for_each_packet(i, packets) {
		struct pfq_desc *d = &descs[i];
		const struct pfq_headers *last = tunnels & BIT_ULL(i) ? d->innermost : d->layers;

		if ((always || may_have_strays(m, d->layers, last)) &&
		    d->verdict.route == PFQ_ROUTE_HASH)
			keep_together(m, d, last);
	}
}

static u32 user_of(const struct pfq_machine *m, const struct pfq_insn *insn, bool of_copy)
{
	return PFQ_FOR_OUTCOMES + (2 * (insn - m->program->insns) + of_copy) * PARTS;
}

static u32 flags_of(u64 route)
{
	return (u16)(route >> FLAGS_SHIFT);
}

/* The parts that the ROUTE calls for. */
static bool recall_rest(const struct pfq_machine *m, const struct pfq_headers *h, u32 user,
			u64 parts[PARTS])
{
	u32 flags = flags_of(parts[ROUTE]);
	unsigned int part;

	for (part = LABELS; part < PARTS; part++)
		if (flags & (part == EFFECTS ? NEEDS_EFFECTS : NEEDS_NUMBERS) &&
		    !pfq_recall(m, h, user + part, &parts[part]))
			return false;
	return true;
}

static u32 changes(const struct pfq_outcome *before, const struct pfq_outcome *after)
{
	const struct pfq_verdict *a = &before->verdict, *b = &after->verdict;
	u32 flags = 0;

	if (a->route != b->route || a->labels.hash != b->labels.hash || a->other != b->other)
		flags |= SETS_ROUTE | (unlikely(b->other) ? HAS_OTHER : 0);
	if (unlikely(a->labels.class_id != b->labels.class_id))
		flags |= SETS_CLASS;
	if (unlikely(a->labels.mark != b->labels.mark))
		flags |= SETS_MARK;
	if (unlikely(a->labels.state != b->labels.state))
		flags |= SETS_STATE;
	if (unlikely(a->snap != b->snap))
		flags |= SETS_SNAP;
	if (unlikely(before->to_host != after->to_host))
		flags |= after->to_host ? GIVES_TO_HOST : WITHHOLDS;
	if (unlikely(before->destinations != after->destinations))
		flags |= FORWARDS;
	if (unlikely(before->dedup != after->dedup))
		flags |= DEDUPED;
	return flags;
}

/* An outcome from before the window of `dedup` is that of another datagram with the same id. */
static bool has_original(const struct pfq_machine *m, const struct pfq_headers *first, u32 user,
			 u8 dedup)
{
	u64 route;

	return pfq_fragments_recall(&m->shared->fragments, datagram(m, first, user + ROUTE), &route,
				    m->now, m->program->maps[dedup - 1]->lifetime) && route;
}

static void forget(const struct pfq_machine *m, const struct pfq_headers *first, u32 user)
{
	u64 route;

	if (pfq_recall(m, first, user + ROUTE, &route))
		pfq_remember(m, first, user + ROUTE, 0);
}

void pfq_follow_lead(const struct pfq_machine *m, const struct pfq_insn *insn, size_t i,
		     const struct pfq_headers *first, const struct pfq_outcome *before, bool passed)
{
	const struct pfq_verdict *v = &m->descs[i].verdict;
	u32 user = user_of(m, insn, false);
	struct pfq_outcome after;
	u64 flags;

	pfq_get_outcome(m, i, &after);
	flags = KNOWN | (passed ? PASSED : 0) | changes(before, &after);
	if (unlikely(flags & DEDUPED)) {
		if (after.is_copy && has_original(m, first, user, after.dedup))
			user = user_of(m, insn, true);
		else
			forget(m, first, user_of(m, insn, true));
	}
	if (unlikely(flags & NEEDS_EFFECTS))
		pfq_remember(m, first, user + EFFECTS,
			     (u64)after.dedup << 32 | (after.destinations & ~before->destinations));
	if (unlikely(flags & NEEDS_NUMBERS)) {
		pfq_remember(m, first, user + NUMBERS, (u64)v->other << 32 | v->snap);
		pfq_remember(m, first, user + LABELS, (u64)v->labels.mark << 32 | v->labels.state);
	}
	/* This comes last, since it is what makes another CPU look for the others. */
	pfq_remember(m, first, user + ROUTE,
		     v->labels.hash | flags << FLAGS_SHIFT |
		     (u64)v->labels.class_id << CLASS_SHIFT | (u64)v->route << ROUTE_SHIFT);
}

void pfq_follow_nowhere(const struct pfq_machine *m, const struct pfq_insn *insn,
			const struct pfq_headers *first)
{
	pfq_remember(m, first, user_of(m, insn, false) + ROUTE, 0);
}

static void apply(struct pfq_machine *m, size_t i, const u64 parts[PARTS])
{
	struct pfq_verdict *v = &m->descs[i].verdict;
	u32 flags = flags_of(parts[ROUTE]);
	unsigned int n;

	if (flags & SETS_ROUTE) {
		v->route = parts[ROUTE] >> ROUTE_SHIFT;
		v->labels.hash = parts[ROUTE];
		v->other = parts[NUMBERS] >> 32;
	}
	if (flags & SETS_CLASS)
		v->labels.class_id = (parts[ROUTE] >> CLASS_SHIFT) % PFQ_CLASSES;
	if (flags & SETS_MARK)
		v->labels.mark = parts[LABELS] >> 32;
	if (flags & SETS_STATE)
		v->labels.state = parts[LABELS];
	if (flags & SETS_SNAP)
		v->snap = parts[NUMBERS];
	if (flags & GIVES_TO_HOST)
		m->to_host |= BIT_ULL(i);
	if (flags & WITHHOLDS)
		m->to_host &= ~BIT_ULL(i);
	for (n = 0; n < m->program->forwards; n++)
		m->forwards[n] |= (parts[EFFECTS] >> n & 1) << i;
}

/* By the map that judged its first fragment. That reads it once, however many instructions ask. */
static bool is_copy(struct pfq_machine *m, size_t i, const u64 parts[PARTS])
{
	u64 map = (parts[EFFECTS] >> 32) - 1, packet = BIT_ULL(i);

	if (!(flags_of(parts[ROUTE]) & DEDUPED) || map >= m->program->nr_maps)
		return false;
	if (!(m->later[map].judged & packet))
		m->later[map].copies |= packet ^ pfq_dedup(m, m->program->maps[map], packet);
	m->later[map].judged |= packet;
	return m->later[map].copies & packet;
}

static bool miss(struct pfq_machine *m, size_t i)
{
	pfq_announce_stray(m, m->descs[i].h);
	m->unfollowed |= BIT_ULL(i);
	return false;
}

/* Takes the rest of the outcome whose ROUTE is @route. Returns its flags, or 0 if it is gone. */
static noinline u32 follow_rest(struct pfq_machine *m, const struct pfq_insn *insn, size_t i,
				u64 route)
{
	u64 of_first[PARTS] = { route }, of_copy[PARTS] = { 0 };
	const struct pfq_headers *h = m->descs[i].h;
	const u64 *parts = of_first;
	u32 user = user_of(m, insn, true);

	if (!recall_rest(m, h, user_of(m, insn, false), of_first))
		return miss(m, i);
	if (is_copy(m, i, of_first) && pfq_recall(m, h, user + ROUTE, &of_copy[ROUTE]) &&
	    flags_of(of_copy[ROUTE]) & KNOWN && recall_rest(m, h, user, of_copy))
		parts = of_copy;
	apply(m, i, parts);
	return flags_of(parts[ROUTE]);
}

/* An outcome that is there but not KNOWN is that of a first fragment which led nowhere. */
bool pfq_follow(struct pfq_machine *m, const struct pfq_insn *insn, size_t i, bool *passed)
{
	struct pfq_desc *d = &m->descs[i];
	u64 route;
	u32 flags;

	if (!pfq_recall(m, d->h, user_of(m, insn, false) + ROUTE, &route))
		return miss(m, i);
	flags = flags_of(route);
	if (unlikely(flags & ~(KNOWN | PASSED | SETS_ROUTE)))
		flags = follow_rest(m, insn, i, route);
	else if (flags & SETS_ROUTE)
		pfq_set_route(d, route >> ROUTE_SHIFT, route, 0);
	if (!(flags & KNOWN))
		return false;
	*passed = flags & PASSED;
	return true;
}
