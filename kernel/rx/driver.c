// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The driver path: the functions that a rebuilt driver calls in place of the
 * kernel's. Its poll function is wrapped too, so a batch and the use of the pool
 * begin and end inside one poll, where the capture device, the NAPI context and the CPU
 * cannot change. With no group on the device, each call goes straight through.
 */
#include "rx/driver.h"

#include <linux/etherdevice.h>
#include <linux/export.h>

#include "base/pool.h"
#include "core/consumers.h"
#include "engine/receive.h"
#include "rx/napi.h"
#include "rx/stopwatch.h"
#include "tx/forward.h"

/* The features of a device that may merge frames. Xen's has only the last. */
#define MERGING	(NETIF_F_LRO | NETIF_F_GRO_HW | NETIF_F_GSO_ROBUST)

struct poll {
	struct napi_struct *napi;
	struct net_device *dev;
	struct pfq_pool *pool;
	unsigned int untimed_len;	/* of a full batch, or 0 if each packet is timed */
	unsigned int plain_len;	/* likewise, or 0 if each skb needs a closer look */
	u16 queue_mapping;	/* of the batch's skbs */
	bool again;		/* the driver was not let complete */
	struct pfq_stopwatch watch;
	u64 skip_gro;		/* bit n: packet n came by netif_receive_skb() */
	struct pfq_rx_batch batch;
	struct sk_buff *skbs[PFQ_BATCH_MAX];
	u64 times[PFQ_BATCH_MAX];	/* until the flush, these are cycle counts */
	u64 adapter_times[PFQ_BATCH_MAX];
};

static DEFINE_PER_CPU(struct poll, polls);

/* Placeholder poll that matches no context or device, so that receiving needs no NULL test. */
static struct poll no_poll __ro_after_init;
static DEFINE_PER_CPU(struct poll *, active_poll);

static void start_batching(struct poll *poll)
{
	this_cpu_write(active_poll, poll);
	this_cpu_write(pfq_driver_pool, poll->pool);
}

static void stop_batching(void)
{
	this_cpu_write(active_poll, &no_poll);
	this_cpu_write(pfq_driver_pool, &pfq_no_pool);
}

/* GRO rewrites and steals from an skb, and leaves it to its caller that no clone shares that. */
static gro_result_t give_to_gro(struct napi_struct *napi, struct sk_buff *skb)
{
	if (likely(!skb_unclone(skb, GFP_ATOMIC)))
		return napi_gro_receive(napi, skb);
	netif_receive_skb(skb);
	return GRO_NORMAL;
}

static void give_to_host(struct poll *poll, unsigned int index)
{
	struct sk_buff *skb = poll->skbs[index];

	skb->napi_id = poll->napi->napi_id;
	if (poll->skip_gro & BIT_ULL(index))
		netif_receive_skb(skb);
	else
		give_to_gro(poll->napi, skb);
}

/* Returns the packets that something besides PFQ wants, whichever host they are for. */
static noinline u64 consumed_of(const struct poll *poll, u64 consumers)
{
	u64 packets = 0;
	size_t i;

	for (i = 0; i < poll->batch.count; i++)
		if (unlikely(pfq_skb_is_consumed(consumers, poll->skbs[i])))
			packets |= BIT_ULL(i);
	return packets;
}

/* Returns the packets that the groups allow the host and that it would have a use for. */
static u64 for_host(const struct poll *poll, unsigned int from, u64 consumed)
{
	unsigned int i;

	for (i = from; i < poll->batch.count; i++)
		if (poll->skbs[i]->pkt_type != PACKET_OTHERHOST)
			consumed |= BIT_ULL(i);
	return consumed & ~poll->batch.withheld;
}

/* Forwards, passes on or recycles each skb from number @from on. Returns how many the host got. */
static noinline unsigned int dispose(struct poll *poll, unsigned int from, u64 consumed)
{
	u64 to_host = for_host(poll, from, consumed);
	u64 gone = poll->batch.pending ? pfq_forward(&poll->batch, ~to_host) : 0;
	unsigned int i, given = 0;

	for (i = from; i < poll->batch.count; i++) {
		if (to_host & BIT_ULL(i)) {
			give_to_host(poll, i);
			given++;
		} else if (!(gone & BIT_ULL(i))) {
			pfq_pool_put(poll->pool, poll->skbs[i]);
		}
	}
	return given;
}

