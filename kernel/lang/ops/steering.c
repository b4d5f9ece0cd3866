// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The functions that choose the members that get a packet. */
#include "lang/ops/follow.h"
#include "lang/packet/gtp.h"
#include "lang/packet/networks.h"
#include "lang/packet/voip.h"

#define KEY	(&m->shared->key)

static inline bool steer(struct pfq_desc *d, u64 hash)
{
	return pfq_set_route(d, PFQ_ROUTE_HASH, hash, 0);
}

/* By whichever sides count: both, one, or none, which drops. */
static inline bool steer_sides(struct pfq_desc *d, bool use_a, u64 a, bool use_b, u64 b)
{
	if (use_a && use_b)
		return pfq_set_route(d, PFQ_ROUTE_DOUBLE, min((u32)a, (u32)b), max((u32)a, (u32)b));
	return (use_a || use_b) && steer(d, use_a ? a : b);
}

static inline u64 hash_word(const struct pfq_key *key, u64 word)
{
	return pfq_hash(key, word, 0, 0);
}

static u64 hash_macs(struct pfq_desc *d, const struct pfq_key *key, const struct pfq_headers *h)
{
	struct pfq_macs macs = pfq_macs_of(d, h);

	return pfq_hash_pair(key, macs.src, macs.dst, 0);
}

static u64 hash_addrs(struct pfq_desc *d, const struct pfq_key *key, const struct pfq_headers *h)
{
	if (!(h->has & PFQ_HAS_ADDRS))
		return hash_macs(d, key, h);
	return pfq_hash_pair(key, pfq_addr_word(key, h, PFQ_SRC), pfq_addr_word(key, h, PFQ_DST),
			     0);
}

/* For a layer that lacks what steering was to go by. A length stands for all of LLC. */
static u64 fall_back(struct pfq_machine *m, struct pfq_desc *d, const struct pfq_key *key,
		     const struct pfq_headers *h)
{
	u64 packet = BIT_ULL(d - m->descs);
	u32 cause = h->ethertype > 1500 ? h->ethertype : 0;

	if (!(m->fell_back & packet))
		pfq_fallbacks_count(&m->local->fallbacks,
				    h->has & PFQ_HAS_PROTO ? PFQ_BY_PROTOCOL | h->proto : cause);
	m->fell_back |= packet;
	return hash_addrs(d, key, h);
}

/* An ICMP error goes with the flow that it quotes. */
static u64 hash_portless(struct pfq_machine *m, struct pfq_desc *d, const struct pfq_key *key,
			 const struct pfq_headers *h)
{
	struct pfq_headers quoted;

	if (!pfq_parse_quoted(d, h, &quoted))
		return fall_back(m, d, key, h);
	return quoted.has & PFQ_HAS_PORTS ? pfq_hash_flow(key, &quoted, U16_MAX) :
					    fall_back(m, d, key, &quoted);
}

/* A field chosen for both sides goes with its side; one chosen for one side goes with neither. */
static void add_field(const struct pfq_key *key, u64 words[3], bool use_src, u64 src, bool use_dst,
		      u64 dst)
{
	if (use_src && use_dst) {
		words[0] = pfq_hash(key, words[0], src, 0);
		words[1] = pfq_hash(key, words[1], dst, 0);
	} else if (use_src || use_dst) {
		words[2] = pfq_hash(key, words[2], use_src ? src : dst, 0);
	}
}

