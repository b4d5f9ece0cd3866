/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CORE_CAPDEV_H
#define _PFQ_CORE_CAPDEV_H

#include <linux/hashtable.h>
#include <linux/netdevice.h>
#include <net/busy_poll.h>

#include "base/config.h"
#include "compat/compat.h"
#include "compat/freestanding.h"

struct pfq_group;
struct pfq_tap;

struct pfq_capdev_cpu {
	u64 packets;
	u64 kept_from_host;
	u64 split, merged;	/* merged frames that were split again, and that could not be */
	unsigned int napi_id;	/* the last that was found to be the device's */
	u64 unbound;		/* the consumers that are bound to no device */
	unsigned long searched;	/* when those were looked for, in jiffies */
	unsigned long sampled;	/* when the xdp path last showed the tap a frame */
};

/* Only the CPU that is polling the hardware queue writes here. */
struct pfq_capdev_queue {
	u64 last_time;		/* of a batch whose times were spread */
	u16 polled_on;		/* the CPU that last did, on the xdp path */
} ____cacheline_aligned_in_smp;

/* Where a capture device is in the exchange that PFQ_IOC_SETTLE describes. */
enum pfq_phase {
	PFQ_PHASE_SETTLED,
	PFQ_PHASE_OPEN,
	PFQ_PHASE_ASKED,
	PFQ_PHASE_NO_CARRIER,
};

/* A capture device: one that at least one group captures from. */
struct pfq_capdev {
	struct hlist_node hash_node;
	struct net_device *dev;
	struct list_head links;
	struct pfq_capdev_cpu __percpu *cpu;
	enum pfq_ingress path;
	bool outgoing;		/* some group takes outgoing frames */
	bool exclusive;		/* some group decides what the host gets */
	bool packet_clock;	/* some member wants each packet's own time */
	unsigned int nr_promisc;
	unsigned int nr_adapter_clocks;	/* members that want the NIC's time */
	struct pfq_capdev_queue *queues;
	struct pfq_capdev __rcu *bond;	/* of which this is a port, if a group names that */
	struct pfq_tap *tap;

	const void *xdp_link;		/* the BPF link of the xdp path; only ever compared */
	u32 longest_passed;		/* by XDP to the stack */
	bool stamps;			/* the tap has seen a time from the NIC */
	const char *obstacle;		/* why it is on the tap path, and the cure */

	/* RTNL guards these. */
	enum pfq_phase phase;
	unsigned long deadline;		/* of the phase */
	bool had_carrier;
	bool wants_no_gro;		/* an administrator's group names it */

	unsigned int nr_links;
	netdevice_tracker dev_tracker;
	struct list_head net_node;
	struct pfq_retired retired;
};

/* What one group wants from one device. */
struct pfq_wanted {
	bool anything;
	bool promisc;
	bool all_queues;
	bool named;		/* itself or as a bond's port, and not just as one of "any" */
	bool for_bond;
	DECLARE_BITMAP(queues, PFQ_MAX_HW_QUEUES);
};

/* A group's link to a capture device. */
struct pfq_group_link {
	struct list_head capdev_node;
	struct pfq_group *group;
	struct pfq_wanted wanted;
	struct pfq_capdev *capdev;
	struct list_head group_node;
	struct pfq_retired retired;
};

#define PFQ_CAPDEV_HASH_BITS	10

extern DECLARE_HASHTABLE(pfq_capdevs, PFQ_CAPDEV_HASH_BITS);

/* A quick test that needs no lock. False is certain. */
static inline bool pfq_capdev_may_exist(const struct net_device *dev)
{
	return !hlist_empty(&pfq_capdevs[hash_min((unsigned long)dev, PFQ_CAPDEV_HASH_BITS)]);
}

/* Under RCU, RTNL or the configuration mutex. */
struct pfq_capdev *pfq_capdev_find(const struct net_device *dev);

bool pfq_capdev_port_is_active(const struct pfq_capdev *port, const struct pfq_capdev *bond);

/* The bond whose groups get the device's incoming frames here and now, or NULL. Under RCU. */
static inline struct pfq_capdev *pfq_capdev_bond(const struct pfq_capdev *capdev)
{
	struct pfq_capdev *bond = rcu_dereference(capdev->bond);

	return unlikely(bond) && pfq_capdev_port_is_active(capdev, bond) ? bond : NULL;
}

/* Some drivers number queues beyond those that they declare. */
static inline struct pfq_capdev_queue *pfq_capdev_queue(const struct pfq_capdev *capdev,
							unsigned int queue)
{
	return &capdev->queues[queue % capdev->dev->num_rx_queues];
}

static inline bool pfq_group_link_takes_queue(const struct pfq_group_link *link, unsigned int queue)
{
	return READ_ONCE(link->wanted.all_queues) ||
	       (queue < PFQ_MAX_HW_QUEUES && test_bit(queue, link->wanted.queues));
}

bool pfq_capdev_find_napi(const struct pfq_capdev *capdev, unsigned int napi_id);

/* Whether the packet came from a NAPI poll of the device. Under RCU. */
static inline bool pfq_was_polled(const struct pfq_capdev *capdev, const struct sk_buff *skb)
{
	return skb->napi_id >= MIN_NAPI_ID &&
	       (skb->napi_id == this_cpu_read(capdev->cpu->napi_id) ||
		pfq_capdev_find_napi(capdev, skb->napi_id));
}

#endif
