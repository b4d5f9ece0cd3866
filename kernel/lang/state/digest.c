// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lang/state/digest.h"

#define PIECE	(16 * PFQ_DIGEST_BLOCK)

u64 pfq_absorb_pieces(const struct pfq_key *key, u64 state, struct pfq_desc *d, size_t at,
		      size_t len)
{
	u8 piece[PIECE + PFQ_DIGEST_BLOCK] = { 0 };

	for (; len > sizeof(piece); at += PIECE, len -= PIECE) {
		pfq_frame_copy(&d->frame, at, piece, PIECE);
		state = pfq_absorb_all(key, state, piece, PIECE);
	}
	pfq_frame_copy(&d->frame, at, piece, len);
	return pfq_absorb_all(key, state, piece, len < PFQ_DIGEST_BLOCK ? PFQ_DIGEST_BLOCK : len);
}