static u64 hash_keys(struct pfq_machine *m, struct pfq_desc *d, const struct pfq_key *key,
		     const struct pfq_headers *h, u32 keys)
{
	u8 needs = (keys & PFQ_ADDR_KEYS ? PFQ_HAS_ADDRS : 0) |
		   (keys & PFQ_key_ip_proto ? PFQ_HAS_PROTO : 0) |
		   (keys & PFQ_PORT_KEYS ? PFQ_HAS_PORTS : 0);
	int icmp = keys & PFQ_ICMP_KEYS ? pfq_icmp_of(d, h) : 0;
	u64 words[3] = { 0 };
	struct pfq_macs macs;

	if (keys == PFQ_key_5tuple)
		return h->has & PFQ_HAS_PORTS ? pfq_hash_flow(key, h, U16_MAX) :
						hash_portless(m, d, key, h);
	if (needs & ~h->has || icmp < 0)
		return fall_back(m, d, key, h);

	macs = pfq_macs_of(d, h);
	words[2] = (u64)(keys & PFQ_key_eth_type ? h->ethertype : 0) << 48 |
		   (u64)(keys & PFQ_key_vlan ? pfq_vid(h) : 0) << 32 |
		   (keys & PFQ_key_ip_proto ? h->proto : 0) << 16 |
		   (keys & PFQ_key_icmp_type ? icmp & 0xff00 : 0) |
		   (keys & PFQ_key_icmp_code ? icmp & 0xff : 0);
	add_field(key, words, keys & PFQ_key_eth_src, macs.src, keys & PFQ_key_eth_dst, macs.dst);
	add_field(key, words, keys & PFQ_key_ip_src, pfq_addr_word(key, h, PFQ_SRC),
		  keys & PFQ_key_ip_dst, pfq_addr_word(key, h, PFQ_DST));
	add_field(key, words, keys & PFQ_key_src_port, pfq_port_of(h, PFQ_SRC),
		  keys & PFQ_key_dst_port, pfq_port_of(h, PFQ_DST));
	return pfq_hash_pair(key, words[0], words[1], words[2]);
}

/* A later fragment gets the hash of its first. */
static noinline u64 hash_following(struct pfq_machine *m, struct pfq_desc *d,
				   const struct pfq_key *key, u32 keys)
{
	u32 user = key == KEY ? keys : PFQ_FOR_SHARES;
	const struct pfq_headers *h = d->h;
	u64 hash;

	if (!(h->has & PFQ_FRAGMENT) || !(keys & PFQ_UPPER_KEYS))
		return hash_keys(m, d, key, h, keys);

	if (h->has & PFQ_FIRST_FRAGMENT) {
		hash = hash_keys(m, d, key, h, keys);
		pfq_remember(m, h, user, hash);
		return hash;
	}
	if (pfq_recall(m, h, user, &hash))
		return hash;
	pfq_announce_stray(m, h);
	m->strays |= BIT_ULL(d - m->descs);
	if (!(keys & (PFQ_PORT_KEYS | PFQ_ICMP_KEYS)))
		return hash_keys(m, d, key, h, keys);
	pfq_count(&m->local->stray_fragments, 1);
	return fall_back(m, d, key, h);
}

static __always_inline u64 hash_flow(struct pfq_machine *m, struct pfq_desc *d,
				     const struct pfq_key *key)
{
	if (likely(d->h->has & PFQ_WHOLE_WITH_PORTS))
		return pfq_hash_flow(key, d->h, U16_MAX);
	return hash_following(m, d, key, PFQ_key_5tuple);
}

/* Whole packets with ports are hashed first, in a loop that calls nothing. */
PFQ_DEFINE_BATCH(steer_flow)
{
	const struct pfq_key key = *KEY;
	struct pfq_desc *descs = m->descs;
	u64 others = 0;
	size_t i;

	pfq_for_each_packet(i, packets) {
		const struct pfq_headers *h = descs[i].h;

		if (likely(h->has & PFQ_WHOLE_WITH_PORTS))
			steer(&descs[i], pfq_hash_flow(&key, h, U16_MAX));
		else
			others |= BIT_ULL(i);
	}
	pfq_for_each_packet(i, others) {
		struct pfq_desc *d = &descs[i];

		steer(d, d->h->has & PFQ_FRAGMENT ? hash_following(m, d, KEY, PFQ_key_5tuple) :
						    hash_portless(m, d, KEY, d->h));
	}
	return packets;
}

PFQ_DEFINE(steer_key)
{
	return steer(d, hash_following(m, d, KEY, insn->arg[0]));
}

/* Scrambled, or the flows that pass would all be steered to a few members. */
PFQ_DEFINE(sample)
{
	u64 hash = hash_flow(m, d, KEY);

	return (u32)pfq_scramble(hash) % insn->arg[0] == 0;
}

/*
 * Jump consistent hashing (Lamping and Veach, 2014): as shares are added one by one, each takes an
 * even part from all the others. The loop visits those that would take this flow, about ln(n).
 */
