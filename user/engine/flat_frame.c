// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "flat_frame.h"

void pfq_frame_copy_tail(const struct pfq_frame *frame, u32 offset, u8 *to, u32 len)
{
	memcpy(to, frame->head + offset, len);
}
