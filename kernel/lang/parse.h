/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_PARSE_H
#define _PFQ_LANG_PARSE_H

#include "frame.h"

#define PFQ_MAX_TAGS		16	/* VLAN tags, VN-Tags and MPLS labels before one packet */
#define PFQ_MAX_EXTENSIONS	16	/* IPv6 extension headers */

enum {
	PFQ_ETH_IP4 = 0x0800,
	PFQ_ETH_IP6 = 0x86dd,
};

enum {
	PFQ_IP_TCP = 6,
	PFQ_IP_UDP = 17,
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
	PFQ_FRAGMENT = PFQ_FIRST_FRAGMENT | PFQ_LATER_FRAGMENT,
};

/* An IPv4 address is all in @low, and @high is then not set. */
struct pfq_addr {
	u64 high, low;
};

struct pfq_headers {
	struct pfq_addr src, dst;
	u32 link, network, transport;	/* offsets in the frame */
	u32 fragment_id;
	u16 ethertype;			/* of what is at @network; 0 if nothing is */
	u16 vid;
	u16 sport, dport;
	u8 proto;
	u8 has;
};

/* One frame's headers, parsed on first use and then shared by all programs. */
struct pfq_parser {
	const struct pfq_frame *frame;
	bool parsed;
	struct pfq_headers headers;
	u8 bounce[40];
};

static inline void pfq_parser_start(struct pfq_parser *parser, const struct pfq_frame *frame)
{
	parser->frame = frame;
	parser->parsed = false;
}

/* At most sizeof(bounce) bytes, valid until the next call. */
static inline const u8 *pfq_parser_peek(struct pfq_parser *parser, u32 offset, u32 len)
{
	return pfq_frame_peek(parser->frame, offset, len, parser->bounce);
}

/* Offsets in the commonest frame: untagged TCP or UDP over IPv4, whole and without options. */
enum {
	PFQ_PLAIN_IP = 14,
	PFQ_PLAIN_PROTO = PFQ_PLAIN_IP + 9,
	PFQ_PLAIN_SRC = PFQ_PLAIN_IP + 12,
	PFQ_PLAIN_DST = PFQ_PLAIN_IP + 16,
	PFQ_PLAIN_PORTS = PFQ_PLAIN_IP + 20,
};

static __always_inline bool pfq_frame_is_plain(const struct pfq_frame *frame)
{
	const u8 *head = frame->head;

	return frame->head_len >= PFQ_PLAIN_PORTS + 4 &&
	       pfq_raw16(head + PFQ_PLAIN_IP - 2) == cpu_to_be16(PFQ_ETH_IP4) &&
	       head[PFQ_PLAIN_IP] == 0x45 &&
	       !(pfq_raw16(head + PFQ_PLAIN_IP + 6) & cpu_to_be16(0x3fff)) &&
	       (head[PFQ_PLAIN_PROTO] == PFQ_IP_UDP || head[PFQ_PLAIN_PROTO] == PFQ_IP_TCP);
}

void pfq_parser_run(struct pfq_parser *parser);

static inline const struct pfq_headers *pfq_parser_headers(struct pfq_parser *parser)
{
	if (!parser->parsed)
		pfq_parser_run(parser);
	return &parser->headers;
}

#endif
