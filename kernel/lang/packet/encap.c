// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The encapsulations that the parser always looks through, and the tests of what is under one. */
#include "lang/packet/encap.h"

#define ETHERNET_HEADER	14
#define MOST_PADDING	64

static inline struct pfq_payload type_after(struct pfq_cursor *c, size_t offset, size_t len)
{
	if (!pfq_pull(c, offset + len, 2))
		return PFQ_NOTHING;
	return pfq_payload_raw(offset + len + 2, pfq_raw16(pfq_at(c, offset + len)));
}

static struct pfq_payload in_ethernet(struct pfq_cursor *c, size_t offset)
{
	return type_after(c, offset, 12);
}

static struct pfq_payload in_vlan(struct pfq_cursor *c, size_t offset)
{
	return type_after(c, offset, 2);
}

static struct pfq_payload in_vntag(struct pfq_cursor *c, size_t offset)
{
	return type_after(c, offset, 4);
}

static struct pfq_payload in_cisco_tag(struct pfq_cursor *c, size_t offset)
{
	return type_after(c, offset, 6);
}

static struct pfq_payload in_fabricpath(struct pfq_cursor *c __maybe_unused, size_t offset)
{
	return PFQ_PAYLOAD(offset + 2, PFQ_ETH_BRIDGED);
}

static struct pfq_payload in_pbb(struct pfq_cursor *c __maybe_unused, size_t offset)
{
	return PFQ_PAYLOAD(offset + 4, PFQ_ETH_BRIDGED);
}

/* SNAP has an EtherType under two organisation codes: RFC 1042's and 802.1H's. */
static struct pfq_payload in_llc(struct pfq_cursor *c, size_t offset)
{
	u64 snap = pfq_pull(c, offset, 6) ? pfq_load48(pfq_at(c, offset)) : 0;

	if (snap != 0xaaaa03000000 && snap != 0xaaaa030000f8)
		return PFQ_NOTHING;
	return type_after(c, offset, 6);
}

struct pfq_payload pfq_next_protocol(size_t offset, u8 protocol)
{
	static const u16 types[] = {
		0, PFQ_ETH_IP4, PFQ_ETH_IP6, PFQ_ETH_BRIDGED, PFQ_ETH_NSH, PFQ_ETH_MPLS
	};

	return PFQ_PAYLOAD(offset, protocol < ARRAY_SIZE(types) ? types[protocol] : 0);
}

/* RFC 8300. */
static struct pfq_payload in_nsh(struct pfq_cursor *c, size_t offset)
{
	const u8 *nsh;

	if (!pfq_pull(c, offset, 4))
		return PFQ_NOTHING;
	nsh = pfq_at(c, offset);
	if (nsh[0] >> 6 || (nsh[1] & 0x3f) < 2)
		return PFQ_NOTHING;
	return pfq_next_protocol(offset + 4UL * (nsh[1] & 0x3f), nsh[3]);
}

/* The address and control bytes may be left out, and so may a protocol's first if it is 0. */
static struct pfq_payload in_ppp(struct pfq_cursor *c, size_t offset)
{
	u16 protocol;

	if (pfq_pull(c, offset, 2) && pfq_load16(pfq_at(c, offset)) == 0xff03)
		offset += 2;
	if (!pfq_pull(c, offset, 2))
		return PFQ_NOTHING;
	protocol = pfq_load16(pfq_at(c, offset));
	offset += protocol & 0x100 ? 1 : 2;
	switch (protocol & 0x100 ? protocol >> 8 : protocol) {
	case 0x21:
		return PFQ_PAYLOAD(offset, PFQ_ETH_IP4);
	case 0x57:
		return PFQ_PAYLOAD(offset, PFQ_ETH_IP6);
	case 0x281:
	case 0x283:
		return PFQ_PAYLOAD(offset, PFQ_ETH_MPLS);
	default:
		return PFQ_NOTHING;
	}
}

static struct pfq_payload in_pppoe(struct pfq_cursor *c, size_t offset)
{
	return in_ppp(c, offset + 6);
}

