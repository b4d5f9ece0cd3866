/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The kernel's side of the queue protocol in <linux/pfq.h>. It is freestanding,
 * so that tests can run it against the library's side on real cores.
 *
 * The only thing ever read from the shared memory is @head, and whatever that
 * holds, a claim lies within one half. Nothing here loops or waits.
 */
#ifndef _PFQ_BASE_RING_H
#define _PFQ_BASE_RING_H

#include "compat/freestanding.h"

#define PFQ_HUGE_PAGE	(2UL << 20)

struct pfq_ring {
	struct pfq_rx_control *control;
	u8 *halves;
	u64 half_size;
	u8 *const *huge_pages;	/* another address for each PFQ_HUGE_PAGE of it, or NULL */
};

struct pfq_claim {
	u8 *start;
	u64 room;	/* bytes that may be written at @start */
	u64 size;	/* bytes that were asked for */
	u64 offset;
	struct pfq_rx_half *half;
};

static inline void pfq_ring_init(struct pfq_ring *ring, void *memory, u64 size)
{
	ring->control = (struct pfq_rx_control *)memory;
	ring->halves = (u8 *)memory + PFQ_RX_DATA;
	ring->half_size = (size - PFQ_RX_DATA) / 2;
	ring->huge_pages = NULL;
	memset(ring->control, 0, sizeof(*ring->control));
}

static inline u64 pfq_ring_fill(const struct pfq_ring *ring)
{
	return READ_ONCE(ring->control->head) & PFQ_RX_FILL_MASK;
}

/* The same bytes at an address that costs fewer TLB misses, unless they span two huge pages. */
static inline u8 *pfq_ring_in_huge_page(const struct pfq_ring *ring, u8 *start, u64 size)
{
	u64 offset = start - (u8 *)ring->control, within = offset % PFQ_HUGE_PAGE;

	if (within + size > PFQ_HUGE_PAGE)
		return start;
	return ring->huge_pages[offset / PFQ_HUGE_PAGE] + within;
}

/* If this succeeds, pfq_ring_commit() must follow, even with nothing written. */
static inline bool pfq_ring_claim(const struct pfq_ring *ring, u64 size, struct pfq_claim *claim)
{
	unsigned int half;
	u64 head;

	/* Leave a full half alone, or a stopped reader's fill would grow without end. */
	if (pfq_ring_fill(ring) > ring->half_size)
		return false;

	/*
	 * Fully ordered. It pairs with the reader's exchange, so our writes follow
	 * its last reads of the half, and with the barrier in pfq_socket_poll().
	 */
	head = atomic64_fetch_add(size, (atomic64_t *)&ring->control->head);
	half = head >> PFQ_RX_HALF_SHIFT;
	claim->half = &ring->control->half[half];
	claim->offset = head & PFQ_RX_FILL_MASK;
	claim->size = size;
	claim->start = ring->halves + half * ring->half_size;
	if (likely(claim->offset + size <= ring->half_size)) {
		claim->room = size;
		claim->start += claim->offset;
		if (ring->huge_pages)
			claim->start = pfq_ring_in_huge_page(ring, claim->start, size);
	} else {
		claim->room = ring->half_size - min(claim->offset, ring->half_size);
		claim->start += ring->half_size - claim->room;
	}
	return true;
}

static inline void pfq_ring_commit(const struct pfq_ring *ring, const struct pfq_claim *claim,
				   u64 written, u64 records)
{
	if (claim->size > claim->room && claim->offset <= ring->half_size)
		WRITE_ONCE(claim->half->end, claim->offset + written);

	/* Pairs with the reader's acquire: it sees the records and @end. */
	atomic64_fetch_add_release(records << PFQ_RX_COUNT_SHIFT | claim->size,
				   (atomic64_t *)&claim->half->done);
}

#endif
