/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the parser leaves of the transport header, for the functions that need more than ports. */
#ifndef _PFQ_LANG_PACKET_TRANSPORT_H
#define _PFQ_LANG_PACKET_TRANSPORT_H

#include "lang/packet/desc.h"

enum {
	PFQ_TCP_FIN = 0x01,
	PFQ_TCP_SYN = 0x02,
	PFQ_TCP_RST = 0x04,
	PFQ_TCP_ACK = 0x10,
};

/* Offsets in TCP's header. */
enum {
	PFQ_TCP_SEQUENCE = 4,
	PFQ_TCP_ACKNOWLEDGED = 8,
	PFQ_TCP_WORDS = 12,
	PFQ_TCP_FLAGS = 13,
};

/* As pfq_peek(), for a TCP header up to its flags. False for any other packet. */
static __always_inline bool pfq_peek_tcp(struct pfq_desc *d, const struct pfq_headers *h,
					 const u8 **tcp)
{
	return h->proto == PFQ_IP_TCP && h->has & PFQ_HAS_PORTS &&
	       pfq_peek_transport(d, h, 0, PFQ_TCP_FLAGS + 1, tcp);
}

static inline size_t pfq_tcp_header_len(const u8 *tcp)
{
	return (tcp[PFQ_TCP_WORDS] >> 4) * 4UL;
}

/* How much of the IP packet on the wire follows so many bytes of transport header. */
static inline size_t pfq_bytes_after(const struct pfq_desc *d, const struct pfq_headers *h,
				     size_t header)
{
	size_t start = h->transport + header, end = min_t(size_t, h->end, d->frame.len);

	return start < end ? end - start : 0;
}

/* False if the packet is not IP, or is cut short of what would tell. */
static inline bool pfq_payload_len(struct pfq_desc *d, const struct pfq_headers *h, u64 *len)
{
	size_t header = 0;
	const u8 *tcp;

	if (!(h->has & PFQ_HAS_PROTO))
		return false;
	if (pfq_peek_tcp(d, h, &tcp))
		header = pfq_tcp_header_len(tcp);
	else if (h->has & PFQ_LATER_FRAGMENT)
		header = 0;
	else if (h->proto == PFQ_IP_TCP)
		return false;
	else if (h->proto == PFQ_IP_UDP || pfq_carries_icmp(h))
		header = 8;
	else if (h->proto == PFQ_IP_SCTP)
		header = 12;
	*len = pfq_bytes_after(d, h, header);
	return true;
}

#endif
