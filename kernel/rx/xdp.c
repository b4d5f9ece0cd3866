// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The xdp path: a program of two instructions calls pfq_xdp_receive() for each frame.
 *
 * The driver reuses a frame's buffer as soon as that returns. So frames are copied to the CPU's
 * staging buffer and go through the engine as a batch. A frame that is too large for that, one
 * whose fate an exclusive group decides, or one whose answer could be captured before it, ends
 * the batch and is read in place.
 *
 * A staging buffer is opened for one hardware queue and closed when it is full, or by a tasklet
 * after the poll. Only its own CPU adds frames, without the lock. Any CPU may deliver them, with
 * it: the next to poll that queue does, which keeps them in order.
 */
#include "rx/xdp.h"

#include <linux/etherdevice.h>
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <net/xdp.h>

#include "compat/compat.h"
#include "core/consumers.h"
#include "engine/receive.h"
#include "rx/xdp_link.h"
#include "tx/forward.h"

/* Any frame of the usual MTU. Above that, copying twice costs more than a batch of one. */
#define SLOT_SIZE	1600

/* How often a frame that nobody wants is passed all the same, for pfq_xdp_passed() to look at. */
#define SAMPLE_PERIOD	(HZ / 10)

/* A poll is overdue after so many batches and so long. */
#define OVERDUE_BATCHES	16
#define OVERDUE_TIME	(HZ / 50)

struct staging {
	const struct xdp_rxq_info *rxq;		/* NULL if closed */
	struct pfq_desc *next, *end;		/* the free ones */
	struct pfq_desc *plain_end;	/* @end, or @descs if frames need more than a copy */
	u8 address[ETH_ALEN + 2] __aligned(8);	/* the device's, padded for a 64-bit load */
	u64 consumers;
	u64 counted;	/* by receive_with_care(), which sets a frame's bit before publish() */
	unsigned long opened;			/* in jiffies */
	bool timed, overdue;
	bool host_waits;			/* for the engine, before it gets a frame */

	spinlock_t lock;	/* guards these six, and every change to @rxq */
	unsigned int batches;		/* since the tasklet last ran */
	unsigned long first_opened;	/* the first of those */
	struct pfq_desc *undelivered;
	struct pfq_rx_batch batch;	/* its time holds until the buffer is closed */
	struct pfq_xdp_source source;
	struct tasklet_struct tasklet;

	struct pfq_desc descs[PFQ_BATCH_MAX];
	struct sk_buff *skbs[PFQ_BATCH_MAX];	/* of the frames that are forwarded */
	u64 times[PFQ_BATCH_MAX];
	u8 slots[PFQ_BATCH_MAX][SLOT_SIZE] ____cacheline_aligned;
};

static DEFINE_PER_CPU(struct staging *, stagings);

static struct sk_buff *make_skb(const struct pfq_rx_batch *batch, const struct pfq_frame *frame)
{
	struct sk_buff *skb = NULL;

	if (frame->len >= ETH_HLEN)
		skb = netdev_alloc_skb(batch->capdev->dev, frame->len);
	if (!skb)
		return NULL;
	pfq_frame_copy(frame, 0, skb_put(skb, frame->len), frame->len);
	skb->protocol = eth_type_trans(skb, skb->dev);
	skb_record_rx_queue(skb, batch->queue);
	return skb;
}

static noinline void forward(struct pfq_rx_batch *batch, struct sk_buff **skbs)
{
	const struct pfq_pending_tx *pending;
	u64 wanted = 0;
	size_t i;

	for (pending = batch->pending; pending; pending = pending->next)
		wanted |= pending->packets;
	pfq_for_each_packet(i, wanted)
		skbs[i] = make_skb(batch, &batch->descs[i].frame);
	batch->skbs = skbs;
	pfq_forward(batch, wanted);
	batch->skbs = NULL;
}

static void count_kept(const struct pfq_capdev *capdev, unsigned int frames)
{
	pfq_count(&this_cpu_ptr(capdev->cpu)->kept_from_host, frames);
}

static inline void deliver(struct staging *staging, struct pfq_desc *end)
{
	size_t first = staging->undelivered - staging->descs;
	u64 counted = READ_ONCE(staging->counted) >> first;
	struct pfq_rx_batch *batch = &staging->batch;

	lockdep_assert_held(&staging->lock);
	batch->descs = staging->undelivered;
	batch->count = end - batch->descs;
	if (staging->timed)
		batch->times = staging->times + first;
	staging->undelivered = end;
	count_kept(batch->capdev, hweight64(pfq_packets_upto(batch->count) & ~counted));
	pfq_receive(batch);
	if (unlikely(batch->pending))
		forward(batch, staging->skbs);
}

