/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the parser finds in one layer of a frame: the outer packet, or one inside a tunnel. */
#ifndef _PFQ_LANG_PACKET_HEADERS_H
#define _PFQ_LANG_PACKET_HEADERS_H

#include "lang/packet/frame.h"

enum {
	PFQ_ETH_IP4 = 0x0800,
	PFQ_ETH_ARP = 0x0806,
	PFQ_ETH_BRIDGED = 0x6558,	/* a whole Ethernet frame */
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
	PFQ_HAS_VLAN = 0x02,		/* @tci */
	PFQ_HAS_ADDRS = 0x04,		/* @addrs and @end; the fixed IP header is whole */
	PFQ_HAS_PROTO = 0x08,		/* @proto and @transport */
	PFQ_HAS_PORTS = 0x10,		/* @ports */
	PFQ_FIRST_FRAGMENT = 0x20,	/* @fragment_id, with either */
	PFQ_LATER_FRAGMENT = 0x40,
	PFQ_CUT_VLAN = 0x80,		/* the frame ends inside a tag */
	PFQ_INHERITS_PORTS = 0x100,	/* @ports of a later fragment, as one group knows them */
	PFQ_WHOLE_WITH_PORTS = 0x200,	/* PFQ_HAS_PORTS, and no fragment */
	PFQ_KNOWS_PORTS = PFQ_HAS_PORTS | PFQ_INHERITS_PORTS,
	PFQ_FRAGMENT = PFQ_FIRST_FRAGMENT | PFQ_LATER_FRAGMENT,
};

enum pfq_side { PFQ_SRC, PFQ_DST };

struct pfq_headers {
	union {
		__be32 ip4[2];
		__be64 ip6[2][2];
	} addrs;			/* by enum pfq_side, as are the ports */
	__be16 ports[2];
	u32 fragment_id;
	size_t network, transport;	/* offsets in the frame, as is @link */
	size_t end;			/* of the IP packet, by its own header and those round it */
	u32 ethertype;			/* of what is at @network; 0 if nothing is */
	u32 link;
	u32 has;
	__be16 tci;			/* of the first VLAN tag */
	u8 proto;
};

/* An address as a number. An IPv4 one is all in @low. */
struct pfq_addr {
	u64 high, low;
};

static inline struct pfq_addr pfq_ip6_addr_of(const struct pfq_headers *h, enum pfq_side side)
{
	struct pfq_addr addr = {
		be64_to_cpu(h->addrs.ip6[side][0]), be64_to_cpu(h->addrs.ip6[side][1])
	};

	return addr;
}

static inline struct pfq_addr pfq_addr_of(const struct pfq_headers *h, enum pfq_side side)
{
	struct pfq_addr ip4 = { 0, be32_to_cpu(h->addrs.ip4[side]) };

	return h->ethertype == PFQ_ETH_IP4 ? ip4 : pfq_ip6_addr_of(h, side);
}

static inline u16 pfq_port_of(const struct pfq_headers *h, enum pfq_side side)
{
	return be16_to_cpu(h->ports[side]);
}

static inline bool pfq_has_port(const struct pfq_headers *h, u16 port)
{
	return h->has & PFQ_KNOWS_PORTS &&
	       (h->ports[PFQ_SRC] == cpu_to_be16(port) || h->ports[PFQ_DST] == cpu_to_be16(port));
}

static inline bool pfq_carries(const struct pfq_headers *h, u8 proto)
{
	return h->has & PFQ_HAS_PROTO && h->proto == proto;
}

static inline bool pfq_carries_icmp(const struct pfq_headers *h)
{
	return pfq_carries(h, h->ethertype == PFQ_ETH_IP4 ? PFQ_IP_ICMP : PFQ_IP_ICMP6);
}

static inline bool pfq_proto_has_ports(u8 proto)
{
	return proto == PFQ_IP_TCP || proto == PFQ_IP_UDP || proto == PFQ_IP_SCTP;
}

static inline u16 pfq_vid(const struct pfq_headers *h)
{
	return h->has & PFQ_HAS_VLAN ? be16_to_cpu(h->tci) & 0xfff : 0;
}

#define PFQ_SUMMARY_SIZE	160

/* The packet in a line, for log_packet. Returns @out. */
const char *pfq_headers_summary(const struct pfq_headers *h, u32 len, char out[PFQ_SUMMARY_SIZE]);

#endif
