// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The functions that use maps. Each first makes a request for every packet, and then runs them. */
#include "lang/ops/follow.h"

#define TCP_FIN		0x01
#define TCP_SYN		0x02
#define TCP_ACK		0x10

/* In the note of a flow's entry. The bits below it are a hash of the client's sequence number. */
#define UNANSWERED	(1U << (PFQ_MAP_NOTE_BITS - 1))

/*
 * A later fragment has the protocol and ports of its first. Without those it has no key, even if
 * its protocol has no ports: it may be part of a tunnel, and belong to any flow inside.
 */
static bool parse_key(const struct pfq_machine *m, struct pfq_desc *d, struct pfq_flow *flow,
		      u32 keys)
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

static noinline bool make_key(struct pfq_machine *m, const struct pfq_map *map, struct pfq_desc *d,
			      struct pfq_flow *flow)
{
	if (!parse_key(m, d, flow, map->spec.keys))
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
	const struct pfq_map *map = pfq_map_of(m, insn);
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

/*
 * Returns whether a SYN starts another connection than the one in the entry's note. A SYN-ACK
 * names the client's sequence number too, which serves where its SYN is late or is not seen.
 */
static bool starts_connection(u32 *note, const u8 *tcp)
{
	bool answers = tcp[13] & TCP_ACK;
	u32 sequence = answers ? pfq_load32(tcp + 8) - 1 : pfq_load32(tcp + 4);
	u32 hash = pfq_scramble(sequence) % (UNANSWERED - 1) + 1;

	if (answers && *note & UNANSWERED) {
		*note ^= UNANSWERED;
		return false;
	}
	if (hash == (*note & ~UNANSWERED))
		return false;
	*note = answers ? hash : hash | UNANSWERED;
	return true;
}

/* After a FIN, any SYN is a new connection's. */
static noinline u64 count_syn_or_fin(const struct pfq_map *map, const struct pfq_map_request *r,
				     const u8 *tcp, u64 now)
{
	struct pfq_map_held entry = pfq_map_hold(map, r, now);

	if (!(tcp[13] & TCP_SYN))
		entry.note = 0;
	else if (starts_connection(&entry.note, tcp))
		entry.value = 0;
	entry.value = entry.value + 1 ?: 1;
	pfq_map_release(map, r, &entry, now);
	return entry.value;
}

PFQ_DEFINE_BATCH(count_flow)
{
	const struct pfq_map *map = pfq_map_of(m, insn);
	struct pfq_map_request *from = m->requests, *r, *end;
	const u64 one = 1;
	const u8 *tcp;

	end = make_requests(m, map, packets, &one);
	for (r = from; r < end; r++) {
		struct pfq_desc *d = container_of(r->value, struct pfq_desc, value);
		const struct pfq_headers *h = d->h;

		if (h->proto != PFQ_IP_TCP || !pfq_peek(d, h->transport, 14, &tcp) ||
		    likely(!(tcp[13] & (TCP_SYN | TCP_FIN))) || !(h->has & PFQ_HAS_PORTS) ||
		    h->transport + 14 > h->end)
			continue;
		pfq_map_update_all(map, from, r, PFQ_MAP_OP_ADD, m->now);
		d->value = count_syn_or_fin(map, r, tcp, m->now);
		from = r + 1;
	}
	pfq_map_update_all(map, from, end, PFQ_MAP_OP_ADD, m->now);
	return packets;
}

/* Fragments are left out, since making a key for one can change the fragment cache. */
void pfq_prefetch_entries(struct pfq_machine *m, const struct pfq_insn *insn, u64 packets)
{
	if (insn->op != PFQ_OP_is_new)
		make_requests(m, pfq_map_of(m, insn), packets & ~m->parsed.fragments, NULL);
}
