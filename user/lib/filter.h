/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_FILTER_H
#define PFQ_FILTER_H

#include <pcap/pcap.h>

/* The ancillary loads that the module has. <linux/filter.h> cannot stand beside libpcap's headers.
 */
#define PFQ_AD_OFF 0xfffff000U
enum {
	PFQ_AD_PROTOCOL = 0,
	PFQ_AD_PKTTYPE = 4,
	PFQ_AD_IFINDEX = 8,
	PFQ_AD_VLAN_TAG = 44,
	PFQ_AD_VLAN_TAG_PRESENT = 48,
	PFQ_AD_VLAN_TPID = 60,
};

/* As pcap_compile() on a live handle of Linux, given a dead one. It needs no privilege. */
int pfq_filter_compile(pcap_t *dead, struct bpf_program *program, const char *expression,
		       int optimise, bpf_u_int32 mask);

#endif