/* A data frame, by its two bytes of frame control. Of an A-MSDU this takes the first part. */
static struct pfq_payload in_wifi_data(struct pfq_cursor *c, size_t offset, u8 kind, u8 flags)
{
	if ((kind & 0x4f) != 0x08)
		return PFQ_NOTHING;
	offset += (flags & 3) == 3 ? 30 : 24;
	if (kind & 0x80 && pfq_pull(c, offset, 1))
		offset += 2 + (*pfq_at(c, offset) & 0x80 ? ETHERNET_HEADER : 0) + (flags >> 7) * 4;
	return in_llc(c, offset);
}

/* Cisco's controllers swap the two bytes. */
static struct pfq_payload in_wifi(struct pfq_cursor *c, size_t offset)
{
	u16 control = pfq_pull(c, offset, 2) ? pfq_load16(pfq_at(c, offset)) : 0;
	struct pfq_payload payload = in_wifi_data(c, offset, control >> 8, control);

	*c = pfq_cursor_of(c->desc);
	return payload.type ? payload : in_wifi_data(c, offset, control, control >> 8);
}

static struct pfq_payload in_table(struct pfq_desc *d, struct pfq_payload at)
{
	struct pfq_cursor c = pfq_cursor_of(d);

	switch (pfq_encap_of(be16_to_cpu(at.type))) {
#define ROW(ethertype, function, name) case (ethertype): return function(&c, at.offset);
	PFQ_LINK_ENCAPS
#undef ROW
	}
	return PFQ_NOTHING;
}

static bool is_common_protocol(u8 proto)
{
	static const u8 common[] = {
		0, 1, 4, 6, 17, 41, 43, 44, 47, 50, 51, 58, 59, 60, 89, 103, 112, 115, 132, 137
	};

	return memchr(common, proto, sizeof(common));
}

static bool checksum_holds(struct pfq_desc *d, size_t offset, size_t len)
{
	const u8 *word;
	u32 sum = 0;

	for (; len && pfq_peek(d, offset, 2, &word); offset += 2, len -= 2)
		sum += pfq_load16(word);
	return !len && sum % U16_MAX == 0;
}

/*
 * Returns where an IP packet ends, or 0 if its header is not sound. Checksums are wrong in captures
 * that were anonymised, so ordinary values of the other fields will do as well.
 */
static size_t sound_ip_end(struct pfq_desc *d, struct pfq_payload at)
{
	size_t header, len;
	const u8 *ip;

	if (!pfq_peek(d, at.offset, 10, &ip))
		return 0;
	if (PFQ_IS(at.type, PFQ_ETH_IP6))
		return ip[0] >> 4 == 6 && is_common_protocol(ip[6]) ?
			at.offset + 40 + pfq_load16(ip + 4) : 0;
	header = 4UL * (ip[0] & 0xf);
	len = pfq_load16(ip + 2);
	if (!PFQ_IS(at.type, PFQ_ETH_IP4) || ip[0] >> 4 != 4 || header < 20 || len < header)
		return 0;
	return (is_common_protocol(ip[9]) && !(pfq_load16(ip + 6) & ~0x4000)) ||
	       checksum_holds(d, at.offset, header) ? at.offset + len : 0;
}

static bool is_labelled(struct pfq_payload at)
{
	return PFQ_IS(at.type, PFQ_ETH_MPLS) || PFQ_IS(at.type, PFQ_ETH_MPLS_MULTICAST);
}

/* Of what no encapsulation explains. Nearly all other types in use are from 0x8000 to 0x91ff. */
static enum pfq_grade grade_last(struct pfq_desc *d, struct pfq_payload at)
{
	u16 type = be16_to_cpu(at.type);
	const u8 *bytes;

	if (is_labelled(at))
		return PFQ_LABELLED;
	if (type >= 0x8000 && type < 0x9200 && type != PFQ_ETH_IP6)
		return PFQ_POSSIBLE;
	if (type > 1500 && type != PFQ_ETH_IP4 && type != PFQ_ETH_IP6 && type != PFQ_ETH_ARP)
		return PFQ_IMPLAUSIBLE;
	if (!pfq_peek(d, at.offset, 10, &bytes))
		return type > 1500 ? PFQ_POSSIBLE : PFQ_IMPLAUSIBLE;
	if (type == PFQ_ETH_ARP)
		return pfq_load48(bytes) == 0x000108000604 ? PFQ_SOUND : PFQ_IMPLAUSIBLE;
	/* LLC, as in spanning tree: one service at both ends, and unnumbered information. */
	if (type <= 1500)
		return bytes[0] == bytes[1] && bytes[2] == 3 ? PFQ_POSSIBLE : PFQ_IMPLAUSIBLE;
	if (type == PFQ_ETH_IP6 && bytes[0] >> 4 == 6 && !is_common_protocol(bytes[6]))
		return PFQ_POSSIBLE;
	return sound_ip_end(d, at) ? PFQ_SOUND : PFQ_IMPLAUSIBLE;
}

