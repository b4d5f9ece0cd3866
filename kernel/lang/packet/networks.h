/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Addresses against networks and sets of them. The compiler builds the sets with the same code. */
#ifndef _PFQ_LANG_PACKET_NETWORKS_H
#define _PFQ_LANG_PACKET_NETWORKS_H

#include <linux/pfq_lang.h>

#include "lang/packet/hash.h"

#define PFQ_BLOOM_PROBES	4

static inline u32 pfq_addr_bits(const struct pfq_headers *h)
{
	return h->ethertype == PFQ_ETH_IP4 ? 32 : 128;
}

static inline u64 pfq_clear_low_bits(u64 word, u32 count)
{
	return count < 64 ? word >> count << count : 0;
}

/* The first address of its network. A prefix longer than the address keeps all of it. */
static inline struct pfq_addr pfq_addr_cut(const struct pfq_addr *addr, u32 bits, u32 prefix)
{
	u32 host_bits = bits - min(prefix, bits);
	struct pfq_addr cut = { 0, pfq_clear_low_bits(addr->low, host_bits) };

	if (bits == 128)
		cut.high = pfq_clear_low_bits(addr->high, max(host_bits, 64U) - 64);
	return cut;
}

/* Likewise the last. */
static inline struct pfq_addr pfq_addr_last(const struct pfq_addr *addr, u32 bits, u32 prefix)
{
	const struct pfq_addr ones = { U64_MAX, U64_MAX };
	struct pfq_addr mask = pfq_addr_cut(&ones, bits, prefix);
	struct pfq_addr last = { bits == 32 ? 0 : addr->high | ~mask.high, addr->low | ~mask.low };

	return last;
}

static inline bool pfq_addr_less(const struct pfq_addr *a, const struct pfq_addr *b)
{
	return a->high != b->high ? a->high < b->high : a->low < b->low;
}

static __always_inline bool pfq_network_has(const struct pfq_network *network, u32 prefix,
					    const struct pfq_headers *h, enum pfq_side side)
{
	struct pfq_addr difference;

	if (!(h->has & PFQ_HAS_ADDRS) || pfq_addr_bits(h) != network->bits)
		return false;
	difference = pfq_addr_of(h, side);
	difference.high ^= network->high;
	difference.low ^= network->low;
	difference = pfq_addr_cut(&difference, pfq_addr_bits(h), prefix);
	return !(difference.high | difference.low);
}

/* Which bit of a Bloom filter of @len bytes stands for the address. This is ABI. */
static inline u32 pfq_bloom_bit(const struct pfq_addr *cut, u32 bits, unsigned int probe, u32 len)
{
	u64 hash = pfq_scramble(pfq_scramble(cut->high + bits) ^ cut->low);

	return (u64)(u32)(hash + probe * (hash >> 32)) * (8 * len) >> 32;
}

static inline bool pfq_bit_is_set(const u8 *bitmap, u32 bit)
{
	return bitmap[bit / 8] >> bit % 8 & 1;
}

/* The ranges that follow the header. IPv4 has two bounds for each, and so has IPv6. */
static inline const u32 *pfq_ranges_ip4(const struct pfq_ranges *ranges)
{
	return (const u32 *)(ranges + 1);
}

static inline const struct pfq_addr *pfq_ranges_ip6(const struct pfq_ranges *ranges)
{
	return (const struct pfq_addr *)(ranges + 1 + ranges->nr_ip4);
}

static inline u64 pfq_ranges_size(const struct pfq_ranges *ranges)
{
	return sizeof(*ranges) + 8ULL * ranges->nr_ip4 + 32ULL * ranges->nr_ip6;
}

/* These two search the ranges from number @from to before @to, which do not overlap. */
static inline bool pfq_ranges_have_ip4(const u32 *bounds, size_t from, size_t to, u32 addr)
{
	while (from < to) {
		size_t middle = (from + to) / 2;

		if (addr < bounds[2 * middle])
			to = middle;
		else if (addr > bounds[2 * middle + 1])
			from = middle + 1;
		else
			return true;
	}
	return false;
}

static inline bool pfq_ranges_have_ip6(const struct pfq_addr *bounds, size_t from, size_t to,
				       const struct pfq_addr *addr)
{
	while (from < to) {
		size_t middle = (from + to) / 2;

		if (pfq_addr_less(addr, &bounds[2 * middle]))
			to = middle;
		else if (pfq_addr_less(&bounds[2 * middle + 1], addr))
			from = middle + 1;
		else
			return true;
	}
	return false;
}

#endif
