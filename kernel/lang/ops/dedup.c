// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * `dedup`. Packets with the same digest are twins, and the later one is either a mirror's copy or
 * the sender's own repeat. A copy has come by another path, or else at once.
 */
#include "lang/ops/machine.h"
#include "lang/packet/transport.h"
#include "lang/state/digest.h"

#define AT_ONCE		PFQ_NS_PER_MS		/* or this part of the window, if that is more: */
#define AT_ONCE_PART	50
#define ACK_AT_ONCE	(PFQ_NS_PER_MS / 2)

/*
 * What a switch or a router changes, and a repeat would not: the MAC addresses, the first tag and
 * the TTL of either family. The other bytes that this takes are the same in twins, and so is all
 * of a frame that is not IP.
 */
static __always_inline u64 hop_of(struct pfq_desc *d, const struct pfq_headers *h)
{
	struct pfq_cursor c = pfq_cursor_of(d);
	size_t link = h->link, ttl = h->network + 7;
	u64 hop;

	if (unlikely(!(h->has & PFQ_HAS_ADDRS)) || !pfq_pull(&c, link, 18))
		return 0;
	hop = pfq_raw64(pfq_at(&c, link)) + 3 * pfq_raw64(pfq_at(&c, link + 8)) +
	      pfq_raw64(pfq_at(&c, link + 10));
	return pfq_pull(&c, ttl, 2) ? hop + ((u64)pfq_load16(pfq_at(&c, ttl)) << 24) : hop;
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
	const u8 tested = PFQ_TCP_ACK | PFQ_TCP_SYN | PFQ_TCP_FIN | PFQ_TCP_RST;
	const struct pfq_headers *h = d->h;
	const u8 *at;

	if (!pfq_peek_tcp(d, h, &at) || (at[PFQ_TCP_FLAGS] & tested) != PFQ_TCP_ACK ||
	    h->transport + pfq_tcp_header_len(at) != h->end)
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
	u64 at_once = max(AT_ONCE, map->lifetime / AT_ONCE_PART), now = m->now, copies = 0;
	struct pfq_arrival arrival = pfq_frame_arrival(&m->descs[__ffs64(packets)].frame);
	struct pfq_map_request *r = m->requests, *end;
	u64 device, left;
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
	end = r;
	for (r = m->requests, left = packets; r < end; r++, left &= left - 1) {
		const struct pfq_map_request *copy = pfq_map_admit(map, r, end, now, at_once);

		if (copy == end)
			break;
		for (; r < copy; r++)
			left &= left - 1;
		if (!is_ack_without_id(&m->descs[__ffs64(left)]) ||
		    pfq_map_admit(map, r, r + 1, now, ACK_AT_ONCE) == r)
			copies |= left & -left;
	}
	if (unlikely(packets & m->parsed.first_fragments))
		note_fragments(m, map, packets & m->parsed.first_fragments, copies);
	return packets ^ copies;
}

PFQ_DEFINE_BATCH(is_new)
{
	return pfq_dedup(m, pfq_map_of(m, insn, 0), packets);
}
