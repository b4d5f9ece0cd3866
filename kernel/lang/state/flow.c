// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lang/state/flow.h"

static void set_link(struct pfq_flow *flow, struct pfq_macs macs, u16 ethertype, u16 vid)
{
	flow->more[PFQ_FLOW_SRC_MAC] = macs.src << 16 | ethertype;
	flow->more[PFQ_FLOW_DST_MAC] = macs.dst << 16 | vid;
}

static inline void set_addrs(struct pfq_flow *flow, struct pfq_addr src, struct pfq_addr dst,
			     bool ip6)
{
	flow->addrs = src.low << 32 | (u32)dst.low;
	if (!ip6)
		return;
	flow->more[PFQ_FLOW_SRC_HIGH] = src.high;
	flow->more[PFQ_FLOW_DST_HIGH] = dst.high;
	flow->more[PFQ_FLOW_MIDDLES] = src.low >> 32 << 32 | dst.low >> 32;
}

static u64 upper_of(u8 version, u8 proto, u16 icmp, u16 sport, u16 dport)
{
	return (u64)version << PFQ_FLOW_VERSION_SHIFT | (u64)proto << PFQ_FLOW_PROTO_SHIFT |
	       (u64)icmp << PFQ_FLOW_ICMP_SHIFT | (u32)sport << 16 | dport;
}

void pfq_flow_mask(struct pfq_flow *mask, u32 keys)
{
#define IF(key, ones) (keys & PFQ_key_##key ? (ones) : 0)
	struct pfq_macs macs = { IF(eth_dst, U64_MAX >> 16), IF(eth_src, U64_MAX >> 16) };
	struct pfq_addr src = { IF(ip_src, U64_MAX), IF(ip_src, U64_MAX) };
	struct pfq_addr dst = { IF(ip_dst, U64_MAX), IF(ip_dst, U64_MAX) };

	set_link(mask, macs, IF(eth_type, U16_MAX), IF(vlan, U16_MAX));
	set_addrs(mask, src, dst, true);
	mask->upper = upper_of(keys & PFQ_ADDR_KEYS ? 0xf : 0, IF(ip_proto, 0xff),
			       IF(icmp_type, 0xff00) | IF(icmp_code, 0xff), IF(src_port, U16_MAX),
			       IF(dst_port, U16_MAX)) | PFQ_FLOW_WIDE;
#undef IF
}

static bool parse_ip(struct pfq_flow *flow, struct pfq_desc *d, const struct pfq_headers *h,
		     u32 keys)
{
	bool ip6 = h->ethertype == PFQ_ETH_IP6;
	int icmp;

	if (!(h->has & PFQ_HAS_ADDRS))
		return !(keys & (PFQ_ADDR_KEYS | PFQ_UPPER_KEYS));
	set_addrs(flow, pfq_addr_of(h, PFQ_SRC), pfq_addr_of(h, PFQ_DST), ip6);
	flow->upper = upper_of(ip6 ? 6 : 4, 0, 0, 0, 0);
	if (h->has & PFQ_HAS_PORTS) {
		flow->upper |= pfq_flow_upper(h);
		return true;
	}
	if (!(h->has & PFQ_HAS_PROTO))
		return !(keys & PFQ_UPPER_KEYS);
	icmp = pfq_icmp_of(d, h);
	flow->upper |= upper_of(0, h->proto, max(icmp, 0), 0, 0);
	if (pfq_proto_has_ports(h->proto))
		return !(keys & PFQ_PORT_KEYS);
	return icmp >= 0 || !pfq_carries_icmp(h) || !(keys & PFQ_ICMP_KEYS);
}

bool pfq_flow_parse(struct pfq_flow *flow, struct pfq_desc *d, const struct pfq_headers *h,
		    u32 keys)
{
	bool has_keys;

	*flow = (struct pfq_flow){ 0 };
	has_keys = parse_ip(flow, d, h, keys);
	if (keys & PFQ_LINK_KEYS)
		set_link(flow, pfq_macs_of(d, h), h->ethertype, pfq_vid(h));
	flow->upper |= PFQ_FLOW_WIDE;
	return has_keys;
}

