/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_CAPDEV_H
#define _PFQ_CTL_CAPDEV_H

#include "core/capdev.h"
#include "ctl/group.h"

/* Adds, changes or removes a group's link to a device. Wanting less than before never fails. */
int pfq_capdev_set_link(struct net_device *dev, struct pfq_group *group,
			const struct pfq_wanted *wanted, struct pfq_error *err);
int pfq_capdev_check_exclusive(const struct net_device *dev, enum pfq_ingress path,
			       struct pfq_error *err);

/* The path on which a device with no group would start. */
enum pfq_ingress pfq_capdev_first_path(const struct net_device *dev, enum pfq_ingress asked);

/* Whether a group that names the device asks for that path. */
bool pfq_capdev_is_asked(const struct pfq_capdev *capdev, enum pfq_ingress path);
void pfq_capdev_refresh_group(const struct pfq_group *group);
void pfq_capdev_device_up(const struct net_device *dev);

/* Whether the device's ports capture for it, so that its own path matters little. */
static inline bool pfq_dev_has_ports(const struct net_device *dev)
{
	return netif_is_bond_master(dev) && !list_empty(&dev->adj_list.lower);
}

#endif