static void shut(struct staging *staging)
{
	WRITE_ONCE(staging->rxq, NULL);
}

/* From any CPU. */
static void close_locked(struct staging *staging)
{
	/* Pairs with publish(). */
	struct pfq_desc *next = smp_load_acquire(&staging->next);

	shut(staging);
	if (next != staging->undelivered)
		deliver(staging, next);
}

static noinline void close_staging(struct staging *staging)
{
	spin_lock(&staging->lock);
	close_locked(staging);
	spin_unlock(&staging->lock);
}

static void close_after_poll(struct tasklet_struct *tasklet)
{
	struct staging *staging = from_tasklet(staging, tasklet, tasklet);

	rcu_read_lock();
	spin_lock(&staging->lock);
	close_locked(staging);
	staging->batches = 0;
	spin_unlock(&staging->lock);
	rcu_read_unlock();
}

void pfq_xdp_flush(void)
{
	close_staging(this_cpu_read(stagings));
}

/*
 * vmxnet3 does not count dropped frames against its budget, so under overload its poll would never
 * end. Frames that are passed do count, and the tap drops them.
 */
static bool is_overdue(struct staging *staging)
{
	if (!staging->batches++)
		staging->first_opened = jiffies;
	return staging->batches > OVERDUE_BATCHES &&
	       time_after(jiffies, staging->first_opened + OVERDUE_TIME);
}

/* Generic XDP, map programs and test runs pass queues that no driver polls. */
static bool is_polled(struct xdp_rxq_info *rxq)
{
	const struct net_device *dev = rxq->dev;

	return in_softirq() && !this_cpu_read(pfq_forwarding) && xdp_rxq_info_is_reg(rxq) &&
	       !object_is_on_stack(rxq) &&
	       (rxq->queue_index >= dev->num_rx_queues ||
		rxq != &dev->_rx[rxq->queue_index].xdp_rxq);
}

static struct pfq_capdev *capdev_of(struct xdp_rxq_info *rxq)
{
	struct pfq_capdev *capdev = is_polled(rxq) ? pfq_capdev_find(rxq->dev) : NULL;

	if (capdev && READ_ONCE(capdev->stamps))
		pfq_xdp_link_abandon(capdev, pfq_stamping_obstacle);
	return capdev && pfq_xdp_link_holds(capdev) ? capdev : NULL;
}

static bool open_under_rcu(struct staging *staging, struct xdp_rxq_info *rxq)
{
	struct pfq_capdev *capdev = capdev_of(rxq);
	unsigned int cpu = smp_processor_id(), last_cpu;
	u16 *polled_on;
	bool opened;

	if (!capdev)
		return false;
	polled_on = &pfq_capdev_queue(capdev, rxq->queue_index)->polled_on;
	last_cpu = READ_ONCE(*polled_on);
	if (last_cpu != cpu) {
		close_staging(per_cpu(stagings, last_cpu));
		WRITE_ONCE(*polled_on, cpu);
	}

	spin_lock(&staging->lock);
	close_locked(staging);
	/* The settings change before pfq_xdp_refresh() takes the lock, so this is not stale. */
	opened = READ_ONCE(capdev->path) == PFQ_INGRESS_XDP;
	if (opened) {
		staging->undelivered = staging->descs;
		staging->next = staging->descs;
		staging->end = staging->descs + pfq_batch_len;
		staging->opened = jiffies;
		staging->counted = 0;
		pfq_batch_init(&staging->batch, capdev, rxq->queue_index);
		ether_addr_copy(staging->address, capdev->dev->dev_addr);
		staging->source.queue = rxq->queue_index;
		staging->timed = READ_ONCE(capdev->packet_clock);
		staging->consumers = pfq_consumers(capdev, staging->batch.bond);
		staging->overdue = is_overdue(staging);
		staging->host_waits = READ_ONCE(capdev->exclusive) || READ_ONCE(capdev->outgoing);
		staging->plain_end = staging->end;
		if (staging->timed || staging->overdue)
			staging->plain_end = staging->descs;
		WRITE_ONCE(staging->rxq, rxq);
		tasklet_schedule(&staging->tasklet);
	}
	spin_unlock(&staging->lock);
	return opened;
}

/* Drivers run XDP with bottom halves off, which keeps the capdev, but without RCU's lock. */
static noinline bool open_staging(struct staging *staging, struct xdp_rxq_info *rxq)
{
	bool opened;

	rcu_read_lock();
	opened = open_under_rcu(staging, rxq);
	rcu_read_unlock();
	return opened;
}

