/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A descriptor is all that the engine knows of one packet. A batch is an array of at most 64, so
 * a set of its packets is a mask, in which bit n stands for descriptor n.
 */
#ifndef _PFQ_LANG_PACKET_DESC_H
#define _PFQ_LANG_PACKET_DESC_H

#include "lang/packet/headers.h"

#define PFQ_BATCH_MAX		64
#define PFQ_MAX_TUNNELS		8	/* one inside another */
#define PFQ_MAX_PEEK		40	/* bytes that can be looked at in one piece */

enum pfq_route {
	PFQ_ROUTE_NONE,		/* not steered: every member, but only one of each team */
	PFQ_ROUTE_ALL,		/* every member of the class */
	PFQ_ROUTE_HASH,		/* the one that @hash picks */
	PFQ_ROUTE_DOUBLE,	/* that one, and the one that @other picks */
	PFQ_ROUTE_NTH,		/* number @other, in the order of their indices */
	PFQ_ROUTE_TURN,		/* the next in turn */
};

/* What the reader is told: the end of struct pfq_packet. */
union pfq_labels {
	struct {
		u32 mark;
		u32 state;
		u32 hash;
		u16 group;
		u8 class_id;
		u8 reserved;
	};
	u64 words[2];
};

/* What a program has decided so far. */
struct pfq_verdict {
	union pfq_labels labels;
	u32 route;		/* enum pfq_route */
	u32 other;
	u32 snap;		/* the most bytes to deliver */
};

/* What most packets use is at the two ends, so it shares cache lines with the neighbours'. */
struct pfq_desc {
	/* The parser fills these once, for all groups. */
	struct pfq_headers layers[1 + PFQ_MAX_TUNNELS];
	u8 bounce[PFQ_MAX_PEEK];
	u16 crc;
	u32 datagrams;		/* only set in a fragment: a bit for the id in each such layer */
	const struct pfq_headers *innermost;	/* only set in a tunnel */

	struct pfq_frame frame;

	/* These belong to the group that is running. */
	struct pfq_verdict verdict;
	u64 value;				/* of the last property */
	const struct pfq_headers *h;		/* the layer that functions look at */
};

/* The first @count packets, from 1 to 64. */
static inline u64 pfq_packets_upto(unsigned int count)
{
	return U64_MAX >> (PFQ_BATCH_MAX - count);
}

/* Sets @i to each packet of a mask, in order of arrival. */
#define pfq_for_each_packet(i, packets) \
	for (u64 __left = (packets); __left && ((i) = pfq_ffs(__left), true); __left &= __left - 1)

/*
 * A window on a frame, for reading it from front to back. As with pskb_may_pull(), bytes may be
 * read, at @base plus their offset, once they have been pulled. A pull ends the right to read
 * what lies before it.
 */
struct pfq_cursor {
	uintptr_t base;
	size_t limit;
	struct pfq_desc *desc;
};

static inline struct pfq_cursor pfq_cursor_of(struct pfq_desc *d)
{
	struct pfq_cursor cursor = { (uintptr_t)d->frame.head, d->frame.head_len, d };

	return cursor;
}

/* For pfq_pull(): copies the range to the bounce buffer, and returns the new base or else 0. */
__cold uintptr_t pfq_gather(struct pfq_desc *d, u64 offset, u32 len);

/* False if the frame stops short of the range, of at most PFQ_MAX_PEEK bytes. */
static __always_inline bool pfq_pull(struct pfq_cursor *c, size_t offset, size_t len)
{
	uintptr_t base;

	if (likely(offset + len <= c->limit))
		return true;
	base = pfq_gather(c->desc, offset, len);
	if (!base)
		return false;
	c->base = base;
	c->limit = offset + len;
	return true;
}

static inline const u8 *pfq_at(const struct pfq_cursor *c, size_t offset)
{
	return (const u8 *)(c->base + offset);
}

/* Points @bytes at a range of the frame until the next peek, unless the frame stops short of it. */
static __always_inline bool pfq_peek(struct pfq_desc *d, size_t offset, size_t len,
				     const u8 **bytes)
{
	struct pfq_cursor c = pfq_cursor_of(d);

	if (!pfq_pull(&c, offset, len))
		return false;
	*bytes = pfq_at(&c, offset);
	return true;
}

/* As pfq_peek(), from the transport header. What follows the IP packet is only padding. */
static inline bool pfq_peek_transport(struct pfq_desc *d, const struct pfq_headers *h,
				      size_t offset, size_t len, const u8 **bytes)
{
	offset += h->transport;
	return offset + len <= h->end && pfq_peek(d, offset, len, bytes);
}

struct pfq_macs {
	u64 dst, src;
};

/* Zeros for a frame too short to have them. */
static inline struct pfq_macs pfq_macs_of(struct pfq_desc *d, const struct pfq_headers *h)
{
	struct pfq_macs macs = { 0, 0 };
	const u8 *bytes;

	if (h->has & PFQ_HAS_LINK && pfq_peek(d, h->link, 12, &bytes)) {
		macs.dst = pfq_load48(bytes);
		macs.src = pfq_load48(bytes + 6);
	}
	return macs;
}

/* The type and code of ICMP in either family, or -1. */
static inline int pfq_icmp_of(struct pfq_desc *d, const struct pfq_headers *h)
{
	const u8 *icmp;

	if (!pfq_carries_icmp(h) || h->has & PFQ_LATER_FRAGMENT ||
	    !pfq_peek_transport(d, h, 0, 2, &icmp))
		return -1;
	return pfq_load16(icmp);
}

#endif
