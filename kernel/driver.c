// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The driver path: the functions that a rebuilt driver calls in place of the
 * kernel's. Its poll function is wrapped too, so a batch and the use of the pool
 * begin and end inside one poll, where the port, the NAPI context and the CPU
 * cannot change. With no group on the device, each call goes straight through.
 */
#include "driver.h"

#include <linux/etherdevice.h>
#include <linux/export.h>

#include "engine.h"
#include "napi.h"
#include "pool.h"
#include "stopwatch.h"

struct poll {
	struct napi_struct *napi;
	struct net_device *dev;
	struct pfq_pool *pool;
	unsigned int untimed_len;	/* of a full batch, or 0 if each packet is timed */
	u16 queue_mapping;	/* of the batch's skbs */
	bool again;		/* the driver was not let complete */
	struct pfq_stopwatch watch;
	u64 skip_gro;		/* bit n: packet n came by netif_receive_skb() */
	struct pfq_batch batch;	/* until the flush, its times are cycle counts */
};

static DEFINE_PER_CPU(struct poll, polls);

/* It is of no context and no device, which spares each packet a test for NULL. */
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
	struct sk_buff *skb = poll->batch.skb[index];

	pfq_pool_finish(skb);
	skb->napi_id = poll->napi->napi_id;
	if (poll->skip_gro & BIT_ULL(index))
		netif_receive_skb(skb);
	else
		give_to_gro(poll->napi, skb);
}

static __always_inline bool is_for_host(const struct pfq_batch *batch, u64 to_host, bool exclusive,
					unsigned int index)
{
	return to_host & BIT_ULL(index) ||
	       (batch->skb[index]->pkt_type != PACKET_OTHERHOST && !exclusive);
}

/* Compiled twice, once with no packets @gone. Returns how many the host got. */
static __always_inline unsigned int dispose(struct poll *poll, u64 to_host, u64 gone)
{
	struct pfq_batch *batch = &poll->batch;
	unsigned int i, count = batch->count, given = 0;
	struct pfq_pool *pool = poll->pool;
	bool exclusive = batch->exclusive;

	i = to_host || gone ? 0 : pfq_pool_put_strays(pool, batch->skb, count);
	for (; i < count; i++) {
		if (gone & BIT_ULL(i))
			continue;
		if (is_for_host(batch, to_host, exclusive, i)) {
			give_to_host(poll, i);
			given++;
		} else {
			pfq_pool_put(pool, batch->skb[i]);
		}
	}
	return given;
}

static noinline unsigned int forward_and_dispose(struct poll *poll, u64 to_host)
{
	struct pfq_batch *batch = &poll->batch;
	unsigned int i;
	u64 spare = 0;

	for (i = 0; i < batch->count; i++)
		if (!is_for_host(batch, to_host, batch->exclusive, i))
			spare |= BIT_ULL(i);
	return dispose(poll, to_host, pfq_forward(batch, spare));
}

static noinline void flush(struct poll *poll)
{
	struct pfq_batch *batch = &poll->batch;
	unsigned int given;
	u64 to_host;

	batch->queue = pfq_skb_rx_queue(batch->skb[0]);
	batch->now = 0;
	if (batch->timed)
		pfq_stopwatch_lap(&poll->watch, batch->times, batch->count);
	pfq_engine_run(batch);
	to_host = batch->exclusive ? batch->to_host :
		  pfq_port_has_bystanders(batch->port) ? U64_MAX : 0;

	/* The host may call into a rebuilt driver, which must then leave this batch alone. */
	stop_batching();
	given = batch->errands ? forward_and_dispose(poll, to_host) : dispose(poll, to_host, 0);
	start_batching(poll);

	pfq_count(&this_cpu_ptr(batch->port->cpu)->kept_from_host, batch->count - given);
	batch->count = 0;
	poll->skip_gro = 0;
}

static void add(struct poll *poll, struct sk_buff *skb, bool gro)
{
	struct pfq_batch *batch = &poll->batch;

	if (batch->count >= pfq_batch_len ||
	    (batch->count && skb->queue_mapping != poll->queue_mapping))
		flush(poll);
	poll->queue_mapping = skb->queue_mapping;
	if (!gro)
		poll->skip_gro |= BIT_ULL(batch->count);
	if (batch->timed)
		batch->times[batch->count] = get_cycles();
	pfq_batch_add(batch, skb);
}

static void finish_poll(struct poll *poll)
{
	if (poll->batch.count)
		flush(poll);
	stop_batching();
}

static struct pfq_port *driver_port(const struct net_device *dev)
{
	struct pfq_port *port = pfq_port_find(dev);

	return port && READ_ONCE(port->path) == PFQ_INGRESS_DRIVER ? port : NULL;
}

