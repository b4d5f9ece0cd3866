/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Frames for the engine in user space, where all the bytes are in one piece. */
#ifndef PFQ_FLAT_FRAME_H
#define PFQ_FLAT_FRAME_H

#include "lang/packet/frame.h"

/* Gets the lines of log_msg and log_packet, if it is set. */
extern void (*pfq_flat_frame_logger)(const char *line);

/* A frame may have one of these as its owner. It must, if its @head_len is lowered. */
struct pfq_flat_owner {
	const u8 *bytes; /* all of the frame */
	struct pfq_arrival arrival;
};

static inline void pfq_set_flat_frame(struct pfq_frame *frame, const u8 *bytes, u32 caplen, u32 len)
{
	frame->head = bytes ? bytes : (const u8 *)""; /* an empty container may have no address */
	frame->owner = NULL;
	frame->caplen = caplen;
	frame->len = len;
	frame->head_len = caplen;
	frame->is_xdp = false;
}

static inline struct pfq_frame pfq_flat_frame(const u8 *bytes, u32 caplen, u32 len)
{
	struct pfq_frame frame;

	pfq_set_flat_frame(&frame, bytes, caplen, len);
	return frame;
}

#endif
