// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <limits.h>

#include "filter.h"
#include "groups.h"
#include "handle.h"
#include "lib/socket.h"
#include "real.h"
#include "text.h"

#define NS_PER_S 1000000000U

static bool has_packets(const struct handle *handle)
{
	return handle->batch.next < handle->batch.end;
}

/* An application that takes one packet for each select() must be called back for the rest. */
static void show_leftovers(struct handle *handle)
{
	__u64 *notices = &handle->socket->rx->notices;

	if (!(__atomic_load_n(notices, __ATOMIC_RELAXED) & PFQ_NOTICE_READER) ==
	    has_packets(handle))
		__atomic_fetch_xor(notices, PFQ_NOTICE_READER, __ATOMIC_RELAXED);
}

/* For the group to count as abandoned, should the application end here. */
static inline void show_unread(const struct handle *handle)
{
	handle->socket->rx->unread = (uint64_t)(handle->batch.end - handle->batch.next);
}

static bool has_devices(const struct handle *handle)
{
	struct pfq_group_stats stats;

	for (size_t i = 0; i < handle->nr_groups; i++)
		if (pfq_get_group_stats(handle->socket, handle->groups[i].group, &stats,
					sizeof(stats)) == 0 &&
		    stats.devices)
			return true;
	return false;
}

/* pcap_breakloop() counts and then looks at @waiting, so it is seen here or it wakes us. */
static int wait_for_packets(struct handle *handle)
{
	const int timeout = handle->wishes.timeout > 0 ? handle->wishes.timeout : -1;
	int result = 0;

	handle->waiting = true;
	do
		result = handle->breaks ? 0 : pfq_read(handle->socket, &handle->batch, timeout);
	while (result == -EINTR && timeout < 0);
	handle->waiting = false;
	return result == -EINTR ? 0 : result;
}

static int take_packets(struct handle *handle)
{
	int result = 0;

	do
		result = pfq_read(handle->socket, &handle->batch, 0);
	while (result == -EINTR);
	return result;
}

static int refill(struct handle *handle)
{
	show_leftovers(handle);
	if (handle->devices_gone && !has_devices(handle))
		return pfq_fail(ENODEV, "the capture's devices are gone");
	handle->devices_gone = false;

	int result = handle->some_group_waits ? groups_take_shares(handle) : 0;

	if (result < 0)
		return result;
	result = take_packets(handle);
	if (handle->filter.stale_batches) {
		handle->filter.stale_batches = result ? handle->filter.stale_batches - 1 : 0;
		filter_update(handle);
	}
	if (!result && !handle->nonblocking) {
		result = wait_for_packets(handle);
		if (!result && handle->breaks)
			result = take_packets(handle);
	}
	handle->devices_gone = result == -ENODEV;
	show_unread(handle);
	return result;
}

/* The next packet that passes, with its header in the handle, or null at the batch's end. */
static inline __attribute__((always_inline)) const u_char *next_packet(struct handle *handle)
{
	const struct pfq_packet *packet = NULL;
	const u_char *frame = NULL;

	while (!frame && (packet = pfq_next(&handle->batch))) {
		handle->header.caplen = packet->caplen;
		handle->header.len = packet->len;
		frame = handle->filtering ? filter_apply(handle, packet) : pfq_packet_data(packet);
	}
	show_unread(handle);
	if (!frame)
		return NULL;

	const uint32_t ns = (uint32_t)(packet->time_ns % NS_PER_S);

	handle->header.ts.tv_sec = (time_t)(packet->time_ns / NS_PER_S);
	handle->header.ts.tv_usec = handle->nanoseconds ? ns : ns / 1000;
	return frame;
}

static int answer_break(struct handle *handle)
{
	return handle->breaks && atomic_exchange(&handle->breaks, 0) ? PCAP_ERROR_BREAK : 0;
}

/*
 * A break that ends a wait is put off until the packets that came during the wait have been
 * delivered. Else a program that is told to stop would lose what had already reached it.
 */
static int dispatch_batch(struct handle *handle, int most, pcap_handler callback, u_char *user)
{
	const u_char *frame = NULL;
	unsigned int put_off = 0;
	int count = 0;

	if (!handle->socket)
		return handle_not_activated(handle);
	if (answer_break(handle))
		return PCAP_ERROR_BREAK;
	if (!has_packets(handle)) {
		if (refill(handle) < 0)
			return handle_report(handle);
		put_off = handle->breaks;
	}
	most = most > 0 ? most : INT_MAX;
	while (count < most &&
	       atomic_load_explicit(&handle->breaks, memory_order_relaxed) == put_off &&
	       (frame = next_packet(handle))) {
		count++;
		callback(user, &handle->header, frame);
	}
	show_leftovers(handle);
	return count ?: answer_break(handle);
}

/* Without a timeout, a batch of which nothing passed is no reason to return. */
static int dispatch(struct handle *handle, int most, pcap_handler callback, u_char *user)
{
	int count = 0;

	do
		count = dispatch_batch(handle, most, callback, user);
	while (!count && !handle->nonblocking && handle->wishes.timeout <= 0);
	return count;
}

int pcap_dispatch(pcap_t *pcap, int most, pcap_handler callback, u_char *user)
{
	struct handle *handle = handle_of(pcap);

	return handle ? dispatch(handle, most, callback, user) :
			real()->dispatch(pcap, most, callback, user);
}

int pcap_loop(pcap_t *pcap, int most, pcap_handler callback, u_char *user)
{
	struct handle *handle = handle_of(pcap);

	if (!handle)
		return real()->loop(pcap, most, callback, user);
	for (;;) {
		const int count = dispatch(handle, most, callback, user);

		if (count < 0)
			return count;
		if (most > 0 && count == most)
			return 0;
		most -= most > 0 ? count : 0;
	}
}

static void keep_frame(u_char *place, const struct pcap_pkthdr *header, const u_char *frame)
{
	(void)header;
	*(const u_char **)place = frame;
}

int pcap_next_ex(pcap_t *pcap, struct pcap_pkthdr **header, const u_char **frame)
{
	struct handle *handle = handle_of(pcap);

	if (!handle)
		return real()->next_ex(pcap, header, frame);
	*header = &handle->header;
	return dispatch(handle, 1, keep_frame, (u_char *)frame);
}

const u_char *pcap_next(pcap_t *pcap, struct pcap_pkthdr *header)
{
	struct handle *handle = handle_of(pcap);
	const u_char *frame = NULL;

	if (!handle)
		return real()->next(pcap, header);
	if (dispatch(handle, 1, keep_frame, (u_char *)&frame) > 0)
		*header = handle->header;
	return frame;
}

/* A needless wake-up would leave the descriptor readable. */
void pcap_breakloop(pcap_t *pcap)
{
	struct handle *handle = handle_of(pcap);

	if (!handle) {
		real()->breakloop(pcap);
		return;
	}
	handle->breaks++;
	if (handle->waiting)
		pfq_wake(handle->socket);
}

int pcap_setnonblock(pcap_t *pcap, int nonblocking, char *errbuf)
{
	struct handle *handle = handle_of(pcap);

	if (!handle)
		return real()->setnonblock(pcap, nonblocking, errbuf);
	handle->nonblocking = nonblocking;
	return 0;
}

int pcap_getnonblock(pcap_t *pcap, char *errbuf)
{
	const struct handle *handle = handle_of(pcap);

	if (!handle)
		return real()->getnonblock(pcap, errbuf);
	return handle->socket ? handle->nonblocking : handle_not_activated(handle);
}
