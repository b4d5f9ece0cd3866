// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * `dedup`. Packets with the same digest are twins, and the later one is either a mirror's copy or
 * the sender's own repeat. A copy has come by another path, or else at once.
 */
#include "lang/ops/machine.h"
#include "lang/state/digest.h"

#define AT_ONCE		PFQ_NS_PER_MS		/* or this part of the window, if that is more: */
#define AT_ONCE_PART	50
#define ACK_AT_ONCE	(PFQ_NS_PER_MS / 2)

/* What a switch or a router changes, and a repeat would not: MAC addresses, tags and the TTL. */
static __always_inline u64 hop_of(struct pfq_desc *d, const struct pfq_headers *h)
{
	const u8 *at;
	u64 hop = 0;

	if (likely(pfq_peek(d, h->link, 20, &at)))
		hop = pfq_raw64(at) + pfq_raw64(at + 6) * 3 +
		      (h->network - h->link > 14 ? pfq_load32(at + 14) * 5ULL : 0);
	if (likely(h->has & PFQ_HAS_ADDRS) &&
	    likely(pfq_peek(d, h->network + (h->ethertype == PFQ_ETH_IP4 ? 8 : 7), 1, &at)))
		hop += (u64)*at << 56;
	return hop;
}

/* Of the packets round the present one, only the outermost counts. */
static noinline u64 tunnel_of(const struct pfq_key *key, struct pfq_desc *d)
{
	return pfq_hash(key, pfq_addr_word(key, d->layers, PFQ_SRC),
			pfq_addr_word(key, d->layers, PFQ_DST), hop_of(d, d->layers));
}

/* A receiver repeats these at the rate of the segments. Only an IPv4 id would tell them apart. */
static noinline bool is_ack_without_id(struct pfq_desc *d)
{
	const struct pfq_headers *h = d->h;
	const u8 *at;

	if (!(h->has & PFQ_HAS_PORTS) || h->proto != PFQ_IP_TCP ||
	    !pfq_peek_transport(d, h, 12, 2, &at) || (at[1] & 0x17) != 0x10 ||
	    h->transport + (at[0] >> 4) * 4UL != h->end)
		return false;
	return h->ethertype != PFQ_ETH_IP4 ||
	       (pfq_peek(d, h->network + 4, 2, &at) && !pfq_raw16(at));
}

/* The rest of the datagram is then judged by the same map: see pfq_follow(). */
static noinline void note_fragments(struct pfq_machine *m, const struct pfq_map *map, u64 packets,
				    u64 copies)
{
	const struct pfq_headers *h;
	size_t i;

	pfq_for_each_packet(i, packets) {
		for (h = m->descs[i].layers; h < m->descs[i].h; h++) {
			if (!(h->has & PFQ_FRAGMENT))
				continue;
			m->deduped |= BIT_ULL(i);
			m->copies = (m->copies & ~BIT_ULL(i)) | (copies & BIT_ULL(i));
			m->dedups[i] = map->spec.index;
		}
	}
}

u64 pfq_dedup(struct pfq_machine *m, const struct pfq_map *map, u64 packets)
{
	u64 at_once = max(AT_ONCE, map->lifetime / AT_ONCE_PART), now = m->now, copies = 0, device;
	struct pfq_arrival arrival = pfq_frame_arrival(&m->descs[__ffs64(packets)].frame);
	struct pfq_map_request *r = m->requests;
	size_t i;

	device = pfq_scramble((u64)arrival.ifindex << 1 | arrival.outgoing);
	pfq_for_each_packet(i, packets) {
		struct pfq_desc *d = &m->descs[i];

		pfq_digest(&r->flow, &map->key, d);
		pfq_map_place(map, r, r->flow.addrs);
		r->path = device + hop_of(d, d->h);
		if (unlikely(d->h != d->layers))
			r->path += tunnel_of(&map->key, d);
		r++;
	}
	r = m->requests;
	pfq_for_each_packet(i, packets) {
		if (unlikely(!pfq_map_admit(map, r, now, at_once)) &&
		    !(is_ack_without_id(&m->descs[i]) && pfq_map_admit(map, r, now, ACK_AT_ONCE)))
			copies |= BIT_ULL(i);
		r++;
	}
	if (unlikely(packets & m->parsed.first_fragments))
		note_fragments(m, map, packets & m->parsed.first_fragments, copies);
	return packets ^ copies;
}

PFQ_DEFINE_BATCH(is_new)
{
	return pfq_dedup(m, pfq_map_of(m, insn), packets);
}
