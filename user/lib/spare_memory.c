// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A queue can be neither swapped out nor reclaimed. A host whose memory is nearly all in queues
 * evicts the programs that it runs, and can thrash for minutes before the OOM killer steps in.
 */
#include "spare_memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MOST_KEPT (256ULL << 20) /* for the host, or an eighth of a small one's */

static void take_field(const char *line, const char *name, uint64_t *bytes)
{
	if (strncmp(line, name, strlen(name)) == 0)
		*bytes = strtoull(line + strlen(name), NULL, 10) << 10;
}

uint64_t pfq_memory_to_spare(void)
{
	FILE *file = fopen("/proc/meminfo", "re");
	uint64_t total = 0, available = UINT64_MAX;
	char line[128];

	while (file && available == UINT64_MAX && fgets(line, sizeof(line), file)) {
		take_field(line, "MemTotal:", &total);
		take_field(line, "MemAvailable:", &available);
	}
	if (file)
		fclose(file);
	return available - MIN(available, MIN(total / 8, MOST_KEPT));
}
