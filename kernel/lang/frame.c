// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "frame.h"

void pfq_frame_copy(const struct pfq_frame *frame, u32 offset, u8 *to, u32 len)
{
	u32 in_head = 0;

	if (offset < frame->head_len) {
		in_head = min(len, frame->head_len - offset);
		memcpy(to, frame->head + offset, in_head);
	}
	if (in_head < len)
		pfq_frame_copy_tail(frame, offset + in_head, to + in_head, len - in_head);
}

const u8 *pfq_frame_gather(const struct pfq_frame *frame, u32 offset, u32 len, u8 *bounce)
{
	if ((u64)offset + len > frame->caplen)
		return NULL;
	pfq_frame_copy(frame, offset, bounce, len);
	return bounce;
}
