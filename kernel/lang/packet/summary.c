// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A packet in a line, for log_packet. */
#include "lang/packet/headers.h"

#define ENDPOINT_SIZE	48

static void print_endpoint(char out[ENDPOINT_SIZE], const struct pfq_headers *h, enum pfq_side side)
{
	struct pfq_addr addr = pfq_addr_of(h, side);
	bool ip4 = h->ethertype == PFQ_ETH_IP4;
	unsigned int i, len = 0;

	for (i = 0; ip4 && i < 4; i++)
		len += snprintf(out + len, ENDPOINT_SIZE - len, i ? ".%u" : "%u",
				(u8)(addr.low >> (24 - 8 * i)));
	for (i = 0; !ip4 && i < 8; i++)
		len += snprintf(out + len, ENDPOINT_SIZE - len, i ? ":%x" : "%x",
				(u16)((i < 4 ? addr.high : addr.low) >> (48 - 16 * (i % 4))));
	if (h->has & PFQ_HAS_PORTS)
		snprintf(out + len, ENDPOINT_SIZE - len, ".%u", pfq_port_of(h, side));
}

const char *pfq_headers_summary(const struct pfq_headers *h, u32 len, char out[PFQ_SUMMARY_SIZE])
{
	char src[ENDPOINT_SIZE], dst[ENDPOINT_SIZE];

	if (!(h->has & PFQ_HAS_PROTO)) {
		snprintf(out, PFQ_SUMMARY_SIZE, "EtherType 0x%04x, %u bytes", h->ethertype, len);
		return out;
	}
	print_endpoint(src, h, PFQ_SRC);
	print_endpoint(dst, h, PFQ_DST);
	snprintf(out, PFQ_SUMMARY_SIZE, "%s > %s, protocol %u, %u bytes", src, dst, h->proto, len);
	return out;
}
