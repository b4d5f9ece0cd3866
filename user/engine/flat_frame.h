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

static inline struct pfq_frame pfq_flat_frame(const u8 *bytes, u32 caplen, u32 len)
{
	struct pfq_frame frame;

	memset(&frame, 0, sizeof(frame));
	frame.head = bytes ? bytes : (const u8 *)""; /* an empty container may have no address */
	frame.head_len = caplen;
	frame.caplen = caplen;
	frame.len = len;
	return frame;
}

#endif
