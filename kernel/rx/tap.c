// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The tap path, for stock drivers, and for all outgoing packets.
 *
 * It takes two hooks. A sniffer sees each frame before tc or a firewall can
 * hide it, but cannot keep it from the host. A netfilter ingress hook can, so
 * the sniffer decides and the hook carries that out. The hook's presence also
 * makes the core call the sniffer at once, where it would otherwise put off a
 * frame's last handler and so reorder frames.
 *
 * A frame that the host may get is captured on the spot, before anything alters it.
 * The rest are held for a batch. There is no telling here when a poll ends, and
 * the next may run on another CPU, so they wait with their hardware queue and
 * not with the CPU. That keeps them in order.
 */
#include "rx/tap.h"

#include <linux/interrupt.h>
#include <linux/netfilter.h>
#include <linux/slab.h>
#include <net/sock.h>

#include "compat/compat.h"
#include "engine/receive.h"
#include "rx/xdp_link.h"
#include "tx/forward.h"

/* The kernel's per-CPU cache of skbs takes this many back without a trip to the slab. */
#define MAX_HELD	32U

enum fate {
	UNSEEN,
	PASS,
	DROP,
	HOLD,
};

struct pfq_tap_queue {
	spinlock_t lock;	/* guards @held, and is kept until they are delivered */
	bool busy;		/* frames are held or being delivered */
	u16 index;
	unsigned int count, limit;
	struct pfq_capdev *capdev;
	struct sk_buff *held[MAX_HELD];
	struct tasklet_struct tasklet;
} ____cacheline_aligned_in_smp;

struct pfq_tap {
	struct pfq_capdev *capdev;
	u8 __percpu *fate;		/* of the packet that is between the two hooks */
	struct pfq_tap_queue *queues;
	unsigned int nr_queues;
	struct packet_type sniffer;
	struct nf_hook_ops hook;
};

static void flush_and_unlock(struct pfq_tap_queue *queue) __releases(&queue->lock)
{
	unsigned int i, count = queue->count;
	struct sk_buff *spent[MAX_HELD];	/* which are freed without the lock */
	u64 times[MAX_HELD], gone;
	struct pfq_rx_batch batch;

	for (i = 0; i < count; i++) {
		spent[i] = queue->held[i];
		times[i] = spent[i]->tstamp;
	}
	queue->count = 0;
	if (count) {
		pfq_batch_init(&batch, queue->capdev, queue->index);
		batch.skbs = spent;
		batch.times = times;
		batch.count = count;
		pfq_receive(&batch);
		pfq_count(&this_cpu_ptr(queue->capdev->cpu)->kept_from_host, count);
		gone = batch.pending ? pfq_forward(&batch, U64_MAX) : 0;
		for (; gone; gone &= gone - 1)
			spent[__ffs64(gone)] = NULL;
	}

	/* Pairs with capture_now(), whose frame must come after these. */
	smp_store_release(&queue->busy, false);
	spin_unlock(&queue->lock);

	for (i = 0; i < count; i++)
		if (spent[i])
			napi_consume_skb(spent[i], 1);
}

static void flush(struct pfq_tap_queue *queue)
{
	spin_lock(&queue->lock);
	flush_and_unlock(queue);
}

static void flush_after_poll(struct tasklet_struct *tasklet)
{
	rcu_read_lock();
	flush(container_of(tasklet, struct pfq_tap_queue, tasklet));
	rcu_read_unlock();
}

/* None while this CPU forwards, for it may be holding a queue's lock. */
static __always_inline struct pfq_tap_queue *queue_of(const struct pfq_tap *tap,
						      const struct sk_buff *skb)
{
	unsigned int index = pfq_skb_rx_queue(skb);

	return likely(index < tap->nr_queues && !this_cpu_read(pfq_forwarding)) ?
		&tap->queues[index] : NULL;
}

/* A batch that decide() saw may have ended since, so the first frame of each is judged again. */
static bool hold(struct pfq_tap_queue *queue, struct sk_buff *skb)
{
	spin_lock(&queue->lock);
	if (!queue->busy && pfq_capdev_has_other_consumers(queue->capdev)) {
		spin_unlock(&queue->lock);
		return false;
	}
	skb->tstamp = READ_ONCE(queue->capdev->packet_clock) ? ktime_get_real_ns() : 0;
	queue->held[queue->count++] = skb;
	if (!queue->busy) {
		WRITE_ONCE(queue->busy, true);
		tasklet_schedule(&queue->tasklet);
	}
	if (queue->count == queue->limit)
		flush_and_unlock(queue);
	else
		spin_unlock(&queue->lock);
	return true;
}

static noinline enum fate capture_now(struct pfq_tap *tap, struct sk_buff *skb)
{
	struct pfq_tap_queue *queue = queue_of(tap, skb);

	/* Pairs with flush_and_unlock(). */
	if (queue && smp_load_acquire(&queue->busy))
		flush(queue);
	if (pfq_receive_skb(tap->capdev, skb))
		return PASS;
	if (unlikely(pfq_has_tc_ingress(skb->dev)))
		netdev_warn_once(skb->dev,
				 "tc ingress filters can take frames past an exclusive PFQ group\n");
	return DROP;
}

/*
 * On the other paths, the packets of a NAPI poll have been through the engine before they
 * come here. The rest, as from netif_rx() or redirected from another device, have not.
 */
static bool was_seen(struct pfq_capdev *capdev, const struct sk_buff *skb)
{
	enum pfq_ingress path = READ_ONCE(capdev->path);

	return path != PFQ_INGRESS_TAP && pfq_was_polled(capdev, skb) &&
	       (path == PFQ_INGRESS_DRIVER ||
		(READ_ONCE(capdev->xdp_link->has_run) && pfq_xdp_link_holds(capdev)));
}

