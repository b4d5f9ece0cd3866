/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The key of a map's entry. For IPv4 without link fields, all of it is in the first two words. */
#ifndef _PFQ_LANG_FLOW_H
#define _PFQ_LANG_FLOW_H

#include "parse.h"
#include "table.h"

/* In @upper. The low half is the source port and then the destination port. */
#define PFQ_FLOW_ICMP_SHIFT	32
#define PFQ_FLOW_PROTO_SHIFT	48
#define PFQ_FLOW_VERSION_SHIFT	56
#define PFQ_FLOW_WIDE		BIT_ULL(63)	/* some word of @more is not 0 */

enum pfq_flow_word {
	PFQ_FLOW_SRC_HIGH,
	PFQ_FLOW_DST_HIGH,
	PFQ_FLOW_MIDDLES,	/* what is left of each IPv6 address */
	PFQ_FLOW_SRC_MAC,	/* and then the EtherType */
	PFQ_FLOW_DST_MAC,	/* and then the VLAN id */
	PFQ_FLOW_MORE
};

struct pfq_flow {
	u64 addrs;		/* the last 32 bits of the source, and of the destination */
	u64 upper;
	u64 more[PFQ_FLOW_MORE];
};

/* All ones in the fields of @keys. */
void pfq_flow_mask(struct pfq_flow *mask, u32 keys);

/* How many words of @more those fields can need. */
static inline unsigned int pfq_flow_more_words(u32 keys)
{
	if (keys & PFQ_LINK_KEYS)
		return PFQ_FLOW_MORE;
	return keys & PFQ_ADDR_KEYS ? PFQ_FLOW_SRC_MAC : 0;
}

/*
 * Fills in at least the fields of @keys, or fails if the packet has not got them. Those that
 * its protocol never has are 0.
 */
bool pfq_flow_parse(struct pfq_flow *flow, struct pfq_parser *parser, const struct pfq_headers *h,
		    u32 keys);

/* Keeps what is in the mask and, if @symmetric, puts the lower side first. */
void pfq_flow_reduce(struct pfq_flow *flow, const struct pfq_flow *mask, bool symmetric);

static inline u64 pfq_flow_swap_ports(u64 upper)
{
	return upper >> 32 << 32 | ror32(upper, 16);
}

/* Both of those for a plain frame, and a mask without link fields. */
static __always_inline void pfq_flow_of_plain(u64 *addrs, u64 *upper, const u8 *head,
					      const struct pfq_flow *mask, bool symmetric)
{
	u64 pair = pfq_load64(head + PFQ_PLAIN_SRC) & mask->addrs;
	u64 ports = pfq_load32(head + PFQ_PLAIN_PORTS);

	if (symmetric && ror64(pair, 32) <= pair &&
	    (ror64(pair, 32) != pair || ror32(ports, 16) < ports)) {
		pair = ror64(pair, 32);
		ports = ror32(ports, 16);
	}
	*addrs = pair;
	*upper = (4ULL << PFQ_FLOW_VERSION_SHIFT |
		  (u64)head[PFQ_PLAIN_PROTO] << PFQ_FLOW_PROTO_SHIFT | ports) & mask->upper;
}

/* To and from the application's form. */
void pfq_flow_import(struct pfq_flow *flow, const struct pfq_map_key *key);
void pfq_flow_export(const struct pfq_flow *flow, struct pfq_map_key *key);

#endif
