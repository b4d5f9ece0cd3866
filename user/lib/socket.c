// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "socket.h"

#include <errno.h>
#include <linux/mman.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"
#include "error.h"
#include "spare_memory.h"
#include "spread.h"

#define HUGE_PAGE (2U << 20)

int pfq_request(const struct pfq_socket *socket, unsigned long command, struct pfq_request *request,
		size_t size)
{
	char message[PFQ_MESSAGE_SIZE] = "";

	request->size = (uint32_t)size;
	request->message = (uintptr_t)message;
	const int result = ioctl(socket->fd, command, request);
	request->message = 0;
	if (result >= 0)
		return result;
	return pfq_fail(errno, "%s", message[0] ? message : strerror(errno));
}

/* The mapping is shared, so that after fork() both processes see what the kernel writes. */
static int lend_pages(size_t size, size_t page, int flags, int (*offer)(void *, void *, size_t),
		      void *context)
{
	size = (size + page - 1) / page * page;

	void *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | flags, -1, 0);

	if (memory == MAP_FAILED)
		return pfq_fail(errno, "cannot map a queue of %zu bytes: %s; choose a smaller one",
				size, strerror(errno));

	const int result = offer(context, memory, size);

	if (result < 0)
		munmap(memory, size);
	return result;
}

static int check_queue_size(size_t size)
{
	if (size >= PFQ_MIN_QUEUE_SIZE && size <= PFQ_MAX_QUEUE_SIZE)
		return 0;
	return pfq_fail(EINVAL, "a queue of %zu bytes is impossible; choose from 64 KiB to 2 GiB",
			size);
}

int pfq_lend_memory(const struct pfq_socket *socket, size_t size,
		    int (*offer)(void *context, void *memory, size_t size), void *context)
{
	const int result = check_queue_size(size);

	if (result < 0 ||
	    (!socket->small_pages && size >= HUGE_PAGE &&
	     lend_pages(size, HUGE_PAGE, MAP_HUGETLB | MAP_HUGE_2MB, offer, context) == 0))
		return result;

	const uint64_t spare = pfq_memory_to_spare();

	if (size > spare)
		return pfq_fail(ENOMEM,
				"a queue of %zu KiB does not fit in the %llu KiB of memory that "
				"the host can spare; use fewer or smaller queues",
				size >> 10, (unsigned long long)spare >> 10);
	return lend_pages(size, (size_t)sysconf(_SC_PAGESIZE), 0, offer, context);
}

struct opening {
	struct pfq_socket *socket;
	const struct pfq_open_opts *opts;
};

static int offer_queue(void *context, void *memory, size_t size)
{
	const struct opening *opening = context;
	struct pfq_req_rx_setup setup = {
		.address = (uintptr_t)memory,
		.length = size,
		.snaplen = opening->opts->snaplen,
		.timestamps = opening->opts->timestamps,
		.flags = opening->opts->flags & PFQ_OPEN_IMMEDIATE ? PFQ_RX_IMMEDIATE : 0,
	};
	const int result = PFQ_REQUEST(opening->socket, PFQ_IOC_RX_SETUP, setup);

	if (result == 0) {
		opening->socket->rx = memory;
		opening->socket->rx_size = size;
	}
	return result;
}

static int make_queue(struct pfq_socket *socket, const struct pfq_open_opts *opts)
{
	if (opts->flags & PFQ_OPEN_NO_QUEUE)
		return 0;
	return pfq_lend_memory(socket, opts->queue_size, offer_queue,
			       &(struct opening){ socket, opts });
}

static int take_open_opts(struct pfq_open_opts *opts, const struct pfq_open_opts *given)
{
	const int result = pfq_take_opts(opts, sizeof(*opts), given);

	if (result < 0)
		return result;
	if (opts->flags & ~(uint64_t)(PFQ_OPEN_BUSY_POLL | PFQ_OPEN_SMALL_PAGES |
				      PFQ_OPEN_NO_QUEUE | PFQ_OPEN_IMMEDIATE))
		return pfq_fail(EINVAL, "the options have a flag that this libpfq does not know");
	if (!opts->queue_size)
		opts->queue_size = PFQ_DEFAULT_QUEUE_SIZE;
	return check_queue_size(opts->queue_size);
}

int pfq_open(const struct pfq_open_opts *opts, struct pfq_socket **socket)
{
	struct pfq_open_opts own;
	int result = take_open_opts(&own, opts);

	*socket = NULL;
	if (result < 0)
		return result;
	struct pfq_socket *made = calloc(1, sizeof(*made));
	if (!made)
		return pfq_fail(ENOMEM, "out of memory");
	made->timestamps = own.timestamps;
	made->busy_poll = own.flags & PFQ_OPEN_BUSY_POLL;
	made->small_pages = own.flags & PFQ_OPEN_SMALL_PAGES;
	made->fd = pfq_device_open();
	result = made->fd < 0 ? made->fd : make_queue(made, &own);
	if (result < 0)
		pfq_close(made);
	else
		*socket = made;
	return result;
}

void pfq_close(struct pfq_socket *socket)
{
	if (!socket)
		return;
	if (socket->nr_lanes)
		pfq_flush(socket);
	if (socket->fd >= 0)
		close(socket->fd);
	if (socket->rx)
		munmap(socket->rx, socket->rx_size);
	for (unsigned int i = 0; i < socket->nr_lanes; i++)
		munmap(socket->lanes[i].control, PFQ_TX_DATA + 2 * socket->lanes[i].half_size);
	pfq_spread_destroy(socket->spread);
	free(socket);
}

int pfq_fd(const struct pfq_socket *socket)
{
	return socket->fd;
}

int pfq_request_filter(const struct pfq_socket *socket, unsigned long command, int group,
		       const struct sock_filter *insns, size_t count)
{
	struct pfq_req_filter set = {
		.group = group,
		.filter_len = pfq_saturate(count),
		.filter = (uintptr_t)insns,
	};

	return PFQ_REQUEST(socket, command, set);
}

int pfq_set_filter(struct pfq_socket *socket, const struct sock_filter *insns, size_t count)
{
	return pfq_request_filter(socket, PFQ_IOC_SET_FILTER, 0, insns, count);
}

int pfq_request_nth_stats(const struct pfq_socket *socket, unsigned long command, int group,
			  unsigned int index, void *stats, size_t size)
{
	struct pfq_req_map_stats get = {
		.stats = { .group = group,
			   .length = pfq_saturate(size),
			   .stats = (uintptr_t)stats },
		.index = index,
	};
	const int result = pfq_request(socket, command, &get.stats.request, sizeof(get));

	return result < 0 ? result : 0;
}

int pfq_request_stats(const struct pfq_socket *socket, unsigned long command, int group,
		      void *stats, size_t size)
{
	struct pfq_req_stats get = {
		.group = group,
		.length = pfq_saturate(size),
		.stats = (uintptr_t)stats,
	};

	const int result = PFQ_REQUEST(socket, command, get);

	return result < 0 ? result : 0;
}

int pfq_get_stats(const struct pfq_socket *socket, struct pfq_socket_stats *stats, size_t size)
{
	return pfq_request_stats(socket, PFQ_IOC_SOCKET_STATS, 0, stats, size);
}