/* As on the other paths, this is looked into once for a batch. */
static bool has_other_consumers(struct pfq_tap *tap, const struct sk_buff *skb)
{
	const struct pfq_tap_queue *queue = queue_of(tap, skb);

	return !(queue && READ_ONCE(queue->busy)) && pfq_capdev_has_other_consumers(tap->capdev);
}

static noinline enum fate decide(struct pfq_tap *tap, struct sk_buff *skb)
{
	struct pfq_capdev *capdev = tap->capdev;

	if (skb->pkt_type == PACKET_LOOPBACK || was_seen(capdev, skb))
		return PASS;
	if (skb->pkt_type == PACKET_OTHERHOST && !has_other_consumers(tap, skb))
		return HOLD;
	return capture_now(tap, skb);
}

/* What decide() would say of most frames on a mirror port, without its calls. */
static __always_inline bool joins_a_batch(struct pfq_tap *tap, const struct sk_buff *skb)
{
	const struct pfq_capdev *capdev = tap->capdev;
	const struct pfq_tap_queue *queue = queue_of(tap, skb);

	return skb->pkt_type == PACKET_OTHERHOST && READ_ONCE(capdev->path) == PFQ_INGRESS_TAP &&
	       queue && READ_ONCE(queue->busy);
}

static int sniff(struct sk_buff *skb, struct net_device *dev, struct packet_type *sniffer,
		 struct net_device *orig_dev)
{
	struct pfq_tap *tap = container_of(sniffer, struct pfq_tap, sniffer);

	if (joins_a_batch(tap, skb)) {
		this_cpu_write(*tap->fate, HOLD);
	} else if (skb->pkt_type != PACKET_OUTGOING) {
		this_cpu_write(*tap->fate, decide(tap, skb));
	} else if (!(dev->flags & IFF_LOOPBACK)) {	/* what it sends, it also receives */
		/* In some kernels a VRF calls sniffers with bottom halves on. */
		local_bh_disable();
		pfq_receive_outgoing(tap->capdev, skb);
		local_bh_enable();
	}
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

static unsigned int carry_out(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct pfq_tap *tap = priv;
	enum fate fate = this_cpu_read(*tap->fate);
	struct pfq_tap_queue *queue;

	this_cpu_write(*tap->fate, UNSEEN);

	/* A host that swaps over the network hides frames in emergency memory from sniffers. */
	if (sk_memalloc_socks() && skb_pfmemalloc(skb))
		fate = decide(tap, skb);

	if (fate == HOLD) {
		queue = queue_of(tap, skb);
		if (likely(queue && !skb_shared(skb) && !skb_pfmemalloc(skb) && hold(queue, skb)))
			return NF_STOLEN;
		fate = capture_now(tap, skb);
	}
	if (fate != DROP)
		return NF_ACCEPT;
	pfq_count(&this_cpu_ptr(tap->capdev->cpu)->kept_from_host, 1);
	consume_skb(skb);
	return NF_STOLEN;
}

static int make_queues(struct pfq_tap *tap, const struct net_device *dev)
{
	unsigned int i;

	tap->queues = kvcalloc(dev->num_rx_queues, sizeof(*tap->queues), GFP_KERNEL_ACCOUNT);
	if (!tap->queues)
		return -ENOMEM;
	tap->nr_queues = dev->num_rx_queues;
	for (i = 0; i < tap->nr_queues; i++) {
		struct pfq_tap_queue *queue = &tap->queues[i];

		spin_lock_init(&queue->lock);
		queue->limit = min(pfq_batch_len, MAX_HELD);
		queue->index = i;
		queue->capdev = tap->capdev;
		tasklet_setup(&queue->tasklet, flush_after_poll);
	}
	return 0;
}

int pfq_tap_attach(struct pfq_capdev *capdev)
{
	struct pfq_tap *tap = kzalloc(sizeof(*tap), GFP_KERNEL_ACCOUNT);
	struct net_device *dev = capdev->dev;
	int ret;

	if (!tap)
		return -ENOMEM;
	tap->capdev = capdev;
	tap->hook = (struct nf_hook_ops) {
		.hook = carry_out,
		.dev = dev,
		.priv = tap,
		.pf = NFPROTO_NETDEV,
		.hooknum = NF_NETDEV_INGRESS,
		.priority = INT_MIN,
	};
	tap->sniffer = (struct packet_type) {
		.type = htons(ETH_P_ALL),
		.dev = dev,
		.func = sniff,
		.ignore_outgoing = true,
	};
	tap->fate = alloc_percpu_gfp(u8, GFP_KERNEL_ACCOUNT);
	ret = tap->fate ? make_queues(tap, dev) : -ENOMEM;
	if (!ret)
		ret = nf_register_net_hook(dev_net(dev), &tap->hook);
	if (ret) {
		pfq_tap_release(tap);
		return ret;
	}
	capdev->tap = tap;
	dev_add_pack(&tap->sniffer);
	return 0;
}

void pfq_tap_detach(struct pfq_tap *tap)
{
	__dev_remove_pack(&tap->sniffer);
	nf_unregister_net_hook(dev_net(tap->hook.dev), &tap->hook);
}

/* A queue that holds frames has its tasklet pending, and killing that lets it run. */
void pfq_tap_release(struct pfq_tap *tap)
{
	unsigned int i;

	for (i = 0; i < tap->nr_queues; i++)
		tasklet_kill(&tap->queues[i].tasklet);
	kvfree(tap->queues);
	free_percpu(tap->fate);
	kfree(tap);
}

void pfq_tap_want_outgoing(struct pfq_tap *tap, bool wanted)
{
	WRITE_ONCE(tap->sniffer.ignore_outgoing, !wanted);
}
