/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What PFQ has changed on devices, so that it is undone however a capture ends. All of these are
 * called under RTNL and without the configuration mutex, inside which no device's lock can nest.
 */
#ifndef _PFQ_CTL_OVERRIDE_H
#define _PFQ_CTL_OVERRIDE_H

#include <linux/netdevice.h>

/* A device is unlisted first, when it unregisters or moves to another namespace. */
static inline bool pfq_dev_is_listed(const struct net_device *dev)
{
	return __dev_get_by_index(dev_net(dev), dev->ifindex) == dev;
}

/* Turns GRO off where groups now want that, and undoes what no capture needs any longer. */
void pfq_override_update(void);

/* As pfq_override_update(), but soon, and from any context. */
void pfq_override_update_later(void);

/* Turns off a dedicated port's own merging of frames, which may reset its link. */
void pfq_override_merging(struct net_device *dev);

/* Takes over the reference to the file of the device's XDP link, and stops VLAN stripping. */
int pfq_override_xdp(struct net_device *dev, struct file *link, bool lingers);

/* The XDP link that PFQ has on the device, or NULL. This one may be called with the mutex. */
const void *pfq_override_xdp_link(const struct net_device *dev);

/* For NETDEV_UNREGISTER. */
void pfq_override_end(struct net_device *dev);

void pfq_override_exit(void);

#endif
