/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_BPF_H
#define _PFQ_LANG_BPF_H

#include "frame.h"

#include <linux/filter.h>

int pfq_bpf_verify(const struct sock_filter *insns, u32 len, struct pfq_error *err);

/* Runs a verified filter. Returns how many bytes to keep; 0 rejects the frame. */
u32 pfq_bpf_run(const struct sock_filter *insn, const struct pfq_frame *frame);

#endif
