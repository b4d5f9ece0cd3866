// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lang/ops/requests.h"

#include "lang/ops/follow.h"

/*
 * A later fragment has the protocol and ports of its first. Without those it has no key, even if
 * its protocol has no ports: it may be part of a tunnel, and belong to any flow inside.
 */
static bool parse_fields(struct pfq_machine *m, struct pfq_desc *d, u32 keys, struct pfq_flow *flow)
{
	bool parsed = pfq_flow_parse(flow, d, d->h, keys);
	struct pfq_flow first;
	u64 upper;

	if (!(d->h->has & PFQ_FRAGMENT) || !(keys & PFQ_UPPER_KEYS))
		return parsed;
	if (d->h->has & PFQ_FIRST_FRAGMENT) {
		upper = pfq_flow_parse(&first, d, d->h, PFQ_UPPER_KEYS) ? first.upper : 0;
		pfq_remember(m, d->h, PFQ_FOR_MAPS, upper);
		return parsed;
	}
	if (!pfq_recall(m, d->h, PFQ_FOR_MAPS, &upper) || !upper)
		return parsed && !(keys & (PFQ_PORT_KEYS | PFQ_ICMP_KEYS));
	flow->upper = upper;
	return true;
}

noinline bool pfq_parse_key(struct pfq_machine *m, struct pfq_desc *d, u32 keys,
			    const struct pfq_flow *mask, struct pfq_flow *flow)
{
	if (!parse_fields(m, d, keys, flow))
		return false;
	pfq_flow_reduce(flow, mask, keys & PFQ_KEY_SYMMETRIC);
	return true;
}

struct pfq_map_request *pfq_make_requests(struct pfq_machine *m,
					  const struct pfq_map *__restrict map, u64 *packets)
{
	struct pfq_map_request *r = m->requests;
	struct pfq_desc *descs = m->descs;
	u32 keys = map->spec.keys, tested = pfq_tuple_test(keys);
	size_t i;

	pfq_for_each_packet(i, *packets) {
		struct pfq_desc *d = &descs[i];

		if (unlikely(!pfq_make_key(m, d, keys, &map->mask, tested, &r->flow))) {
			*packets ^= BIT_ULL(i);
			d->value = 0;
			continue;
		}
		pfq_map_locate(map, r);
		r->value = &d->value;
		r++;
	}
	return r;
}

/* Fragments are left out, since making a key for one can change the fragment cache. */
void pfq_prefetch_entries(struct pfq_machine *m, const struct pfq_insn *insn, u64 packets)
{
	packets &= ~m->parsed.fragments;
	if (insn->op != PFQ_OP_is_new)
		pfq_make_requests(m, pfq_map_of(m, insn, 0), &packets);
}
