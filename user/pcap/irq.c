// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Not every kernel or driver tells which interrupt serves which channel. But drivers request them
 * in the channels' order, and name them after what they do.
 */
#include "irq.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <pfq/pcap.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

static bool is_for_receiving(const char *action)
{
	/* Intel and ena, virtio, mlx5, bnx2x */
	static const char *const signs[] = { "rx-", "-input.", "_comp", "-fp-" };

	for (size_t i = 0; i < sizeof(signs) / sizeof(*signs); i++)
		if (strcasestr(action, signs[i]))
			return true;
	return false;
}

static bool receives(int irq)
{
	char path[PATH_MAX], *action = NULL;

	snprintf(path, sizeof(path), "/sys/kernel/irq/%d/actions", irq);

	const bool result =
		pfq_read_text(path, PFQ_MAX_TEXT, &action) == 0 && is_for_receiving(action);

	free(action);
	return result;
}

static int ascending(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* A virtio NIC's interrupts belong to the PCI function above it. */
int irq_list(const char *device, int irqs[MAX_IRQS])
{
	char pattern[PATH_MAX];
	glob_t found = { 0 };
	int count = 0;

	snprintf(pattern, sizeof(pattern), "/sys/class/net/%s/device/{,../}msi_irqs/*", device);
	if (!strpbrk(device, "/*?[{\\") && glob(pattern, GLOB_BRACE, NULL, &found) == 0) {
		for (size_t i = 0; i < found.gl_pathc && count < MAX_IRQS; i++) {
			irqs[count] = (int)strtol(strrchr(found.gl_pathv[i], '/') + 1, NULL, 10);
			count += receives(irqs[count]);
		}
	}
	globfree(&found);
	qsort(irqs, (size_t)count, sizeof(*irqs), ascending);
	return count;
}

static int irq_of_channel(const char *device, int channel)
{
	int irqs[MAX_IRQS];
	const int count = irq_list(device, irqs);

	if (!count)
		return pfq_fail(ENOENT,
				"%.40s has no interrupts for its channels; it must be a NIC with "
				"MSI-X, and up",
				device);
	if (channel < 0 || channel >= count)
		return pfq_fail(EINVAL, "%s has no channel %d, only 0 to %d", device, channel,
				count - 1);
	return irqs[channel];
}

static int get_affinity(const char *device, int channel, char path[PATH_MAX], cpu_set_t *cpus)
{
	const int irq = irq_of_channel(device, channel);
	char *list = NULL;

	CPU_ZERO(cpus);
	if (irq < 0)
		return irq;
	snprintf(path, PATH_MAX, "/proc/irq/%d/smp_affinity_list", irq);

	const int result = pfq_read_text(path, PFQ_MAX_TEXT, &list) ?:
				   parse_set(trim(list), CPU_SETSIZE - 1, cpus);

	free(list);
	return result;
}

/* The kernel takes each write for a whole list. Returns an errno. */
static int write_list(const char *path, const cpu_set_t *cpus)
{
	char list[CPU_SETSIZE * sizeof("1023,")];
	FILE *file = fopen(path, "we");
	const char *comma = "";

	if (!file)
		return errno;
	setvbuf(file, list, _IOFBF, sizeof(list));
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, cpus)) {
			fprintf(file, "%s%d", comma, cpu);
			comma = ",";
		}
	}
	return fclose(file) == 0 ? 0 : errno;
}

int irq_set_affinity(const char *device, int channel, size_t size, const cpu_set_t *cpus)
{
	char path[PATH_MAX];
	cpu_set_t now, wanted;
	const int result = get_affinity(device, channel, path, &now);

	if (result < 0)
		return result;
	CPU_ZERO(&wanted);
	memcpy(&wanted, cpus, size < sizeof(wanted) ? size : sizeof(wanted));
	if (!CPU_COUNT(&wanted) || CPU_COUNT(&wanted) != CPU_COUNT_S(size, cpus))
		return pfq_fail(EINVAL, "an interrupt needs one or more CPUs, below %d",
				CPU_SETSIZE);

	const int code = CPU_EQUAL(&now, &wanted) ? 0 : write_list(path, &wanted);

	if (!code)
		return 0;
	return pfq_fail(code, "cannot move channel %d of %s to those CPUs: %s; %s", channel, device,
			strerror(code),
			code == EACCES ? "run as root" : "'lscpu' shows which are online");
}

int pcap_channel_setaffinity(const char *device, int channel, size_t size, const cpu_set_t *cpus,
			     char *errbuf)
{
	return irq_set_affinity(device, channel, size, cpus) < 0 ? report(errbuf) : 0;
}

int pcap_channel_getaffinity(const char *device, int channel, size_t size, cpu_set_t *cpus,
			     char *errbuf)
{
	char path[PATH_MAX];
	cpu_set_t now;

	if (get_affinity(device, channel, path, &now) < 0)
		return report(errbuf);
	CPU_ZERO_S(size, cpus);
	memcpy(cpus, &now, size < sizeof(now) ? size : sizeof(now));
	if (CPU_COUNT_S(size, cpus) == CPU_COUNT(&now))
		return 0;
	pfq_fail(EINVAL, "a set of %zu bytes is too small for those CPUs", size);
	return report(errbuf);
}
