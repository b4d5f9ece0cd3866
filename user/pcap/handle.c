// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Handles are looked up from signal handlers and after fork(), so there is no lock: an entry is
 * never unlinked or freed, only emptied for the next handle.
 */
#include "handle.h"

#include <stdlib.h>
#include <string.h>

#include "real.h"
#include "send.h"
#include "settings.h"
#include "text.h"

#define BUCKET_BITS 8

struct entry {
	_Atomic(const pcap_t *) pcap;
	struct handle *handle;
	struct entry *next;
};

static _Atomic(struct entry *) buckets[1 << BUCKET_BITS];

static atomic_uint count;

unsigned int handle_count(void)
{
	return count;
}

static _Atomic(struct entry *) *bucket_of(const pcap_t *pcap)
{
	return &buckets[(uintptr_t)pcap * 0x9e3779b97f4a7c15ULL >> (64 - BUCKET_BITS)];
}

static struct entry *entry_of(const pcap_t *pcap)
{
	struct entry *entry = *bucket_of(pcap);

	while (entry && entry->pcap != pcap)
		entry = entry->next;
	return entry;
}

struct handle *handle_find(const pcap_t *pcap)
{
	const struct entry *entry = entry_of(pcap);

	return entry ? entry->handle : NULL;
}

/* Nobody looks for the pcap_t before the application has it, so @handle can come second. */
static bool enter(struct handle *handle)
{
	_Atomic(struct entry *) *bucket = bucket_of(handle->pcap);
	struct entry *entry = *bucket;

	for (; entry; entry = entry->next) {
		const pcap_t *empty = NULL;

		if (atomic_compare_exchange_strong(&entry->pcap, &empty, handle->pcap)) {
			entry->handle = handle;
			return true;
		}
	}
	entry = calloc(1, sizeof(*entry));
	if (!entry)
		return false;
	entry->pcap = handle->pcap;
	entry->handle = handle;
	while (!atomic_compare_exchange_weak(bucket, &entry->next, entry))
		continue;
	return true;
}

struct handle *handle_create(pcap_t *pcap, const char *name, bool ordinary)
{
	struct handle *handle = calloc(1, sizeof(*handle));

	if (!handle)
		return NULL;
	handle->pcap = pcap;
	handle->ordinary = ordinary;
	handle->private_group = NO_GROUP;
	link_init(&handle->link);
	handle->name = strdup(name);
	if (handle->name && enter(handle)) {
		count += !ordinary;
		return handle;
	}
	free(handle->name);
	free(handle);
	return NULL;
}

int handle_set_link_type(struct handle *handle, int type)
{
	pcap_t *shape = pcap_open_dead_with_tstamp_precision(
		type, (int)handle->snaplen, (u_int)handle->wishes.tstamp_precision);

	if (!shape)
		return pfq_fail(ENOMEM, "out of memory");
	if (handle->shape)
		real()->close(handle->shape);
	handle->shape = shape;
	handle->link.type = type;
	return 0;
}

/* It does not leave its groups, since after fork() another process may be reading the socket. */
void handle_deactivate(struct handle *handle)
{
	pfq_close(handle->socket);
	send_finish(handle);
	if (handle->shape)
		real()->close(handle->shape);
	handle->socket = NULL;
	handle->shape = NULL;
	handle->nr_groups = 0;
	handle->some_group_waits = false;
	link_close(&handle->link);
}

void handle_destroy(struct handle *handle)
{
	struct entry *entry = entry_of(handle->pcap);

	handle_deactivate(handle);
	count -= !handle->ordinary;
	entry->handle = NULL;
	entry->pcap = NULL;
	real()->close(handle->pcap);
	free(handle->filter.program.bf_insns);
	free(handle->filter.for_kernel.bf_insns);
	free(handle->name);
	free(handle);
}

int handle_report(const struct handle *handle)
{
	return report(pcap_geterr(handle->pcap));
}

int handle_not_activated(const struct handle *handle)
{
	snprintf(pcap_geterr(handle->pcap), PCAP_ERRBUF_SIZE, "the handle has not been activated");
	return PCAP_ERROR_NOT_ACTIVATED;
}
