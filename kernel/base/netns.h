/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_BASE_NETNS_H
#define _PFQ_BASE_NETNS_H

#include <linux/xarray.h>
#include <net/net_namespace.h>

/* Each socket holds its namespace, so these are empty by the time that ends. */
struct pfq_net {
	struct xarray groups;		/* by id */
	struct list_head sockets;
	struct list_head capdevs;
	struct list_head wires;
};

struct pfq_net *pfq_net(const struct net *net);

int pfq_netns_init(void);
void pfq_netns_exit(void);

#endif
