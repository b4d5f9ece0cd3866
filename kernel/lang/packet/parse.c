// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds the headers of each frame of a batch. Every byte is pulled before it is read and every
 * loop has a constant bound, so no frame can lead the parser astray.
 *
 * One pass finds the outer layers, and another those inside tunnels. The walk through a layer is
 * inlined into both, so that its state stays in registers.
 */
#include "lang/packet/parse.h"

#include "lang/packet/tunnel.h"

enum {
	ETH_VLAN = 0x8100,
	ETH_QINQ = 0x88a8,
	ETH_OLD_QINQ = 0x9100,
	ETH_VNTAG = 0x8926,
	ETH_MPLS = 0x8847,
	ETH_MPLS_MULTICAST = 0x8848,
	ETH_PPPOE_SESSION = 0x8864,
	PPP_IP4 = 0x0021,
	PPP_IP6 = 0x0057,
};

enum {
	IP6_HOP_BY_HOP = 0,
	IP6_ROUTING = 43,
	IP6_FRAGMENT = 44,
	IP6_AUTH = 51,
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
	u32 has;
	size_t index;		/* of the frame, in its batch */
	struct pfq_parsed *parsed;
};

/* Each of these steps over one tag, unless it is cut short or what follows it is not known. */

static __always_inline bool step(struct walk *w, size_t len, __be16 next)
{
	if (unlikely(!IS(next, PFQ_ETH_IP4)) && unlikely(!next))
		return false;
	w->offset += len;
	w->type = next;
	return true;
}

static __always_inline bool skip_vlan(struct walk *w)
{
	if (!pfq_pull(&w->c, w->offset, 4)) {
		w->has |= PFQ_CUT_VLAN;
		return false;
	}
	if (likely(!(w->has & PFQ_HAS_VLAN)))
		w->h->tci = pfq_raw16(pfq_at(&w->c, w->offset));
	w->has |= PFQ_HAS_VLAN;
	return step(w, 4, pfq_raw16(pfq_at(&w->c, w->offset + 2)));
}

/* MPLS does not say what it carries, so the IP version has to. */
static __always_inline bool skip_label(struct walk *w)
{
	const u8 *label;

	if (!pfq_pull(&w->c, w->offset, 5))
		return false;
	label = pfq_at(&w->c, w->offset);
	if (!(label[2] & 1))
		return step(w, 4, cpu_to_be16(ETH_MPLS));
	if (label[4] >> 4 == 4)
		return step(w, 4, cpu_to_be16(PFQ_ETH_IP4));
	return label[4] >> 4 == 6 && step(w, 4, cpu_to_be16(PFQ_ETH_IP6));
}

static __always_inline bool skip_pppoe(struct walk *w)
{
	__be16 protocol;

	if (!pfq_pull(&w->c, w->offset, 8))
		return false;
	protocol = pfq_raw16(pfq_at(&w->c, w->offset + 6));
	if (IS(protocol, PPP_IP4))
		return step(w, 8, cpu_to_be16(PFQ_ETH_IP4));
	return IS(protocol, PPP_IP6) && step(w, 8, cpu_to_be16(PFQ_ETH_IP6));
}

static __always_inline bool skip_vntag(struct walk *w)
{
	return pfq_pull(&w->c, w->offset, 6) && step(w, 6, pfq_raw16(pfq_at(&w->c, w->offset + 4)));
}

static __always_inline bool skip_tag(struct walk *w)
{
	if (likely(IS(w->type, ETH_VLAN)) || IS(w->type, ETH_QINQ) || IS(w->type, ETH_OLD_QINQ))
		return skip_vlan(w);
	if (likely(IS(w->type, ETH_MPLS)) || IS(w->type, ETH_MPLS_MULTICAST))
		return skip_label(w);
	if (IS(w->type, ETH_PPPOE_SESSION))
		return skip_pppoe(w);
	return IS(w->type, ETH_VNTAG) && skip_vntag(w);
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

	if (!(w->parsed->fragments & BIT_ULL(w->index)))
		d->datagrams = 0;
	d->datagrams |= 1U << id % 32;
	w->h->fragment_id = id;
	w->has |= is_first ? PFQ_FIRST_FRAGMENT : PFQ_LATER_FRAGMENT;
	w->parsed->fragments |= BIT_ULL(w->index);
	if (is_first)
		w->parsed->first_fragments |= BIT_ULL(w->index);
}

/* How far the walk through a layer came. */
enum reached { NO_ADDRS, ADDRS, LATER_FRAGMENT, TRANSPORT };

static __always_inline enum reached parse_ip4(struct walk *w)
{
	size_t start = w->offset;
	size_t words;
	const u8 *ip;

	w->h->ethertype = PFQ_ETH_IP4;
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
	if (likely(!(pfq_raw16(ip + 6) & cpu_to_be16(0x3fff))))
		return TRANSPORT;

	/* Reassembly tells IPv4 datagrams apart by protocol too. */
	set_fragment(w, w->proto << 16 | pfq_load16(ip + 4), !(pfq_load16(ip + 6) & 0x1fff));
	return w->has & PFQ_LATER_FRAGMENT ? LATER_FRAGMENT : TRANSPORT;
}

static inline bool is_extension(u8 proto)
{
	if (likely(proto == PFQ_IP_TCP))
		return false;
	if (likely(proto == PFQ_IP_UDP))
		return false;
	return proto == IP6_HOP_BY_HOP || proto == IP6_ROUTING || proto == IP6_FRAGMENT ||
	       proto == IP6_AUTH || proto == IP6_DESTINATION || proto == IP6_MOBILITY;
}

