// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Each tunnel only says what it carries and where. The one header walk of
 * parse.c does the rest, so anything can be inside anything.
 */
#include "parse.h"

enum {
	IP_IN_IP = 4,
	IP6_IN_IP = 41,
	IP_GRE = 47,
	ETH_BRIDGED = 0x6558,
	ETH_ERSPAN_1_OR_2 = 0x88be,
	ETH_ERSPAN_3 = 0x22eb,
	PORT_GTP_CONTROL = 2123,
	PORT_GTP_USER = 2152,
	PORT_VXLAN = 4789,
	PORT_VXLAN_LINUX = 8472,
	PORT_GENEVE = 6081,
	UDP_HEADER = 8,
};

enum {
	GRE_CHECKSUM = 0x8000,
	GRE_KEY = 0x2000,
	GRE_SEQUENCE = 0x1000,
	GRE_ROUTING_OR_VERSION = 0x4007,
	GTP_OPTIONS = 0x07,
	GTP_EXTENSION = 0x04,
	GTP_USER_DATA = 255,
};

struct cargo {
	u32 offset;
	u16 ethertype;		/* ETH_BRIDGED for a whole frame; 0 for nothing */
};

static const struct cargo nothing;

static struct cargo ip_by_version(struct pfq_parser *p, u32 offset)
{
	const u8 *ip = pfq_parser_peek(p, offset, 1);

	return ip ? (struct cargo){ offset, *ip >> 4 == 4 ? PFQ_ETH_IP4 : PFQ_ETH_IP6 } : nothing;
}

static struct cargo in_erspan3(struct pfq_parser *p, u32 offset)
{
	const u8 *erspan = pfq_parser_peek(p, offset, 12);
	u8 frame_type;

	if (!erspan)
		return nothing;
	frame_type = erspan[10] >> 2 & 0x1f;
	offset += erspan[11] & 1 ? 20 : 12;	/* with the platform's own header */
	if (frame_type == 2)
		return ip_by_version(p, offset);
	return frame_type == 0 ? (struct cargo){ offset, ETH_BRIDGED } : nothing;
}

static struct cargo in_gre(struct pfq_parser *p, u32 offset)
{
	const u8 *gre = pfq_parser_peek(p, offset, 4);
	u16 flags, type;

	if (!gre || pfq_load16(gre) & GRE_ROUTING_OR_VERSION)
		return nothing;
	flags = pfq_load16(gre);
	type = pfq_load16(gre + 2);
	offset +=
		4 * (1 + !!(flags & GRE_CHECKSUM) + !!(flags & GRE_KEY) + !!(flags & GRE_SEQUENCE));

	/* ERSPAN I has no header of its own, and is told from II by having no sequence number. */
	if (type == ETH_ERSPAN_1_OR_2)
		return (struct cargo){ offset + (flags & GRE_SEQUENCE ? 8 : 0), ETH_BRIDGED };
	return type == ETH_ERSPAN_3 ? in_erspan3(p, offset) : (struct cargo){ offset, type };
}

static struct cargo in_vxlan(struct pfq_parser *p, u32 offset)
{
	const u8 *vxlan = pfq_parser_peek(p, offset, 8);

	return vxlan && vxlan[0] & 0x08 ? (struct cargo){ offset + 8, ETH_BRIDGED } : nothing;
}

static struct cargo in_geneve(struct pfq_parser *p, u32 offset)
{
	const u8 *geneve = pfq_parser_peek(p, offset, 8);

	if (!geneve || geneve[0] >> 6)
		return nothing;
	return (struct cargo){ offset + 8 + 4 * geneve[0], pfq_load16(geneve + 2) };
}

/* The byte before each extension header, and before the packet, is the type of what comes next. */
static struct cargo in_gtp(struct pfq_parser *p, u32 offset)
{
	const u8 *gtp = pfq_parser_peek(p, offset, 8);
	unsigned int skipped;

	if (!gtp || gtp[1] != GTP_USER_DATA)
		return nothing;
	offset += gtp[0] & GTP_OPTIONS ? 12 : 8;
	if (!(gtp[0] & GTP_EXTENSION))
		return ip_by_version(p, offset);

