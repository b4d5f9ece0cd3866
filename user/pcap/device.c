// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "device.h"

#include <errno.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/if_link.h>
#include <linux/net_tstamp.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

static int ask(const char *device, unsigned long command, struct ifreq *request)
{
	if (!memccpy(request->ifr_name, device, '\0', sizeof(request->ifr_name)))
		return ENODEV;

	const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return errno;

	const int code = ioctl(fd, command, request) == 0 ? 0 : errno;

	close(fd);
	return code;
}

int device_ethtool(const char *device, void *command)
{
	struct ifreq request = { .ifr_data = command };

	return ask(device, SIOCETHTOOL, &request);
}

unsigned int device_type(const char *device)
{
	struct ifreq request = { 0 };

	return ask(device, SIOCGIFHWADDR, &request) == 0 ? request.ifr_hwaddr.sa_family :
							   ARPHRD_ETHER;
}

bool device_is_down(const char *device)
{
	struct ifreq request = { 0 };

	return ask(device, SIOCGIFFLAGS, &request) == 0 && !(request.ifr_flags & IFF_UP);
}

bool device_stamps_every_packet(const char *device)
{
	struct ethtool_ts_info info = { .cmd = ETHTOOL_GET_TS_INFO };

	return device_ethtool(device, &info) == 0 &&
	       info.so_timestamping & SOF_TIMESTAMPING_RAW_HARDWARE &&
	       info.rx_filters & 1U << HWTSTAMP_FILTER_ALL;
}

/* By netlink, since /sys may be another namespace's, or gone after a chroot. */
void device_missed(const char *device, uint32_t *count)
{
	struct ifaddrs *all = NULL;

	if (getifaddrs(&all) != 0)
		return;
	for (const struct ifaddrs *at = all; at; at = at->ifa_next) {
		const struct rtnl_link_stats *stats = at->ifa_data;

		if (stats && strcmp(at->ifa_name, device) == 0)
			*count = stats->rx_missed_errors + stats->rx_fifo_errors;
	}
	freeifaddrs(all);
}
