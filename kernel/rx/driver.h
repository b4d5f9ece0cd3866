/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_RX_DRIVER_H
#define _PFQ_RX_DRIVER_H

#include "compat/compat.h"

#include <linux/pfq_driver.h>

/* This CPU's pool while it gathers a batch, and else pfq_no_pool. */
DECLARE_PER_CPU(struct pfq_pool *, pfq_driver_pool);

bool pfq_driver_is_rebuilt(const struct net_device *dev);
void pfq_driver_init(void);

#endif
