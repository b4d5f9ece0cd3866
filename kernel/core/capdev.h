/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CORE_CAPDEV_H
#define _PFQ_CORE_CAPDEV_H

#include <linux/hashtable.h>
#include <linux/netdevice.h>
#include <net/busy_poll.h>

#include "base/config.h"
#include "compat/freestanding.h"

struct pfq_group;
struct pfq_tap;
struct pfq_xdp_link;

struct pfq_capdev_cpu {
	u64 packets;
	u64 kept_from_host;
	unsigned int napi_id;	/* the last that was found to be the device's */
};

/* Only the CPU that is polling the hardware queue writes here. */
struct pfq_capdev_queue {
	u64 last_time;		/* of a batch whose times were spread */
	u16 polled_on;		/* the CPU that last did, on the xdp path */
} ____cacheline_aligned_in_smp;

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
	struct pfq_xdp_link *xdp_link;	/* NULL unless it started on the xdp path */
	struct pfq_tap *tap;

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
	int xdp_link;		/* a descriptor, or -1 */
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

/* Under RCU or the configuration lock. */
struct pfq_capdev *pfq_capdev_find(const struct net_device *dev);

/* Whether anything but PFQ could use a frame that is addressed to another host. */
bool pfq_capdev_has_other_consumers(const struct pfq_capdev *capdev);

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
