// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The functions that test a packet. */
#include "lang/ops/machine.h"
#include "lang/packet/bpf.h"
#include "lang/packet/gtp.h"
#include "lang/packet/networks.h"
#include "lang/packet/voip.h"

/* Defines a predicate that is a single expression. */
#define PREDICATE(name, holds)	PFQ_DEFINE(name) { return holds; }

PREDICATE(is_ip, h->ethertype == PFQ_ETH_IP4)
PREDICATE(is_ip6, h->ethertype == PFQ_ETH_IP6)
PREDICATE(is_arp, h->ethertype == PFQ_ETH_ARP)
PREDICATE(is_tcp, pfq_carries(h, PFQ_IP_TCP))
PREDICATE(is_udp, pfq_carries(h, PFQ_IP_UDP))
PREDICATE(is_sctp, pfq_carries(h, PFQ_IP_SCTP))
PREDICATE(is_icmp, h->ethertype == PFQ_ETH_IP4 && pfq_carries(h, PFQ_IP_ICMP))
PREDICATE(is_icmp6, h->ethertype == PFQ_ETH_IP6 && pfq_carries(h, PFQ_IP_ICMP6))
PREDICATE(is_flow, h->has & PFQ_HAS_PROTO && pfq_proto_has_ports(h->proto))
PREDICATE(is_l3_proto, h->has & PFQ_HAS_LINK && h->ethertype == insn->arg[0])
PREDICATE(is_l4_proto, pfq_carries(h, insn->arg[0]))
PREDICATE(has_port, pfq_has_port(h, insn->arg[0]))
PREDICATE(has_src_port, h->has & PFQ_KNOWS_PORTS && pfq_port_of(h, PFQ_SRC) == insn->arg[0])
PREDICATE(has_dst_port, h->has & PFQ_KNOWS_PORTS && pfq_port_of(h, PFQ_DST) == insn->arg[0])
PREDICATE(has_vlan, h->has & PFQ_HAS_VLAN)
PREDICATE(is_frag, h->has & PFQ_FRAGMENT)
PREDICATE(is_first_frag, h->has & PFQ_FIRST_FRAGMENT)
PREDICATE(is_more_frag, h->has & PFQ_LATER_FRAGMENT)
PREDICATE(is_broadcast, pfq_macs_of(d, h).dst == 0xffffffffffffULL)
PREDICATE(is_multicast, pfq_macs_of(d, h).dst >> 40 & 1)
PREDICATE(is_incoming_host, pfq_frame_arrival(&d->frame).for_host)
PREDICATE(is_outgoing, pfq_frame_arrival(&d->frame).outgoing)
PREDICATE(is_tunnel, pfq_is_tunnel(m, d))
PREDICATE(is_sip, pfq_voip_kind(d, h) == PFQ_VOIP_SIP)
PREDICATE(is_rtp, pfq_voip_kind(d, h) == PFQ_VOIP_RTP)
PREDICATE(is_rtcp, pfq_voip_kind(d, h) == PFQ_VOIP_RTCP)
PREDICATE(is_voip, pfq_voip_kind(d, h) != PFQ_VOIP_NONE)
PREDICATE(is_gtp, pfq_gtp_plane(d, h) != PFQ_GTP_NONE)
PREDICATE(is_gtp_cp, pfq_gtp_plane(d, h) == PFQ_GTP_CONTROL)
PREDICATE(is_gtp_up, pfq_gtp_plane(d, h) == PFQ_GTP_USER)
PREDICATE(has_mark, d->verdict.labels.mark == insn->arg[0])
PREDICATE(has_state, d->verdict.labels.state == insn->arg[0])

static bool in_network(const struct pfq_network *network, const struct pfq_headers *h,
		       enum pfq_side side)
{
	return pfq_network_has(network, network->prefix, h, side);
}

PFQ_DEFINE(has_addr)
{
	return in_network(PFQ_DATUM(0), h, PFQ_SRC) || in_network(PFQ_DATUM(0), h, PFQ_DST);
}

PFQ_DEFINE(has_src_addr)
{
	return in_network(PFQ_DATUM(0), h, PFQ_SRC);
}

PFQ_DEFINE(has_dst_addr)
{
	return in_network(PFQ_DATUM(0), h, PFQ_DST);
}

/* The filter's size is that of its datum, which the verifier has checked. */
static bool in_bloom(const struct pfq_machine *m, const struct pfq_insn *insn,
		     const struct pfq_headers *h, enum pfq_side side)
{
	u32 len = pfq_datum_len(m->program, insn->arg[1]), bits = pfq_addr_bits(h);
	struct pfq_addr addr = pfq_addr_of(h, side), cut;
	unsigned int probe;

	if (!(h->has & PFQ_HAS_ADDRS))
		return false;
	cut = pfq_addr_cut(&addr, bits, insn->arg[2]);
	for (probe = 0; probe < PFQ_BLOOM_PROBES; probe++)
		if (!pfq_bit_is_set(PFQ_DATUM(1), pfq_bloom_bit(&cut, bits, probe, len)))
			return false;
	return true;
}

PFQ_DEFINE(bloom)
{
	return in_bloom(m, insn, h, PFQ_SRC) || in_bloom(m, insn, h, PFQ_DST);
}

PFQ_DEFINE(bloom_src)
{
	return in_bloom(m, insn, h, PFQ_SRC);
}

PFQ_DEFINE(bloom_dst)
{
	return in_bloom(m, insn, h, PFQ_DST);
}

static inline bool in_ranges(const struct pfq_ranges *ranges, const struct pfq_headers *h,
			     enum pfq_side side)
{
	struct pfq_addr addr = pfq_addr_of(h, side);

	if (h->ethertype == PFQ_ETH_IP6)
		return pfq_ranges_have_ip6(pfq_ranges_ip6(ranges), 0, ranges->nr_ip6, &addr);
	return pfq_ranges_have_ip4(pfq_ranges_ip4(ranges), 0, ranges->nr_ip4, addr.low);
}

PFQ_DEFINE(in_nets)
{
	return h->has & PFQ_HAS_ADDRS &&
	       (in_ranges(PFQ_DATUM(0), h, PFQ_SRC) || in_ranges(PFQ_DATUM(0), h, PFQ_DST));
}

static inline bool vid_is_known(const struct pfq_headers *h)
{
	return h->has & PFQ_HAS_VLAN || (h->has & (PFQ_HAS_LINK | PFQ_CUT_VLAN)) == PFQ_HAS_LINK;
}

PFQ_DEFINE(has_vid)
{
	return vid_is_known(h) && pfq_vid(h) == insn->arg[0];
}

PFQ_DEFINE(vlan_id)
{
	return vid_is_known(h) && pfq_bit_is_set(PFQ_DATUM(0), pfq_vid(h));
}

PFQ_DEFINE(is_ip_broadcast)
{
	return h->has & PFQ_HAS_ADDRS && h->ethertype == PFQ_ETH_IP4 &&
	       pfq_addr_of(h, PFQ_DST).low == U32_MAX;
}

PFQ_DEFINE(is_ip_multicast)
{
	struct pfq_addr dst = pfq_addr_of(h, PFQ_DST);

	return h->has & PFQ_HAS_ADDRS &&
	       (h->ethertype == PFQ_ETH_IP4 ? dst.low >> 28 == 0xe : dst.high >> 56 == 0xff);
}

PFQ_DEFINE_BATCH(matches)
{
	return pfq_bpf_run(PFQ_DATUM(0), false, m->descs, packets, &m->cuts);
}
