// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Who drains a lane, and when: a kernel thread of its own, or else whoever waits for it. */
#include "ctl/transmit.h"

#include <linux/kthread.h>
#include <linux/nospec.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "tx/lane.h"

#define MAX_THREADS	4096
#define THREAD_MEMORY	(THREAD_SIZE + sizeof(struct task_struct))
#define LINGER		(50 * NSEC_PER_USEC)
#define CLOSING_TIME	(2 * NSEC_PER_SEC)
#define LAST_CHANCE	(10 * NSEC_PER_MSEC)

static atomic_t nr_threads;

static unsigned int nr_lanes(const struct pfq_socket *socket)
{
	/* Pairs with publish(). */
	return smp_load_acquire(&socket->nr_lanes);
}

static void sleep_until(ktime_t time)
{
	schedule_hrtimeout_range(time == PFQ_LANE_IDLE ? NULL : &time, 0, HRTIMER_MODE_ABS);
}

static void sleep_lane(struct pfq_lane *lane, ktime_t until)
{
	bool idle = until == PFQ_LANE_IDLE;

	WRITE_ONCE(lane->control->asleep, idle);
	/* Its barrier pairs with the sender's exchange: that sees @asleep, or we see the fill. */
	set_current_state(TASK_INTERRUPTIBLE);
	if (!READ_ONCE(lane->kicked) && !kthread_should_stop() &&
	    !(idle && pfq_lane_has_fill(lane)))
		sleep_until(until);
	__set_current_state(TASK_RUNNING);
	WRITE_ONCE(lane->control->asleep, 0);
	/* Before the next look at the lane, or a kick for what that misses could be wiped out. */
	smp_store_mb(lane->kicked, false);
}

/* After sending it looks once more, a little later, so a steady sender makes no system call. */
static int drain(void *argument)
{
	struct pfq_lane *lane = argument;
	bool worked = false;

	while (!kthread_should_stop()) {
		ktime_t next = pfq_lane_step(lane);
		bool idle = next == PFQ_LANE_IDLE;

		if (next)
			sleep_lane(lane, idle && worked ? ktime_get() + LINGER : next);
		worked = !idle;
		cond_resched();
	}
	return 0;
}

static void kick(struct pfq_lane *lane)
{
	if (!lane->thread)
		return;
	WRITE_ONCE(lane->kicked, true);
	wake_up_process(lane->thread);
}

static int check_cpu(const struct pfq_socket *socket, u32 cpu, struct pfq_error *err)
{
	if (cpu >= nr_cpu_ids || !cpu_online(cpu))
		return pfq_refuse(err, -EINVAL,
				  "there is no CPU %u; 'lscpu' shows which are online", cpu);
	if (!cpumask_test_cpu(cpu, current->cpus_ptr) &&
	    !file_ns_capable(socket->file, &init_user_ns, CAP_SYS_NICE))
		return pfq_refuse(err, -EPERM,
				  "CPU %u is not one that this thread may run on; choose one that is, or grant CAP_SYS_NICE",
				  cpu);
	return 0;
}

static int count_thread(struct pfq_error *err)
{
	if (atomic_inc_return(&nr_threads) <= MAX_THREADS)
		return 0;
	atomic_dec(&nr_threads);
	return pfq_refuse(err, -ENOSPC, "the host already has %d transmit threads", MAX_THREADS);
}

static int make_thread(struct pfq_lane *lane, const struct pfq_socket *socket,
		       const struct pfq_req_tx_setup *setup, struct pfq_error *err)
{
	bool pinned = setup->flags & PFQ_LANE_PINNED;
	int ret = pinned ? check_cpu(socket, setup->cpu, err) : 0;
	struct task_struct *thread;

	ret = ret ?: pfq_charge_thread(&lane->charge, socket->file, err) ?: count_thread(err);
	if (ret)
		return ret;
	thread = kthread_create(drain, lane, "pfq-tx/%u", socket->id);
	if (IS_ERR(thread)) {
		atomic_dec(&nr_threads);
		return PTR_ERR(thread);
	}
	lane->thread = thread;
	if (pinned)
		kthread_bind(thread, setup->cpu);
	/* Any other may reset its own CPUs when it first runs, so let it get past that. */
	kthread_park(thread);
	ret = pinned ? 0 : set_cpus_allowed_ptr(thread, current->cpus_ptr);
	return ret ? pfq_refuse(err, ret, "the transmit thread cannot run on those CPUs") : 0;
}

static void end_thread(struct pfq_lane *lane)
{
	if (!lane->thread)
		return;
	kthread_stop(lane->thread);
	lane->thread = NULL;
	atomic_dec(&nr_threads);
}

static void free_lane(struct pfq_lane *lane)
{
	end_thread(lane);
	if (lane->account)
		sock_release(lane->account);
	pfq_buffers_release(&lane->buffers);
	pfq_queue_unpin(lane->queue);
	pfq_uncharge(&lane->charge);
	kfree(lane);
}

