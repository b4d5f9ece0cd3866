/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_STAMPING_H
#define PFQ_STAMPING_H

#include <stdbool.h>

#define PFQ_STAMPING_PROCESS "pfq-hwtstamp" /* the name of the one that ends it */

/* Whether the NIC timestamps anything, for anybody. */
bool pfq_is_stamping(unsigned int ifindex);

/* Has the NIC timestamp every packet, for as long as some socket captures its times. */
int pfq_stamping_enable(const char *device);

#endif
