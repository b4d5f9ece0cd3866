/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_DEVICE_H
#define PFQ_DEVICE_H

/* Opens /dev/pfq, loading the module if need be. Returns a descriptor or a negative errno. */
int pfq_device_open(void);

#endif