/* The account is not a kernel socket, which would not hold the namespace for its last skbs. */
static int suit_to_device(struct pfq_lane *lane, const struct pfq_req_tx_setup *setup,
			  struct pfq_error *err)
{
	const struct net_device *dev = pfq_config_dereference(lane->wire.dev);
	int ret;

	if (setup->queue >= dev->real_num_tx_queues)
		return pfq_refuse(err, -EINVAL,
				  "%s has no transmit queue %u, only 0 to %u; 'ethtool -L' changes their number",
				  dev->name, setup->queue, dev->real_num_tx_queues - 1);
	if (!(dev->priv_flags & IFF_NO_QUEUE))
		return 0;
	ret = __sock_create(dev_net(dev), PF_INET, SOCK_DGRAM, 0, &lane->account, 0);
	return ret ? pfq_refuse(err, ret, "sending on %s takes a UDP socket, and none can be made",
				dev->name) : 0;
}

/* With no queue named, lanes and sockets take the device's queues in turn. */
static int publish(struct pfq_lane *lane, struct pfq_socket *socket,
		   const struct pfq_req_tx_setup *setup, struct pfq_error *err)
{
	bool one_queue = setup->flags & PFQ_LANE_ONE_QUEUE;
	unsigned int number = socket->nr_lanes;
	int ret;

	if (number == PFQ_MAX_LANES)
		return pfq_refuse(err, -ENOSPC, "the socket already has %u lanes; open another",
				  PFQ_MAX_LANES);
	ret = pfq_wire_attach(&lane->wire, socket->net, setup->device, err) ?:
	      suit_to_device(lane, setup, err);
	if (ret) {
		pfq_wire_detach(&lane->wire);
		return ret;
	}
	lane->hw_queue = one_queue ? setup->queue : socket->id + number;
	socket->lanes[number] = lane;
	/* Pairs with nr_lanes(). */
	smp_store_release(&socket->nr_lanes, number + 1);
	if (lane->thread)
		kthread_unpark(lane->thread);
	return number;
}

static int check_setup(const struct pfq_req_tx_setup *setup, struct pfq_error *err)
{
	u32 flags = setup->flags;

	if (flags & ~(PFQ_LANE_THREAD | PFQ_LANE_PINNED | PFQ_LANE_ONE_QUEUE) || setup->reserved ||
	    (setup->queue && !(flags & PFQ_LANE_ONE_QUEUE)))
		return pfq_refuse(err, -EINVAL,
				  "a lane has a field that this module does not know");
	if ((setup->cpu && !(flags & PFQ_LANE_PINNED)) ||
	    (flags & PFQ_LANE_PINNED && !(flags & PFQ_LANE_THREAD)))
		return pfq_refuse(err, -EINVAL,
				  "a lane's CPU needs both PFQ_LANE_THREAD and PFQ_LANE_PINNED");
	if (!memchr(setup->device, 0, sizeof(setup->device)))
		return pfq_refuse(err, -EINVAL, "the device's name has no end");
	return 0;
}

int pfq_transmit_add_lane(struct pfq_socket *socket, const struct pfq_req_tx_setup *setup,
			  struct pfq_error *err)
{
	bool threaded = setup->flags & PFQ_LANE_THREAD;
	int ret = check_setup(setup, err);
	struct pfq_queue *queue;
	struct pfq_lane *lane;

	if (ret)
		return ret;
	lane = kzalloc(sizeof(*lane), GFP_KERNEL_ACCOUNT);
	if (!lane)
		return -ENOMEM;
	queue = pfq_queue_pin(socket->file, setup->address, setup->length, err);
	if (IS_ERR(queue)) {
		kfree(lane);
		return PTR_ERR(queue);
	}
	pfq_lane_init(lane, queue);
	lane->iif = pfq_iif_sent_by(socket->id);
	lane->senders = &socket->senders;

	ret = pfq_charge(&lane->charge, socket->file,
			 pfq_lane_most_memory(lane) + (threaded ? THREAD_MEMORY : 0), err);
	if (!ret && threaded)
		ret = make_thread(lane, socket, setup, err);
	if (!ret) {
		pfq_config_lock();
		ret = publish(lane, socket, setup, err);
		pfq_config_unlock();
	}
	if (ret < 0)
		free_lane(lane);
	return ret;
}

/* One step on each lane that has no thread, so that all keep their times. */
static ktime_t step_all(const struct pfq_socket *socket)
{
	unsigned int i, count = nr_lanes(socket);
	ktime_t next = PFQ_LANE_IDLE;

	for (i = 0; i < count; i++) {
		ktime_t own = socket->lanes[i]->thread ? next : pfq_lane_step(socket->lanes[i]);

		next = min(next, own);
		cond_resched();
	}
	return next;
}

