// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The kernel's side of the transmit protocol in <linux/pfq.h>. The sender can
 * write anywhere in the lane at any time. So @head and each record's header are
 * read once, into the lane, and a frame is judged by the kernel's own copy.
 */
#include "tx/lane.h"

#include <linux/etherdevice.h>
#include <linux/poll.h>
#include <net/sock.h>

#include "base/pool.h"
#include "compat/compat.h"

#define BATCH_BYTES	SZ_256K		/* copied with bottom halves off */
#define BIG_FRAME_HEAD	256
#define WORTH_SLEEPING	(5 * NSEC_PER_USEC)
#define FIRST_PAUSE	(10 * NSEC_PER_USEC)
#define LONGEST_PAUSE	NSEC_PER_MSEC
#define MAX_BACKLOG	128
#define MAX_IN_FLIGHT	SZ_128K

void pfq_lane_init(struct pfq_lane *lane, struct pfq_queue *queue)
{
	lane->queue = queue;
	lane->control = queue->memory;
	lane->half_size = (queue->size - PFQ_TX_DATA) / 2;
	lane->wire.shown = lane->control;
	lane->buffers.most = min_t(u64, queue->size >> PAGE_SHIFT, PFQ_MAX_BUFFER_PAGES);
	mutex_init(&lane->lock);
	memset(lane->control, 0, sizeof(*lane->control));
}

/* A batch that a busy driver leaves waiting can take twice its bytes, and ends a frame late. */
u64 pfq_lane_most_memory(const struct pfq_lane *lane)
{
	return pfq_as_allocated(sizeof(*lane)) + lane->buffers.most * PAGE_SIZE +
	       2 * (BATCH_BYTES + PFQ_MAX_TX_FRAME);
}

static bool is_drained(const struct pfq_lane *lane)
{
	return lane->next == lane->end && !lane->record.count && lane->first == lane->count;
}

static void announce(struct pfq_lane *lane, u64 *counter)
{
	WRITE_ONCE(*counter, *counter + 1);
	if (wq_has_sleeper(lane->senders))
		wake_up_interruptible_poll(lane->senders, EPOLLOUT | EPOLLWRNORM);
}

/* Which half is whose is the kernel's own knowledge; only the fill comes from the sender. */
static bool take_half(struct pfq_lane *lane)
{
	u64 half = lane->taken % 2, fill;

	if (!pfq_lane_has_fill(lane))
		return false;
	/* Fully ordered. It pairs with the sender's exchange, for both halves' records. */
	fill = atomic64_xchg((atomic64_t *)&lane->control->head, (half ^ 1) << PFQ_TX_HALF_SHIFT) &
	       PFQ_TX_FILL_MASK;
	lane->next = (u8 *)lane->control + PFQ_TX_DATA + half * lane->half_size;
	lane->end = lane->next + min(ALIGN(fill, PFQ_PACKET_ALIGN), lane->half_size);
	announce(lane, &lane->taken);
	return true;
}

/* Whether there is a frame to send. After a record that overruns, the half means nothing. */
static __always_inline bool has_record(struct pfq_lane *lane)
{
	const struct pfq_tx_packet *shared = (const struct pfq_tx_packet *)lane->next;
	u64 left = lane->end - lane->next, size = sizeof(*shared);

	if (lane->record.count)
		return true;
	if (!left)
		return false;
	if (likely(left >= size)) {
		lane->record.len = READ_ONCE(shared->len);
		size = ALIGN(size + lane->record.len, PFQ_PACKET_ALIGN);
	}
	if (unlikely(size > left)) {
		pfq_count(&lane->tally.bad_length, 1);
		lane->next = lane->end;
		return false;
	}
	lane->record.time_ns = READ_ONCE(shared->time_ns);
	lane->record.count = READ_ONCE(shared->count) ?: 1;
	lane->frame = (const u8 *)(shared + 1);
	lane->next += size;
	return true;
}

static void give_up_record(struct pfq_lane *lane, u64 *counter)
{
	pfq_count(counter, lane->record.count);
	lane->record.count = 0;
}

