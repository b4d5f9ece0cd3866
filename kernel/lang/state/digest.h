/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_STATE_DIGEST_H
#define _PFQ_LANG_STATE_DIGEST_H

#include "lang/packet/hash.h"
#include "lang/state/flow.h"

#define PFQ_DIGEST_BLOCK	16

static inline u64 pfq_raw64(const u8 *at)
{
	u64 word;

	__builtin_memcpy(&word, at, sizeof(word));
	return word;
}

static inline u64 pfq_absorb(const struct pfq_key *key, u64 state, const u8 *block)
{
	state ^= key->word[1];
	return pfq_fold(pfq_raw64(block) ^ key->word[0], pfq_raw64(block + 8) ^ state);
}

/* Absorbs one block or more. The last overlaps the one before, unless @len is a multiple. */
static inline u64 pfq_absorb_all(const struct pfq_key *key, u64 state, const u8 *at, size_t len)
{
	const u8 *last = at + len - PFQ_DIGEST_BLOCK;

	for (; at < last; at += PFQ_DIGEST_BLOCK)
		state = pfq_absorb(key, state, at);
	return pfq_absorb(key, state, last);
}

/* The same for a range of a frame that is not all in its head, or is shorter than a block. */
u64 pfq_absorb_pieces(const struct pfq_key *key, u64 state, struct pfq_desc *d, size_t at,
		      size_t len);

/*
 * Makes a key from the IP packet, less what a router changes, or from the whole of a frame
 * that has none. It is a keyed hash, which two packets that differ share with a chance of about
 * one in 2^64.
 */
static inline void pfq_digest(struct pfq_flow *digest, const struct pfq_key *key,
			      struct pfq_desc *d)
{
	size_t end = d->frame.caplen, start, fixed_end, len;
	struct pfq_cursor c = pfq_cursor_of(d);
	const struct pfq_headers *h = d->h;
	u64 header;

	if (unlikely(!(h->has & PFQ_HAS_ADDRS))) {
		start = h->has & PFQ_HAS_LINK ? h->link : 0;
		header = d->frame.len;
	} else {
		/* The parser saw the fixed header. What a router changes precedes the addresses. */
		pfq_pull(&c, h->network, 8);
		if (h->ethertype == PFQ_ETH_IP4) {
			header = pfq_raw64(pfq_at(&c, h->network)) ^ key->word[3] * h->proto;
			start = h->network + 12;
			fixed_end = start + 8;
		} else {
			header = pfq_load64(pfq_at(&c, h->network)) >> 8;
			start = h->network + 8;
			fixed_end = start + 32;
		}
		/* Padding is left out. */
		if (h->end >= fixed_end && h->end < end)
			end = h->end;
	}
	len = end - start;
	header = pfq_fold(header ^ key->word[2], len ^ key->word[3]);
	if (likely(end <= d->frame.head_len) && likely(len >= PFQ_DIGEST_BLOCK))
		digest->addrs = pfq_absorb_all(key, header, d->frame.head + start, len);
	else
		digest->addrs = pfq_absorb_pieces(key, header, d, start, len);
	digest->upper = 0;
}

#endif