/* Until a lane's @taken or @finished gets there. Only a wait with no deadline heeds signals. */
static int drive(struct pfq_socket *socket, const u64 *counter, u64 horizon, ktime_t deadline)
{
	bool closing = deadline != KTIME_MAX;
	DEFINE_WAIT(wait);

	while (READ_ONCE(*counter) < horizon) {
		ktime_t next;

		if (closing ? ktime_get() >= deadline : signal_pending(current))
			return -EINTR;
		next = step_all(socket);
		if (!next)
			continue;
		prepare_to_wait(&socket->senders, &wait,
				closing ? TASK_UNINTERRUPTIBLE : TASK_INTERRUPTIBLE);
		if (READ_ONCE(*counter) < horizon)
			sleep_until(min(next, deadline));
		finish_wait(&socket->senders, &wait);
	}
	return 0;
}

static int flush(struct pfq_socket *socket, ktime_t deadline)
{
	unsigned int i, count = nr_lanes(socket);
	int ret = 0;

	for (i = 0; i < count; i++)
		kick(socket->lanes[i]);
	for (i = 0; i < count && !ret; i++) {
		struct pfq_lane *lane = socket->lanes[i];

		ret = drive(socket, &lane->finished, pfq_lane_horizon(lane), deadline);
	}
	return ret;
}

/* At most the two halves that can be queued, however fast another thread refills them. */
static void push(struct pfq_lane *lane)
{
	u64 horizon = lane->thread ? 0 : pfq_lane_horizon(lane);

	kick(lane);
	while (READ_ONCE(lane->finished) < horizon && !signal_pending(current) &&
	       !pfq_lane_step(lane))
		cond_resched();
}

int pfq_transmit_control(struct pfq_socket *socket, const struct pfq_req_tx_control *request,
			 struct pfq_error *err)
{
	unsigned int i, count = nr_lanes(socket);
	bool all = request->action == PFQ_TX_FLUSH || request->action == PFQ_TX_CANCEL;
	struct pfq_lane *lane = NULL;

	if (all ? request->lane : request->lane >= count)
		return pfq_refuse(err, -EINVAL, "that request cannot be for lane %u of %u",
				  request->lane, count);
	if (!all)
		lane = socket->lanes[array_index_nospec(request->lane, PFQ_MAX_LANES)];

	switch (request->action) {
	case PFQ_TX_FLUSH:
		return flush(socket, KTIME_MAX);
	case PFQ_TX_CANCEL:
		for (i = 0; i < count; i++) {
			pfq_lane_cancel(socket->lanes[i]);
			kick(socket->lanes[i]);
		}
		return 0;
	case PFQ_TX_PUSH:
		push(lane);
		return 0;
	case PFQ_TX_MAKE_ROOM:
		if (READ_ONCE(lane->control->asleep))
			kick(lane);
		return drive(socket, &lane->taken, pfq_lane_horizon(lane), KTIME_MAX);
	default:
		return pfq_refuse(err, -EINVAL, "this module has no transmit action %u",
				  request->action);
	}
}

/* A lane with no thread makes room only when it is asked to, so it is always worth asking. */
bool pfq_transmit_has_room(const struct pfq_socket *socket)
{
	unsigned int i, count = nr_lanes(socket);

	for (i = 0; i < count; i++)
		if (socket->lanes[i]->thread && pfq_lane_has_fill(socket->lanes[i]))
			return false;
	return count;
}

u64 pfq_transmit_count(const struct pfq_socket *socket, struct pfq_tally *tally)
{
	unsigned int i, count = nr_lanes(socket);
	u64 cancelled = 0;

	for (i = 0; i < count; i++) {
		pfq_tally_add(tally, &socket->lanes[i]->tally);
		cancelled += READ_ONCE(socket->lanes[i]->cancelled);
	}
	return cancelled;
}

/*
 * For a program that just exits. Nobody is left to read a counter, so the log is told.
 * A process closes all its descriptors before any is released, so its sockets share the time.
 */
void pfq_transmit_stop(struct pfq_socket *socket)
{
	u64 unsent = 0;
	unsigned int i;

	for (i = 0; i < socket->nr_lanes; i++)
		end_thread(socket->lanes[i]);
	step_all(socket);
	flush(socket, max(socket->closed + CLOSING_TIME, ktime_get() + LAST_CHANCE));
	for (i = 0; i < socket->nr_lanes; i++)
		unsent += pfq_lane_cancel(socket->lanes[i]);
	if (unsent)
		pr_warn_ratelimited("a socket of process %d was closed with %llu frames unsent\n",
				    pid_nr(socket->opener), unsent);
}

void pfq_transmit_release(struct pfq_socket *socket)
{
	unsigned int i;

	if (!socket->nr_lanes)
		return;
	pfq_config_lock();
	for (i = 0; i < socket->nr_lanes; i++)
		pfq_wire_detach(&socket->lanes[i]->wire);
	pfq_config_unlock();
	for (i = 0; i < socket->nr_lanes; i++)
		free_lane(socket->lanes[i]);
}