/* Ends the batch with a frame whose first bytes are at @head. Returns whether it was withheld. */
static noinline bool deliver_in_place(struct staging *staging, struct xdp_buff *xdp, const u8 *head,
				      size_t head_len)
{
	struct pfq_rx_batch *batch = &staging->batch;
	struct pfq_frame *frame = &staging->next->frame;
	const u8 *slot = frame->head;
	bool withheld;

	rcu_read_lock();
	spin_lock(&staging->lock);
	staging->source.xdp = xdp;
	frame->head = head;
	frame->head_len = head_len;
	frame->len = xdp_get_buff_len(xdp);
	frame->caplen = frame->len;
	deliver(staging, staging->next + 1);
	withheld = batch->withheld >> (batch->count - 1);
	frame->head = slot;
	staging->end -= staging->undelivered - staging->descs;
	staging->plain_end = min(staging->plain_end, staging->end);
	staging->undelivered = staging->descs;
	staging->next = staging->descs;
	staging->counted = 0;
	spin_unlock(&staging->lock);
	rcu_read_unlock();
	return withheld;
}

/* Between batches, the head of a descriptor's frame is its slot. */
static inline u8 *slot_of(const struct pfq_desc *d)
{
	return (u8 *)d->frame.head;
}

/* Completes the next frame, @d, whose bytes are in its slot. */
static __always_inline void publish(struct staging *staging, struct pfq_desc *d, u32 len)
{
	/* Plain stores would be merged, at twice the cost. */
	WRITE_ONCE(d->frame.head_len, len);
	WRITE_ONCE(d->frame.caplen, len);
	WRITE_ONCE(d->frame.len, len);
	/* Pairs with close_locked(). */
	smp_store_release(&staging->next, d + 1);
}

/* If the tasklet is late, the buffer's time is too old for the frames of a later poll. */
static inline bool is_open_for(const struct staging *staging, const struct xdp_buff *xdp)
{
	unsigned long now = jiffies;

	return READ_ONCE(staging->rxq) == xdp->rxq && staging->opened == now;
}

/* Of a runt this reads past the end, but not past the buffer, and the stack would drop it. */
static __always_inline bool is_of_use_to_host(const struct staging *staging, const u8 *head,
					      const u8 *end)
{
	return is_multicast_ether_addr_64bits(head) ||
	       ether_addr_equal_64bits(head, staging->address) ||
	       (unlikely(staging->consumers) &&
		pfq_is_consumed(staging->consumers, ((const struct ethhdr *)head)->h_proto,
				head + ETH_HLEN, end));
}

static bool sample_is_due(const struct pfq_capdev *capdev)
{
	struct pfq_capdev_cpu *cpu = this_cpu_ptr(capdev->cpu);

	if (jiffies - cpu->sampled < SAMPLE_PERIOD)
		return false;
	cpu->sampled = jiffies;
	return true;
}

/* Drivers pad a short frame when they make its skb. */
static int pass(struct pfq_capdev *capdev, u32 len)
{
	u32 longest = READ_ONCE(capdev->longest_passed);

	len = max_t(u32, len, ETH_ZLEN);
	while (len > longest && !try_cmpxchg(&capdev->longest_passed, &longest, len))
		;
	return XDP_PASS;
}

bool pfq_xdp_passed(struct pfq_capdev *capdev, struct sk_buff *skb)
{
	u32 len = skb_shinfo(skb)->gso_size ?:
		  skb->len + ETH_HLEN + (skb_vlan_tag_present(skb) ? VLAN_HLEN : 0);

	if (skb_hwtstamps(skb)->hwtstamp)
		WRITE_ONCE(capdev->stamps, true);
	return len <= READ_ONCE(capdev->longest_passed) && pfq_xdp_link_holds(capdev);
}

