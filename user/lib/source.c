// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"

int pfq_source_parse(struct pfq_source *source, const char *text, unsigned int flags)
{
	const size_t name_len = strcspn(text, "/");

	*source = (struct pfq_source){ .flags = flags };
	if (flags & ~(unsigned int)PFQ_JOIN_PROMISC)
		return pfq_fail(EINVAL, "a source has a flag that this libpfq does not know");
	if (!name_len || name_len >= sizeof(source->device))
		return pfq_fail(ENODEV, "'%.200s' is not a device's name; 'ip link' lists them",
				text);
	memcpy(source->device, text, name_len);
	if (!text[name_len])
		return 0;

	const char *queue = text + name_len + 1;
	const size_t digits = strspn(queue, "0123456789");

	if (!digits || digits > 9 || queue[digits])
		return pfq_fail(EINVAL,
				"'%.200s' is not a source; write a device, or a device and "
				"the number of a hardware queue, as in eth0/3",
				text);
	source->flags |= PFQ_SOURCE_ONE_QUEUE;
	source->queue = (uint32_t)strtoul(queue, NULL, 10);
	return 0;
}