static noinline void flush(struct poll *poll)
{
	struct pfq_rx_batch *batch = &poll->batch;
	unsigned int recycled = 0, given = 0;
	u64 consumers, consumed;

	batch->queue = pfq_skb_rx_queue(poll->skbs[0]);
	batch->now = 0;
	if (batch->times)
		pfq_stopwatch_lap(&poll->watch, poll->times, batch->count);
	pfq_receive(batch);
	consumers = pfq_consumers(batch->capdev, batch->bond);
	consumed = consumers ? consumed_of(poll, consumers) : 0;

	/* The host may call into a rebuilt driver, which must then leave this batch alone. */
	stop_batching();
	if (!consumed && !batch->pending)
		recycled = pfq_pool_put_other_host(poll->pool, poll->skbs, batch->count);
	if (recycled < batch->count)
		given = dispose(poll, recycled, consumed);
	start_batching(poll);

	pfq_count(&this_cpu_ptr(batch->capdev->cpu)->kept_from_host, batch->count - given);
	batch->count = 0;
	poll->skip_gro = 0;
}

/* Returns false for a frame that the NIC has merged, which no batch can take. */
static bool add(struct poll *poll, struct sk_buff *skb, bool gro)
{
	struct pfq_rx_batch *batch = &poll->batch;

	if (batch->count >= pfq_batch_len ||
	    (batch->count && (skb->queue_mapping != poll->queue_mapping || skb_is_gso(skb))))
		flush(poll);
	if (skb_is_gso(skb))
		return false;
	poll->queue_mapping = skb->queue_mapping;
	if (!gro)
		poll->skip_gro |= BIT_ULL(batch->count);
	if (batch->times)
		poll->times[batch->count] = get_cycles();
	if (batch->adapter_times)
		poll->adapter_times[batch->count] = pfq_adapter_time(batch->capdev, skb);
	poll->skbs[batch->count++] = skb;
	return true;
}

static void start_poll(struct poll *poll, struct napi_struct *napi, struct pfq_capdev *capdev)
{
	struct pfq_rx_batch *batch = &poll->batch;
	bool may_merge = READ_ONCE(napi->dev->features) & MERGING;

	poll->napi = napi;
	poll->dev = napi->dev;
	poll->pool = this_cpu_ptr(&pfq_pools);
	pfq_batch_init(batch, capdev, 0);
	batch->skbs = poll->skbs;
	if (READ_ONCE(capdev->nr_adapter_clocks))
		batch->adapter_times = poll->adapter_times;
	if (READ_ONCE(capdev->packet_clock)) {
		batch->times = poll->times;
		pfq_stopwatch_start(&poll->watch);
	}
	poll->plain_len = may_merge || batch->adapter_times ? 0 : pfq_batch_len;
	poll->untimed_len = batch->times ? 0 : poll->plain_len;
	start_batching(poll);
}

static void finish_poll(struct poll *poll)
{
	if (poll->batch.count)
		flush(poll);
	stop_batching();
}

static struct pfq_capdev *driver_capdev(const struct net_device *dev)
{
	struct pfq_capdev *capdev = pfq_capdev_find(dev);

	return capdev && READ_ONCE(capdev->path) == PFQ_INGRESS_DRIVER ? capdev : NULL;
}

/* A budget of 0 is netpoll, which receives nothing and may have interrupted anything. */
static int wrapped_poll(struct napi_struct *napi, int budget)
{
	struct poll *poll = this_cpu_ptr(&polls);
	struct pfq_capdev *capdev;
	pfq_poll_fn own_poll;
	int work = 0;

	rcu_read_lock();
	own_poll = pfq_napi_own_poll(napi);
	capdev = budget && !poll->napi && napi->napi_id >= MIN_NAPI_ID ? driver_capdev(napi->dev) :
								       NULL;
	if (WARN_ON_ONCE(!own_poll)) {
		napi_complete(napi);
	} else if (!capdev) {
		work = own_poll(napi, budget);
	} else {
		start_poll(poll, napi, capdev);
		work = own_poll(napi, budget);
		finish_poll(poll);
		poll->napi = NULL;
		if (poll->again)
			work = budget;
		poll->again = false;
	}
	rcu_read_unlock();
	return work;
}

bool pfq_driver_is_rebuilt(const struct net_device *dev)
{
	const struct napi_struct *napi;
	bool rebuilt = false;

	rcu_read_lock();
	list_for_each_entry_rcu(napi, &dev->napi_list, dev_list)
		rebuilt |= napi->poll == wrapped_poll;
	rcu_read_unlock();
	return rebuilt;
}

/* Without memory for the wrapping, the context's packets are captured one by one. */
void pfq_netif_napi_add_weight_locked(struct net_device *dev, struct napi_struct *napi,
				      pfq_poll_fn poll, int weight)
{
	if (!pfq_napi_remember(napi, dev, poll))
		poll = wrapped_poll;
	netif_napi_add_weight_locked(dev, napi, poll, weight);
}
EXPORT_SYMBOL_GPL(pfq_netif_napi_add_weight_locked);

void pfq___netif_napi_del_locked(struct napi_struct *napi)
{
	__netif_napi_del_locked(napi);
	pfq_napi_forget(napi);
}
EXPORT_SYMBOL_GPL(pfq___netif_napi_del_locked);

void pfq_free_netdev(struct net_device *dev)
{
	pfq_napi_forget_device(dev);
	free_netdev(dev);
}
EXPORT_SYMBOL_GPL(pfq_free_netdev);