static __always_inline void parse_ip6_fragment(struct walk *w, const u8 *header)
{
	u16 fragment = pfq_load16(header + 2);

	/* With offset 0 and no more to come, it is a whole packet (RFC 6946). */
	if (fragment & 0xfff9 && !(w->has & PFQ_FRAGMENT))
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
		} else if (w->proto == IP6_AUTH) {
			w->offset += (header[1] + 2) * 4;
		} else {
			w->offset += (header[1] + 1) * 8;
		}
		w->proto = header[0];
		if (w->has & PFQ_LATER_FRAGMENT)
			return LATER_FRAGMENT;
	}
	return TRANSPORT;
}

static __always_inline enum reached parse_network(struct walk *w)
{
	unsigned int tags = 0;

	while (unlikely(!IS(w->type, PFQ_ETH_IP4))) {
		if (IS(w->type, PFQ_ETH_IP6))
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

/* Fills a layer from its tags on. Returns whether it may be a tunnel. */
static __always_inline bool parse_layer(struct walk *w)
{
	enum reached reached = parse_network(w);
	struct pfq_headers *h = w->h;

	if (unlikely(reached == NO_ADDRS)) {
		h->has = w->has;
		return false;
	}
	if (unlikely(reached == ADDRS)) {
		h->has = w->has | PFQ_HAS_ADDRS;
		return false;
	}
	h->proto = w->proto;
	h->transport = w->offset;
	if (likely(reached == TRANSPORT) &&
	    (likely(w->proto == PFQ_IP_TCP) || likely(w->proto == PFQ_IP_UDP) ||
	     w->proto == PFQ_IP_SCTP) && likely(parse_ports(w))) {
		h->has = w->has + (PFQ_HAS_ADDRS | PFQ_HAS_PROTO | PFQ_HAS_PORTS);
		return w->proto == PFQ_IP_UDP;
	}
	h->has = w->has | PFQ_HAS_ADDRS | PFQ_HAS_PROTO;
	return reached == TRANSPORT && w->proto != PFQ_IP_UDP;
}

static __always_inline bool parse_ethernet(struct walk *w, size_t offset)
{
	if (!pfq_pull(&w->c, offset, 14))
		return false;
	w->h->link = offset;
	w->offset = offset + 14;
	w->type = pfq_raw16(pfq_at(&w->c, offset + 12));
	return true;
}

void pfq_parse_outer(struct pfq_desc *d, unsigned int count, struct pfq_parsed *parsed)
{
	u64 may_be_tunnels = 0;
	size_t i = 0;

	__builtin_memset(parsed, 0, sizeof(*parsed));
	do {
		struct walk w = {
			.c = pfq_cursor_of(d), .h = d->layers, .end = SIZE_MAX, .has = PFQ_HAS_LINK,
			.index = i, .parsed = parsed,
		};

		if (unlikely(!parse_ethernet(&w, 0))) {
			w.h->ethertype = 0;
			w.h->has = 0;
		} else if (parse_layer(&w)) {
			may_be_tunnels |= BIT_ULL(i);
		}
		d++;
	} while (++i < count);
	parsed->may_be_tunnels = may_be_tunnels;
}

/*
 * Moves the walk to the start of the next layer, if the present one is a tunnel. A packet with no
 * Ethernet header of its own shares that of the packet round it.
 */
static bool enter_tunnel(struct walk *w)
{
	struct payload payload = tunnel_payload(&w->c, w->h);
	struct pfq_headers *outer = w->h;

	if (!payload.type || unlikely(payload.offset >= w->end))
		return false;
	w->h++;
	w->has = PFQ_HAS_LINK;
	if (!IS(payload.type, PFQ_ETH_BRIDGED)) {
		w->h->link = outer->link;
		w->offset = payload.offset;
		w->type = payload.type;
	} else if (!parse_ethernet(w, payload.offset)) {
		w->h = outer;
		return false;
	}
	return true;
}

/* Returns the innermost layer, or NULL if that is the outer one. */
static const struct pfq_headers *parse_inside(struct walk *w)
{
	const struct pfq_desc *d = w->c.desc;

	while (likely(enter_tunnel(w))) {
		if (unlikely(parse_layer(w))) {
			if (w->h == &d->layers[PFQ_MAX_TUNNELS])
				return w->h;
			continue;
		}
		/* Without an Ethernet header of its own, a layer needs addresses. */
		if (likely(w->h->has & PFQ_HAS_ADDRS) || w->h->link != w->h[-1].link)
			return w->h;
		w->h--;
		break;
	}
	return w->h == d->layers ? NULL : w->h;
}

void pfq_parse_tunnels(struct pfq_desc *descs, struct pfq_parsed *parsed)
{
	size_t i;

	parsed->tunnels = parsed->may_be_tunnels;
	pfq_for_each_packet(i, parsed->may_be_tunnels) {
		struct pfq_desc *d = &descs[i];
		struct walk w = {
			.c = pfq_cursor_of(d), .h = d->layers, .end = d->layers->end,
			.index = i, .parsed = parsed,
		};

		d->innermost = parse_inside(&w);
		if (!d->innermost)
			parsed->tunnels &= ~BIT_ULL(i);
	}
}