static __always_inline void reduce_wide(struct pfq_flow *flow, const struct pfq_flow *mask,
					bool symmetric)
{
	bool swaps = pfq_flow_reduce_words(flow, flow->addrs, flow->upper, mask, symmetric);
	u64 src = flow->more[PFQ_FLOW_SRC_HIGH] & mask->more[PFQ_FLOW_SRC_HIGH];
	u64 dst = flow->more[PFQ_FLOW_DST_HIGH] & mask->more[PFQ_FLOW_DST_HIGH];
	u64 middles = flow->more[PFQ_FLOW_MIDDLES] & mask->more[PFQ_FLOW_MIDDLES];
	u64 src_mac = flow->more[PFQ_FLOW_SRC_MAC] & mask->more[PFQ_FLOW_SRC_MAC];
	u64 dst_mac = flow->more[PFQ_FLOW_DST_MAC] & mask->more[PFQ_FLOW_DST_MAC];

	if (!(src | dst | middles | src_mac | dst_mac))
		flow->upper &= ~PFQ_FLOW_WIDE;
	if (unlikely(ror64(flow->addrs, 32) == flow->addrs) && symmetric &&
	    pfq_flow_swap_ports(flow->upper) == flow->upper) {
		if (src != dst)
			swaps = dst < src;
		else if (ror64(middles, 32) != middles)
			swaps = ror64(middles, 32) < middles;
		else
			swaps = dst_mac >> 16 < src_mac >> 16;
	}
	if (swaps) {
		u64 macs = (src_mac ^ dst_mac) >> 16 << 16, high = src;

		src = dst;
		dst = high;
		middles = ror64(middles, 32);
		src_mac ^= macs;
		dst_mac ^= macs;
	}
	flow->more[PFQ_FLOW_SRC_HIGH] = src;
	flow->more[PFQ_FLOW_DST_HIGH] = dst;
	flow->more[PFQ_FLOW_MIDDLES] = middles;
	flow->more[PFQ_FLOW_SRC_MAC] = src_mac;
	flow->more[PFQ_FLOW_DST_MAC] = dst_mac;
}

void pfq_flow_reduce_wide(struct pfq_flow *flow, const struct pfq_flow *mask, bool symmetric)
{
	reduce_wide(flow, mask, symmetric);
}

void pfq_flow_of_ip6_tuple(struct pfq_flow *flow, const struct pfq_headers *h,
			   const struct pfq_flow *mask, bool symmetric)
{
	struct pfq_flow key = {
		.upper = pfq_flow_upper(h) | upper_of(6, 0, 0, 0, 0) | PFQ_FLOW_WIDE,
	};

	set_addrs(&key, pfq_ip6_addr_of(h, PFQ_SRC), pfq_ip6_addr_of(h, PFQ_DST), true);
	reduce_wide(&key, mask, symmetric);
	*flow = key;
}

static struct pfq_addr load_addr(const u8 *bytes, bool ip6)
{
	return (struct pfq_addr){ pfq_load64(bytes),
				  ip6 ? pfq_load64(bytes + 8) : pfq_load32(bytes) };
}

void pfq_flow_import(struct pfq_flow *flow, const struct pfq_map_key *key)
{
	struct pfq_macs macs = { pfq_load48(key->eth_dst), pfq_load48(key->eth_src) };
	bool ip6 = key->ip_version == 6;

	*flow = (struct pfq_flow){ 0 };
	set_link(flow, macs, key->eth_type, key->vlan);
	set_addrs(flow, load_addr(key->ip_src, ip6), load_addr(key->ip_dst, ip6), ip6);
	flow->upper = upper_of(key->ip_version, key->ip_proto, key->icmp_type << 8 | key->icmp_code,
			       key->src_port, key->dst_port) | PFQ_FLOW_WIDE;
}

static void store(u8 *to, u64 value, unsigned int len)
{
	for (; len--; value >>= 8)
		to[len] = value;
}

static void store_addr(u8 *to, u64 high, u32 middle, u32 last, bool ip6)
{
	store(to, high, 8);
	store(to + 8, middle, 4);
	store(to + (ip6 ? 12 : 0), last, 4);
}

void pfq_flow_export(const struct pfq_flow *flow, struct pfq_map_key *key)
{
	static const u64 none[PFQ_FLOW_MORE];
	const u64 *more = flow->upper & PFQ_FLOW_WIDE ? flow->more : none;
	u8 version = flow->upper >> PFQ_FLOW_VERSION_SHIFT & 0xf;

	*key = (struct pfq_map_key) {
		.eth_type = more[PFQ_FLOW_SRC_MAC],
		.vlan = more[PFQ_FLOW_DST_MAC],
		.src_port = flow->upper >> 16,
		.dst_port = flow->upper,
		.ip_version = version,
		.ip_proto = flow->upper >> PFQ_FLOW_PROTO_SHIFT,
		.icmp_type = flow->upper >> (PFQ_FLOW_ICMP_SHIFT + 8),
		.icmp_code = flow->upper >> PFQ_FLOW_ICMP_SHIFT,
	};
	store(key->eth_src, more[PFQ_FLOW_SRC_MAC] >> 16, 6);
	store(key->eth_dst, more[PFQ_FLOW_DST_MAC] >> 16, 6);
	store_addr(key->ip_src, more[PFQ_FLOW_SRC_HIGH], more[PFQ_FLOW_MIDDLES] >> 32,
		   flow->addrs >> 32, version == 6);
	store_addr(key->ip_dst, more[PFQ_FLOW_DST_HIGH], more[PFQ_FLOW_MIDDLES], flow->addrs,
		   version == 6);
}
