/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An encapsulation is one function, which is given the offset of its header and says only what that
 * carries and where, and one row in a table here. The parser does the rest, so anything can be
 * inside anything. It has the commonest inline, and finds the others in encap.c and tunnel.c.
 * Whoever expands a table defines ROW.
 */
#ifndef _PFQ_LANG_PACKET_ENCAP_H
#define _PFQ_LANG_PACKET_ENCAP_H

#include "lang/packet/desc.h"

#define PFQ_MAX_TAGS		16	/* encapsulations looked through before one packet */
#define PFQ_MAX_EXTENSIONS	16	/* of IPv6, GTP or TZSP */

enum {
	PFQ_ETH_VLAN = 0x8100,
	PFQ_ETH_WIFI = 0x8200,		/* 802.11, as Aruba's GRE numbers it */
	PFQ_ETH_PPP = 0x880b,
	PFQ_ETH_MPLS = 0x8847,
	PFQ_ETH_MPLS_MULTICAST = 0x8848,
	PFQ_ETH_LLC = 0x8870,
	PFQ_ETH_QINQ = 0x88a8,
	PFQ_ETH_NSH = 0x894f,
	PFQ_ETH_OLD_QINQ = 0x9100,
};

/* These are always looked through, as MPLS is: ROW(EtherType, function, name). */
#define PFQ_LINK_ENCAPS						\
	ROW(PFQ_ETH_BRIDGED, in_ethernet, "Ethernet")		\
	ROW(PFQ_ETH_VLAN, in_vlan, "VLAN")			\
	ROW(PFQ_ETH_QINQ, in_vlan, "VLAN")			\
	ROW(PFQ_ETH_OLD_QINQ, in_vlan, "VLAN")			\
	ROW(0x8926, in_vntag, "VN-Tag")				\
	ROW(0x8909, in_cisco_tag, "Cisco metadata")		\
	ROW(0x8988, in_cisco_tag, "Cisco time tag")		\
	ROW(0x8903, in_fabricpath, "FabricPath")		\
	ROW(0x88e7, in_pbb, "PBB")				\
	ROW(PFQ_ETH_LLC, in_llc, "LLC/SNAP")			\
	ROW(PFQ_ETH_NSH, in_nsh, "NSH")				\
	ROW(0x8864, in_pppoe, "PPPoE")				\
	ROW(PFQ_ETH_PPP, in_ppp, "PPP")				\
	ROW(PFQ_ETH_WIFI, in_wifi, "802.11")

/* The tunnels that `inner` enters: ROW(IP protocol, function, name). */
#define PFQ_IP_TUNNELS						\
	ROW(4, pfq_in_ipip, "IP in IP")				\
	ROW(41, pfq_in_6in4, "IP in IP")			\
	ROW(47, pfq_in_gre, "GRE")				\
	ROW(115, in_l2tp_session, "L2TPv3")			\
	ROW(137, in_mpls, "MPLS in IP")

/* And ROW(constant of pfq-lang, function, whether the source port counts too, name). */
#define PFQ_UDP_TUNNELS						\
	ROW(vxlan, pfq_in_vxlan, false, "VXLAN")		\
	ROW(vxlan_gpe, in_vxlan_gpe, false, "VXLAN-GPE")	\
	ROW(geneve, pfq_in_geneve, false, "Geneve")		\
	ROW(gtp_u, pfq_in_gtp, true, "GTP-U")			\
	ROW(gre_udp, pfq_in_gre, false, "GRE in UDP")		\
	ROW(mpls_udp, in_mpls, false, "MPLS in UDP")		\
	ROW(l2tp, in_l2tp, true, "L2TP")			\
	ROW(capwap, in_capwap, true, "CAPWAP")			\
	ROW(tzsp, in_tzsp, false, "TZSP")			\
	ROW(teredo, in_teredo, true, "Teredo")

/* What a header carries. */
struct pfq_payload {
	size_t offset;
	__be16 type;		/* an EtherType, or 0 for nothing */
};

static inline struct pfq_payload pfq_payload_raw(size_t offset, __be16 type)
{
	struct pfq_payload payload = { offset, type };

	return payload;
}

#define PFQ_PAYLOAD(offset, type)	pfq_payload_raw(offset, cpu_to_be16(type))
#define PFQ_NOTHING			PFQ_PAYLOAD(0, 0)
#define PFQ_IS(raw, number)		((raw) == cpu_to_be16(number))

/* A length in the place of an EtherType means LLC, and Aruba has a type for each radio network. */
static inline u16 pfq_encap_of(u16 type)
{
	if (type <= 1500)
		return PFQ_ETH_LLC;
	if ((type & 0xfe0f) == PFQ_ETH_WIFI)
		return PFQ_ETH_WIFI;
	return type;
}

/* What NSH and VXLAN-GPE mean by their next protocol. */
struct pfq_payload pfq_next_protocol(size_t offset, u8 protocol);

/* Looks through one encapsulation. As all of these do, it ends the right to read from a cursor. */
struct pfq_payload pfq_look_through(struct pfq_desc *d, struct pfq_payload at);

/* How much some bytes look like what they are taken for. */
enum pfq_grade {
	PFQ_IMPLAUSIBLE,
	PFQ_POSSIBLE,	/* an Ethernet frame with a type that is in use, or one that is cut short */
	PFQ_LABELLED,	/* one with MPLS */
	PFQ_SOUND,	/* IP or ARP, with a header that chance is unlikely to make */
};

enum pfq_grade pfq_grade_ethernet(struct pfq_desc *d, size_t offset);

/* Whether it leads to a sound packet. IP with no Ethernet header before it must stop at @end. */
bool pfq_is_sound(struct pfq_desc *d, struct pfq_payload at, size_t end);

#endif
