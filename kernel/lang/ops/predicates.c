// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The functions that test a packet. */
#include "lang/ops/machine.h"
#include "lang/packet/bpf.h"
#include "lang/packet/gtp.h"
#include "lang/packet/networks.h"
#include "lang/packet/voip.h"

PFQ_DEFINE(is_ip)
{
	return h->ethertype == PFQ_ETH_IP4;
}

PFQ_DEFINE(is_ip6)
{
	return h->ethertype == PFQ_ETH_IP6;
}

PFQ_DEFINE(is_arp)
{
	return h->ethertype == PFQ_ETH_ARP;
}

PFQ_DEFINE(is_tcp)
{
	return pfq_carries(h, PFQ_IP_TCP);
}

PFQ_DEFINE(is_udp)
{
	return pfq_carries(h, PFQ_IP_UDP);
}

PFQ_DEFINE(is_sctp)
{
	return pfq_carries(h, PFQ_IP_SCTP);
}

PFQ_DEFINE(is_icmp)
{
	return h->ethertype == PFQ_ETH_IP4 && pfq_carries(h, PFQ_IP_ICMP);
}

PFQ_DEFINE(is_icmp6)
{
	return h->ethertype == PFQ_ETH_IP6 && pfq_carries(h, PFQ_IP_ICMP6);
}

PFQ_DEFINE(is_flow)
{
	return pfq_carries(h, PFQ_IP_TCP) || pfq_carries(h, PFQ_IP_UDP) ||
	       pfq_carries(h, PFQ_IP_SCTP);
}

PFQ_DEFINE(is_l3_proto)
{
	return h->has & PFQ_HAS_LINK && h->ethertype == insn->arg[0];
}

PFQ_DEFINE(is_l4_proto)
{
	return pfq_carries(h, insn->arg[0]);
}

PFQ_DEFINE(has_port)
{
	return pfq_has_port(h, insn->arg[0]);
}

PFQ_DEFINE(has_src_port)
{
	return h->has & PFQ_HAS_PORTS && pfq_port_of(h, PFQ_SRC) == insn->arg[0];
}

PFQ_DEFINE(has_dst_port)
{
	return h->has & PFQ_HAS_PORTS && pfq_port_of(h, PFQ_DST) == insn->arg[0];
}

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

PFQ_DEFINE(in_nets)
{
	struct pfq_addr src = pfq_addr_of(h, PFQ_SRC), dst = pfq_addr_of(h, PFQ_DST);
	const struct pfq_ranges *ranges = PFQ_DATUM(0);
	if (!(h->has & PFQ_HAS_ADDRS))
		return false;
	if (h->ethertype == PFQ_ETH_IP6)
		return pfq_ranges_have_ip6(ranges, &src) || pfq_ranges_have_ip6(ranges, &dst);
	return pfq_ranges_have_ip4(ranges, src.low) || pfq_ranges_have_ip4(ranges, dst.low);
}

PFQ_DEFINE(has_vlan)
{
	return h->has & PFQ_HAS_VLAN;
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

PFQ_DEFINE(is_frag)
{
	return h->has & PFQ_FRAGMENT;
}

PFQ_DEFINE(is_first_frag)
{
	return h->has & PFQ_FIRST_FRAGMENT;
}

PFQ_DEFINE(is_more_frag)
{
	return h->has & PFQ_LATER_FRAGMENT;
}

PFQ_DEFINE(is_broadcast)
{
	return pfq_macs_of(d, h).dst == 0xffffffffffffULL;
}

PFQ_DEFINE(is_multicast)
{
	return pfq_macs_of(d, h).dst >> 40 & 1;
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

PFQ_DEFINE(is_incoming_host)
{
	return pfq_frame_arrival(&d->frame).for_host;
}

PFQ_DEFINE(is_outgoing)
{
	return pfq_frame_arrival(&d->frame).outgoing;
}

PFQ_DEFINE(is_tunnel)
{
	return pfq_is_tunnel(m, d);
}

PFQ_DEFINE(is_sip)
{
	return pfq_voip_kind(d, h) == PFQ_VOIP_SIP;
}

PFQ_DEFINE(is_rtp)
{
	return pfq_voip_kind(d, h) == PFQ_VOIP_RTP;
}

PFQ_DEFINE(is_rtcp)
{
	return pfq_voip_kind(d, h) == PFQ_VOIP_RTCP;
}

PFQ_DEFINE(is_voip)
{
	return pfq_voip_kind(d, h) != PFQ_VOIP_NONE;
}

PFQ_DEFINE(is_gtp)
{
	return pfq_gtp_plane(d, h) != PFQ_GTP_NONE;
}

PFQ_DEFINE(is_gtp_cp)
{
	return pfq_gtp_plane(d, h) == PFQ_GTP_CONTROL;
}

PFQ_DEFINE(is_gtp_up)
{
	return pfq_gtp_plane(d, h) == PFQ_GTP_USER;
}

PFQ_DEFINE(has_mark)
{
	return d->verdict.labels.mark == insn->arg[0];
}

PFQ_DEFINE(has_state)
{
	return d->verdict.labels.state == insn->arg[0];
}

PFQ_DEFINE_BATCH(matches)
{
	return pfq_bpf_run(PFQ_DATUM(0), m->descs, packets, &m->cuts);
}