/* A budget of 0 is netpoll, which receives nothing and may have interrupted anything. */
static int wrapped_poll(struct napi_struct *napi, int budget)
{
	struct poll *poll = this_cpu_ptr(&polls);
	struct pfq_port *port;
	pfq_poll_fn own_poll;
	int work = 0;

	rcu_read_lock();
	own_poll = pfq_napi_own_poll(napi);
	port = budget && !poll->napi && napi->napi_id >= MIN_NAPI_ID ? driver_port(napi->dev) :
								       NULL;
	if (WARN_ON_ONCE(!own_poll)) {
		napi_complete(napi);
	} else if (!port) {
		work = own_poll(napi, budget);
	} else {
		poll->napi = napi;
		poll->dev = napi->dev;
		poll->pool = this_cpu_ptr(&pfq_pools);
		poll->batch.port = port;
		poll->batch.timed = READ_ONCE(port->packet_clock);
		poll->untimed_len = poll->batch.timed ? 0 : pfq_batch_len;
		if (poll->batch.timed)
			pfq_stopwatch_start(&poll->watch);
		start_batching(poll);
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

/* A CPU meets one context for a whole poll, and no other device gets its id until ids wrap. */
bool pfq_driver_find_napi(const struct pfq_port *port, unsigned int napi_id)
{
	const struct napi_struct *napi;

	list_for_each_entry_rcu(napi, &port->dev->napi_list, dev_list) {
		if (READ_ONCE(napi->napi_id) == napi_id) {
			this_cpu_write(port->cpu->napi_id, napi_id);
			return true;
		}
	}
	return false;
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
	struct pfq_port *port;
	bool to_host = true;

	pfq_pool_finish(skb);
	local_bh_disable();
	rcu_read_lock();
	port = driver_port(skb->dev);
	if (port && pfq_was_polled(port, skb) && !pfq_engine_receive(port, skb)) {
		pfq_count(&this_cpu_ptr(port->cpu)->kept_from_host, 1);
		consume_skb(skb);
		to_host = false;
	}
	rcu_read_unlock();
	local_bh_enable();
	return to_host;
}

/* In a batching poll, even the skb of a device with no port may be the pool's, and unfinished. */
static __always_inline bool goes_straight(const struct poll *poll, const struct sk_buff *skb)
{
	return poll == &no_poll && !pfq_port_may_exist(skb->dev);
}

static noinline gro_result_t gro_receive_unbatched(struct napi_struct *napi, struct sk_buff *skb)
{
	skb_mark_napi_id(skb, napi);
	return capture_alone(skb) ? give_to_gro(napi, skb) : GRO_CONSUMED;
}

static noinline gro_result_t gro_receive_batched(struct poll *poll, struct sk_buff *skb)
{
	add(poll, skb, true);
	return GRO_NORMAL;
}

/* Whatever is not the usual case is a tail call, so that this needs no stack frame. */
gro_result_t pfq_napi_gro_receive(struct napi_struct *napi, struct sk_buff *skb)
{
	struct poll *poll = this_cpu_read(active_poll);

	if (poll->napi != napi || poll->dev != skb->dev)
		return goes_straight(poll, skb) ? napi_gro_receive(napi, skb) :
						  gro_receive_unbatched(napi, skb);
	if (unlikely(skb->queue_mapping != poll->queue_mapping))
		return gro_receive_batched(poll, skb);
	if (poll->batch.count >= poll->untimed_len) {
		if (unlikely(poll->batch.count >= pfq_batch_len))
			return gro_receive_batched(poll, skb);
		poll->batch.times[poll->batch.count] = get_cycles();
	}
	pfq_batch_add(&poll->batch, skb);
	return GRO_NORMAL;
}
EXPORT_SYMBOL_GPL(pfq_napi_gro_receive);

/* The frame is all in pages, with its Ethernet header not yet looked at. */
gro_result_t pfq_napi_gro_frags(struct napi_struct *napi)
{
	struct sk_buff *skb = napi->skb;

	if (goes_straight(this_cpu_read(active_poll), skb) || !pskb_may_pull(skb, ETH_HLEN))
		return napi_gro_frags(napi);
	napi->skb = NULL;
	skb->protocol = eth_type_trans(skb, skb->dev);
	return pfq_napi_gro_receive(napi, skb);
}
EXPORT_SYMBOL_GPL(pfq_napi_gro_frags);

int pfq_netif_receive_skb(struct sk_buff *skb)
{
	struct poll *poll = this_cpu_read(active_poll);

	if (likely(poll->dev == skb->dev)) {
		add(poll, skb, false);
		return NET_RX_SUCCESS;
	}
	if (!goes_straight(poll, skb) && !capture_alone(skb))
		return NET_RX_SUCCESS;
	return netif_receive_skb(skb);
}
EXPORT_SYMBOL_GPL(pfq_netif_receive_skb);

void pfq_netif_receive_skb_list(struct list_head *skbs)
{
	struct sk_buff *skb, *next;

	list_for_each_entry_safe(skb, next, skbs, list) {
		if (!goes_straight(this_cpu_read(active_poll), skb)) {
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
