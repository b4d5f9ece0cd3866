/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_RX_NAPI_H
#define _PFQ_RX_NAPI_H

#include <linux/netdevice.h>

typedef int (*pfq_poll_fn)(struct napi_struct *napi, int budget);

/* The NAPI contexts of rebuilt drivers, each with the driver's own poll function. */
int pfq_napi_remember(const struct napi_struct *napi, const struct net_device *dev,
		      pfq_poll_fn poll);
void pfq_napi_forget(const struct napi_struct *napi);
void pfq_napi_forget_device(const struct net_device *dev);

/* Under RCU. */
pfq_poll_fn pfq_napi_own_poll(const struct napi_struct *napi);

void pfq_napi_exit(void);

#endif
