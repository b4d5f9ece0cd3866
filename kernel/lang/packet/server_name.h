/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Finds the server name in a TLS ClientHello (RFC 8446 and 6066), or the Host of an HTTP/1 request
 * (RFC 9112). It takes the stream in pieces of any size, and keeps only the name.
 */
#ifndef _PFQ_LANG_PACKET_SERVER_NAME_H
#define _PFQ_LANG_PACKET_SERVER_NAME_H

#include "compat/freestanding.h"

#define PFQ_TLS_HANDSHAKE	22
#define PFQ_MAX_HELLO		131072

struct pfq_name_parser {
	u64 field;		/* the bytes of it so far */
	u32 sequence;		/* for the caller: that of the next byte, in TCP */
	u32 left;		/* of the hello, or that the request may still have */
	u32 skip;		/* bytes before the next field */
	u16 record_left;	/* of the TLS record; while its header is read, of that length */
	u8 record_header;	/* how much of it has been read */
	u8 state;
	u8 missing;		/* bytes of the field */
	u8 len;
	char name[PFQ_MAX_NAME + 1];	/* in lower case; there is room for a final dot */
};

enum pfq_name_result {
	PFQ_NAME_NONE,
	PFQ_NAME_UNFINISHED,
	PFQ_NAME_FOUND,		/* in @name and @len, with no final dot and no NUL */
};

static inline bool pfq_name_may_follow(u8 first)
{
	return first == PFQ_TLS_HANDSHAKE || (first >= 'A' && first <= 'Z');
}

/* For a stream that will begin with that byte. */
void pfq_name_start(struct pfq_name_parser *parser, u8 first);

/* May be called again for as long as the result is PFQ_NAME_UNFINISHED. */
enum pfq_name_result pfq_name_parse(struct pfq_name_parser *parser, const u8 *at, size_t len);

#endif
