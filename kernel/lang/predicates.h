/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_PREDICATES_H
#define _PFQ_LANG_PREDICATES_H

#include "bpf.h"
#include "function.h"
#include "networks.h"
#include "voip.h"

PFQ_DEFINE(is_ip)
{
	return pfq_headers(m)->ethertype == PFQ_ETH_IP4;
}

PFQ_DEFINE(is_ip6)
{
	return pfq_headers(m)->ethertype == PFQ_ETH_IP6;
}

PFQ_DEFINE(is_arp)
{
	return pfq_headers(m)->ethertype == PFQ_ETH_ARP;
}

PFQ_DEFINE(is_tcp)
{
	return pfq_carries(pfq_headers(m), PFQ_IP_TCP);
}

PFQ_DEFINE(is_udp)
{
	return pfq_carries(pfq_headers(m), PFQ_IP_UDP);
}

PFQ_DEFINE(is_sctp)
{
	return pfq_carries(pfq_headers(m), PFQ_IP_SCTP);
}

PFQ_DEFINE(is_icmp)
{
	const struct pfq_headers *h = pfq_headers(m);

	return h->ethertype == PFQ_ETH_IP4 && pfq_carries(h, PFQ_IP_ICMP);
}

PFQ_DEFINE(is_icmp6)
{
	const struct pfq_headers *h = pfq_headers(m);

	return h->ethertype == PFQ_ETH_IP6 && pfq_carries(h, PFQ_IP_ICMP6);
}

PFQ_DEFINE(is_flow)
{
	const struct pfq_headers *h = pfq_headers(m);

	return pfq_carries(h, PFQ_IP_TCP) || pfq_carries(h, PFQ_IP_UDP) ||
	       pfq_carries(h, PFQ_IP_SCTP);
}

PFQ_DEFINE(is_l3_proto)
{
	const struct pfq_headers *h = pfq_headers(m);

	return h->has & PFQ_HAS_LINK && h->ethertype == insn->arg[0];
}

PFQ_DEFINE(is_l4_proto)
{
	return pfq_carries(pfq_headers(m), insn->arg[0]);
}

PFQ_DEFINE(has_port)
{
	return pfq_has_port(pfq_headers(m), insn->arg[0]);
}

PFQ_DEFINE(has_src_port)
{
	const struct pfq_headers *h = pfq_headers(m);

	return h->has & PFQ_HAS_PORTS && h->sport == insn->arg[0];
}

PFQ_DEFINE(has_dst_port)
{
	const struct pfq_headers *h = pfq_headers(m);

	return h->has & PFQ_HAS_PORTS && h->dport == insn->arg[0];
}

static bool in_network(const struct pfq_network *network, const struct pfq_headers *h,
		       const struct pfq_addr *addr)
{
	return pfq_network_has(network, network->prefix, h, addr);
}

PFQ_DEFINE(has_addr)
{
	const struct pfq_headers *h = pfq_headers(m);

	return in_network(PFQ_DATUM(0), h, &h->src) || in_network(PFQ_DATUM(0), h, &h->dst);
}

PFQ_DEFINE(has_src_addr)
{
	const struct pfq_headers *h = pfq_headers(m);

	return in_network(PFQ_DATUM(0), h, &h->src);
}

PFQ_DEFINE(has_dst_addr)
{
	const struct pfq_headers *h = pfq_headers(m);

	return in_network(PFQ_DATUM(0), h, &h->dst);
}

/* The filter's size is that of its datum, which the verifier has checked. */
static bool in_bloom(const struct pfq_context *context, const struct pfq_insn *insn,
		     const struct pfq_headers *h, const struct pfq_addr *addr)
{
	u32 len = pfq_datum_len(context->program, insn->arg[1]), bits = pfq_addr_bits(h);
	struct pfq_addr cut;
	unsigned int probe;

	if (!(h->has & PFQ_HAS_ADDRS))
		return false;
	cut = pfq_addr_cut(addr, bits, insn->arg[2]);
	for (probe = 0; probe < PFQ_BLOOM_PROBES; probe++)
		if (!pfq_bit_is_set(PFQ_DATUM(1), pfq_bloom_bit(&cut, bits, probe, len)))
			return false;
	return true;
}

PFQ_DEFINE(bloom)
{
	const struct pfq_headers *h = pfq_headers(m);

	return in_bloom(context, insn, h, &h->src) || in_bloom(context, insn, h, &h->dst);
}

PFQ_DEFINE(bloom_src)
{
	const struct pfq_headers *h = pfq_headers(m);

	return in_bloom(context, insn, h, &h->src);
}

