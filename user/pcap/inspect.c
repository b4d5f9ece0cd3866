// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What an activated handle says of itself. For much of it, libpcap answers from a dead handle. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"
#include "groups.h"
#include "handle.h"
#include "lib/filter.h"
#include "real.h"
#include "text.h"

#define FROM_SHAPE(call)                                            \
	int pcap_##call(pcap_t *pcap)                               \
	{                                                           \
		const struct handle *handle = handle_of(pcap);      \
                                                                    \
		if (handle && !handle->socket)                      \
			return PCAP_ERROR_NOT_ACTIVATED;            \
		return real()->call(handle ? handle->shape : pcap); \
	}

FROM_SHAPE(datalink)
FROM_SHAPE(datalink_ext)
FROM_SHAPE(is_swapped)
FROM_SHAPE(major_version)
FROM_SHAPE(minor_version)
FROM_SHAPE(snapshot)

/* The handle to give libpcap in place of @pcap. Null, with the message set, before activation. */
static pcap_t *stand_in(pcap_t *pcap)
{
	const struct handle *handle = handle_of(pcap);

	if (handle && !handle->socket)
		handle_not_activated(handle);
	return handle ? handle->shape : pcap;
}

static void pass_error(pcap_t *from, pcap_t *to, bool failed)
{
	if (failed && from && from != to)
		memcpy(pcap_geterr(to), pcap_geterr(from), PCAP_ERRBUF_SIZE);
}

int pcap_list_datalinks(pcap_t *pcap, int **types)
{
	const struct handle *handle = handle_of(pcap);

	if (!handle)
		return real()->list_datalinks(pcap, types);
	if (!handle->socket)
		return handle_not_activated(handle);
	*types = malloc(sizeof(handle->link.offered));
	if (!*types) {
		pfq_fail(ENOMEM, "out of memory");
		return handle_report(handle);
	}
	memcpy(*types, handle->link.offered, sizeof(handle->link.offered));
	return handle->link.nr_offered;
}

/* For a type that is not on offer, libpcap has the words. */
int pcap_set_datalink(pcap_t *pcap, int type)
{
	struct handle *handle = handle_of(pcap);
	pcap_t *shape = stand_in(pcap);

	for (int i = 0; handle && i < handle->link.nr_offered; i++)
		if (handle->link.offered[i] == type)
			return handle_set_link_type(handle, type) < 0 ? handle_report(handle) : 0;

	const int status = shape ? real()->set_datalink(shape, type) : PCAP_ERROR;

	pass_error(shape, pcap, status < 0);
	return status;
}

int pcap_compile(pcap_t *pcap, struct bpf_program *program, const char *text, int optimise,
		 bpf_u_int32 mask)
{
	pcap_t *shape = stand_in(pcap);

	if (shape == pcap)
		return real()->compile(pcap, program, text, optimise, mask);

	const int status =
		shape ? pfq_filter_compile(shape, program, text, optimise, mask) : PCAP_ERROR;

	pass_error(shape, pcap, status < 0);
	return status;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it is a definition */
#define DUMP_OPENER(call, type)                                                   \
	pcap_dumper_t *pcap_##call(pcap_t *pcap, type file)                       \
	{                                                                         \
		pcap_t *shape = stand_in(pcap);                                   \
		pcap_dumper_t *dumper = shape ? real()->call(shape, file) : NULL; \
                                                                                  \
		pass_error(shape, pcap, !dumper);                                 \
		return dumper;                                                    \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

DUMP_OPENER(dump_open, const char *)
DUMP_OPENER(dump_open_append, const char *)
DUMP_OPENER(dump_fopen, FILE *)

/* The application is about to wait for packets. If it cannot have them, its first read says why. */
static int descriptor(struct handle *handle)
{
	if (handle->some_group_waits && groups_take_shares(handle) < 0)
		pfq_wake(handle->socket);
	return handle->socket ? pfq_fd(handle->socket) : PCAP_ERROR;
}

int pcap_fileno(pcap_t *pcap)
{
	struct handle *handle = handle_of(pcap);

	return handle ? descriptor(handle) : real()->fileno(pcap);
}

int pcap_get_selectable_fd(pcap_t *pcap)
{
	struct handle *handle = handle_of(pcap);

	return handle ? descriptor(handle) : real()->get_selectable_fd(pcap);
}

static int get_stats(const struct handle *handle, struct pfq_socket_stats *stats)
{
	if (!handle->socket)
		return handle_not_activated(handle);
	return pfq_get_stats(handle->socket, stats, sizeof(*stats)) < 0 ? handle_report(handle) : 0;
}

int pcap_bufsize(pcap_t *pcap)
{
	const struct handle *handle = handle_of(pcap);
	struct pfq_socket_stats stats = { 0 };

	if (!handle)
		return real()->bufsize(pcap);
	return get_stats(handle, &stats) ?: (int)((stats.queue_size - PFQ_RX_DATA) / 2);
}

static bool repeats_a_device(const struct parts *parts, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (strcmp(parts->at[i].device, parts->at[index].device) == 0)
			return true;
	return false;
}

/* As on a packet socket, "received" is what passed the filter, whether or not there was room. */
int pcap_stats(pcap_t *pcap, struct pcap_stat *counts)
{
	struct handle *handle = handle_of(pcap);
	struct pfq_socket_stats stats = { 0 };

	if (!handle)
		return real()->stats(pcap, counts);

	const int status = get_stats(handle, &stats);

	if (status < 0)
		return status;
	*counts = (struct pcap_stat){ .ps_recv = (u_int)(stats.delivered + stats.lost),
				      .ps_drop = (u_int)stats.lost };
	for (size_t i = 0; i < handle->parts.count; i++) {
		if (repeats_a_device(&handle->parts, i))
			continue;
		device_missed(handle->parts.at[i].device, &handle->missed[i]);
		counts->ps_ifdrop += handle->missed[i] - handle->missed_before[i];
	}
	return 0;
}
