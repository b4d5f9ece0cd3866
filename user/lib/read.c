// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>

#include "error.h"
#include "socket.h"
#include "swap.h"

#define NS_PER_MS 1000000LL
#define NS_PER_S 1000000000LL

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void clear_notice(struct pfq_socket *socket, uint64_t notice)
{
	__atomic_fetch_and(&socket->rx->notices, ~notice, __ATOMIC_ACQ_REL);
}

/* A device's last packets come before the news that it has gone. */
static int take(struct pfq_socket *socket, struct pfq_batch *batch)
{
	const uint64_t notices = __atomic_load_n(&socket->rx->notices, __ATOMIC_ACQUIRE);
	const bool gone = notices & PFQ_NOTICE_DEVICE_GONE;

	if (notices & PFQ_NOTICE_WAKE) {
		clear_notice(socket, PFQ_NOTICE_WAKE);
		return pfq_fail(EINTR, "the read was interrupted");
	}
	const int count =
		socket->drained_for_notice ? 0 : pfq_swap(socket->rx, socket->rx_size, batch);

	socket->drained_for_notice = gone && count;
	if (count || !gone)
		return count;
	clear_notice(socket, PFQ_NOTICE_DEVICE_GONE);
	return pfq_fail(ENODEV,
			"the device %.15s was removed, or moved to another network namespace",
			socket->rx->gone);
}

/* Waits without limit if @left_ns is negative. */
static int await(const struct pfq_socket *socket, int64_t left_ns)
{
	const struct timespec left = { left_ns / NS_PER_S, left_ns % NS_PER_S };
	struct pollfd descriptor = { .fd = socket->fd, .events = POLLIN };

	if (socket->busy_poll) {
		pfq_relax();
		return 0;
	}
	if (ppoll(&descriptor, 1, left_ns < 0 ? NULL : &left, NULL) < 0)
		return pfq_fail(errno, "cannot wait for packets: %s", strerror(errno));
	if (descriptor.revents & POLLNVAL)
		return pfq_fail(EBADF, "the socket's descriptor was closed behind libpfq's back");
	return 0;
}

int pfq_read(struct pfq_socket *socket, struct pfq_batch *batch, int timeout_ms)
{
	int64_t deadline = 0;

	*batch = (struct pfq_batch){ NULL, NULL };
	if (!socket->rx)
		return pfq_fail(EINVAL, "the socket was opened with no queue");
	__atomic_store_n(&socket->rx->reading, 1, __ATOMIC_RELAXED);
	for (;;) {
		int result = take(socket, batch);
		int64_t left = -1;

		if (result || !timeout_ms)
			return result;
		if (timeout_ms > 0) {
			const int64_t now = now_ns();

			if (!deadline)
				deadline = now + timeout_ms * NS_PER_MS;
			if (now >= deadline)
				return 0;
			left = deadline - now;
		}
		result = await(socket, left);
		if (result < 0)
			return result;
	}
}

void pfq_wake(const struct pfq_socket *socket)
{
	const int saved = errno;

	ioctl(socket->fd, PFQ_IOC_WAKE, 0UL);
	errno = saved;
}
