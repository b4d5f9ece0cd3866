/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_SOCKET_H
#define PFQ_SOCKET_H

#include <pfq/pfq.h>
#include <stdbool.h>

#include "lane.h"

struct pfq_socket {
	int fd;
	struct pfq_rx_control *rx; /* the whole queue, or null */
	size_t rx_size;
	uint32_t timestamps;
	uint32_t resumer; /* for the groups that it creates, as in struct pfq_req_join */
	bool busy_poll;
	bool drained_for_notice; /* what came before a device went has been read */
	bool small_pages;
	bool egress;
	unsigned int nr_lanes;
	struct pfq_spread *spread; /* once there are two */
	struct pfq_lane lanes[PFQ_MAX_LANES];
	struct pfq_socket_stats flushed; /* at the last pfq_flush() */
};

/* Maps memory for a queue, of huge pages if it can, and keeps it if @offer takes it. */
int pfq_lend_memory(const struct pfq_socket *socket, size_t size,
		    int (*offer)(void *context, void *memory, size_t size), void *context);

/* Sends a request of @size bytes. Returns the ioctl's result or a negative errno. */
int pfq_request(const struct pfq_socket *socket, unsigned long command, struct pfq_request *request,
		size_t size);

#define PFQ_REQUEST(socket, command, structure) \
	pfq_request(socket, command, &(structure).request, sizeof(structure))

int pfq_request_filter(const struct pfq_socket *socket, unsigned long command, int group,
		       const struct sock_filter *insns, size_t count);
int pfq_request_stats(const struct pfq_socket *socket, unsigned long command, int group,
		      void *stats, size_t size);
int pfq_request_nth_stats(const struct pfq_socket *socket, unsigned long command, int group,
			  unsigned int index, void *stats, size_t size);

/* A count that is too large stays too large, for the kernel to refuse. */
static inline uint32_t pfq_saturate(size_t count)
{
	return count > UINT32_MAX ? UINT32_MAX : (uint32_t)count;
}

#endif
