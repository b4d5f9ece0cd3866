// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The tap cannot tell when a poll ends, so a tasklet delivers what is held after it. The next poll
 * may run on another CPU before that, and then delivers the first one's frames itself, which keeps
 * them in order. That is the only time that a CPU takes another's lock.
 */
#include "rx/hold.h"

#include "compat/compat.h"
#include "tx/forward.h"

struct pfq_held __percpu *pfq_held __ro_after_init;

/* The CPU that last polled each NAPI context. The kernel gives out their ids in sequence. */
static u16 polled_on[4096];

static void flush_and_unlock(struct pfq_held *held) __releases(&held->lock)
{
	struct sk_buff *spent[PFQ_MAX_HELD];	/* which are freed without the lock */
	struct pfq_rx_batch *batch = &held->batch;
	u64 left = 0;
	size_t i;

	if (held->capdev) {
		left = pfq_packets_upto(batch->count);
		pfq_receive(batch);
		pfq_count(&this_cpu_ptr(batch->capdev->cpu)->kept_from_host, batch->count);
		if (batch->pending)
			left &= ~pfq_forward(batch, left);
		memcpy(spent, held->skbs, batch->count * sizeof(*spent));
		/* Pairs with pfq_hold_take_over(), whose frame must come after these. */
		smp_store_release(&held->capdev, NULL);
	}
	spin_unlock(&held->lock);
	pfq_for_each_packet(i, left)
		napi_consume_skb(spent[i], 1);
}

static void flush(struct pfq_held *held)
{
	spin_lock(&held->lock);
	flush_and_unlock(held);
}

static void flush_after_poll(struct tasklet_struct *tasklet)
{
	rcu_read_lock();
	flush(container_of(tasklet, struct pfq_held, tasklet));
	rcu_read_unlock();
}

void pfq_hold_flush(const struct pfq_capdev *capdev)
{
	struct pfq_held *held = this_cpu_ptr(pfq_held);

	/* Pairs with flush_and_unlock(), on a CPU that has taken over. */
	if (smp_load_acquire(&held->capdev) == capdev)
		flush(held);
}

static bool uses_rps(const struct net_device *dev, unsigned int queue)
{
#ifdef CONFIG_RPS
	return queue < dev->num_rx_queues && rcu_access_pointer(dev->_rx[queue].rps_map);
#else
	return false;
#endif
}

/* After RPS or a tunnel, frames keep their context's id although any CPU may have them. */
static bool is_in_poll(const struct pfq_capdev *capdev, const struct sk_buff *skb,
		       const struct net_device *orig_dev)
{
	return skb->napi_id >= MIN_NAPI_ID && !uses_rps(orig_dev, pfq_skb_rx_queue(skb)) &&
	       (orig_dev->dev.parent || pfq_was_polled(capdev, skb));
}

void pfq_hold_take_over(const struct pfq_capdev *capdev, const struct sk_buff *skb,
			const struct net_device *orig_dev)
{
	u16 *last = &polled_on[skb->napi_id % ARRAY_SIZE(polled_on)];
	unsigned int cpu = READ_ONCE(*last);
	struct pfq_held *other;

	if (cpu == smp_processor_id() || !is_in_poll(capdev, skb, orig_dev))
		return;
	WRITE_ONCE(*last, smp_processor_id());
	other = per_cpu_ptr(pfq_held, cpu);
	/* Pairs with flush_and_unlock(). */
	if (smp_load_acquire(&other->capdev) && READ_ONCE(other->napi_id) == skb->napi_id)
		flush(other);
}

/* Starts a batch for the skb, unless something else wants that. Under the lock. */
static noinline bool start(struct pfq_held *held, struct pfq_capdev *capdev, struct sk_buff *skb)
{
	struct pfq_rx_batch *batch = &held->batch;

	while (held->capdev) {
		flush_and_unlock(held);
		spin_lock(&held->lock);
	}
	pfq_batch_init(batch, capdev, pfq_skb_rx_queue(skb));
	held->consumers = pfq_consumers(capdev, batch->bond);
	if (pfq_skb_is_consumed(held->consumers, skb))
		return false;
	batch->skbs = held->skbs;
	batch->times = READ_ONCE(capdev->packet_clock) ? held->times : NULL;
	batch->adapter_times = READ_ONCE(capdev->nr_adapter_clocks) ? held->adapter_times : NULL;
	held->queue_mapping = skb->queue_mapping;
	WRITE_ONCE(held->napi_id, skb->napi_id);
	WRITE_ONCE(held->capdev, capdev);
	tasklet_schedule(&held->tasklet);
	return true;
}

/* The sender of a frame that no NIC polled may go on from another CPU, with nothing to tell it. */
static bool ends_backlog(const struct sk_buff *skb)
{
	return skb->napi_id < MIN_NAPI_ID &&
	       skb_queue_empty_lockless(&this_cpu_ptr(&softnet_data)->process_queue);
}

bool pfq_hold(struct pfq_capdev *capdev, struct sk_buff *skb)
{
	struct pfq_held *held = this_cpu_ptr(pfq_held);
	struct pfq_rx_batch *batch = &held->batch;

	spin_lock(&held->lock);
	if (!pfq_held_takes(held, capdev, skb) && !start(held, capdev, skb)) {
		spin_unlock(&held->lock);
		return false;
	}
	if (batch->times)
		held->times[batch->count] = ktime_get_real_ns();
	if (batch->adapter_times)
		held->adapter_times[batch->count] = pfq_adapter_time(capdev, skb);
	held->skbs[batch->count++] = skb;
	if (batch->count == min(pfq_batch_len, PFQ_MAX_HELD) || ends_backlog(skb))
		flush_and_unlock(held);
	else
		spin_unlock(&held->lock);
	return true;
}

void pfq_hold_drain(const struct pfq_capdev *capdev)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct pfq_held *held = per_cpu_ptr(pfq_held, cpu);

		rcu_read_lock();
		local_bh_disable();
		spin_lock(&held->lock);
		if (held->capdev == capdev || held->batch.bond == capdev)
			flush_and_unlock(held);
		else
			spin_unlock(&held->lock);
		local_bh_enable();
		rcu_read_unlock();
	}
}

int __init pfq_hold_init(void)
{
	int cpu;

	pfq_held = alloc_percpu(struct pfq_held);
	if (!pfq_held)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		spin_lock_init(&per_cpu_ptr(pfq_held, cpu)->lock);
		tasklet_setup(&per_cpu_ptr(pfq_held, cpu)->tasklet, flush_after_poll);
	}
	return 0;
}

void pfq_hold_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		tasklet_kill(&per_cpu_ptr(pfq_held, cpu)->tasklet);
	free_percpu(pfq_held);
}