PFQ_DEFINE(bloom_dst)
{
	const struct pfq_headers *h = pfq_headers(m);

	return in_bloom(context, insn, h, &h->dst);
}

PFQ_DEFINE(in_nets)
{
	const struct pfq_ranges *ranges = PFQ_DATUM(0);
	const struct pfq_headers *h = pfq_headers(m);

	if (!(h->has & PFQ_HAS_ADDRS))
		return false;
	if (h->ethertype == PFQ_ETH_IP6)
		return pfq_ranges_have_ip6(ranges, &h->src) || pfq_ranges_have_ip6(ranges, &h->dst);
	return pfq_ranges_have_ip4(ranges, h->src.low) || pfq_ranges_have_ip4(ranges, h->dst.low);
}

PFQ_DEFINE(has_vlan)
{
	return pfq_headers(m)->has & PFQ_HAS_VLAN;
}

static inline bool vid_is_known(const struct pfq_headers *h)
{
	return h->has & PFQ_HAS_VLAN || (h->has & (PFQ_HAS_LINK | PFQ_CUT_VLAN)) == PFQ_HAS_LINK;
}

PFQ_DEFINE(has_vid)
{
	const struct pfq_headers *h = pfq_headers(m);

	return vid_is_known(h) && pfq_vid(h) == insn->arg[0];
}

PFQ_DEFINE(vlan_id)
{
	const struct pfq_headers *h = pfq_headers(m);

	return vid_is_known(h) && pfq_bit_is_set(PFQ_DATUM(0), pfq_vid(h));
}

PFQ_DEFINE(is_frag)
{
	return pfq_headers(m)->has & PFQ_FRAGMENT;
}

PFQ_DEFINE(is_first_frag)
{
	return pfq_headers(m)->has & PFQ_FIRST_FRAGMENT;
}

PFQ_DEFINE(is_more_frag)
{
	return pfq_headers(m)->has & PFQ_LATER_FRAGMENT;
}

PFQ_DEFINE(is_broadcast)
{
	return pfq_macs(m, pfq_headers(m)).dst == 0xffffffffffffULL;
}

PFQ_DEFINE(is_multicast)
{
	return pfq_macs(m, pfq_headers(m)).dst >> 40 & 1;
}

PFQ_DEFINE(is_ip_broadcast)
{
	const struct pfq_headers *h = pfq_headers(m);

	return h->has & PFQ_HAS_ADDRS && h->ethertype == PFQ_ETH_IP4 && h->dst.low == U32_MAX;
}

PFQ_DEFINE(is_ip_multicast)
{
	const struct pfq_headers *h = pfq_headers(m);

	return h->has & PFQ_HAS_ADDRS &&
	       (h->ethertype == PFQ_ETH_IP4 ? h->dst.low >> 28 == 0xe : h->dst.high >> 56 == 0xff);
}

PFQ_DEFINE(is_incoming_host)
{
	return pfq_frame_arrival(m->parser.frame).for_host;
}

PFQ_DEFINE(is_outgoing)
{
	return pfq_frame_arrival(m->parser.frame).outgoing;
}

PFQ_DEFINE(is_tunnel)
{
	return pfq_parser_descend(&m->parser, m->layer);
}

PFQ_DEFINE(is_sip)
{
	return pfq_parser_voip(&m->parser, pfq_headers(m)) == PFQ_VOIP_SIP;
}

PFQ_DEFINE(is_rtp)
{
	return pfq_parser_voip(&m->parser, pfq_headers(m)) == PFQ_VOIP_RTP;
}

PFQ_DEFINE(is_rtcp)
{
	return pfq_parser_voip(&m->parser, pfq_headers(m)) == PFQ_VOIP_RTCP;
}

PFQ_DEFINE(is_voip)
{
	return pfq_parser_voip(&m->parser, pfq_headers(m)) != PFQ_VOIP_NONE;
}

PFQ_DEFINE(is_gtp)
{
	return pfq_parser_gtp(&m->parser, pfq_headers(m)) != PFQ_GTP_NONE;
}

PFQ_DEFINE(is_gtp_cp)
{
	return pfq_parser_gtp(&m->parser, pfq_headers(m)) == PFQ_GTP_CONTROL;
}

PFQ_DEFINE(is_gtp_up)
{
	return pfq_parser_gtp(&m->parser, pfq_headers(m)) == PFQ_GTP_USER;
}

PFQ_DEFINE(has_mark)
{
	return m->verdict.labels.mark == insn->arg[0];
}

PFQ_DEFINE(has_state)
{
	return m->verdict.labels.state == insn->arg[0];
}

PFQ_DEFINE(matches)
{
	return pfq_bpf_run(PFQ_DATUM(0), m->parser.frame);
}

#endif
