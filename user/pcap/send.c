// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A kernel thread does the sending, so nothing is left waiting when the application goes quiet. */
#include "send.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "lib/socket.h"
#include "real.h"
#include "text.h"

/* Threads, and processes after fork(), may all send on a libpcap handle at once. */
int send_prepare(struct handle *handle)
{
	void *memory = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t shared;

	if (memory == MAP_FAILED)
		return pfq_fail(ENOMEM, "out of memory");
	handle->send_lock = memory;
	pthread_mutexattr_init(&shared);
	pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&shared, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(handle->send_lock, &shared);
	pthread_mutexattr_destroy(&shared);
	return 0;
}

void send_finish(struct handle *handle)
{
	if (handle->send_lock)
		munmap(handle->send_lock, sizeof(pthread_mutex_t));
	handle->send_lock = NULL;
}

static int add_lane(struct handle *handle)
{
	const struct pfq_lane_opts opts = { .size = sizeof(opts), .flags = PFQ_LANE_THREAD };

	if (!handle->parts.count || strcmp(handle->parts.at[0].device, "any") == 0)
		return pfq_fail(ENOTCONN, "'%s' names no device to send on", handle->name);
	return pfq_add_lane(handle->socket, handle->parts.at[0].device, &opts);
}

static int send_frame(struct handle *handle, const void *frame, size_t size)
{
	if (!handle->socket)
		return handle_not_activated(handle);

	/* A sender that died left the lane sound, since one step publishes a record. */
	if (pthread_mutex_lock(handle->send_lock) == EOWNERDEAD)
		pthread_mutex_consistent(handle->send_lock);

	int result = handle->socket->nr_lanes ? 0 : add_lane(handle);

	if (result == 0)
		do
			result = pfq_send_at(handle->socket, frame, size, 0, 1,
					     handle->nonblocking ? PFQ_SEND_NONBLOCK : 0);
		while (result == -EINTR);
	pthread_mutex_unlock(handle->send_lock);
	if (result == 0)
		return 0;
	handle_report(handle);
	errno = -result; /* applications look, although libpcap does not promise it */
	return PCAP_ERROR;
}

int pcap_inject(pcap_t *pcap, const void *frame, size_t size)
{
	struct handle *handle = handle_of(pcap);

	return handle ? send_frame(handle, frame, size) ?: (int)size :
			real()->inject(pcap, frame, size);
}

int pcap_sendpacket(pcap_t *pcap, const u_char *frame, int size)
{
	struct handle *handle = handle_of(pcap);

	if (!handle)
		return real()->sendpacket(pcap, frame, size);
	return send_frame(handle, frame, size > 0 ? (size_t)size : 0) < 0 ? PCAP_ERROR : 0;
}
