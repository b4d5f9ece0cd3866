/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_SOURCE_H
#define PFQ_SOURCE_H

#include <pfq/pfq.h>

/* From "eth0", "eth0/3" or "any". No device's name can have a slash. */
int pfq_source_parse(struct pfq_source *source, const char *text, unsigned int flags);

#endif
