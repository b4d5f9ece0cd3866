/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The key of a map's entry. For IPv4 without link fields, all of it is in the first two words. */
#ifndef _PFQ_LANG_STATE_FLOW_H
#define _PFQ_LANG_STATE_FLOW_H

#include "lang/packet/desc.h"
#include "lang/packet/keys.h"

/* In @upper. The low half is the source port and then the destination port. */
#define PFQ_FLOW_ICMP_SHIFT	32
#define PFQ_FLOW_PROTO_SHIFT	48
#define PFQ_FLOW_VERSION_SHIFT	56
#define PFQ_FLOW_WIDE		BIT_ULL(63)	/* @more counts; once reduced, it is not all 0 */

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
bool pfq_flow_parse(struct pfq_flow *flow, struct pfq_desc *d, const struct pfq_headers *h,
		    u32 keys);

/* The @upper of a packet that has ports, but for the version. */
static __always_inline u64 pfq_flow_upper(const struct pfq_headers *h)
{
	return (u64)h->proto << PFQ_FLOW_PROTO_SHIFT | pfq_load32((const u8 *)h->ports);
}

static inline u64 pfq_flow_swap_ports(u64 upper)
{
	return upper >> 32 << 32 | ror32(upper, 16);
}

/* For pfq_flow_reduce(): sets the first two words. Returns whether it has swapped the sides. */
static __always_inline bool pfq_flow_reduce_words(struct pfq_flow *flow, u64 addrs, u64 upper,
						  const struct pfq_flow *mask, bool symmetric)
{
	u64 other;
	bool swaps;

	addrs &= mask->addrs;
	upper &= mask->upper;
	other = ror64(addrs, 32);
	swaps = symmetric && other <= addrs &&
		(likely(other != addrs) || pfq_flow_swap_ports(upper) < upper);
	flow->addrs = swaps ? other : addrs;
	flow->upper = swaps ? pfq_flow_swap_ports(upper) : upper;
	return swaps;
}

void pfq_flow_reduce_wide(struct pfq_flow *flow, const struct pfq_flow *mask, bool symmetric);

/* Keeps what is in the mask and, if @symmetric, puts the lower side first. */
static __always_inline void pfq_flow_reduce(struct pfq_flow *flow, const struct pfq_flow *mask,
					    bool symmetric)
{
	if (unlikely(flow->upper & PFQ_FLOW_WIDE))
		pfq_flow_reduce_wide(flow, mask, symmetric);
	else
		pfq_flow_reduce_words(flow, flow->addrs, flow->upper, mask, symmetric);
}

void pfq_flow_of_ip6_tuple(struct pfq_flow *flow, const struct pfq_headers *h,
			   const struct pfq_flow *mask, bool symmetric);

/* As pfq_flow_parse() and then pfq_flow_reduce(), if there are ports and no link fields. */
static __always_inline void pfq_flow_of_tuple(struct pfq_flow *flow, const struct pfq_headers *h,
					      const struct pfq_flow *mask, bool symmetric)
{
	if (likely(h->ethertype == PFQ_ETH_IP4))
		pfq_flow_reduce_words(flow, pfq_load64((const u8 *)h->addrs.ip4),
				      pfq_flow_upper(h) | 4ULL << PFQ_FLOW_VERSION_SHIFT, mask,
				      symmetric);
	else
		pfq_flow_of_ip6_tuple(flow, h, mask, symmetric);
}

/* To and from the application's form. */
void pfq_flow_import(struct pfq_flow *flow, const struct pfq_map_key *key);
void pfq_flow_export(const struct pfq_flow *flow, struct pfq_map_key *key);

#endif
