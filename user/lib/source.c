// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "source.h"

#include <errno.h>
#include <linux/net_tstamp.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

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

/* Keeps the transmit setting, which a PTP daemon may rely on. Returns an errno. */
static int stamp_all(int fd, const char *device)
{
	struct hwtstamp_config config = { 0 };
	struct ifreq request = { .ifr_data = (char *)&config };

	if (!if_indextoname(if_nametoindex(device), request.ifr_name))
		return ENODEV;
	if (ioctl(fd, SIOCGHWTSTAMP, &request) == 0 && config.rx_filter == HWTSTAMP_FILTER_ALL)
		return 0;
	config.rx_filter = HWTSTAMP_FILTER_ALL;
	return ioctl(fd, SIOCSHWTSTAMP, &request) == 0 ? 0 : errno;
}

int pfq_source_enable_adapter_time(const struct pfq_source *source)
{
	if (strcmp(source->device, "any") == 0)
		return 0;

	const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	const int code = fd < 0 ? errno : stamp_all(fd, source->device);

	if (fd >= 0)
		close(fd);
	if (code == EPERM)
		return pfq_fail(code, "turning on %s's timestamps needs CAP_NET_ADMIN; run as root",
				source->device);
	if (code)
		return pfq_fail(code,
				"%s cannot timestamp every packet (%s); see 'ethtool -T', or "
				"choose another timestamp mode",
				source->device, strerror(code));
	return 0;
}
