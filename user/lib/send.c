// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <linux/if_ether.h>
#include <stdio.h>
#include <stdlib.h>

#include "error.h"
#include "socket.h"
#include "source.h"
#include "spread.h"

#define VLAN_TAG 4

struct adding {
	struct pfq_socket *socket;
	struct pfq_req_tx_setup setup;
};

static int offer_lane(void *context, void *memory, size_t size)
{
	struct adding *adding = context;
	struct pfq_socket *socket = adding->socket;

	adding->setup.address = (uintptr_t)memory;
	adding->setup.length = size;

	const int number = PFQ_REQUEST(socket, PFQ_IOC_TX_SETUP, adding->setup);

	if (number < 0)
		return number;

	struct pfq_lane *lane = &socket->lanes[socket->nr_lanes++];

	*lane = (struct pfq_lane){ .control = memory,
				   .half_size = (size - PFQ_TX_DATA) / 2,
				   .number = (uint32_t)number };
	memcpy(lane->device, adding->setup.device, sizeof(lane->device));
	return 0;
}

int pfq_add_lane(struct pfq_socket *socket, const char *device, const struct pfq_lane_opts *opts)
{
	struct pfq_lane_opts own;
	struct pfq_source target;
	int result = pfq_take_opts(&own, sizeof(own), opts) ?: pfq_source_parse(&target, device, 0);

	if (result)
		return result;
	if (own.flags & ~(uint32_t)(PFQ_LANE_THREAD | PFQ_LANE_PINNED))
		return pfq_fail(EINVAL, "the options have a flag that this libpfq does not know");
	if (socket->nr_lanes == 1 && !socket->spread)
		result = pfq_spread_create(&socket->spread);

	struct adding adding = { socket,
				 { .flags = own.flags, .queue = target.queue, .cpu = own.cpu } };

	if (target.flags & PFQ_SOURCE_ONE_QUEUE)
		adding.setup.flags |= PFQ_LANE_ONE_QUEUE;
	memcpy(adding.setup.device, target.device, sizeof(target.device));
	return result ?:
			pfq_lend_memory(socket, own.queue_size ?: PFQ_DEFAULT_LANE_SIZE, offer_lane,
					&adding);
}

static int control(const struct pfq_socket *socket, enum pfq_tx_action action, uint32_t lane)
{
	struct pfq_req_tx_control request = { .action = action, .lane = lane };

	return PFQ_REQUEST(socket, PFQ_IOC_TX_CONTROL, request);
}

static bool has_tag(const uint8_t *frame)
{
	const int type = frame[2 * ETH_ALEN] << 8 | frame[2 * ETH_ALEN + 1];

	return type == ETH_P_8021Q || type == ETH_P_8021AD;
}

/* The kernel checks all this again, but could only count the frame. */
static int check(const struct pfq_lane *lane, const void *frame, size_t len)
{
	const uint32_t error = __atomic_load_n(&lane->control->error, __ATOMIC_RELAXED);
	const size_t mtu = __atomic_load_n(&lane->control->mtu, __ATOMIC_RELAXED);

	if (error == ENODEV)
		return pfq_fail(ENODEV,
				"the device %s was removed, or moved to another network namespace",
				lane->device);
	if (error)
		return pfq_fail(ENETDOWN, "%s is down; try 'ip link set %s up'", lane->device,
				lane->device);
	if (len < ETH_HLEN)
		return pfq_fail(
			EINVAL,
			"a frame of %zu bytes is a runt: its Ethernet header alone takes %d", len,
			ETH_HLEN);
	if (len > PFQ_MAX_TX_FRAME)
		return pfq_fail(EMSGSIZE, "a frame of %zu bytes is over the limit of %d", len,
				PFQ_MAX_TX_FRAME);
	if (len > mtu + ETH_HLEN + (has_tag(frame) ? VLAN_TAG : 0))
		return pfq_fail(EMSGSIZE,
				"a frame of %zu bytes is too long for the MTU of %s, %zu; 'ip link "
				"set %s mtu N' raises it",
				len, lane->device, mtu, lane->device);
	return 0;
}

/* Whoever clears the flag wakes the thread, so the next frames need no system call. */
static int announce(const struct pfq_socket *socket, const struct pfq_lane *lane)
{
	if (!__atomic_load_n(&lane->control->asleep, __ATOMIC_SEQ_CST) ||
	    !__atomic_exchange_n(&lane->control->asleep, 0, __ATOMIC_RELAXED))
		return 0;
	return control(socket, PFQ_TX_PUSH, lane->number);
}

int pfq_send_at(struct pfq_socket *socket, const void *frame, size_t len, uint64_t time_ns,
		uint32_t count, unsigned int flags)
{
	const struct pfq_tx_packet record = { time_ns, pfq_saturate(len), count };
	const bool may_wait = !(flags & PFQ_SEND_NONBLOCK);
	const struct pfq_lane *lane = socket->lanes;

	if (!socket->nr_lanes)
		return pfq_fail(ENOTCONN, "the socket has nowhere to send; add a lane first");
	if (!count || flags & ~PFQ_SEND_NONBLOCK)
		return pfq_fail(EINVAL, "a count of 0, or a flag that this libpfq does not know");
	if (socket->nr_lanes > 1)
		lane += pfq_spread_pick(socket->spread, frame, record.len, socket->nr_lanes);

	int result = check(lane, frame, len);

	for (bool tried = false; result == 0; tried = true) {
		if (pfq_lane_append(lane, &record, frame))
			return announce(socket, lane);
		if (sizeof(record) + len > lane->half_size)
			return pfq_fail(EMSGSIZE,
					"a frame of %zu bytes does not fit half of the lane; "
					"choose a larger one",
					len);
		if (tried && !may_wait)
			return pfq_fail(EAGAIN, "the lane to %s is full", lane->device);
		result = control(socket, may_wait ? PFQ_TX_MAKE_ROOM : PFQ_TX_PUSH, lane->number);
	}
	return result;
}

int pfq_send(struct pfq_socket *socket, const void *frame, size_t len)
{
	return pfq_send_at(socket, frame, len, 0, 1, 0);
}

int pfq_flush(struct pfq_socket *socket)
{
	const struct pfq_socket_stats before = socket->flushed;
	const struct pfq_socket_stats *now = &socket->flushed;
	const int result = control(socket, PFQ_TX_FLUSH, 0) ?:
				   pfq_get_stats(socket, &socket->flushed, sizeof(*now));
	const unsigned long long failed = now->failed - before.failed;
	const unsigned long long link = now->failed_link - before.failed_link;
	const unsigned long long length = now->failed_length - before.failed_length;

	if (result < 0 || !failed)
		return result;
	return pfq_fail(link   ? ENETDOWN :
			length ? EMSGSIZE :
				 EIO,
			"%llu frames were not sent: %llu met a link that was down or gone, %llu "
			"had an impossible "
			"length, and the device dropped %llu",
			failed, link, length, failed - link - length);
}

int pfq_cancel(const struct pfq_socket *socket)
{
	return control(socket, PFQ_TX_CANCEL, 0);
}

int pfq_set_egress(struct pfq_socket *socket, const char *device)
{
	struct pfq_req_egress egress = { 0 };

	if (!memccpy(egress.device, device, '\0', sizeof(egress.device)))
		return pfq_fail(ENODEV, "'%.200s' is not a device's name; 'ip link' lists them",
				device);

	const int result = PFQ_REQUEST(socket, PFQ_IOC_SET_EGRESS, egress);

	socket->egress |= result == 0;
	return result;
}
