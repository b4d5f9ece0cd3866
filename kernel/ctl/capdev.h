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
void pfq_capdev_refresh_group(const struct pfq_group *group);
void pfq_capdev_device_up(const struct net_device *dev);

#endif
