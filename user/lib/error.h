/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_ERROR_H
#define PFQ_ERROR_H

#include <stddef.h>

/* Sets the message of pfq_last_error() and returns -@code. */
__attribute__((format(printf, 2, 3))) int pfq_fail(int code, const char *format, ...);

/* Copies a caller's options, which may be null, or from an older or a newer header. */
int pfq_take_opts(void *to, size_t size, const void *from);

#endif
