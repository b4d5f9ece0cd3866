/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A dedicated port is one that nothing but PFQ uses, so that its link may be reset. */
#ifndef _PFQ_CTL_DEDICATED_H
#define _PFQ_CTL_DEDICATED_H

#include <linux/netdevice.h>

extern const char pfq_any_obstacle[];

/*
 * Says what else uses the device, as an obstacle, or returns NULL. With @for_bond it may be a port
 * of a bond that nothing else uses. Routes and timestamping are not looked at. Under RTNL alone.
 */
const char *pfq_dev_other_user(struct net_device *dev, bool for_bond);

/*
 * Likewise for routes. It drops RTNL for a while, so the caller must find the device again, and
 * must hold its namespace.
 */
const char *pfq_dev_other_route(struct net_device *dev);

#endif
