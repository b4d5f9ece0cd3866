// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A NIC's timestamping costs throughput and displaces a PTP daemon's filter, so it must end with
 * its last user. That one may be killed, or may have dropped root, and the module cannot ask most
 * drivers by itself. So whoever turns it on leaves a small process behind to turn it off.
 *
 * The parent may have threads, so that process makes no call that allocates or takes a lock.
 */
#include "stamping.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/net_tstamp.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "error.h"

#define PERIOD_MS 100
#define USERS_COLUMN 5 /* adapter_clocks, in /proc/net/pfq/devices */

/*
 * Sets the receive filter to @to, unless the NIC says that it has that or, with a @from that is not
 * negative, another than that. Keeps the transmit setting. Returns an errno.
 */
static int swap_filter(int fd, struct ifreq request, int from, int to, int *old)
{
	struct hwtstamp_config config = { 0 };

	request.ifr_data = (char *)&config;

	const bool known = ioctl(fd, SIOCGHWTSTAMP, &request) == 0;

	*old = config.rx_filter;
	if (known && (*old == to || (from >= 0 && *old != from)))
		return 0;
	config.rx_filter = to;
	return ioctl(fd, SIOCSHWTSTAMP, &request) == 0 ? 0 : errno;
}

/* Stops at the first line for which @visit is true, and says whether there was one. */
static bool any_line(const char *path, bool (*visit)(const char *line, const char *),
		     const char *context)
{
	const int fd = open(path, O_RDONLY);
	char text[2 * PATH_MAX];
	size_t len = 0;
	bool found = false;

	if (fd < 0)
		return false;
	for (ssize_t got = 0; !found && (got = read(fd, text + len, sizeof(text) - len)) > 0;) {
		len += (size_t)got;
		for (char *end = NULL; !found && (end = memchr(text, '\n', len));) {
			*end++ = '\0';
			found = visit(text, context);
			len -= (size_t)(end - text);
			memmove(text, end, len);
		}
	}
	close(fd);
	return found;
}

static bool row_has_users(const char *row, const char *device)
{
	if (strncmp(row, device, strlen(device)) != 0 || row[strlen(device)] != ' ')
		return false;
	for (int column = 0; row && column < USERS_COLUMN; column++)
		row = strchr(row + 1, ' ');
	return row && row[1] != '0';
}

static bool has_users(const char *device)
{
	return any_line("/proc/self/net/pfq/devices", row_has_users, device);
}

/* The parent's queues are among these, and must be freed when it ends. */
static bool unmap_if(const char *mapping, const char *permissions)
{
	char *rest = NULL;
	const unsigned long start = strtoul(mapping, &rest, 16), end = strtoul(rest + 1, &rest, 16);

	if (strncmp(rest + 1, permissions, strlen(permissions)) == 0)
		syscall(SYS_munmap, start, end - start);
	return false;
}

/* A user that comes while the filter is being put back has seen it on, and relies on that. */
static void restore_when_unused(int ifindex, int filter)
{
	const int fd = socket(AF_INET, SOCK_DGRAM, 0);
	int ignored = 0;

	any_line("/proc/self/maps", unmap_if, "rw-s");
	for (;;) {
		struct ifreq request = { .ifr_ifindex = ifindex };

		poll(NULL, 0, PERIOD_MS);
		if (ioctl(fd, SIOCGIFNAME, &request) != 0)
			return;
		if (has_users(request.ifr_name))
			continue;
		swap_filter(fd, request, HWTSTAMP_FILTER_ALL, filter, &ignored);
		if (!has_users(request.ifr_name))
			return;
		swap_filter(fd, request, filter, HWTSTAMP_FILTER_ALL, &ignored);
	}
}

/* It is nobody's child, holds nothing open, and outlasts the signals that end a job. */
static void leave_restorer(int ifindex, int filter)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	const pid_t child = _Fork();

	if (child == 0) {
		close_range(0, ~0U, 0);
		setsid();
		prctl(PR_SET_NAME, PFQ_STAMPING_PROCESS);
		if (chdir("/") == 0 && _Fork() == 0)
			restore_when_unused(ifindex, filter);
		_exit(0);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool pfq_is_stamping(unsigned int ifindex)
{
	const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct hwtstamp_config config = { 0 };
	struct ifreq request = { .ifr_data = (char *)&config };

	if (fd < 0)
		return false;
	if (if_indextoname(ifindex, request.ifr_name))
		ioctl(fd, SIOCGHWTSTAMP, &request);
	close(fd);
	return config.rx_filter != HWTSTAMP_FILTER_NONE || config.tx_type != HWTSTAMP_TX_OFF;
}

int pfq_stamping_enable(const char *device)
{
	if (strcmp(device, "any") == 0)
		return 0;

	const unsigned int ifindex = if_nametoindex(device);
	const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = { 0 };
	int code = fd < 0 ? errno : 0, old = 0;

	if (!code)
		code = if_indextoname(ifindex, request.ifr_name) ?
			       swap_filter(fd, request, -1, HWTSTAMP_FILTER_ALL, &old) :
			       ENODEV;
	if (fd >= 0)
		close(fd);
	if (code == EPERM)
		return pfq_fail(code, "turning on %s's timestamps needs CAP_NET_ADMIN; run as root",
				device);
	if (code)
		return pfq_fail(code,
				"%s cannot timestamp every packet (%s); see 'ethtool -T', or "
				"choose another timestamp mode",
				device, strerror(code));
	if (old != HWTSTAMP_FILTER_ALL)
		leave_restorer((int)ifindex, old);
	return 0;
}
