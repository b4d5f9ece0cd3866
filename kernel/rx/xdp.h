/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_RX_XDP_H
#define _PFQ_RX_XDP_H

#include <linux/types.h>

struct pfq_capdev;
struct xdp_md;

/* The kfunc. */
int pfq_xdp_receive(struct xdp_md *ctx);

bool pfq_xdp_is_available(void);

/* Makes every CPU read the device's settings anew before it takes another frame. */
void pfq_xdp_refresh(const struct pfq_capdev *capdev);

/* Delivers what CPUs still hold, a grace period after the device has left the path. */
void pfq_xdp_drain(const struct pfq_capdev *capdev);

size_t pfq_xdp_size(void);
int pfq_xdp_init(void);
void pfq_xdp_exit(void);

#endif
