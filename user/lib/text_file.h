/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_TEXT_FILE_H
#define PFQ_TEXT_FILE_H

#include <linux/pfq_lang.h>
#include <stddef.h>

/* Up to @most bytes, less a byte order mark; "-" is standard input. The caller frees *@text. */
int pfq_read_text(const char *path, size_t most, char **text);

#endif
