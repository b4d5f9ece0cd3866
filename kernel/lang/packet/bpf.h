/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_PACKET_BPF_H
#define _PFQ_LANG_PACKET_BPF_H

#include "lang/packet/desc.h"

struct sock_filter;

struct pfq_bpf_cuts {
	u64 cut;			/* a mask of packets */
	u32 keep[PFQ_BATCH_MAX];	/* how many bytes of each of them */
};

int pfq_bpf_verify(const struct sock_filter *insns, u32 len, struct pfq_error *err);

/*
 * Whether a filter looks for a VLAN tag in the frame itself, as one that libpcap compiled for a
 * file does: it compares the type with 0x8100, and has no ancillary load.
 */
bool pfq_bpf_expects_tag(const struct sock_filter *insns, u32 len);

/* What Linux's ancillary load at SKF_AD_OFF plus @offset gives for the frame. */
u32 pfq_bpf_ancillary(struct pfq_desc *d, u32 offset);

/**
 * pfq_bpf_run() - run a verified filter on some packets of a batch
 * @insns: the filter
 * @with_tag: show it the frames as they are, and not without the outer VLAN tag as Linux would
 * @descs: the batch, which need not have been parsed
 * @packets: the mask of those to run it on
 * @cuts: gains those of which it accepts only a part
 *
 * Context: Any.
 * Return: The mask of the packets that it accepts.
 */
u64 pfq_bpf_run(const struct sock_filter *insns, bool with_tag, struct pfq_desc *descs,
		u64 packets, struct pfq_bpf_cuts *cuts);

#endif
