// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Moderates wake-ups, as a NIC does its interrupts. One costs more than a packet's whole
 * way, and a batch for many readers would need one for nearly each of its packets. So the
 * members of a large class share a rate. Their packets are in the queues all the same.
 */
#include "engine/wake.h"

#include "compat/compat.h"
#include "engine/engine.h"

#define PROMPT_READERS	8			/* so many are always woken at once */
#define GAP_PER_READER	(100 * NSEC_PER_USEC)
#define MAX_GAP		(8 * NSEC_PER_MSEC)
#define TIMER_GRACE	NSEC_PER_MSEC		/* for a batch to come and save the interrupt */

DEFINE_PER_CPU(struct pfq_alarms, pfq_alarms);

u32 pfq_wake_gap(unsigned int readers)
{
	return readers <= PROMPT_READERS ? 0 : min_t(u64, (u64)readers * GAP_PER_READER, MAX_GAP);
}

/* Returns when it will be due, or 0 if it has been done or is not needed. */
static u64 try_to_wake(struct pfq_socket *socket, u64 now)
{
	u64 woken = READ_ONCE(socket->woken), due = woken + READ_ONCE(socket->rx.wake_gap);

	/* The reader may have come by itself. If it is not yet asleep, it will see the fill. */
	if (!waitqueue_active(&socket->readers) || !pfq_ring_fill(&socket->rx.ring))
		return 0;
	if (now < due)
		return due;
	/* If another CPU is first, its wake-up comes after our packets, and does for both. */
	if (cmpxchg(&socket->woken, woken, now) == woken)
		pfq_socket_wake(socket);
	return 0;
}

static void set_due(struct pfq_alarms *alarms, u64 due)
{
	WRITE_ONCE(alarms->due, due);
	if (due)
		hrtimer_start(&alarms->timer, due + TIMER_GRACE, HRTIMER_MODE_ABS_PINNED_SOFT);
}

static void wake_when_due(struct pfq_target *target)
{
	struct pfq_alarms *alarms = this_cpu_ptr(&pfq_alarms);
	u64 due = 0;

	/* A reader that spins costs no look at the clock. */
	if (waitqueue_active(&pfq_socket_of(target)->readers))
		due = try_to_wake(pfq_socket_of(target), ktime_get_ns());
	if (!due)
		return;

	spin_lock(&alarms->lock);
	if (hlist_unhashed(&target->alarm)) {
		target->wake_due = due;
		hlist_add_head(&target->alarm, &alarms->targets);
		if (!alarms->due || due < alarms->due)
			set_due(alarms, due);
	}
	spin_unlock(&alarms->lock);
}

/* A later claim than the first finds the queue readable already. */
void pfq_target_wake(struct pfq_target *target, u64 offset, u64 size)
{
	struct pfq_socket *socket = pfq_socket_of(target);
	u64 pressing = socket->rx.ring.half_size / 8;

	if (!READ_ONCE(socket->rx.wake_gap)) {
		if (!offset)
			pfq_socket_wake(socket);
	} else if (unlikely(offset + size >= pressing)) {
		if (offset < pressing)
			pfq_socket_wake(socket);
	} else if (!offset) {
		wake_when_due(target);
	}
}

static void ring(struct pfq_alarms *alarms, u64 now)
{
	struct pfq_target *target;
	struct hlist_node *next;
	u64 due = U64_MAX;

	spin_lock(&alarms->lock);
	hlist_for_each_entry_safe(target, next, &alarms->targets, alarm) {
		if (now >= target->wake_due)
			target->wake_due = try_to_wake(pfq_socket_of(target), now);
		if (target->wake_due)
			due = min(due, target->wake_due);
		else
			hlist_del_init(&target->alarm);
	}
	set_due(alarms, hlist_empty(&alarms->targets) ? 0 : due);
	spin_unlock(&alarms->lock);
}

void pfq_wake_those_due(void)
{
	struct pfq_alarms *alarms = this_cpu_ptr(&pfq_alarms);
	u64 now = ktime_get_ns();

	if (now >= READ_ONCE(alarms->due))
		ring(alarms, now);
}

/* After CPU hot-unplug this runs on another CPU than the list's own. */
static enum hrtimer_restart expire(struct hrtimer *timer)
{
	ring(container_of(timer, struct pfq_alarms, timer), ktime_get_ns());
	return HRTIMER_NORESTART;
}

void pfq_wake_forget(struct pfq_socket *socket)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct pfq_alarms *alarms = per_cpu_ptr(&pfq_alarms, cpu);

		/* Even if it is off the list, the wake-up may be under way. */
		spin_lock_bh(&alarms->lock);
		hlist_del_init(&per_cpu_ptr(socket->targets, cpu)->alarm);
		spin_unlock_bh(&alarms->lock);
	}
}

void __init pfq_wake_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct pfq_alarms *alarms = per_cpu_ptr(&pfq_alarms, cpu);

		spin_lock_init(&alarms->lock);
		hrtimer_setup(&alarms->timer, expire, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	}
}

void pfq_wake_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		hrtimer_cancel(&per_cpu(pfq_alarms, cpu).timer);
}