/*
 * After this another CPU may poll the context, so the batch goes first. But a driver without GRO
 * may be here with interrupts off and its transmit lock held, as 8139too is. It is told that there
 * is more to do, and completes in the next poll. No other is: some unmask their interrupt whatever
 * the answer, and then lose it or never acknowledge it.
 */
bool pfq_napi_complete_done(struct napi_struct *napi, int work_done)
{
	struct poll *poll = this_cpu_read(active_poll);

	/* A hard interrupt is not part of the poll that it interrupted. */
	if (poll->napi == napi && !in_hardirq()) {
		if (unlikely(poll->again || (poll->skip_gro && irqs_disabled()))) {
			poll->again = true;
			return false;
		}
		finish_poll(poll);
	}
	return napi_complete_done(napi, work_done);
}
EXPORT_SYMBOL_GPL(pfq_napi_complete_done);

/* For a packet that no batch can take. Returns whether the host gets it; if not, it is gone. */
static noinline bool capture_alone(struct sk_buff *skb)
{
	struct pfq_capdev *capdev;
	bool to_host = true;

	local_bh_disable();
	rcu_read_lock();
	capdev = driver_capdev(skb->dev);
	if (capdev && pfq_was_polled(capdev, skb) && !pfq_receive_skb(capdev, skb)) {
		pfq_count(&this_cpu_ptr(capdev->cpu)->kept_from_host, 1);
		consume_skb(skb);
		to_host = false;
	}
	rcu_read_unlock();
	local_bh_enable();
	return to_host;
}

static noinline gro_result_t gro_receive_unbatched(struct napi_struct *napi, struct sk_buff *skb)
{
	skb_mark_napi_id(skb, napi);
	return capture_alone(skb) ? give_to_gro(napi, skb) : GRO_CONSUMED;
}

static noinline gro_result_t gro_receive_batched(struct poll *poll, struct sk_buff *skb)
{
	return add(poll, skb, true) ? GRO_NORMAL : gro_receive_unbatched(poll->napi, skb);
}

/* Whatever is not the usual case is a tail call, so that this needs no stack frame. */
gro_result_t pfq_napi_gro_receive(struct napi_struct *napi, struct sk_buff *skb)
{
	struct poll *poll = this_cpu_read(active_poll);

	if (poll->napi != napi || poll->dev != skb->dev)
		return pfq_capdev_may_exist(skb->dev) ? gro_receive_unbatched(napi, skb) :
							napi_gro_receive(napi, skb);
	if (unlikely(skb->queue_mapping != poll->queue_mapping))
		return gro_receive_batched(poll, skb);
	if (poll->batch.count >= poll->untimed_len) {
		if (unlikely(poll->batch.count >= poll->plain_len))
			return gro_receive_batched(poll, skb);
		poll->times[poll->batch.count] = get_cycles();
	}
	poll->skbs[poll->batch.count++] = skb;
	return GRO_NORMAL;
}
EXPORT_SYMBOL_GPL(pfq_napi_gro_receive);

/* The frame is all in pages, with its Ethernet header not yet looked at. */
gro_result_t pfq_napi_gro_frags(struct napi_struct *napi)
{
	struct sk_buff *skb = napi->skb;

	if (!pfq_capdev_may_exist(skb->dev) || !pskb_may_pull(skb, ETH_HLEN))
		return napi_gro_frags(napi);
	napi->skb = NULL;
	skb->protocol = eth_type_trans(skb, skb->dev);
	return pfq_napi_gro_receive(napi, skb);
}
EXPORT_SYMBOL_GPL(pfq_napi_gro_frags);

int pfq_netif_receive_skb(struct sk_buff *skb)
{
	struct poll *poll = this_cpu_read(active_poll);

	if (likely(poll->dev == skb->dev && add(poll, skb, false)))
		return NET_RX_SUCCESS;
	if (pfq_capdev_may_exist(skb->dev) && !capture_alone(skb))
		return NET_RX_SUCCESS;
	return netif_receive_skb(skb);
}
EXPORT_SYMBOL_GPL(pfq_netif_receive_skb);

void pfq_netif_receive_skb_list(struct list_head *skbs)
{
	struct sk_buff *skb, *next;

	list_for_each_entry_safe(skb, next, skbs, list) {
		if (pfq_capdev_may_exist(skb->dev)) {
			skb_list_del_init(skb);
			pfq_netif_receive_skb(skb);
		}
	}
	netif_receive_skb_list(skbs);
}
EXPORT_SYMBOL_GPL(pfq_netif_receive_skb_list);

/* A module's per-CPU data is not relocated, so an initialiser cannot do this. */
void __init pfq_driver_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		per_cpu(active_poll, cpu) = &no_poll;
		per_cpu(pfq_driver_pool, cpu) = &pfq_no_pool;
	}
}
