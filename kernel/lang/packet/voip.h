/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* RTP and RTCP have no port of their own, so they are known by their headers (RFC 3550). */
#ifndef _PFQ_LANG_PACKET_VOIP_H
#define _PFQ_LANG_PACKET_VOIP_H

#include "lang/packet/desc.h"

enum pfq_voip { PFQ_VOIP_NONE, PFQ_VOIP_SIP, PFQ_VOIP_RTP, PFQ_VOIP_RTCP };

static inline enum pfq_voip pfq_media_kind(const u8 *header, int len)
{
	u8 payload_type = header[1] & 0x7f;

	if (header[0] >> 6 != 2)
		return PFQ_VOIP_NONE;
	if (header[1] >= 200 && header[1] <= 207)
		return len >= 8 && len >= 4 * (pfq_load16(header + 2) + 1) ? PFQ_VOIP_RTCP :
									     PFQ_VOIP_NONE;

	/* The static payload types end at 34, and the dynamic ones begin at 96. */
	if (payload_type > 34 && payload_type < 96)
		return PFQ_VOIP_NONE;
	return len >= 12 + 4 * (header[0] & 0xf) ? PFQ_VOIP_RTP : PFQ_VOIP_NONE;
}

static inline enum pfq_voip pfq_voip_kind(struct pfq_desc *d, const struct pfq_headers *h)
{
	const u8 *udp;

	if (pfq_has_port(h, 5060) || pfq_has_port(h, 5061))
		return PFQ_VOIP_SIP;
	if (!(h->has & PFQ_HAS_PORTS) || h->proto != PFQ_IP_UDP || pfq_port_of(h, PFQ_SRC) < 1024 ||
	    pfq_port_of(h, PFQ_DST) < 1024 || !pfq_peek_transport(d, h, 0, 12, &udp))
		return PFQ_VOIP_NONE;
	return pfq_media_kind(udp + 8, pfq_load16(udp + 4) - 8);
}

#endif
