// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds the headers of each frame of a batch. Every byte is pulled before it is read and every
 * loop has a constant bound, so no frame can lead the parser astray.
 *
 * One pass finds the outer layers, and then one for each depth those inside tunnels. The walk
 * through a layer is inlined into both kinds, so that its state stays in registers.
 */
#include "lang/packet/parse.h"

#include "lang/packet/tunnel.h"

enum {
	IP6_HOP_BY_HOP = 0,
	IP6_ROUTING = 43,
	IP6_FRAGMENT = 44,
	IP_GRE = 47,
	IP_AUTH = 51,
	IP6_DESTINATION = 60,
	IP6_MOBILITY = 135,
};

/* The walk through one frame. */
struct walk {
	struct pfq_cursor c;
	struct pfq_headers *h;	/* the layer that is being filled */
	size_t offset;		/* of the next header */
	size_t end;		/* of the innermost IP packet so far */
	__be16 type;		/* of the next header, up to the IP header */
	u8 proto;		/* and after it */
	u64 packet;		/* the frame's bit in the masks of its batch */
	struct pfq_parsed *parsed;
	const struct pfq_tunnel_ports *ports;
};

/* What a layer lacks if the walk stops before that field. */
enum {
	FROM_PORTS = PFQ_HAS_PORTS | PFQ_WHOLE_WITH_PORTS,
	FROM_PROTO = PFQ_HAS_PROTO | FROM_PORTS,
	FROM_ADDRS = PFQ_HAS_ADDRS | FROM_PROTO,
};

/* A layer starts as IPv4 with all its fields, and the walk takes back what it does not find. */
static __always_inline void start_layer(struct pfq_headers *h, size_t link)
{
	h->ethertype = PFQ_ETH_IP4;
	h->link = link;
	h->has = PFQ_HAS_LINK | FROM_ADDRS;
}

/* Each of these steps over one tag, unless it is cut short or what follows it is not known. */

static __always_inline bool step(struct walk *w, size_t len, __be16 next)
{
	if (unlikely(!PFQ_IS(next, PFQ_ETH_IP4)) && unlikely(!next))
		return false;
	w->offset += len;
	w->type = next;
	return true;
}

static __always_inline bool skip_vlan(struct walk *w)
{
	if (!pfq_pull(&w->c, w->offset, 4)) {
		w->h->has |= PFQ_CUT_VLAN;
		return false;
	}
	if (likely(!(w->h->has & PFQ_HAS_VLAN))) {
		w->h->has |= PFQ_HAS_VLAN;
		w->h->tci = pfq_raw16(pfq_at(&w->c, w->offset));
	}
	return step(w, 4, pfq_raw16(pfq_at(&w->c, w->offset + 2)));
}

/* Whether bytes 12 to 15 could follow the addresses of an Ethernet frame that is to be parsed. */
static __always_inline bool may_be_ethernet(const u8 *bytes)
{
	return bytes[12] == PFQ_ETH_IP4 >> 8 || (u8)(bytes[12] - (PFQ_ETH_VLAN >> 8)) <= 0x10 ||
	       pfq_raw16(bytes + 14) == cpu_to_be16(0xaaaa);
}

/* As pfq_look_through() does, but only if there is no doubt of what follows. */
static __always_inline bool skip_label(struct walk *w)
{
	const u8 *label;

	if (!pfq_pull(&w->c, w->offset, 4 + 16))
		return false;
	label = pfq_at(&w->c, w->offset);
	if (!(label[2] & 1))
		return step(w, 4, cpu_to_be16(PFQ_ETH_MPLS));
	if (unlikely(may_be_ethernet(label + 4)))
		return false;
	if (label[4] >> 4 == 4)
		return step(w, 4, cpu_to_be16(PFQ_ETH_IP4));
	return label[4] >> 4 == 6 && step(w, 4, cpu_to_be16(PFQ_ETH_IP6));
}

static __always_inline bool parse_ethernet(struct walk *w, size_t offset)
{
	if (!pfq_pull(&w->c, offset, 14))
		return false;
	start_layer(w->h, offset);
	w->offset = offset + 14;
	w->type = pfq_raw16(pfq_at(&w->c, offset + 12));
	return true;
}

