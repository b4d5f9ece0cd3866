/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_PCAP_GROUPS_H
#define PFQ_PCAP_GROUPS_H

#include "handle.h"
#include "settings.h"

/* The group of the name's part @index, or of a bare "pfq", or NO_GROUP. */
int groups_of_part(const struct handle *handle, const struct settings *settings, size_t index);

/* Joins every group that the settings give the handle's devices; the rest share a private one. */
int groups_join(struct handle *handle, const struct settings *settings);

/*
 * A process's only handle, if it joins workers under traffic, takes no share until the application
 * has set its filter or wants packets, so that one whose filter is refused has taken none of
 * theirs. This ends that.
 */
int groups_take_shares(struct handle *handle);

#endif
