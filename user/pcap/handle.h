/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The application's pcap_t for PFQ is one of libpcap's dead handles, which does for the error
 * buffer and for any call that this library does not know. The rest is found from its address.
 */
#ifndef PFQ_PCAP_HANDLE_H
#define PFQ_PCAP_HANDLE_H

#include <pcap/pcap.h>
#include <pfq/pfq.h>
#include <pthread.h>
#include <stdatomic.h>

#include "link.h"
#include "name.h"

#define MAX_SNAPLEN 262144 /* libpcap's */

/* What the application asked for before activation. */
struct wishes {
	int snaplen, promisc, rfmon, timeout, immediate, buffer_size, protocol;
	int tstamp_type, tstamp_precision;
};

/* What the kernel cannot filter, or has not. */
struct user_filter {
	struct bpf_program program; /* as the application gave it */
	struct bpf_program for_kernel; /* what stands for it there */
	bool with_tag; /* as for pfq_bpf_run() */
	bool kernel_lacks_filter;
	unsigned int stale_batches; /* this one and the next may predate the filter */
	pcap_direction_t direction;
};

struct membership {
	int group;
	bool created;
	bool waits; /* in the control class, until groups_take_shares() */
};

struct handle {
	struct pfq_batch batch;
	struct pcap_pkthdr header;
	bool nanoseconds;
	bool filtering;
	bool nonblocking;
	bool devices_gone;
	bool some_group_waits;
	uint32_t snaplen;
	atomic_uint breaks; /* calls of pcap_breakloop() that no read has answered yet */
	atomic_bool waiting;
	struct pfq_socket *socket; /* null until activation */
	struct user_filter filter;

	pthread_mutex_t *send_lock;
	pcap_t *pcap;
	pcap_t *shape; /* a dead handle with the link type, snap length and precision that apply */
	char *name;
	bool ordinary; /* libpcap's own, and known here only so that settings reach it */
	struct wishes wishes;
	struct link link;
	struct parts parts;
	uint32_t missed_before[MAX_PARTS], missed[MAX_PARTS];
	struct membership groups[MAX_PARTS];
	size_t nr_groups;
	int private_group; /* or NO_GROUP */
	struct pfq_join_opts joining; /* what the settings say for every group */
};

/* Takes over @pcap, unless it fails. */
struct handle *handle_create(pcap_t *pcap, const char *name, bool ordinary);

/* Makes @shape anew, for this link type. */
int handle_set_link_type(struct handle *handle, int type);

/* Leaves it as it was before activation. */
void handle_deactivate(struct handle *handle);
void handle_destroy(struct handle *handle);

/* Null if it is not known here. Safe in a signal handler. */
struct handle *handle_find(const pcap_t *pcap);

/* How many of PFQ's handles the process has. */
unsigned int handle_count(void);

/* Null unless it is PFQ's. */
static inline struct handle *handle_of(const pcap_t *pcap)
{
	struct handle *handle = handle_find(pcap);

	return handle && !handle->ordinary ? handle : NULL;
}

/* These set the handle's message, and return libpcap's status. */
int handle_report(const struct handle *handle);
int handle_not_activated(const struct handle *handle);

#endif
