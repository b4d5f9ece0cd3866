// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "worker.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "lang/packet/hash.h"

static uint64_t absorb(uint64_t id, const void *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++)
		id = pfq_scramble(id + 1 + ((const uint8_t *)bytes)[i]);
	return id;
}

uint64_t pfq_worker_id_of(const char *name)
{
	return absorb(0, name, strlen(name));
}

uint64_t pfq_worker_id(void)
{
	const char *name = getenv(PFQ_WORKER_VARIABLE);
	char command[4096];
	cpu_set_t cpus = { 0 };

	if (name && *name)
		return pfq_worker_id_of(name);

	const int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
	const ssize_t len = fd < 0 ? 0 : read(fd, command, sizeof(command));

	if (fd >= 0)
		close(fd);
	sched_getaffinity(0, sizeof(cpus), &cpus);
	return absorb(absorb(0, command, len < 0 ? 0 : (size_t)len), &cpus, sizeof(cpus));
}
