/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Filters and directions. The kernel applies what it can, and the reader the rest. */
#ifndef PFQ_PCAP_FILTER_H
#define PFQ_PCAP_FILTER_H

#include "handle.h"

/* Decides whether the reader needs to call filter_passes() on its present batch. */
void filter_update(struct handle *handle);
bool filter_passes(struct handle *handle, const struct pfq_packet *packet);

/* Gives the handle's filter to the groups that it created, for members that have none. */
int filter_share(struct handle *handle);

#endif
