/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Filters and directions. The kernel applies what it can, and the reader the rest. */
#ifndef PFQ_PCAP_FILTER_H
#define PFQ_PCAP_FILTER_H

#include "handle.h"

/* Decides whether the reader needs to call filter_apply() on its present batch. */
void filter_update(struct handle *handle);

/* Returns the packet as the application is to get it, with its lengths in the header, or null. */
const u_char *filter_apply(struct handle *handle, const struct pfq_packet *packet);

/* Gives the handle's filter to the groups that it created, for members that have none. */
int filter_share(struct handle *handle);

#endif
