// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The functions that use maps. Each first makes a request for every packet, and then runs them. */
#include "lang/ops/machine.h"
#include "lang/state/digest.h"

/* No steering function asks the fragment cache by this key. */
#define UPPER_USER	PFQ_KEY_SYMMETRIC

static const struct pfq_map *map_of(const struct pfq_machine *m, const struct pfq_insn *insn)
{
	const struct pfq_map_spec *spec = PFQ_DATUM(0);

	return m->program->maps[spec->index];
}

/*
 * A later fragment has the protocol and ports of its first. Without those it has no key, even if
 * its protocol has no ports: it may be part of a tunnel, and belong to any flow inside.
 */
static bool parse_key(struct pfq_shared *shared, struct pfq_desc *d, struct pfq_flow *flow,
		      u32 keys)
{
	bool parsed = pfq_flow_parse(flow, d, d->h, keys);
	struct pfq_flow first;
	u64 datagram, upper;

	if (!(d->h->has & PFQ_FRAGMENT) || !(keys & PFQ_UPPER_KEYS))
		return parsed;
	datagram = pfq_fragment_datagram(&shared->key, d->h, UPPER_USER);
	if (d->h->has & PFQ_FIRST_FRAGMENT) {
		upper = pfq_flow_parse(&first, d, d->h, PFQ_UPPER_KEYS) ? first.upper : 0;
		pfq_fragments_remember(&shared->fragments, datagram, upper);
		return parsed;
	}
	if (!pfq_fragments_recall(&shared->fragments, datagram, &upper) || !upper)
		return parsed && !(keys & (PFQ_PORT_KEYS | PFQ_ICMP_KEYS));
	flow->upper = upper;
	return true;
}

static noinline bool make_key(struct pfq_machine *m, const struct pfq_map *map, struct pfq_desc *d,
			      struct pfq_flow *flow)
{
	if (!parse_key(m->shared, d, flow, map->spec.keys))
		return false;
	pfq_flow_reduce(flow, &map->mask, map->symmetric);
	return true;
}

/*
 * Makes a request for each packet that has a key. Its operand is @number or else the packet's
 * value, which its result will replace. Any other packet gets the value 0. Returns the end of the
 * requests.
 */
static struct pfq_map_request *make_requests(struct pfq_machine *m,
					     const struct pfq_map *__restrict map, u64 packets,
					     const u64 *__restrict number)
{
	/* With ports and no fragment, the 5-tuple is all that a key without link fields needs. */
	u8 tested = map->spec.keys & PFQ_LINK_KEYS ? 0 : PFQ_HAS_PORTS | PFQ_FRAGMENT;
	struct pfq_map_request *r = m->requests;
	struct pfq_desc *descs = m->descs;
	size_t i;

	pfq_for_each_packet(i, packets) {
		struct pfq_desc *d = &descs[i];

		if (likely((d->h->has & tested) == PFQ_HAS_PORTS)) {
			pfq_flow_parse_tuple(&r->flow, d->h);
			pfq_flow_reduce(&r->flow, &map->mask, map->symmetric);
		} else if (!make_key(m, map, d, &r->flow)) {
			d->value = 0;
			continue;
		}
		pfq_map_locate(map, r);
		if (likely(number))
			d->value = *number;
		r->value = &d->value;
		r++;
	}
	return r;
}

static u64 change(struct pfq_machine *m, const struct pfq_insn *insn, u64 packets,
		  enum pfq_map_op op, bool by_number)
{
	const struct pfq_map *map = map_of(m, insn);
	u64 number = pfq_wide(&insn->arg[1]);
	struct pfq_map_request *end = make_requests(m, map, packets, by_number ? &number : NULL);

	pfq_map_update_all(map, m->requests, end, op, m->now);
	return packets;
}

/* get_fstate has no operand, so change() adds 0, which renews the entry. */
PFQ_DEFINE_BATCH(get_fstate)
{
	return change(m, insn, packets, PFQ_MAP_OP_ADD, true);
}

PFQ_DEFINE_BATCH(add_number)
{
	return change(m, insn, packets, PFQ_MAP_OP_ADD, true);
}

PFQ_DEFINE_BATCH(set_number)
{
	return change(m, insn, packets, PFQ_MAP_OP_SET, true);
}

PFQ_DEFINE_BATCH(add_value)
{
	return change(m, insn, packets, PFQ_MAP_OP_ADD, false);
}

PFQ_DEFINE_BATCH(set_value)
{
	return change(m, insn, packets, PFQ_MAP_OP_SET, false);
}

/* Fragments are left out, since making a key for one can change the fragment cache. */
void pfq_prefetch_entries(struct pfq_machine *m, const struct pfq_insn *insn, u64 packets)
{
	if (insn->op != PFQ_OP_is_new)
		make_requests(m, map_of(m, insn), packets & ~m->parsed.fragments, NULL);
}

static bool is_in_a_fragment(const struct pfq_desc *d)
{
	const struct pfq_headers *h;

	for (h = d->layers; h < d->h; h++)
		if (h->has & PFQ_FRAGMENT)
			return true;
	return false;
}

/*
 * An entry's value is the twin's deadline. In a file, time can go back to long before that.
 * A packet inside a fragment is always new: the later fragments share its fate, and they may
 * have had no twin.
 */
PFQ_DEFINE_BATCH(is_new)
{
	const struct pfq_map *map = map_of(m, insn);
	u64 judged = packets, now = m->now;
	struct pfq_map_request *r = m->requests;
	struct pfq_desc *descs = m->descs;
	size_t i;

	pfq_for_each_packet(i, packets & m->parsed.fragments)
		if (is_in_a_fragment(&descs[i]))
			judged &= ~BIT_ULL(i);
	pfq_for_each_packet(i, judged) {
		pfq_digest(&r->flow, &map->key, &descs[i]);
		pfq_map_place(map, r, r->flow.addrs);
		r++;
	}
	for (r = m->requests; judged; judged &= judged - 1, r++) {
		u64 deadline = pfq_map_update(map, r, PFQ_MAP_OP_SWAP, now + map->lifetime, now);

		if (deadline > now && deadline - now < 2 * map->lifetime)
			packets &= ~(judged & -judged);
	}
	return packets;
}
