/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The commonest tunnels, which parse.c has inline. The others are in tunnel.c. */
#ifndef _PFQ_LANG_PACKET_TUNNEL_H
#define _PFQ_LANG_PACKET_TUNNEL_H

#include "lang/packet/gtp.h"
#include "lang/packet/parse.h"

enum {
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
	GRE_ACKNOWLEDGEMENT = 0x0080,
	GRE_ROUTING_OR_VERSION = 0x4007,
	GRE_FOR_PPTP = 1,
	GTP_OPTIONS = 0x07,
	GTP_EXTENSION = 0x04,
	VXLAN_HAS_ID = 0x08,
};

static inline struct pfq_payload pfq_in_ipip(struct pfq_cursor *c __maybe_unused, size_t offset)
{
	return PFQ_PAYLOAD(offset, PFQ_ETH_IP4);
}

static inline struct pfq_payload pfq_in_6in4(struct pfq_cursor *c __maybe_unused, size_t offset)
{
	return PFQ_PAYLOAD(offset, PFQ_ETH_IP6);
}

static __always_inline struct pfq_payload pfq_ip_by_version(struct pfq_cursor *c, size_t offset)
{
	if (!pfq_pull(c, offset, 1))
		return PFQ_NOTHING;
	if (likely(*pfq_at(c, offset) >> 4 == 4))
		return PFQ_PAYLOAD(offset, PFQ_ETH_IP4);
	return PFQ_PAYLOAD(offset, PFQ_ETH_IP6);
}

static inline struct pfq_payload pfq_in_erspan3(struct pfq_cursor *c, size_t offset)
{
	const u8 *erspan;
	u8 frame_type;

	if (!pfq_pull(c, offset, 12))
		return PFQ_NOTHING;
	erspan = pfq_at(c, offset);
	frame_type = erspan[10] >> 2 & 0x1f;
	offset += erspan[11] & 1 ? 20 : 12;	/* with the platform's own header */
	if (frame_type == 2)
		return pfq_ip_by_version(c, offset);
	return frame_type == 0 ? PFQ_PAYLOAD(offset, PFQ_ETH_BRIDGED) : PFQ_NOTHING;
}

static inline struct pfq_payload pfq_in_gre(struct pfq_cursor *c, size_t offset)
{
	/* By the top four flags: a checksum, a key and a sequence number each add a word. */
	static const u8 header_len[16] = { 4, 8, 8, 12, 0, 0, 0, 0, 8, 12, 12, 16 };
	u32 flags;
	u16 type;

	if (!pfq_pull(c, offset, 4))
		return PFQ_NOTHING;
	flags = pfq_load16(pfq_at(c, offset));
	type = pfq_load16(pfq_at(c, offset + 2));
	if (unlikely(flags & GRE_ROUTING_OR_VERSION)) {
		if ((flags & GRE_ROUTING_OR_VERSION) != GRE_FOR_PPTP || type != PFQ_ETH_PPP)
			return PFQ_NOTHING;
		offset += flags & GRE_ACKNOWLEDGEMENT ? 4 : 0;
	}
	offset += header_len[flags >> 12];

	/* ERSPAN I has no header of its own, and is told from II by having no sequence number. */
	if (type == ETH_ERSPAN_1_OR_2)
		return PFQ_PAYLOAD(offset + (flags & GRE_SEQUENCE ? 8 : 0), PFQ_ETH_BRIDGED);
	return type == ETH_ERSPAN_3 ? pfq_in_erspan3(c, offset) : PFQ_PAYLOAD(offset, type);
}

static inline struct pfq_payload pfq_in_vxlan(struct pfq_cursor *c, size_t offset)
{
	if (!pfq_pull(c, offset, 8) || !(*pfq_at(c, offset) & VXLAN_HAS_ID))
		return PFQ_NOTHING;
	return PFQ_PAYLOAD(offset + 8, PFQ_ETH_BRIDGED);
}

static inline struct pfq_payload pfq_in_geneve(struct pfq_cursor *c, size_t offset)
{
	const u8 *geneve;

	if (!pfq_pull(c, offset, 8))
		return PFQ_NOTHING;
	geneve = pfq_at(c, offset);
	if (geneve[0] >> 6 || geneve[1] & 0x3f || geneve[7])
		return PFQ_NOTHING;
	return PFQ_PAYLOAD(offset + 8 + 4 * geneve[0], pfq_load16(geneve + 2));
}

/* The byte before each extension header, and before the packet, is the type of what comes next. */
static inline struct pfq_payload pfq_in_gtp(struct pfq_cursor *c, size_t offset)
{
	unsigned int skipped;
	const u8 *gtp;

	if (!pfq_pull(c, offset, PFQ_GTP_HEADER))
		return PFQ_NOTHING;
	gtp = pfq_at(c, offset);
	if (!PFQ_IS(pfq_raw16(gtp) & cpu_to_be16(0xf0ff), PFQ_GTP_V1 << 12 | PFQ_GTP_USER_DATA))
		return PFQ_NOTHING;
	if (!(gtp[0] & GTP_OPTIONS))
		return pfq_ip_by_version(c, offset + PFQ_GTP_HEADER);
	offset += PFQ_GTP_HEADER + 4;
	if (!(gtp[0] & GTP_EXTENSION))
		return pfq_ip_by_version(c, offset);

	for (skipped = 0; skipped <= PFQ_MAX_EXTENSIONS && pfq_pull(c, offset - 1, 2); skipped++) {
		const u8 *type_and_len = pfq_at(c, offset - 1);

		if (!type_and_len[1])
			break;
		if (!type_and_len[0])
			return pfq_ip_by_version(c, offset);
		offset += 4 * type_and_len[1];
	}
	return PFQ_NOTHING;
}

#endif
