// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The rarer tunnels, and the ports by which those over UDP are known. */
#include "lang/packet/tunnel.h"

#include "lang/packet/keys.h"

#define USUAL_PORTS								\
	ROW(PORT_VXLAN, vxlan) ROW(PORT_VXLAN_LINUX, vxlan) ROW(4790, vxlan_gpe)	\
	ROW(PORT_GENEVE, geneve) ROW(PFQ_GTP_USER_PORT, gtp_u) ROW(4754, gre_udp)	\
	ROW(6635, mpls_udp) ROW(1701, l2tp) ROW(5247, capwap) ROW(37008, tzsp)		\
	ROW(3544, teredo)

const struct pfq_tunnel_ports pfq_usual_ports = {
#define ROW(port, tunnel) .hints[(port) % 256] = true,
	USUAL_PORTS
#undef ROW
	.count = PFQ_USUAL_PORTS,
#define ROW(port, tunnel) { port, PFQ_##tunnel },
	.entries = { USUAL_PORTS },
#undef ROW
};

enum {
	L2TP_CONTROL = 0x8000,
	L2TP_LENGTH = 0x4000,
	L2TP_SEQUENCE = 0x0800,
	L2TP_OFFSET = 0x0200,
	GPE_VERSION = 0x30,
	GPE_HAS_PROTOCOL = 0x04,
	CAPWAP_NATIVE = 0x100,
	CAPWAP_FRAGMENT = 0x80,
	CAPWAP_KEEP_ALIVE = 0x08,
	TZSP_ETHERNET = 1,
	TZSP_WIFI = 18,
	TZSP_PADDING = 0,
	TZSP_END = 1,
	TEREDO_ORIGIN = 0,
	TEREDO_AUTHENTICATION = 1,
};

static struct pfq_payload in_mpls(struct pfq_cursor *c __maybe_unused, size_t offset)
{
	return PFQ_PAYLOAD(offset, PFQ_ETH_MPLS);
}

static struct pfq_payload in_vxlan_gpe(struct pfq_cursor *c, size_t offset)
{
	const u8 *gpe;

	if (!pfq_pull(c, offset, 4))
		return PFQ_NOTHING;
	gpe = pfq_at(c, offset);
	if (gpe[0] & GPE_VERSION)
		return PFQ_NOTHING;
	if (gpe[0] & GPE_HAS_PROTOCOL)
		return pfq_next_protocol(offset + 8, gpe[3]);
	return pfq_in_vxlan(c, offset);
}

/* RFC 3931. Only the two ends know the length of the cookie, and whether a sublayer follows. */
static struct pfq_payload in_l2tp_session(struct pfq_cursor *c, size_t offset)
{
	size_t frame;

	if (!pfq_pull(c, offset, 4) || !pfq_load32(pfq_at(c, offset)))
		return PFQ_NOTHING;
	for (frame = offset + 4; frame <= offset + 16; frame += 4)
		if (pfq_grade_ethernet(c->desc, frame) >= PFQ_LABELLED)
			return PFQ_PAYLOAD(frame, PFQ_ETH_BRIDGED);
	return PFQ_NOTHING;
}

/* RFC 2661. */
static struct pfq_payload in_l2tp(struct pfq_cursor *c, size_t offset)
{
	u16 flags = pfq_pull(c, offset, 2) ? pfq_load16(pfq_at(c, offset)) : 0;

	if (flags == 3)
		return in_l2tp_session(c, offset + 4);
	if ((flags & (L2TP_CONTROL | 0xf)) != 2)
		return PFQ_NOTHING;
	offset += 6 + (flags & L2TP_LENGTH ? 2 : 0) + (flags & L2TP_SEQUENCE ? 4 : 0);
	if (flags & L2TP_OFFSET && pfq_pull(c, offset, 2))
		offset += 2 + pfq_load16(pfq_at(c, offset));
	return PFQ_PAYLOAD(offset, PFQ_ETH_PPP);
}

/* RFC 5415. Its own fragments are not entered, so that they stay together. */
static struct pfq_payload in_capwap(struct pfq_cursor *c, size_t offset)
{
	u32 header = pfq_pull(c, offset, 4) ? pfq_load32(pfq_at(c, offset)) : 0;
	size_t words = header >> 19;	/* with the preamble, which is 0 without DTLS */

