/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_PREDICATES_H
#define _PFQ_LANG_PREDICATES_H

#include "function.h"

static inline bool carries(const struct pfq_headers *h, u8 proto)
{
	return h->has & PFQ_HAS_PROTO && h->proto == proto;
}

PFQ_DEFINE(is_ip)
{
	return pfq_headers(m)->ethertype == PFQ_ETH_IP4;
}

PFQ_DEFINE(is_ip6)
{
	return pfq_headers(m)->ethertype == PFQ_ETH_IP6;
}

PFQ_DEFINE(is_tcp)
{
	return carries(pfq_headers(m), PFQ_IP_TCP);
}

PFQ_DEFINE(is_udp)
{
	return carries(pfq_headers(m), PFQ_IP_UDP);
}

PFQ_DEFINE(has_port)
{
	const struct pfq_headers *h = pfq_headers(m);

	return h->has & PFQ_HAS_PORTS && (h->sport == insn->arg[0] || h->dport == insn->arg[0]);
}

#endif
