// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A property leaves its value in the descriptor, or fails if the packet has none. */
#include "lang/ops/machine.h"
#include "lang/packet/transport.h"

static inline bool yield_value(struct pfq_desc *d, u64 value)
{
	d->value = value;
	return true;
}

static inline bool yield_bytes(struct pfq_desc *d, size_t offset, size_t len)
{
	const u8 *bytes;
	u64 value = 0;

	if (!pfq_peek(d, offset, len, &bytes))
		return false;
	while (len--)
		value = value << 8 | *bytes++;
	return yield_value(d, value);
}

static inline bool ip4_field(struct pfq_desc *d, size_t offset, size_t len)
{
	const struct pfq_headers *h = d->h;

	return h->ethertype == PFQ_ETH_IP4 && h->has & PFQ_HAS_ADDRS &&
	       yield_bytes(d, h->network + offset, len);
}

static inline bool transport_field(struct pfq_desc *d, u8 proto, size_t offset, size_t len)
{
	const struct pfq_headers *h = d->h;

	return pfq_carries(h, proto) && !(h->has & PFQ_LATER_FRAGMENT) &&
	       h->transport + offset + len <= h->end && yield_bytes(d, h->transport + offset, len);
}

static inline bool port_field(struct pfq_desc *d, u8 proto, enum pfq_side side)
{
	if (unlikely(d->h->has & PFQ_INHERITS_PORTS))
		return pfq_carries(d->h, proto) && yield_value(d, pfq_port_of(d->h, side));
	return transport_field(d, proto, 2 * side, 2);
}

/* A property that is a header's bytes at some offset. */
#define IP4_FIELD(name, ...)		PFQ_DEFINE(name) { return ip4_field(d, __VA_ARGS__); }
#define TRANSPORT_FIELD(name, ...)	PFQ_DEFINE(name) { return transport_field(d, __VA_ARGS__); }
#define PORT_FIELD(name, ...)		PFQ_DEFINE(name) { return port_field(d, __VA_ARGS__); }

IP4_FIELD(ip_tos, 1, 1)
IP4_FIELD(ip_tot_len, 2, 2)
IP4_FIELD(ip_id, 4, 2)
IP4_FIELD(ip_frag, 6, 2)
IP4_FIELD(ip_ttl, 8, 1)
PORT_FIELD(tcp_source, PFQ_IP_TCP, PFQ_SRC)
PORT_FIELD(tcp_dest, PFQ_IP_TCP, PFQ_DST)
TRANSPORT_FIELD(tcp_flags, PFQ_IP_TCP, 13, 1)
PORT_FIELD(udp_source, PFQ_IP_UDP, PFQ_SRC)
PORT_FIELD(udp_dest, PFQ_IP_UDP, PFQ_DST)
TRANSPORT_FIELD(udp_len, PFQ_IP_UDP, 4, 2)

PFQ_DEFINE(tcp_hdrlen)
{
	return transport_field(d, PFQ_IP_TCP, 12, 1) && yield_value(d, (d->value >> 4) * 4);
}

PFQ_DEFINE(icmp_type)
{
	return h->ethertype == PFQ_ETH_IP4 && transport_field(d, PFQ_IP_ICMP, 0, 1);
}

PFQ_DEFINE(icmp_code)
{
	return h->ethertype == PFQ_ETH_IP4 && transport_field(d, PFQ_IP_ICMP, 1, 1);
}

PFQ_DEFINE(frame_len)
{
	return yield_value(d, d->frame.len);
}

PFQ_DEFINE(payload_len)
{
	return pfq_payload_len(d, h, &d->value);
}

PFQ_DEFINE(get_mark)
{
	return yield_value(d, d->verdict.labels.mark);
}

PFQ_DEFINE(get_state)
{
	return yield_value(d, d->verdict.labels.state);
}

PFQ_DEFINE(field)
{
	return yield_bytes(d, insn->arg[0], insn->arg[1]);
}

/* A byte at a time with no table: for this polynomial the remainder follows from the parity. */
static u16 crc16_of(struct pfq_desc *d)
{
	u32 at, i, len;
	u16 crc = 0;

	for (at = 0; at < d->frame.caplen; at += len) {
		len = min(d->frame.caplen - at, (u32)PFQ_MAX_PEEK);
		pfq_frame_copy(&d->frame, at, d->bounce, len);
		for (i = 0; i < len; i++) {
			u8 x = crc ^ d->bounce[i];
			bool odd = 0x6996 >> ((x ^ x >> 4) & 0xf) & 1;

			crc = crc >> 8 ^ x << 6 ^ x << 7 ^ (odd ? 0xc001 : 0);
		}
	}
	return crc;
}

/* Once for a frame, however often programs ask. */
PFQ_DEFINE(crc16)
{
	u64 bit = BIT_ULL(d - m->descs);

	if (d->frame.caplen < d->frame.len)
		return false;
	if (!(m->parsed.with_crc & bit))
		d->crc = crc16_of(d);
	m->parsed.with_crc |= bit;
	return yield_value(d, d->crc);
}

/* The values that stand in a relation to a number are one range, which may wrap round. */
PFQ_DEFINE_BATCH(compare)
{
	u64 bound = pfq_wide(&insn->arg[1]), failed = 0, first, span;
	u64 below = insn->arg[0] & PFQ_LESS ? bound : 0;
	u64 above = insn->arg[0] & PFQ_GREATER ? ~bound : 0;
	bool equal = insn->arg[0] & PFQ_EQUAL;
	const struct pfq_desc *descs = m->descs;
	size_t i;

	if (!below && !above && !equal)
		return 0;
	first = equal ? bound - below : above ? bound + 1 : 0;
	span = below + above + equal - 1;
	pfq_for_each_packet(i, packets)
		if (descs[i].value - first > span)
			failed |= BIT_ULL(i);
	return packets ^ failed;
}

PFQ_DEFINE(keep)
{
	m->kept[insn->arg[0]][d - m->descs] = d->value;
	return true;
}

PFQ_DEFINE(compare_kept)
{
	u64 a = m->kept[insn->arg[1]][d - m->descs], b = d->value;

	return insn->arg[0] & (a < b ? PFQ_LESS : a == b ? PFQ_EQUAL : PFQ_GREATER);
}

PFQ_DEFINE(constant)
{
	return yield_value(d, pfq_wide(insn->arg));
}

PFQ_DEFINE(compute)
{
	return pfq_compute(insn->arg[0], d->value, pfq_wide(&insn->arg[1]), &d->value);
}

PFQ_DEFINE(compute_kept)
{
	return pfq_compute(insn->arg[0], m->kept[insn->arg[1]][d - m->descs], d->value, &d->value);
}

PFQ_DEFINE(test_any)
{
	return d->value & pfq_wide(insn->arg);
}

PFQ_DEFINE(test_all)
{
	return !(~d->value & pfq_wide(insn->arg));
}