	if (words < 2 || words > 31 || header & (CAPWAP_FRAGMENT | CAPWAP_KEEP_ALIVE))
		return PFQ_NOTHING;
	return PFQ_PAYLOAD(offset + 4 * words,
			   header & CAPWAP_NATIVE ? PFQ_ETH_WIFI : PFQ_ETH_BRIDGED);
}

/* Version 1, a packet that was received or is to be sent, its link type, and then tagged fields. */
static struct pfq_payload in_tzsp(struct pfq_cursor *c, size_t offset)
{
	u32 header = pfq_pull(c, offset, 4) ? pfq_load32(pfq_at(c, offset)) : 0;
	unsigned int fields;
	u16 link = header;

	if (header >> 17 != 0x80 || (link != TZSP_ETHERNET && link != TZSP_WIFI))
		return PFQ_NOTHING;
	offset += 4;
	for (fields = 0; fields <= PFQ_MAX_EXTENSIONS && pfq_pull(c, offset, 2); fields++) {
		const u8 *field = pfq_at(c, offset);

		if (field[0] == TZSP_END)
			return PFQ_PAYLOAD(offset + 1,
					   link == TZSP_WIFI ? PFQ_ETH_WIFI : PFQ_ETH_BRIDGED);
		offset += field[0] == TZSP_PADDING ? 1 : 2 + field[1];
	}
	return PFQ_NOTHING;
}

/* RFC 4380. */
static struct pfq_payload in_teredo(struct pfq_cursor *c, size_t offset)
{
	if (pfq_pull(c, offset, 4) && pfq_load16(pfq_at(c, offset)) == TEREDO_AUTHENTICATION)
		offset += 13 + pfq_at(c, offset)[2] + pfq_at(c, offset)[3];
	if (pfq_pull(c, offset, 2) && pfq_load16(pfq_at(c, offset)) == TEREDO_ORIGIN)
		offset += 8;
	return PFQ_PAYLOAD(offset, PFQ_ETH_IP6);
}

struct pfq_payload pfq_ip_payload(struct pfq_desc *d, const struct pfq_headers *h)
{
	struct pfq_cursor c = pfq_cursor_of(d);

#define ROW(protocol, function, name)	\
	if (h->proto == (protocol))	\
		return function(&c, h->transport);
	PFQ_IP_TUNNELS
#undef ROW
	return PFQ_NOTHING;
}

static struct pfq_payload in_udp(struct pfq_desc *d, size_t offset, unsigned int tunnel,
				 bool is_to_port)
{
	struct pfq_cursor c = pfq_cursor_of(d);

#define ROW(constant, function, from_too, name)				\
	if (tunnel == PFQ_##constant && (is_to_port || (from_too)))	\
		return function(&c, offset);
	PFQ_UDP_TUNNELS
#undef ROW
	return PFQ_NOTHING;
}

struct pfq_payload pfq_udp_payload(struct pfq_desc *d, const struct pfq_headers *h,
				   const struct pfq_tunnel_ports *ports, unsigned int *tunnel)
{
	u16 src = pfq_port_of(h, PFQ_SRC), dst = pfq_port_of(h, PFQ_DST);
	const struct pfq_tunnel_port *entry;
	struct pfq_payload payload;
	u32 tried = 0;	/* each kind once, however often a port is named */
	const u8 *len;

	for (entry = ports->entries; entry < ports->entries + ports->count; entry++) {
		bool is_to_port = entry->port == dst;
		u32 attempt = 1U << (2 * entry->tunnel + is_to_port);

		if ((entry->port != src && !is_to_port) || tried & attempt)
			continue;
		tried |= attempt;
		payload = in_udp(d, h->transport + PFQ_UDP_HEADER, entry->tunnel, is_to_port);
		if (tunnel)
			*tunnel = entry->tunnel;
		if (payload.type && pfq_peek(d, h->transport + 4, 2, &len) &&
		    pfq_is_sound(d, payload, h->transport + pfq_load16(len)))
			return payload;
	}
	return PFQ_NOTHING;
}

bool pfq_tunnel_ports_add(struct pfq_tunnel_ports *ports, u16 port, unsigned int tunnel)
{
	if (!ports->count)
		*ports = pfq_usual_ports;
	if (ports->count == ARRAY_SIZE(ports->entries))
		return false;
	ports->entries[ports->count++] = (struct pfq_tunnel_port){ port, tunnel };
	ports->hints[port % 256] = true;
	return true;
}
