/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Link types. Every record has an Ethernet header, which is replaced here with the type's own. */
#ifndef PFQ_PCAP_LINK_H
#define PFQ_PCAP_LINK_H

#include <linux/if_ether.h>
#include <pcap/pcap.h>
#include <pfq/pfq.h>

#include "engine/flat_frame.h"

#define LINK_DEVICES 64

/* What a record can have beyond the packet that is made of it: a header and a VLAN tag. */
#define LINK_OVERHEAD (ETH_HLEN + 4)

struct link {
	int type; /* DLT_ */
	int offered[2];
	int nr_offered;
	int asker; /* a socket, to ask about devices with, or -1 */
	struct link_device {
		uint32_t ifindex;
		time_t asked;
		struct sockaddr address;
	} devices[LINK_DEVICES]; /* a cache, by index */
};

/* A packet on its way from a record to the application. */
struct view {
	u_char *bytes;
	uint32_t caplen, len;
	uint32_t tag; /* that has been taken out of it, or 0 */
	struct pfq_arrival arrival;
};

/* Begins with no device. Each one that is added may change the types on offer. */
void link_init(struct link *link);
void link_add_device(struct link *link, const char *device);
void link_add_group(struct link *link, int group);

int link_open(struct link *link);
void link_close(struct link *link);

/* Whether the application gets the records' frames as they are. */
static inline bool link_is_ethernet(const struct link *link)
{
	return link->type == DLT_EN10MB || link->type == DLT_DOCSIS;
}

/* Shows the record as a filter is to see it, overwriting its link header. */
struct view link_view(struct link *link, const struct pfq_packet *packet);

/* Makes that what the application gets. */
void link_finish(const struct link *link, struct view *view);

/* Rewrites a filter's instruction to read the record's frame. False if none can. */
bool link_translate(const struct link *link, struct bpf_insn *insn);

#endif
