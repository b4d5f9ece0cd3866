// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "error.h"

#include <errno.h>
#include <pfq/pfq.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MAX_OPTS_SIZE 4096

static _Thread_local char message[2048];

const char *pfq_last_error(void)
{
	return message;
}

int pfq_fail(int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	return -code;
}

int pfq_take_opts(void *to, size_t size, const void *from)
{
	const unsigned char *bytes = from;
	size_t given = 0;

	memset(to, 0, size);
	if (!from)
		return 0;
	memcpy(&given, from, sizeof(given));
	if (given < sizeof(given) || given > MAX_OPTS_SIZE)
		return pfq_fail(EINVAL, "the options' size field is %zu; set it to their sizeof",
				given);
	for (size_t i = size; i < given; i++)
		if (bytes[i])
			return pfq_fail(EINVAL, "the options set a field that this libpfq does not "
						"know; update the library");
	memcpy(to, from, given < size ? given : size);
	return 0;
}
