// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "flat_frame.h"

#include <stdlib.h>

#include "lang/ops/machine.h"

void pfq_frame_copy_tail(const struct pfq_frame *frame, u32 offset, u8 *to, u32 len)
{
	memcpy(to, ((const struct pfq_flat_owner *)frame->owner)->bytes + offset, len);
}

struct pfq_arrival pfq_frame_arrival(const struct pfq_frame *frame)
{
	const struct pfq_flat_owner *owner = frame->owner;

	return owner ? owner->arrival : (struct pfq_arrival){ 0 };
}

void (*pfq_flat_frame_logger)(const char *line);

void pfq_frame_log(const struct pfq_frame *frame, u16 group __maybe_unused, const char *text,
		   const struct pfq_headers *headers)
{
	char summary[PFQ_SUMMARY_SIZE];
	const char *line = text ? text : pfq_headers_summary(headers, frame->len, summary);

	if (pfq_flat_frame_logger)
		pfq_flat_frame_logger(line);
}

/* Plug-ins are kernel code, and a program that imports one is not run here. */
bool pfq_call_plugin(struct pfq_machine *m __maybe_unused,
		     const struct pfq_insn *insn __maybe_unused, struct pfq_desc *d __maybe_unused)
{
	abort();
}
