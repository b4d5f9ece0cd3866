/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What lets a device onto the xdp path, and keeps it there. */
#ifndef _PFQ_RX_XDP_LINK_H
#define _PFQ_RX_XDP_LINK_H

#include "core/capdev.h"

/* XDP does not see a tag that the NIC has stripped. */
#define PFQ_STRIPPING	(NETIF_F_HW_VLAN_CTAG_RX | NETIF_F_HW_VLAN_STAG_RX)

/* An obstacle is a sentence that says why a device is on the tap path, and what cures that. */
#define PFQ_OR_REBUILD	", or rebuild its driver with pfq-omatic"

extern const char pfq_stamping_obstacle[], pfq_rights_obstacle[], pfq_program_obstacle[];

/* What the device or its driver lacks, or NULL. */
const char *pfq_xdp_link_obstacle(const struct net_device *dev);

static inline const void *pfq_xdp_link_of(const struct net_device *dev)
{
	return READ_ONCE(dev->xdp_state[XDP_MODE_DRV].link);
}

static inline bool pfq_xdp_link_is_taken(const struct net_device *dev)
{
	return dev->xdp_state[XDP_MODE_DRV].prog || dev->xdp_state[XDP_MODE_DRV].link ||
	       dev->xdp_state[XDP_MODE_SKB].prog || dev->xdp_state[XDP_MODE_SKB].link;
}

/* Moves a device from the xdp path to the tap for as long as it is in use, and says so. */
void pfq_xdp_link_abandon(struct pfq_capdev *capdev, const char *obstacle);

/* Whether the device is on the xdp path, which it abandons if frames would not be whole. */
bool pfq_xdp_link_holds(struct pfq_capdev *capdev);

#endif
