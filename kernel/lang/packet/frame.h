/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_PACKET_FRAME_H
#define _PFQ_LANG_PACKET_FRAME_H

#include "compat/freestanding.h"

/* A packet as the engine sees it: the bytes of the wire, from the Ethernet header on. */
struct pfq_frame {
	const u8 *head;		/* the first @head_len bytes, in one piece */
	void *owner;		/* what holds the rest */
	u32 caplen;		/* bytes that can be read */
	u32 len;		/* bytes on the wire */
	u32 head_len;
	bool is_xdp;		/* in the module: @owner is not an skb */
};

/* How a frame came. */
struct pfq_arrival {
	u32 nic_hash;		/* or 0 */
	u32 ifindex;
	u16 queue;
	bool for_host;
	bool outgoing;
	bool cooked;		/* its Ethernet header only stands in for another */
	bool keeps_tag;		/* Linux would show a packet socket any VLAN tag in its place */
};

/* Whoever makes frames supplies these three. The range is past the head and within @caplen. */
void pfq_frame_copy_tail(const struct pfq_frame *frame, u32 offset, u8 *to, u32 len);
struct pfq_arrival pfq_frame_arrival(const struct pfq_frame *frame);

struct pfq_headers;

/* Logs the text or, if that is NULL, the headers. */
void pfq_frame_log(const struct pfq_frame *frame, u16 group, const char *text,
		   const struct pfq_headers *headers);

/* The range must be within @caplen. */
void pfq_frame_copy(const struct pfq_frame *frame, u32 offset, u8 *to, u32 len);

#define PFQ_COPY_BLOCK	32
#define PFQ_COPY_INLINE	256	/* above this, a string instruction repays its start-up */

/* A word at a time, which compilers address from the two pointers with no arithmetic. */
static __always_inline void pfq_copy_block(u8 *to, const u8 *from)
{
	__builtin_memcpy(to, from, 8);
	__builtin_memcpy(to + 8, from + 8, 8);
	__builtin_memcpy(to + 16, from + 16, 8);
	__builtin_memcpy(to + 24, from + 24, 8);
}

static inline bool pfq_is_short(size_t len)
{
	return len - (PFQ_COPY_BLOCK + 1) < PFQ_COPY_INLINE - PFQ_COPY_BLOCK;
}

/* Only if pfq_is_short(). The first block overlaps the next, so no length needs a byte loop. */
static __always_inline void pfq_copy_short(u8 *to, const u8 *from, size_t len)
{
	/* The offset of the byte before each block, so that the loop tests only a sign. */
	long before = len - (PFQ_COPY_BLOCK + 1);

	do {
		pfq_copy_block(to + 1 + before, from + 1 + before);
		before -= PFQ_COPY_BLOCK;
	} while (before >= 0);
	pfq_copy_block(to, from);
}

/* As memcpy(). */
static __always_inline void pfq_copy(u8 *to, const u8 *from, size_t len)
{
	if (likely(pfq_is_short(len)))
		pfq_copy_short(to, from, len);
	else
		pfq_memcpy(to, from, len);
}

static inline __be16 pfq_raw16(const u8 *at)
{
	__be16 value;

	__builtin_memcpy(&value, at, sizeof(value));
	return value;
}

static inline u16 pfq_load16(const u8 *at)
{
	return be16_to_cpu(pfq_raw16(at));
}

static inline __be32 pfq_raw32(const u8 *at)
{
	__be32 value;

	__builtin_memcpy(&value, at, sizeof(value));
	return value;
}

static inline u32 pfq_load32(const u8 *at)
{
	return be32_to_cpu(pfq_raw32(at));
}

static inline u64 pfq_load48(const u8 *at)
{
	return (u64)pfq_load16(at) << 32 | pfq_load32(at + 2);
}

static inline u64 pfq_load64(const u8 *at)
{
	__be64 value;

	__builtin_memcpy(&value, at, sizeof(value));
	return be64_to_cpu(value);
}

#endif