static __always_inline bool skip_tag(struct walk *w)
{
	struct pfq_payload next;

	if (likely(PFQ_IS(w->type, PFQ_ETH_VLAN)) || PFQ_IS(w->type, PFQ_ETH_QINQ) ||
	    PFQ_IS(w->type, PFQ_ETH_OLD_QINQ))
		return skip_vlan(w);
	if (likely(PFQ_IS(w->type, PFQ_ETH_MPLS)) && likely(skip_label(w)))
		return true;
	next = pfq_look_through(w->c.desc, pfq_payload_raw(w->offset, w->type));
	w->c = pfq_cursor_of(w->c.desc);
	if (!next.type)
		return false;
	/* The layer's addresses are those of its last Ethernet header. */
	if (PFQ_IS(w->type, PFQ_ETH_BRIDGED))
		w->h->link = w->offset;
	w->offset = next.offset;
	w->type = next.type;
	return true;
}

/*
 * A packet ends no later than the one round it, as in a first fragment. One that is too long for
 * the field, or is yet to be segmented, has a length of 0. That is taken for 2^32.
 */
static __always_inline void set_end(struct walk *w, size_t start, u32 len)
{
	w->end = min(w->end, start + 1 + (len - 1));
	w->h->end = w->end;
}

static __always_inline void set_fragment(struct walk *w, u32 id, bool is_first)
{
	struct pfq_desc *d = w->c.desc;

	if (!(w->parsed->fragments & w->packet))
		d->datagrams = 0;
	d->datagrams |= 1U << id % 32;
	w->h->fragment_id = id;
	w->h->has &= ~PFQ_WHOLE_WITH_PORTS;
	w->h->has |= is_first ? PFQ_FIRST_FRAGMENT : PFQ_LATER_FRAGMENT;
	w->parsed->fragments |= w->packet;
	if (is_first)
		w->parsed->first_fragments |= w->packet;
}

/* How far the walk through a layer came. */
enum reached { NO_ADDRS, ADDRS, LATER_FRAGMENT, TRANSPORT };

static __always_inline enum reached parse_ip4(struct walk *w)
{
	size_t start = w->offset;
	size_t words;
	const u8 *ip;
	bool is_first;

	w->h->network = start;
	if (!pfq_pull(&w->c, start, 20))
		return NO_ADDRS;
	ip = pfq_at(&w->c, start);
	words = ip[0] - 0x45UL;	/* of options, if the version is 4 */
	if (unlikely(words > 10))
		return NO_ADDRS;
	w->offset = start + 20 + 4 * words;
	w->proto = ip[9];
	set_end(w, start, pfq_load16(ip + 2));
	__builtin_memcpy(w->h->addrs.ip4, ip + 12, sizeof(w->h->addrs.ip4));
	if (likely(!(pfq_raw32(ip + 4) & cpu_to_be32(0x3fff))))
		return TRANSPORT;

	/* Reassembly tells IPv4 datagrams apart by protocol too. */
	is_first = !(pfq_raw16(ip + 6) & cpu_to_be16(0x1fff));
	set_fragment(w, w->proto << 16 | pfq_load16(ip + 4), is_first);
	return is_first ? TRANSPORT : LATER_FRAGMENT;
}

static inline bool is_extension(u8 proto)
{
	if (likely(proto == PFQ_IP_TCP))
		return false;
	if (likely(proto == PFQ_IP_UDP))
		return false;
	return proto == IP6_HOP_BY_HOP || proto == IP6_ROUTING || proto == IP6_FRAGMENT ||
	       proto == IP_AUTH || proto == IP6_DESTINATION || proto == IP6_MOBILITY;
}

static __always_inline void parse_ip6_fragment(struct walk *w, const u8 *header)
{
	u16 fragment = pfq_load16(header + 2);

	/* With offset 0 and no more to come, it is a whole packet (RFC 6946). */
	if (fragment & 0xfff9 && !(w->h->has & PFQ_FRAGMENT))
		set_fragment(w, pfq_load32(header + 4), !(fragment & 0xfff8));
}

