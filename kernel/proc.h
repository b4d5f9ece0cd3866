/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_PROC_H
#define _PFQ_PROC_H

#include <net/net_namespace.h>

int pfq_proc_create(struct net *net);
void pfq_proc_remove(struct net *net);

#endif
