/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_DEVICE_H
#define _PFQ_CTL_DEVICE_H

int pfq_device_init(void);
void pfq_device_exit(void);

#endif
