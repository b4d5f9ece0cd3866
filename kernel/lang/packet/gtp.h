/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_PACKET_GTP_H
#define _PFQ_LANG_PACKET_GTP_H

#include "lang/packet/desc.h"

enum {
	PFQ_UDP_HEADER = 8,
	PFQ_GTP_HEADER = 8,
	PFQ_GTP_CONTROL_PORT = 2123,
	PFQ_GTP_USER_PORT = 2152,
	PFQ_GTP_V1 = 3,			/* with the next bit, which sets it apart from GTP' */
	PFQ_GTP_USER_DATA = 255,	/* the type of a message that carries a packet */
};

enum pfq_gtp { PFQ_GTP_NONE, PFQ_GTP_CONTROL, PFQ_GTP_USER };

static inline enum pfq_gtp pfq_gtp_plane(struct pfq_desc *d, const struct pfq_headers *h)
{
	bool user, control;
	const u8 *gtp;

	if (!(h->has & PFQ_HAS_PORTS) || h->proto != PFQ_IP_UDP)
		return PFQ_GTP_NONE;
	user = pfq_has_port(h, PFQ_GTP_USER_PORT);
	control = pfq_has_port(h, PFQ_GTP_CONTROL_PORT);
	if ((!user && !control) || !pfq_peek_transport(d, h, PFQ_UDP_HEADER, PFQ_GTP_HEADER, &gtp))
		return PFQ_GTP_NONE;
	if (*gtp >> 4 == PFQ_GTP_V1)
		return user && (!control || gtp[1] == PFQ_GTP_USER_DATA) ? PFQ_GTP_USER :
									   PFQ_GTP_CONTROL;
	return control && *gtp >> 5 == 2 ? PFQ_GTP_CONTROL : PFQ_GTP_NONE;
}

#endif
