/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_RX_XDP_H
#define _PFQ_RX_XDP_H

#include <linux/types.h>

struct pfq_capdev;
struct sk_buff;
struct xdp_md;

/* The kfunc. */
int pfq_xdp_receive(struct xdp_md *ctx);

bool pfq_xdp_is_available(void);

/*
 * Whether the xdp path has had an skb that the device polled. Some drivers do not show it frames
 * of several buffers, and virtio_net may show it none, so the skb must be no longer than one that
 * it passed. This also notes whether the NIC has begun to timestamp.
 */
bool pfq_xdp_passed(struct pfq_capdev *capdev, struct sk_buff *skb);

/* Delivers what this CPU has staged. Not while it forwards. */
void pfq_xdp_flush(void);

/* Makes every CPU read the device's settings anew before it takes another frame. */
void pfq_xdp_refresh(const struct pfq_capdev *capdev);

/* Delivers what CPUs still hold, a grace period after the device has left the path. */
void pfq_xdp_drain(const struct pfq_capdev *capdev);

size_t pfq_xdp_size(void);
int pfq_xdp_init(void);
void pfq_xdp_exit(void);

#endif
