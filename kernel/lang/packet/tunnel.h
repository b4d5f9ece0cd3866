/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The tunnels, for parse.c. Each only says what it carries and where. The one header walk does
 * the rest, so anything can be inside anything.
 */
#ifndef _PFQ_LANG_PACKET_TUNNEL_H
#define _PFQ_LANG_PACKET_TUNNEL_H

#include "lang/packet/gtp.h"
#include "lang/packet/parse.h"

enum {
	IP_IN_IP = 4,
	IP6_IN_IP = 41,
	IP_GRE = 47,
	ETH_ERSPAN_1_OR_2 = 0x88be,
	ETH_ERSPAN_3 = 0x22eb,
	PORT_VXLAN = 4789,
	PORT_VXLAN_LINUX = 8472,
	PORT_GENEVE = 6081,
};

enum {
	GRE_CHECKSUM = 0x8000,
	GRE_KEY = 0x2000,
	GRE_SEQUENCE = 0x1000,
	GRE_ROUTING_OR_VERSION = 0x4007,
	GTP_OPTIONS = 0x07,
	GTP_EXTENSION = 0x04,
};

/* What a header carries. */
struct payload {
	size_t offset;
	__be16 type;		/* an EtherType, or 0 for nothing */
};

#define PAYLOAD(offset, type)	((struct payload){ offset, cpu_to_be16(type) })
#define NOTHING			PAYLOAD(0, 0)
#define IS(raw, number)		((raw) == cpu_to_be16(number))

static __always_inline struct payload ip_by_version(struct pfq_cursor *c, size_t offset)
{
	if (!pfq_pull(c, offset, 1))
		return NOTHING;
	if (likely(*pfq_at(c, offset) >> 4 == 4))
		return PAYLOAD(offset, PFQ_ETH_IP4);
	return PAYLOAD(offset, PFQ_ETH_IP6);
}

static inline struct payload in_erspan3(struct pfq_cursor *c, size_t offset)
{
	const u8 *erspan;
	u8 frame_type;

	if (!pfq_pull(c, offset, 12))
		return NOTHING;
	erspan = pfq_at(c, offset);
	frame_type = erspan[10] >> 2 & 0x1f;
	offset += erspan[11] & 1 ? 20 : 12;	/* with the platform's own header */
	if (frame_type == 2)
		return ip_by_version(c, offset);
	return frame_type == 0 ? PAYLOAD(offset, PFQ_ETH_BRIDGED) : NOTHING;
}

static inline struct payload in_gre(struct pfq_cursor *c, size_t offset)
{
	u16 flags, type;

	if (!pfq_pull(c, offset, 4))
		return NOTHING;
	flags = pfq_load16(pfq_at(c, offset));
	type = pfq_load16(pfq_at(c, offset + 2));
	if (flags & GRE_ROUTING_OR_VERSION)
		return NOTHING;
	offset +=
		4 * (1 + !!(flags & GRE_CHECKSUM) + !!(flags & GRE_KEY) + !!(flags & GRE_SEQUENCE));

	/* ERSPAN I has no header of its own, and is told from II by having no sequence number. */
	if (type == ETH_ERSPAN_1_OR_2)
		return PAYLOAD(offset + (flags & GRE_SEQUENCE ? 8 : 0), PFQ_ETH_BRIDGED);
	return type == ETH_ERSPAN_3 ? in_erspan3(c, offset) : PAYLOAD(offset, type);
}

static inline struct payload in_vxlan(struct pfq_cursor *c, size_t offset)
{
	if (!pfq_pull(c, offset, 8) || !(*pfq_at(c, offset) & 0x08))
		return NOTHING;
	return PAYLOAD(offset + 8, PFQ_ETH_BRIDGED);
}

static inline struct payload in_geneve(struct pfq_cursor *c, size_t offset)
{
	const u8 *geneve;

	if (!pfq_pull(c, offset, 8))
		return NOTHING;
	geneve = pfq_at(c, offset);
	if (geneve[0] >> 6)
		return NOTHING;
	return PAYLOAD(offset + 8 + 4 * geneve[0], pfq_load16(geneve + 2));
}

/* The byte before each extension header, and before the packet, is the type of what comes next. */
static inline struct payload in_gtp(struct pfq_cursor *c, size_t offset)
{
	unsigned int skipped;
	const u8 *gtp;

	if (!pfq_pull(c, offset, PFQ_GTP_HEADER))
		return NOTHING;
	gtp = pfq_at(c, offset);
	if (!IS(pfq_raw16(gtp) & cpu_to_be16(0xf0ff), PFQ_GTP_V1 << 12 | PFQ_GTP_USER_DATA))
		return NOTHING;
	if (!(gtp[0] & GTP_OPTIONS))
		return ip_by_version(c, offset + PFQ_GTP_HEADER);
	offset += PFQ_GTP_HEADER + 4;
	if (!(gtp[0] & GTP_EXTENSION))
		return ip_by_version(c, offset);

	for (skipped = 0; skipped <= PFQ_MAX_EXTENSIONS && pfq_pull(c, offset - 1, 2); skipped++) {
		const u8 *type_and_len = pfq_at(c, offset - 1);

		if (!type_and_len[1])
			break;
		if (!type_and_len[0])
			return ip_by_version(c, offset);
		offset += 4 * type_and_len[1];
	}
	return NOTHING;
}

/* For a packet whose transport header is there, with its ports if it is UDP. */
static inline struct payload tunnel_payload(struct pfq_cursor *c, const struct pfq_headers *h)
{
	size_t offset = h->transport;

	if (likely(h->proto == PFQ_IP_UDP)) {
		__be16 port = h->ports[PFQ_DST];

		offset += PFQ_UDP_HEADER;
		if (unlikely(IS(port, PORT_VXLAN)) || unlikely(IS(port, PORT_VXLAN_LINUX)))
			return in_vxlan(c, offset);
		if (IS(port, PORT_GENEVE))
			return in_geneve(c, offset);
		if (IS(port, PFQ_GTP_USER_PORT) || IS(h->ports[PFQ_SRC], PFQ_GTP_USER_PORT))
			return in_gtp(c, offset);
		return NOTHING;
	}
	if (h->proto == IP_GRE)
		return in_gre(c, offset);
	if (h->proto == IP_IN_IP)
		return PAYLOAD(offset, PFQ_ETH_IP4);
	return h->proto == IP6_IN_IP ? PAYLOAD(offset, PFQ_ETH_IP6) : NOTHING;
}

#endif
