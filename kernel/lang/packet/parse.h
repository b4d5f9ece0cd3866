/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_PACKET_PARSE_H
#define _PFQ_LANG_PACKET_PARSE_H

#include "lang/packet/encap.h"

#include <linux/pfq_lang.h>

#define PFQ_USUAL_PORTS	11

/* The UDP ports that may carry tunnels. */
struct pfq_tunnel_ports {
	bool hints[256];	/* by a port's low byte: whether it may be among them */
	u32 count;
	struct pfq_tunnel_port {
		u16 port, tunnel;
	} entries[PFQ_USUAL_PORTS + PFQ_MAX_TUNNEL_PORTS];
};

extern const struct pfq_tunnel_ports pfq_usual_ports;

/* Adds to the usual ports, in a set that starts zeroed. False if it is full. */
bool pfq_tunnel_ports_add(struct pfq_tunnel_ports *ports, u16 port, unsigned int tunnel);

/* What the tunnel of a packet that is not UDP carries. */
struct pfq_payload pfq_ip_payload(struct pfq_desc *d, const struct pfq_headers *h);

/*
 * What a UDP packet carries, if a port, the header and the payload all say that it is a tunnel.
 * Unless @tunnel is NULL, it gets the last kind that was tried.
 */
struct pfq_payload pfq_udp_payload(struct pfq_desc *d, const struct pfq_headers *h,
				   const struct pfq_tunnel_ports *ports, unsigned int *tunnel);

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
void pfq_parse_tunnels(struct pfq_desc *descs, struct pfq_parsed *parsed,
		       const struct pfq_tunnel_ports *ports);

/* If the layer is an ICMP error of either family, parses the IP packet that it quotes. */
bool pfq_parse_quoted(struct pfq_desc *d, const struct pfq_headers *h, struct pfq_headers *quoted);

/* Parses one frame, and returns its last layer. */
static inline const struct pfq_headers *pfq_parse_one(struct pfq_desc *d, bool tunnels)
{
	struct pfq_parsed parsed;

	pfq_parse_outer(d, 1, &parsed);
	if (tunnels)
		pfq_parse_tunnels(d, &parsed, &pfq_usual_ports);
	return parsed.tunnels ? d->innermost : d->layers;
}

#endif