static void give_up_skbs(struct pfq_lane *lane, u64 *counter)
{
	for (; lane->first < lane->count; lane->first++) {
		lane->skbs[lane->first]->dev = NULL;	/* it may be gone */
		kfree_skb(lane->skbs[lane->first]);
		pfq_count(counter, 1);
	}
}

/* What is the same for a batch's frames. */
struct layout {
	struct net_device *dev;
	struct pfq_pool *pool;
	u32 headroom, tailroom;
};

/* In pages, since contiguous memory of that size cannot be relied on. */
static noinline struct sk_buff *copy_big(struct layout layout, const u8 *frame, u32 len)
{
	u32 head = min_t(u32, len, BIG_FRAME_HEAD);
	struct sk_buff *skb;
	int error;

	if (!(layout.dev->features & NETIF_F_SG) || layout.tailroom)
		head = len;
	skb = alloc_skb_with_frags(layout.headroom + head + layout.tailroom, len - head,
				   PAGE_ALLOC_COSTLY_ORDER, &error, GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;
	skb_reserve(skb, layout.headroom);
	skb_put(skb, head);
	skb->data_len = len - head;
	skb->len = len;
	skb_store_bits(skb, 0, frame, len);
	return skb;
}

static __always_inline struct sk_buff *copy_frame(struct pfq_lane *lane, struct layout layout,
						  u32 len)
{
	u32 size = SKB_HEAD_ALIGN(layout.headroom + len + layout.tailroom);
	struct sk_buff *skb;
	u8 *data;

	if (unlikely(size > PAGE_SIZE))
		return copy_big(layout, lane->frame, len);
	data = pfq_buffers_cut(&lane->buffers, size);
	if (unlikely(!data))
		return NULL;
	pfq_copy(data + layout.headroom, lane->frame, len);
	skb = pfq_pool_lends_spare(layout.pool) ?
		      pfq_pool_build_unmarked(layout.pool, data, size) : napi_build_skb(data, size);
	if (unlikely(!skb)) {
		skb_free_frag(data);
		return NULL;
	}
	skb_reserve(skb, layout.headroom);
	__skb_put(skb, len);
	return skb;
}

/* Returns false if there is no memory for now. */
static __always_inline bool build_one(struct pfq_lane *lane, struct layout layout)
{
	struct net_device *dev = layout.dev;
	u32 len = lane->record.len;
	struct sk_buff *skb;
	__be16 protocol;

	if (unlikely(len < ETH_HLEN || len > PFQ_MAX_TX_FRAME)) {
		give_up_record(lane, &lane->tally.bad_length);
		return true;
	}
	skb = copy_frame(lane, layout, len);
	if (unlikely(!skb))
		return false;
	protocol = skb_eth_hdr(skb)->h_proto;
	if (unlikely(!pfq_wire_fits(dev, len, protocol))) {
		give_up_record(lane, &lane->tally.bad_length);
		kfree_skb(skb);
		return true;
	}
	skb->dev = dev;
	skb->protocol = eth_proto_is_802_3(protocol) ? protocol : htons(ETH_P_802_2);
	skb->skb_iif = lane->iif;
	skb_reset_mac_header(skb);
	skb_set_network_header(skb, ETH_HLEN);

	lane->record.count--;
	if (unlikely(skb_is_nonlinear(skb))) {
		skb = pfq_wire_adapt(skb);
		if (!skb) {
			pfq_count(&lane->tally.dropped, 1);
			return true;
		}
	}
	lane->skbs[lane->count++] = skb;
	return true;
}

/* Nothing tells a module when a driver has room again, so it asks less and less often. */
static ktime_t back_off(struct pfq_lane *lane)
{
	lane->pause_ns = clamp_t(u32, 2 * lane->pause_ns, FIRST_PAUSE, LONGEST_PAUSE);
	return ktime_get() + lane->pause_ns;
}

static ktime_t build_batch(struct pfq_lane *lane, struct net_device *dev)
{
	const struct layout layout = {
		.dev = dev,
		.pool = this_cpu_ptr(&pfq_pools),
		.headroom = NET_SKB_PAD + (dev ? READ_ONCE(dev->needed_headroom) : 0),
		.tailroom = dev ? READ_ONCE(dev->needed_tailroom) : 0,
	};
	u64 now = 0, bytes = 0;
	unsigned int i;

	lane->first = 0;
	lane->count = 0;
	for (i = 0; i < PFQ_BATCH_MAX && bytes < BATCH_BYTES && has_record(lane); i++) {
		u64 due = min_t(u64, lane->record.time_ns, PFQ_LANE_IDLE - 1);

		if (due > now) {
			now = ktime_get_ns();
			if (due > now)
				return due - now < WORTH_SLEEPING ? 0 : due;
		}
		bytes += lane->record.len;
		if (unlikely(!dev))
			give_up_record(lane, &lane->tally.link_down);
		else if (unlikely(!build_one(lane, layout)))
			return back_off(lane);
	}
	return 0;
}

/*
 * A virtual device is never busy, and the qdisc or backlog behind it drops what it
 * cannot hold. So, as for any socket, only so much may be on its way. Loopback
 * disowns a frame at once, and passes it to this CPU's backlog.
 */
static unsigned int push_to_virtual(struct pfq_lane *lane, u16 queue)
{
	const struct softnet_data *backlog = this_cpu_ptr(&softnet_data);
	struct sock *owner = lane->account->sk;
	unsigned int i;

	if (skb_queue_len_lockless(&backlog->input_pkt_queue) > MAX_BACKLOG)
		return 0;
	for (i = lane->first; i < lane->count && sk_wmem_alloc_get(owner) < MAX_IN_FLIGHT; i++) {
		skb_set_owner_w(lane->skbs[i], owner);
		skb_record_rx_queue(lane->skbs[i], queue);
		pfq_wire_enqueue(lane->skbs[i], &lane->tally);
	}
	return i - lane->first;
}

/* Returns whether the device took them all. A qdisc would drop, so a NIC's is passed by. */
static bool push(struct pfq_lane *lane, struct net_device *dev)
{
	unsigned int pushed;
	u16 queue;

	if (!dev)
		give_up_skbs(lane, &lane->tally.link_down);
	if (lane->first == lane->count)
		return true;
	queue = lane->hw_queue % READ_ONCE(dev->real_num_tx_queues);
	if (lane->account)
		pushed = push_to_virtual(lane, queue);
	else
		pushed = pfq_wire_burst(dev, queue, lane->skbs + lane->first,
					lane->count - lane->first, &lane->tally);
	if (pushed)
		lane->pause_ns = 0;
	lane->first += pushed;
	return lane->first == lane->count;
}

static ktime_t send_batch(struct pfq_lane *lane)
{
	struct net_device *dev;
	ktime_t next = 0;

	local_bh_disable();
	rcu_read_lock();
	dev = pfq_wire_if_up(&lane->wire);
	if (lane->first == lane->count)
		next = build_batch(lane, dev);
	if (!push(lane, dev))
		next = back_off(lane);
	rcu_read_unlock();
	local_bh_enable();
	return next;
}

ktime_t pfq_lane_step(struct pfq_lane *lane)
{
	ktime_t next = PFQ_LANE_IDLE;

	mutex_lock(&lane->lock);
	if (lane->finished != lane->taken || take_half(lane)) {
		next = send_batch(lane);
		if (is_drained(lane))
			announce(lane, &lane->finished);
	}
	mutex_unlock(&lane->lock);
	return next;
}

u64 pfq_lane_horizon(struct pfq_lane *lane)
{
	u64 horizon;

	mutex_lock(&lane->lock);
	horizon = lane->taken + pfq_lane_has_fill(lane);
	mutex_unlock(&lane->lock);
	return horizon;
}

static void cancel_half(struct pfq_lane *lane)
{
	give_up_skbs(lane, &lane->cancelled);
	while (has_record(lane)) {
		give_up_record(lane, &lane->cancelled);
		cond_resched();
	}
	announce(lane, &lane->finished);
}

u64 pfq_lane_cancel(struct pfq_lane *lane)
{
	u64 count;

	mutex_lock(&lane->lock);
	count = -lane->cancelled;
	if (lane->finished != lane->taken)
		cancel_half(lane);
	if (take_half(lane))
		cancel_half(lane);
	count += lane->cancelled;
	mutex_unlock(&lane->lock);
	return count;
}