static __always_inline enum reached parse_ip6(struct walk *w)
{
	unsigned int skipped = 0;
	const u8 *ip;

	w->h->ethertype = PFQ_ETH_IP6;
	w->h->network = w->offset;
	if (!pfq_pull(&w->c, w->offset, 40))
		return NO_ADDRS;
	ip = pfq_at(&w->c, w->offset);
	if (unlikely(ip[0] >> 4 != 6))
		return NO_ADDRS;
	w->proto = ip[6];
	w->offset += 40;
	set_end(w, w->offset, pfq_load16(ip + 4));
	__builtin_memcpy(w->h->addrs.ip6, ip + 8, sizeof(w->h->addrs.ip6));

	while (is_extension(w->proto)) {
		const u8 *header;

		if (!pfq_pull(&w->c, w->offset, 8) || skipped++ == PFQ_MAX_EXTENSIONS)
			return ADDRS;
		header = pfq_at(&w->c, w->offset);
		if (w->proto == IP6_FRAGMENT) {
			parse_ip6_fragment(w, header);
			w->offset += 8;
		} else if (w->proto == IP_AUTH) {
			w->offset += (header[1] + 2) * 4;
		} else {
			w->offset += (header[1] + 1) * 8;
		}
		w->proto = header[0];
		if (w->h->has & PFQ_LATER_FRAGMENT)
			return LATER_FRAGMENT;
	}
	return TRANSPORT;
}

static __always_inline enum reached parse_network(struct walk *w)
{
	unsigned int tags = 0;

	while (unlikely(!PFQ_IS(w->type, PFQ_ETH_IP4))) {
		if (PFQ_IS(w->type, PFQ_ETH_IP6))
			return parse_ip6(w);
		if (unlikely(tags++ == PFQ_MAX_TAGS) || unlikely(!skip_tag(w))) {
			w->h->ethertype = be16_to_cpu(w->type);
			w->h->network = w->offset;
			return NO_ADDRS;
		}
	}
	return parse_ip4(w);
}

static __always_inline bool parse_ports(struct walk *w)
{
	if (unlikely(w->offset + 4 > w->end) || !pfq_pull(&w->c, w->offset, 4))
		return false;
	__builtin_memcpy(w->h->ports, pfq_at(&w->c, w->offset), sizeof(w->h->ports));
	return true;
}

/* Moves a layer past authentication headers, as far as they are whole, and looks for its ports. */
static noinline __cold void parse_past_auth(struct pfq_desc *d, struct pfq_headers *h)
{
	unsigned int skipped = 0;
	const u8 *header;

	while (h->proto == IP_AUTH && skipped++ < PFQ_MAX_EXTENSIONS &&
	       pfq_peek_transport(d, h, 0, 8, &header)) {
		h->proto = header[0];
		h->transport += (header[1] + 2UL) * 4;
	}
	if (pfq_proto_has_ports(h->proto) && pfq_peek_transport(d, h, 0, 4, &header)) {
		__builtin_memcpy(h->ports, header, sizeof(h->ports));
		h->has |= h->has & PFQ_FRAGMENT ? PFQ_HAS_PORTS : FROM_PORTS;
	}
}

/* What a layer has turned out to be. */
enum kind { NOT_IP, INNERMOST, MAY_BE_TUNNEL };

/* Fills a layer from its tags on. */
static __always_inline enum kind parse_layer(struct walk *w)
{
	enum reached reached = parse_network(w);
	struct pfq_headers *h = w->h;

	if (unlikely(reached == NO_ADDRS)) {
		h->has &= ~FROM_ADDRS;
		return NOT_IP;
	}
	if (unlikely(reached == ADDRS)) {
		h->has &= ~FROM_PROTO;
		return INNERMOST;
	}
	h->proto = w->proto;
	h->transport = w->offset;
	if (likely(reached == TRANSPORT) &&
	    (likely(w->proto == PFQ_IP_TCP) || likely(w->proto == PFQ_IP_UDP) ||
	     w->proto == PFQ_IP_SCTP) && likely(parse_ports(w)))
		return w->proto == PFQ_IP_UDP ? MAY_BE_TUNNEL : INNERMOST;
	h->has &= ~FROM_PORTS;
	if (reached != TRANSPORT)
		return INNERMOST;
	if (likely(w->proto != IP_AUTH))
		return w->proto == PFQ_IP_UDP ? INNERMOST : MAY_BE_TUNNEL;
	parse_past_auth(w->c.desc, h);
	return (h->proto == PFQ_IP_UDP) == !!(h->has & PFQ_HAS_PORTS) ? MAY_BE_TUNNEL : INNERMOST;
}

