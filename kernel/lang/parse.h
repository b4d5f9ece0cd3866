/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_PARSE_H
#define _PFQ_LANG_PARSE_H

#include "frame.h"

#define PFQ_MAX_TAGS		16	/* VLAN tags, VN-Tags and MPLS labels before one packet */
#define PFQ_MAX_EXTENSIONS	16	/* IPv6 extension headers */
#define PFQ_MAX_TUNNELS		8	/* one inside another */

enum {
	PFQ_ETH_IP4 = 0x0800,
	PFQ_ETH_ARP = 0x0806,
	PFQ_ETH_IP6 = 0x86dd,
};

enum {
	PFQ_IP_ICMP = 1,
	PFQ_IP_TCP = 6,
	PFQ_IP_UDP = 17,
	PFQ_IP_ICMP6 = 58,
	PFQ_IP_SCTP = 132,
};

/* Which fields of struct pfq_headers hold a value. */
enum {
	PFQ_HAS_LINK = 0x01,		/* @link */
	PFQ_HAS_VLAN = 0x02,		/* @vid */
	PFQ_HAS_ADDRS = 0x04,		/* @src and @dst; the fixed IP header is whole */
	PFQ_HAS_PROTO = 0x08,		/* @proto and @transport */
	PFQ_HAS_PORTS = 0x10,		/* @sport and @dport */
	PFQ_FIRST_FRAGMENT = 0x20,	/* @fragment_id, with either */
	PFQ_LATER_FRAGMENT = 0x40,
	PFQ_CUT_VLAN = 0x80,		/* the frame ends inside a tag */
	PFQ_FRAGMENT = PFQ_FIRST_FRAGMENT | PFQ_LATER_FRAGMENT,
};

/* An IPv4 address is all in @low, and @high is then not set. */
struct pfq_addr {
	u64 high, low;
};

struct pfq_headers {
	struct pfq_addr src, dst;
	u32 link, network, transport;	/* offsets in the frame */
	u32 end;			/* of the IP packet, by its own header */
	u32 fragment_id;
	u16 ethertype;			/* of what is at @network; 0 if nothing is */
	u16 vid;
	u16 sport, dport;
	u8 proto;
	u8 has;
};

/*
 * One frame's headers: the outer packet's, then each tunnel's. They are parsed
 * when first asked for, and then shared by all programs.
 */
struct pfq_parser {
	const struct pfq_frame *frame;
	union {
		struct {
			u8 layers;	/* parsed so far */
			bool innermost;	/* the last of them is no tunnel */
			bool has_crc;
		};
		u32 known;
	};
	u16 crc;
	u8 bounce[40];
	struct pfq_headers layer[1 + PFQ_MAX_TUNNELS];
};

static inline void pfq_parser_start(struct pfq_parser *parser, const struct pfq_frame *frame)
{
	parser->frame = frame;
	parser->known = 0;
}

/* At most sizeof(bounce) bytes, valid until the next call. */
static inline const u8 *pfq_parser_peek(struct pfq_parser *parser, u32 offset, u32 len)
{
	return pfq_frame_peek(parser->frame, offset, len, parser->bounce);
}

/* As pfq_parser_peek(), from the transport header. What follows the IP packet is only padding. */
static inline const u8 *pfq_transport_peek(struct pfq_parser *parser, const struct pfq_headers *h,
					   u32 offset, u32 len)
{
	offset += h->transport;
	return offset + len <= h->end ? pfq_parser_peek(parser, offset, len) : NULL;
}

/* Offsets in the commonest frame: untagged TCP or UDP over IPv4, whole and without options. */
enum {
	PFQ_PLAIN_IP = 14,
	PFQ_PLAIN_PROTO = PFQ_PLAIN_IP + 9,
	PFQ_PLAIN_SRC = PFQ_PLAIN_IP + 12,
	PFQ_PLAIN_DST = PFQ_PLAIN_IP + 16,
	PFQ_PLAIN_PORTS = PFQ_PLAIN_IP + 20,
};

