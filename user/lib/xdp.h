/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_XDP_H
#define PFQ_XDP_H

/* Attaches the program that calls the module. Returns the link's descriptor or a negative errno. */
int pfq_xdp_attach(int ifindex);

#endif