/* It stops at MPLS, which needs this to go on. */
enum pfq_grade pfq_grade_ethernet(struct pfq_desc *d, size_t offset)
{
	struct pfq_payload at = in_table(d, PFQ_PAYLOAD(offset, PFQ_ETH_BRIDGED)), next;
	unsigned int tags;

	if (!at.type)
		return PFQ_IMPLAUSIBLE;
	for (tags = 0; tags < PFQ_MAX_TAGS && (next = in_table(d, at)).type; tags++)
		at = next;
	return grade_last(d, at);
}

/* By its first byte: global, local or multicast. */
static bool is_ip6_address(u8 first)
{
	return first >> 5 == 1 || first >= 0xfc || !first;
}

/* Whether a sound IP header has more in its favour than MAC addresses could have by chance. */
static bool is_surely_ip(struct pfq_desc *d, struct pfq_payload at, size_t end)
{
	const u8 *ip;

	if (end > d->frame.len || end + MOST_PADDING < d->frame.len ||
	    !pfq_peek(d, at.offset, PFQ_IS(at.type, PFQ_ETH_IP4) ? 20 : 40, &ip))
		return false;
	if (PFQ_IS(at.type, PFQ_ETH_IP4))
		return checksum_holds(d, at.offset, 4UL * (ip[0] & 0xf));
	/* The next header is where a source MAC address begins, and most begin with 0. */
	return ip[6] && is_ip6_address(ip[8]) && is_ip6_address(ip[24]);
}

/*
 * MPLS does not say what it carries. The first four bits are an IP version, or 0 for the control
 * word of a pseudowire, but without that word they are any MAC address's (RFC 4928).
 */
static struct pfq_payload under_labels(struct pfq_desc *d, size_t offset, u8 version)
{
	enum pfq_grade bare = pfq_grade_ethernet(d, offset);
	struct pfq_payload ip = PFQ_PAYLOAD(offset, version == 4 ? PFQ_ETH_IP4 : PFQ_ETH_IP6);
	size_t end;

	if (!version && pfq_grade_ethernet(d, offset + 4) > bare)
		return PFQ_PAYLOAD(offset + 4, PFQ_ETH_BRIDGED);
	if (version != 4 && version != 6)
		return bare ? PFQ_PAYLOAD(offset, PFQ_ETH_BRIDGED) : PFQ_NOTHING;
	end = sound_ip_end(d, ip);
	if (!bare || (end && (bare == PFQ_POSSIBLE || is_surely_ip(d, ip, end))))
		return ip;
	return PFQ_PAYLOAD(offset, PFQ_ETH_BRIDGED);
}

static noinline struct pfq_payload in_label(struct pfq_desc *d, struct pfq_payload at)
{
	const u8 *label;

	if (!pfq_peek(d, at.offset, 5, &label))
		return PFQ_NOTHING;
	if (!(label[2] & 1))
		return pfq_payload_raw(at.offset + 4, at.type);
	return under_labels(d, at.offset + 4, label[4] >> 4);
}

struct pfq_payload pfq_look_through(struct pfq_desc *d, struct pfq_payload at)
{
	return is_labelled(at) ? in_label(d, at) : in_table(d, at);
}

bool pfq_is_sound(struct pfq_desc *d, struct pfq_payload at, size_t end)
{
	struct pfq_payload next;
	bool is_framed = false;
	unsigned int tags;

	for (tags = 0; at.type && tags <= PFQ_MAX_TAGS; tags++, at = next) {
		is_framed |= PFQ_IS(at.type, PFQ_ETH_BRIDGED) || PFQ_IS(at.type, PFQ_ETH_WIFI);
		next = pfq_look_through(d, at);
		if (!next.type)
			return is_framed ? grade_last(d, at) == PFQ_SOUND :
					   end > at.offset && sound_ip_end(d, at) == end;
	}
	return false;
}