	for (skipped = 0; skipped <= PFQ_MAX_EXTENSIONS; skipped++) {
		const u8 *type_and_len = pfq_parser_peek(p, offset - 1, 2);

		if (!type_and_len || !type_and_len[1])
			break;
		if (!type_and_len[0])
			return ip_by_version(p, offset);
		offset += 4 * type_and_len[1];
	}
	return nothing;
}

enum pfq_gtp pfq_parser_gtp(struct pfq_parser *p, const struct pfq_headers *h)
{
	bool user = pfq_has_port(h, PORT_GTP_USER), control = pfq_has_port(h, PORT_GTP_CONTROL);
	const u8 *gtp;

	if ((!user && !control) || h->proto != PFQ_IP_UDP)
		return PFQ_GTP_NONE;
	gtp = pfq_transport_peek(p, h, UDP_HEADER, 8);
	if (!gtp)
		return PFQ_GTP_NONE;

	/* The bit after the version sets version 1 apart from GTP', the charging protocol. */
	if (*gtp >> 4 == 3)
		return user && (!control || gtp[1] == GTP_USER_DATA) ? PFQ_GTP_USER :
								       PFQ_GTP_CONTROL;
	return control && *gtp >> 5 == 2 ? PFQ_GTP_CONTROL : PFQ_GTP_NONE;
}

static struct cargo in_udp(struct pfq_parser *p, const struct pfq_headers *h)
{
	u32 offset = h->transport + UDP_HEADER;

	if (!(h->has & PFQ_HAS_PORTS))
		return nothing;
	if (h->dport == PORT_VXLAN || h->dport == PORT_VXLAN_LINUX)
		return in_vxlan(p, offset);
	if (h->dport == PORT_GENEVE)
		return in_geneve(p, offset);
	return pfq_parser_gtp(p, h) == PFQ_GTP_USER ? in_gtp(p, offset) : nothing;
}

static struct cargo cargo_of(struct pfq_parser *p, const struct pfq_headers *h)
{
	if (!(h->has & PFQ_HAS_PROTO) || h->has & PFQ_LATER_FRAGMENT)
		return nothing;
	switch (h->proto) {
	case IP_IN_IP:
		return (struct cargo){ h->transport, PFQ_ETH_IP4 };
	case IP6_IN_IP:
		return (struct cargo){ h->transport, PFQ_ETH_IP6 };
	case IP_GRE:
		return in_gre(p, h->transport);
	case PFQ_IP_UDP:
		return in_udp(p, h);
	default:
		return nothing;
	}
}

/* A packet with no Ethernet header of its own shares that of the packet round it. */
static bool parse_inside(struct pfq_parser *p, const struct pfq_headers *outer,
			 struct pfq_headers *inner)
{
	struct cargo cargo = cargo_of(p, outer);

	if (!cargo.ethertype || cargo.offset >= outer->end)
		return false;
	if (cargo.ethertype == ETH_BRIDGED) {
		pfq_parse_ethernet(p, inner, cargo.offset);
	} else {
		inner->link = outer->link;
		inner->has = PFQ_HAS_LINK;
		inner->network = cargo.offset;
		inner->ethertype = cargo.ethertype;
		pfq_parse_network(p, inner);
	}

	/* In a first fragment, the inner packet stops before its own header says. */
	inner->end = min(inner->end, outer->end);
	if (inner->transport + 4 > inner->end)
		inner->has &= ~PFQ_HAS_PORTS;
	return inner->has & (cargo.ethertype == ETH_BRIDGED ? PFQ_HAS_LINK : PFQ_HAS_ADDRS);
}

bool pfq_parser_descend(struct pfq_parser *p, u8 layer)
{
	const struct pfq_headers *outer = pfq_parser_headers(p, layer);

	if (layer + 1 == p->layers && !p->innermost) {
		if (layer < PFQ_MAX_TUNNELS && parse_inside(p, outer, &p->layer[layer + 1]))
			p->layers++;
		else
			p->innermost = true;
	}
	return layer + 1 < p->layers;
}
