/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_RX_XDP_LINK_H
#define _PFQ_RX_XDP_LINK_H

#include "core/capdev.h"

/* What keeps a device on the xdp path. */
struct pfq_xdp_link {
	struct file *file;		/* of the BPF link */
	netdev_features_t restore;	/* the VLAN stripping that was turned off */
	bool has_run;			/* virtio_net can take a program and never run it */
};

/*
 * These two are called under the configuration lock, and may drop its mutex for a
 * while. A negative @link_fd gives -ENOLINK if nothing else stands in the way.
 */
int pfq_xdp_link_make(struct pfq_capdev *capdev, int link_fd, struct pfq_error *err);
void pfq_xdp_link_restore(const struct pfq_capdev *capdev);

/* After restoring, once no CPU can reach the capture device. Both follow a failure too. */
void pfq_xdp_link_release(const struct pfq_capdev *capdev);

/*
 * Whether the capture device is on the xdp path. If frames could no longer come through whole,
 * this moves it to the tap path for good, and says so. Under RCU.
 */
bool pfq_xdp_link_holds(struct pfq_capdev *capdev);

#endif