void pfq_parse_outer(struct pfq_desc *d, unsigned int count, struct pfq_parsed *parsed)
{
	const struct pfq_desc *end = d + count;
	u64 may_be_tunnels = 0, packet = 1;

	__builtin_memset(parsed, 0, sizeof(*parsed));
	do {
		struct walk w = {
			.c = pfq_cursor_of(d), .h = d->layers, .end = SIZE_MAX,
			.packet = packet, .parsed = parsed,
		};

		if (unlikely(!parse_ethernet(&w, 0))) {
			w.h->ethertype = 0;
			w.h->has = 0;
		} else if (parse_layer(&w) == MAY_BE_TUNNEL) {
			may_be_tunnels |= packet;
		}
		packet <<= 1;
	} while (++d < end);
	parsed->may_be_tunnels = may_be_tunnels;
}

/* Destination unreachable, source quench, redirect, time exceeded and parameter problem. */
static bool is_error(const struct pfq_headers *h, u8 type)
{
	if (h->ethertype == PFQ_ETH_IP6)
		return type >= 1 && type <= 4;
	return (type >= 3 && type <= 5) || type == 11 || type == 12;
}

bool pfq_parse_quoted(struct pfq_desc *d, const struct pfq_headers *h, struct pfq_headers *quoted)
{
	struct pfq_parsed unused = { .fragments = 1 };	/* so that @d keeps its datagrams */
	int icmp = pfq_icmp_of(d, h);
	struct walk w = { .c = pfq_cursor_of(d), .h = quoted, .packet = 1, .parsed = &unused };

	if (icmp < 0 || !is_error(h, icmp >> 8))
		return false;
	w.offset = h->transport + 8;
	w.end = h->end;
	w.type = cpu_to_be16(h->ethertype);
	start_layer(quoted, h->link);
	return parse_layer(&w) != NOT_IP && w.offset <= h->end;
}

/* As RFC 7348 has it, with no bit of the reserved fields set. */
static __always_inline bool is_plain_vxlan(struct pfq_cursor *c, size_t offset)
{
	return pfq_pull(c, offset, 8) && pfq_load32(pfq_at(c, offset)) == VXLAN_HAS_ID << 24 &&
	       !pfq_at(c, offset)[7];
}

/* Whether the lengths in UDP's header and in GTP's agree. */
static __always_inline bool gtp_fills_udp(struct pfq_cursor *c, size_t udp)
{
	return pfq_pull(c, udp, PFQ_UDP_HEADER + PFQ_GTP_HEADER) &&
	       (u16)(pfq_load16(pfq_at(c, udp + 4)) - pfq_load16(pfq_at(c, udp + 10))) ==
	       PFQ_UDP_HEADER + PFQ_GTP_HEADER;
}

/* For a UDP packet. The ports' low bytes are enough to rule out most that are no tunnel. */
static __always_inline bool has_hint(const struct walk *w)
{
	const u8 *ports = (const u8 *)w->h->ports;

	return w->ports->hints[ports[3]] || w->ports->hints[ports[1]];
}

/*
 * For a packet whose transport header is there, with its ports if it is UDP. A header of the
 * commonest tunnels that leaves little to chance is taken at once, and parse_inside() then looks
 * at what it carries. Any other over UDP is entered only if its payload has been found sound.
 */