/* Takes any frame, whether or not the buffer is open. */
static noinline int receive_with_care(struct xdp_buff *xdp, struct staging *staging)
{
	size_t len = xdp_get_buff_len(xdp), head_len = len;
	const u8 *head = xdp->data;
	struct pfq_capdev *capdev;
	bool to_host;
	size_t index;
	u8 *slot;

	/* Another CPU may have moved the device to the tap, which would capture the frame again. */
	if ((!is_open_for(staging, xdp) || staging->next >= staging->end ||
	     READ_ONCE(staging->batch.capdev->path) != PFQ_INGRESS_XDP) &&
	    !open_staging(staging, xdp->rxq))
		return XDP_PASS;
	capdev = staging->batch.capdev;
	slot = slot_of(staging->next);
	index = staging->next - staging->descs;
	WRITE_ONCE(staging->counted, staging->counted | BIT_ULL(index));
	if (staging->timed)
		staging->times[index] = ktime_get_real_ns();
	/* mlx5 for one may leave even the Ethernet header in a fragment. */
	if (xdp_buff_has_frags(xdp)) {
		head = slot;
		head_len = len > SLOT_SIZE ? PFQ_REBUILT_HEAD : len;
		pfq_xdp_copy(xdp, 0, slot, head_len);
	}

	to_host = is_of_use_to_host(staging, head, head + head_len);
	if (len > SLOT_SIZE || (to_host && staging->host_waits)) {
		if (deliver_in_place(staging, xdp, head, head_len))
			goto drop;
	} else {
		if (head != slot)
			pfq_copy(slot, head, len);
		publish(staging, staging->next, len);
	}
	if (to_host || staging->overdue || sample_is_due(capdev))
		return pass(capdev, len);
drop:
	count_kept(capdev, 1);
	return XDP_DROP;
}

static noinline int receive_long(struct xdp_buff *xdp, struct staging *staging)
{
	size_t len = xdp->data_end - xdp->data;

	if (unlikely(len > SLOT_SIZE))
		return receive_with_care(xdp, staging);
	pfq_memcpy(slot_of(staging->next), xdp->data, len);
	publish(staging, staging->next, len);
	return XDP_DROP;
}

/* All that could need a stack frame is a tail call. */
__bpf_kfunc int pfq_xdp_receive(struct xdp_md *ctx)
{
	struct staging *staging = this_cpu_read(stagings);
	struct xdp_buff *xdp = (struct xdp_buff *)ctx;
	struct pfq_desc *d = staging->next;
	const u8 *data = xdp->data;
	size_t len;

	if (unlikely(!is_open_for(staging, xdp) || d >= staging->plain_end ||
		     xdp_buff_has_frags(xdp) || is_of_use_to_host(staging, data, xdp->data_end)))
		return receive_with_care(xdp, staging);
	len = (u8 *)xdp->data_end - data;
	if (unlikely(!pfq_is_short(len)))
		return receive_long(xdp, staging);
	pfq_copy_short(slot_of(d), data, len);
	publish(staging, d, len);
	return XDP_DROP;
}

BTF_KFUNCS_START(kfunc_ids)
BTF_ID_FLAGS(func, pfq_xdp_receive, KF_TRUSTED_ARGS)
BTF_KFUNCS_END(kfunc_ids)

static const struct btf_kfunc_id_set kfuncs = { .owner = THIS_MODULE, .set = &kfunc_ids };
static bool available __ro_after_init;

bool pfq_xdp_is_available(void)
{
	return available;
}

static void on_stagings_of(const struct pfq_capdev *capdev, void (*action)(struct staging *))
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct staging *staging = per_cpu(stagings, cpu);

		rcu_read_lock();
		spin_lock_bh(&staging->lock);
		if (staging->batch.capdev == capdev || staging->batch.bond == capdev)
			action(staging);
		spin_unlock_bh(&staging->lock);
		rcu_read_unlock();
	}
}

void pfq_xdp_refresh(const struct pfq_capdev *capdev)
{
	on_stagings_of(capdev, shut);
}

void pfq_xdp_drain(const struct pfq_capdev *capdev)
{
	on_stagings_of(capdev, close_locked);
}

size_t pfq_xdp_size(void)
{
	return sizeof(struct staging);
}

static struct staging *make_staging(int cpu)
{
	struct staging *staging = kvzalloc_node(sizeof(*staging), GFP_KERNEL, cpu_to_node(cpu));
	unsigned int i;

	if (!staging)
		return NULL;
	spin_lock_init(&staging->lock);
	tasklet_setup(&staging->tasklet, close_after_poll);
	for (i = 0; i < PFQ_BATCH_MAX; i++)
		staging->descs[i].frame = (struct pfq_frame) {
			.head = staging->slots[i], .owner = &staging->source, .is_xdp = true
		};
	return staging;
}

int __init pfq_xdp_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		per_cpu(stagings, cpu) = make_staging(cpu);
		if (!per_cpu(stagings, cpu)) {
			pfq_xdp_exit();
			return -ENOMEM;
		}
	}
	available = pfq_module_has_btf() && !register_btf_kfunc_id_set(BPF_PROG_TYPE_XDP, &kfuncs);
	return 0;
}

/* A program that calls the module holds it, so there is none by now. */
void pfq_xdp_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct staging *staging = per_cpu(stagings, cpu);

		if (staging)
			tasklet_kill(&staging->tasklet);
		kvfree(staging);
	}
}
