/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The steering hash. It multiplies keyed words and folds the 128-bit product,
 * which spreads regular input as evenly as random input in a few instructions.
 * The key keeps a sender from aiming at one worker; it is not cryptography.
 */
#ifndef _PFQ_LANG_PACKET_HASH_H
#define _PFQ_LANG_PACKET_HASH_H

#include "lang/packet/headers.h"

struct pfq_key {
	u64 word[4];
};

/* A bijection in which each input bit reaches every output bit. */
static inline u64 pfq_scramble(u64 x)
{
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return x ^ x >> 31;
}

static inline void pfq_key_expand(struct pfq_key *key, u64 seed)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(key->word); i++)
		key->word[i] = pfq_scramble(seed + (i + 1) * 0x9e3779b97f4a7c15ULL);
}

struct pfq_product {
	u64 low, high;
};

static inline struct pfq_product pfq_multiply(u64 a, u64 b)
{
	struct pfq_product p;

#ifdef __x86_64__
	/* Short of registers, GCC passes a 128-bit value through the stack. */
	__asm__("mulq %3" : "=a"(p.low), "=d"(p.high) : "%0"(a), "rm"(b) : "cc");
#else
	p.low = a * b;
	p.high = (__uint128_t)a * b >> 64;
#endif
	return p;
}

static inline u64 pfq_fold(u64 a, u64 b)
{
	struct pfq_product p = pfq_multiply(a, b);

	return p.low ^ p.high;
}

static inline u64 pfq_hash(const struct pfq_key *key, u64 a, u64 b, u64 c)
{
	u64 first = pfq_fold(a ^ key->word[0], b ^ key->word[1]);

	return pfq_fold(first ^ key->word[2], c ^ key->word[3]);
}

/* The same for @a and @b in either order. */
static inline u64 pfq_hash_pair(const struct pfq_key *key, u64 a, u64 b, u64 c)
{
	u64 first = pfq_fold(a ^ key->word[0], b ^ key->word[0]);

	return pfq_fold(first ^ key->word[2], c ^ key->word[3]);
}

/* Here and for ports the bytes are as a little-endian CPU loads them, which saves it swapping. */
static inline u64 pfq_ip4_word(const struct pfq_headers *h, enum pfq_side side)
{
	return __builtin_bswap32(be32_to_cpu(h->addrs.ip4[side]));
}

static inline u64 pfq_ip6_word(const struct pfq_key *key, const struct pfq_headers *h,
			       enum pfq_side side)
{
	return pfq_hash(key, be64_to_cpu(h->addrs.ip6[side][0]), be64_to_cpu(h->addrs.ip6[side][1]),
			0);
}

/* An address in one word. An IPv4 one leaves the top half free. */
static inline u64 pfq_addr_word(const struct pfq_key *key, const struct pfq_headers *h,
				enum pfq_side side)
{
	return h->ethertype == PFQ_ETH_IP4 ? pfq_ip4_word(h, side) : pfq_ip6_word(key, h, side);
}

/* Hashes a connection, with only those bits of its ports that are in @port_mask. */
static __always_inline u64 pfq_hash_flow(const struct pfq_key *key, const struct pfq_headers *h,
					 u16 port_mask)
{
	u64 src = (u64)__builtin_bswap16(pfq_port_of(h, PFQ_SRC) & port_mask) << 32;
	u64 dst = (u64)__builtin_bswap16(pfq_port_of(h, PFQ_DST) & port_mask) << 32;

	if (likely(h->ethertype == PFQ_ETH_IP4)) {
		src ^= pfq_ip4_word(h, PFQ_SRC);
		dst ^= pfq_ip4_word(h, PFQ_DST);
	} else {
		src ^= pfq_ip6_word(key, h, PFQ_SRC);
		dst ^= pfq_ip6_word(key, h, PFQ_DST);
	}
	return pfq_hash_pair(key, dst, src, h->proto);
}

#endif
