/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_PACKET_PARSE_H
#define _PFQ_LANG_PACKET_PARSE_H

#include "lang/packet/desc.h"

#define PFQ_MAX_TAGS		16	/* VLAN tags, VN-Tags and MPLS labels before one packet */
#define PFQ_MAX_EXTENSIONS	16	/* of IPv6 or of GTP */

/* How far the parser goes. */
enum pfq_depth {
	PFQ_DEPTH_NONE,
	PFQ_DEPTH_OUTER,
	PFQ_DEPTH_TUNNELS,
};

/* The packets of a batch that need more than the usual steps. */
struct pfq_parsed {
	u64 may_be_tunnels;
	u64 tunnels;		/* with more than one layer */
	u64 fragments;		/* in any layer */
	u64 first_fragments;
	u64 with_crc;		/* none at first; `crc16` adds those whose @crc it has set */
};

/**
 * pfq_parse_outer() - find the outer headers of a batch's frames
 * @descs: the descriptors, whose frames are set
 * @count: how many there are, from 1 to 64
 * @parsed: for the masks
 *
 * Context: Any.
 */
void pfq_parse_outer(struct pfq_desc *descs, unsigned int count, struct pfq_parsed *parsed);

/* After that, finds the layers inside their tunnels. */
void pfq_parse_tunnels(struct pfq_desc *descs, struct pfq_parsed *parsed);

/* Parses one frame, and returns its last layer. */
static inline const struct pfq_headers *pfq_parse_one(struct pfq_desc *d, bool tunnels)
{
	struct pfq_parsed parsed;

	pfq_parse_outer(d, 1, &parsed);
	if (tunnels)
		pfq_parse_tunnels(d, &parsed);
	return parsed.tunnels ? d->innermost : d->layers;
}

#endif