PFQ_DEFINE(share)
{
	u64 state = hash_flow(m, d, &m->shared->share_key), owner, next = 0;

	do {
		owner = next;
		state = pfq_scramble(state + 0x9e3779b97f4a7c15ULL);
		next = ((owner + 1) << 31) / ((state >> 33) + 1);
	} while (next < insn->arg[1] && owner <= insn->arg[0]);
	return owner == insn->arg[0];
}

PFQ_DEFINE(steer_ip)
{
	return steer(d, h->has & PFQ_HAS_ADDRS ? hash_addrs(d, KEY, h) : fall_back(m, d, KEY, h));
}

PFQ_DEFINE(steer_link)
{
	return steer(d, hash_macs(d, KEY, h));
}

PFQ_DEFINE(double_steer_mac)
{
	struct pfq_macs macs = pfq_macs_of(d, h);

	return steer_sides(d, true, hash_word(KEY, macs.src), true, hash_word(KEY, macs.dst));
}

PFQ_DEFINE(steer_local_link)
{
	struct pfq_macs macs = pfq_macs_of(d, h);
	u64 gateway = pfq_load48(PFQ_DATUM(0));

	return steer_sides(d, macs.src != gateway || macs.dst == gateway, hash_word(KEY, macs.src),
			   macs.dst != gateway, hash_word(KEY, macs.dst));
}

static inline struct pfq_addr subnet_of(const struct pfq_headers *h, enum pfq_side side, u32 prefix)
{
	struct pfq_addr addr = pfq_addr_of(h, side);

	return pfq_addr_cut(&addr, pfq_addr_bits(h), prefix);
}

static u64 hash_subnet(const struct pfq_key *key, const struct pfq_headers *h,
		       enum pfq_side side, u32 prefix)
{
	struct pfq_addr cut = subnet_of(h, side, prefix);

	return pfq_hash(key, cut.high, cut.low, 0);
}

PFQ_DEFINE(double_steer_ip)
{
	if (!(h->has & PFQ_HAS_ADDRS))
		return steer(d, hash_macs(d, KEY, h));
	return steer_sides(d, true, hash_subnet(KEY, h, PFQ_SRC, 128),
			   true, hash_subnet(KEY, h, PFQ_DST, 128));
}

PFQ_DEFINE(steer_rss)
{
	u32 hash = pfq_frame_arrival(&d->frame).nic_hash;

	return steer(d, hash ? hash_word(KEY, hash) : hash_addrs(d, KEY, h));
}

PFQ_DEFINE(steer_rx_queue)
{
	return pfq_set_route(d, PFQ_ROUTE_NTH, 0, pfq_frame_arrival(&d->frame).queue);
}

PFQ_DEFINE(steer_to)
{
	return pfq_set_route(d, PFQ_ROUTE_NTH, 0, insn->arg[0]);
}

PFQ_DEFINE(steer_rrobin)
{
	return pfq_set_route(d, PFQ_ROUTE_TURN, 0, 0);
}

PFQ_DEFINE(steer_vlan)
{
	return h->has & PFQ_HAS_VLAN && steer(d, hash_word(KEY, pfq_vid(h)));
}

static inline bool steer_subnets(struct pfq_desc *d, const struct pfq_key *key,
				 const struct pfq_headers *h, const struct pfq_network *network,
			  u32 prefix, u32 subprefix, bool twice)
{
	bool src = pfq_network_has(network, prefix, h, PFQ_SRC);
	bool dst = pfq_network_has(network, prefix, h, PFQ_DST);

	if (src && dst && !twice) {
		struct pfq_addr a = subnet_of(h, PFQ_SRC, subprefix);
		struct pfq_addr b = subnet_of(h, PFQ_DST, subprefix);

		src = pfq_addr_less(&a, &b);
		dst = !src;
	}
	return steer_sides(d, src, src ? hash_subnet(key, h, PFQ_SRC, subprefix) : 0,
			   dst, dst ? hash_subnet(key, h, PFQ_DST, subprefix) : 0);
}

PFQ_DEFINE(steer_local_ip)
{
	const struct pfq_network *network = PFQ_DATUM(0);

	return steer_subnets(d, KEY, h, network, network->prefix, 128, true);
}

PFQ_DEFINE(steer_net)
{
	return steer_subnets(d, KEY, h, PFQ_DATUM(0), insn->arg[1], insn->arg[2],
			     false);
}