static __always_inline struct pfq_payload tunnel_payload(struct walk *w)
{
	const struct pfq_headers *h = w->h;
	size_t offset = h->transport + PFQ_UDP_HEADER;
	struct pfq_payload payload;

	if (likely(h->proto == PFQ_IP_UDP)) {
		__be16 port = h->ports[PFQ_DST];

		if (unlikely(PFQ_IS(port, PORT_VXLAN)) && likely(is_plain_vxlan(&w->c, offset)))
			return PFQ_PAYLOAD(offset + 8, PFQ_ETH_BRIDGED);
		if (PFQ_IS(port, PFQ_GTP_USER_PORT) && likely(gtp_fills_udp(&w->c, h->transport)))
			return pfq_in_gtp(&w->c, offset);
		if (!has_hint(w))
			return PFQ_NOTHING;
		if (PFQ_IS(port, PORT_VXLAN_LINUX) && is_plain_vxlan(&w->c, offset))
			return PFQ_PAYLOAD(offset + 8, PFQ_ETH_BRIDGED);
		payload = PFQ_IS(port, PORT_GENEVE) ? pfq_in_geneve(&w->c, offset) : PFQ_NOTHING;
		if (payload.type)
			return payload;
		payload = pfq_udp_payload(w->c.desc, h, w->ports, NULL);
	} else {
		if (h->proto == IP_GRE)
			return pfq_in_gre(&w->c, h->transport);
		payload = pfq_ip_payload(w->c.desc, h);
	}
	w->c = pfq_cursor_of(w->c.desc);
	return payload;
}

/*
 * Moves the walk to the start of the next layer, if the present one is a tunnel. A packet with no
 * Ethernet header of its own shares that of the packet round it.
 */
static __always_inline bool enter_tunnel(struct walk *w)
{
	struct pfq_payload payload = tunnel_payload(w);
	const struct pfq_headers *outer = w->h;

	if (!payload.type)
		return false;
	w->end = outer->end;
	if (unlikely(payload.offset >= w->end))
		return false;
	w->h++;
	if (PFQ_IS(payload.type, PFQ_ETH_BRIDGED))
		return parse_ethernet(w, payload.offset);
	start_layer(w->h, outer->link);
	w->offset = payload.offset;
	w->type = payload.type;
	return true;
}

/* A layer with no IP needs an Ethernet header of its own, which over UDP must look like one. */
static noinline __cold bool is_frame(struct pfq_desc *d, const struct pfq_headers *h)
{
	return h->link != h[-1].link &&
	       (h[-1].proto != PFQ_IP_UDP || pfq_grade_ethernet(d, h->link));
}

/* Parses what the packets' layers at @depth carry. Returns those where that may be a tunnel too. */
static u64 parse_inside(struct pfq_desc *descs, struct pfq_parsed *parsed,
			const struct pfq_tunnel_ports *ports, size_t depth, u64 packets)
{
	u64 entered = 0, deeper = 0;
	size_t i;

	pfq_for_each_packet(i, packets) {
		struct pfq_desc *d = &descs[i];
		struct walk w = {
			.c = pfq_cursor_of(d), .h = &d->layers[depth], .parsed = parsed,
			.ports = ports,
		};
		enum kind kind;

		/* Or the compiler would work out the address of each field from @depth. */
		OPTIMIZER_HIDE_VAR(w.h);
		if (!enter_tunnel(&w))
			continue;
		w.packet = BIT_ULL(i);
		kind = parse_layer(&w);
		if (unlikely(kind == NOT_IP) && !is_frame(d, w.h))
			continue;
		if (unlikely(kind == MAY_BE_TUNNEL) && (w.h->proto != PFQ_IP_UDP || has_hint(&w)))
			deeper |= w.packet;
		d->innermost = w.h;
		entered |= w.packet;
	}
	parsed->tunnels |= entered;
	return deeper;
}

void pfq_parse_tunnels(struct pfq_desc *descs, struct pfq_parsed *parsed,
		       const struct pfq_tunnel_ports *ports)
{
	u64 packets = parsed->may_be_tunnels;
	size_t depth;

	for (depth = 0; packets && depth < PFQ_MAX_TUNNELS; depth++)
		packets = parse_inside(descs, parsed, ports, depth, packets);
}