/* Of an IPv4 header without options. Nearly every length passes without being swapped. */
static __always_inline bool pfq_spans_ports(const u8 *ip)
{
	return likely(pfq_raw16(ip + 2) & cpu_to_be16(0xffe0)) || ip[3] >= 24;
}

static __always_inline bool pfq_is_plain(const u8 *head, u32 len)
{
	return len >= PFQ_PLAIN_PORTS + 4 &&
	       pfq_raw16(head + PFQ_PLAIN_IP - 2) == cpu_to_be16(PFQ_ETH_IP4) &&
	       head[PFQ_PLAIN_IP] == 0x45 && pfq_spans_ports(head + PFQ_PLAIN_IP) &&
	       !(pfq_raw16(head + PFQ_PLAIN_IP + 6) & cpu_to_be16(0x3fff)) &&
	       (head[PFQ_PLAIN_PROTO] == PFQ_IP_UDP || head[PFQ_PLAIN_PROTO] == PFQ_IP_TCP);
}

static __always_inline bool pfq_frame_is_plain(const struct pfq_frame *frame)
{
	return pfq_is_plain(frame->head, frame->head_len);
}

static inline bool pfq_carries(const struct pfq_headers *h, u8 proto)
{
	return h->has & PFQ_HAS_PROTO && h->proto == proto;
}

static inline bool pfq_proto_has_ports(u8 proto)
{
	return proto == PFQ_IP_UDP || proto == PFQ_IP_TCP || proto == PFQ_IP_SCTP;
}

static inline bool pfq_has_port(const struct pfq_headers *h, u16 port)
{
	return h->has & PFQ_HAS_PORTS && (h->sport == port || h->dport == port);
}

static inline u16 pfq_vid(const struct pfq_headers *h)
{
	return h->has & PFQ_HAS_VLAN ? h->vid : 0;
}

/* Zeros for a frame too short to have them. */
struct pfq_macs {
	u64 dst, src;
};

static inline struct pfq_macs pfq_parser_macs(struct pfq_parser *p, const struct pfq_headers *h)
{
	const u8 *bytes = h->has & PFQ_HAS_LINK ? pfq_parser_peek(p, h->link, 12) : NULL;
	struct pfq_macs macs = { bytes ? pfq_load48(bytes) : 0, bytes ? pfq_load48(bytes + 6) : 0 };

	return macs;
}

static inline bool pfq_carries_icmp(const struct pfq_headers *h)
{
	return pfq_carries(h, h->ethertype == PFQ_ETH_IP4 ? PFQ_IP_ICMP : PFQ_IP_ICMP6);
}

/* The type and code of ICMP in either family, or -1. */
static inline int pfq_parser_icmp(struct pfq_parser *p, const struct pfq_headers *h)
{
	const u8 *icmp = NULL;

	if (pfq_carries_icmp(h) && !(h->has & PFQ_LATER_FRAGMENT))
		icmp = pfq_transport_peek(p, h, 0, 2);
	return icmp ? pfq_load16(icmp) : -1;
}

void pfq_parser_run(struct pfq_parser *parser);

/* A layer other than 0 must have been found by pfq_parser_descend(). */
static inline const struct pfq_headers *pfq_parser_headers(struct pfq_parser *parser, u8 layer)
{
	if (!parser->layers)
		pfq_parser_run(parser);
	return &parser->layer[layer];
}

/* Whether there is a packet inside this layer's. */
bool pfq_parser_descend(struct pfq_parser *parser, u8 layer);

/* For tunnel.c. The second starts from @h->ethertype and @h->network. */
void pfq_parse_ethernet(struct pfq_parser *parser, struct pfq_headers *h, u32 offset);
void pfq_parse_network(struct pfq_parser *parser, struct pfq_headers *h);

enum pfq_gtp { PFQ_GTP_NONE, PFQ_GTP_CONTROL, PFQ_GTP_USER };

enum pfq_gtp pfq_parser_gtp(struct pfq_parser *parser, const struct pfq_headers *h);

#define PFQ_SUMMARY_SIZE	160

const char *pfq_headers_summary(const struct pfq_headers *h, u32 len, char out[PFQ_SUMMARY_SIZE]);

#endif