PFQ_DEFINE(steer_local_net)
{
	return steer_subnets(d, KEY, h, PFQ_DATUM(0), insn->arg[1], insn->arg[2],
			     true);
}

static bool hash_field(struct pfq_desc *d, const struct pfq_key *key, u32 offset, u32 len,
		       u64 *hash)
{
	const u8 *bytes;
	u64 word = 0;

	if (!pfq_peek(d, offset, len, &bytes))
		return false;
	*hash = 0;
	while (len--) {
		word = word << 8 | *bytes++;
		if (len % 8 == 0)
			*hash = pfq_hash(key, *hash, word, 0);
	}
	return true;
}

static bool hash_two_fields(struct pfq_desc *d, const struct pfq_key *key, const u32 *arg,
			    u64 hash[2])
{
	return hash_field(d, key, arg[0], arg[2], &hash[0]) &&
	       hash_field(d, key, arg[1], arg[2], &hash[1]);
}

PFQ_DEFINE(steer_field)
{
	u64 hash;

	return hash_field(d, KEY, insn->arg[0], insn->arg[1], &hash) && steer(d, hash);
}

PFQ_DEFINE(steer_field_symmetric)
{
	u64 hash[2];

	return hash_two_fields(d, KEY, insn->arg, hash) &&
	       steer(d, pfq_hash_pair(KEY, hash[0], hash[1], 0));
}

PFQ_DEFINE(double_steer_field)
{
	u64 hash[2];

	return hash_two_fields(d, KEY, insn->arg, hash) &&
	       steer_sides(d, true, hash[0], true, hash[1]);
}

/* RTCP uses the odd port above its stream's even one, or else the very same. */
static bool steer_call(struct pfq_desc *d, const struct pfq_key *key,
		       const struct pfq_headers *h, bool with_sip)
{
	enum pfq_voip kind = pfq_voip_kind(d, h);

	if (kind == PFQ_VOIP_SIP)
		return with_sip && pfq_set_route(d, PFQ_ROUTE_ALL, 0, 0);
	return kind != PFQ_VOIP_NONE && steer(d, pfq_hash_flow(key, h, 0xfffe));
}

static bool steer_subscriber(struct pfq_machine *m, struct pfq_desc *d,
			     const struct pfq_insn *insn, const struct pfq_headers *h)
{
	enum pfq_gtp plane = pfq_gtp_plane(d, h);

	if (plane == PFQ_GTP_CONTROL)
		return pfq_set_route(d, PFQ_ROUTE_ALL, 0, 0);
	return plane == PFQ_GTP_USER && pfq_is_tunnel(m, d) &&
	       steer_subnets(d, KEY, h + 1, PFQ_DATUM(0), insn->arg[1], 128, true);
}

static bool steer_by_payload(struct pfq_machine *m, const struct pfq_insn *insn,
			     struct pfq_desc *d)
{
	if (insn->op == PFQ_OP_steer_gtp_usr)
		return steer_subscriber(m, d, insn, d->h);
	return steer_call(d, KEY, d->h, insn->op == PFQ_OP_steer_voip);
}

/* The functions that look into UDP's payload. Large SIP and GTP packets are often fragmented. */
static bool steer_datagram(struct pfq_machine *m, const struct pfq_insn *insn, struct pfq_desc *d)
{
	size_t i = d - m->descs;
	struct pfq_outcome before;
	bool passed = false;

	if (likely(!(d->h->has & PFQ_FRAGMENT)))
		return steer_by_payload(m, insn, d);
	if (d->h->has & PFQ_FIRST_FRAGMENT) {
		pfq_get_outcome(m, i, &before);
		passed = steer_by_payload(m, insn, d);
		pfq_follow_lead(m, insn, i, d->h, &before, passed);
	} else if (!pfq_follow(m, insn, i, &passed)) {
		pfq_count(&m->local->stray_fragments, 1);
	}
	return passed;
}

PFQ_DEFINE(steer_rtp)
{
	return steer_datagram(m, insn, d);
}

PFQ_DEFINE(steer_voip)
{
	return steer_datagram(m, insn, d);
}

PFQ_DEFINE(steer_gtp_usr)
{
	return steer_datagram(m, insn, d);
}
