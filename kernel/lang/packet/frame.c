// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lang/packet/desc.h"

void pfq_frame_copy(const struct pfq_frame *frame, u32 offset, u8 *to, u32 len)
{
	u32 in_head = 0;

	if (offset < frame->head_len) {
		in_head = min(len, frame->head_len - offset);
		pfq_copy(to, frame->head + offset, in_head);
	}
	if (in_head < len)
		pfq_frame_copy_tail(frame, offset + in_head, to + in_head, len - in_head);
}

uintptr_t pfq_gather(struct pfq_desc *d, u64 offset, u32 len)
{
	if (offset + len > d->frame.caplen || len > sizeof(d->bounce))
		return 0;
	pfq_frame_copy(&d->frame, offset, d->bounce, len);
	return (uintptr_t)d->bounce - offset;
}
