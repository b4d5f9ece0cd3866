// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/socket.h"

#include <linux/nsproxy.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "base/netns.h"
#include "ctl/abandoned.h"
#include "ctl/member.h"
#include "ctl/transmit.h"
#include "engine/wake.h"

/* Above the largest frame that Linux makes, and low enough that a batch's size fits 32 bits. */
#define MAX_SNAPLEN	(16U << 20)

static u32 last_id;

struct pfq_socket *pfq_socket_create(struct file *file)
{
	struct pfq_socket *socket = kzalloc(sizeof(*socket), GFP_KERNEL_ACCOUNT);

	if (!socket)
		return NULL;
	socket->egress_tallies = alloc_percpu_gfp(struct pfq_tally, GFP_KERNEL_ACCOUNT);
	if (!socket->egress_tallies) {
		kfree(socket);
		return NULL;
	}
	socket->file = file;
	socket->net = get_net_track(current->nsproxy->net_ns, &socket->net_tracker, GFP_KERNEL);
	socket->opener = get_pid(task_tgid(current));
	init_waitqueue_head(&socket->readers);
	init_waitqueue_head(&socket->senders);
	INIT_LIST_HEAD(&socket->members);
	INIT_LIST_HEAD(&socket->former_members);
	rcu_read_lock();
	get_task_comm(socket->command, current->group_leader);
	rcu_read_unlock();

	mutex_lock(&pfq_config_mutex);
	socket->id = ++last_id;
	list_add_tail(&socket->node, &pfq_net(socket->net)->sockets);
	mutex_unlock(&pfq_config_mutex);
	return socket;
}

static void release_egress(struct pfq_retired *retired)
{
	pfq_egress_destroy(container_of(retired, struct pfq_socket, retired)->rx.egress);
}

void pfq_socket_destroy(struct pfq_socket *socket)
{
	pfq_transmit_stop(socket);

	/* The packet path finds a socket only through its groups, and unlocking waits for it. */
	pfq_config_lock();
	while (socket->nr_members) {
		pfq_member_leave(list_first_entry(&socket->members, struct pfq_member,
						  socket_node));
		/* Each can take a tenth of a second, so others get RTNL in between. */
		if (socket->nr_members) {
			pfq_config_unlock();
			pfq_config_lock();
		}
	}
	if (socket->rx.egress)
		pfq_config_retire(&socket->retired, release_egress);
	if (socket->is_resumer)
		pfq_group_resume_all(socket);
	list_del(&socket->node);
	pfq_config_unlock();

	pfq_abandoned_count(socket);
	if (socket->targets)
		pfq_wake_forget(socket);
	pfq_transmit_release(socket);
	if (socket->receives)
		pfq_queue_unpin(socket->queue);
	pfq_filter_free(rcu_dereference_protected(socket->rx.filter, true));
	put_pid(socket->opener);
	put_net_track(socket->net, &socket->net_tracker);
	free_percpu(socket->egress_tallies);
	free_percpu(socket->targets);
	pfq_uncharge(&socket->charge);
	kfree(socket);
}

/* A socket is put to use once. Its targets are large, so one that is never used has none. */
static int make_targets(struct pfq_socket *socket, struct pfq_error *err)
{
	struct pfq_target __percpu *targets;
	int cpu, ret;

	if (socket->receives || socket->rx.egress)
		return pfq_refuse(err, -EBUSY, "the socket already has %s",
				  socket->receives ? "a queue" : "an egress device");
	ret = pfq_charge(&socket->charge, socket->file, num_possible_cpus() * sizeof(*targets),
			 err);
	if (ret)
		return ret;
	targets = socket->targets ?: alloc_percpu_gfp(struct pfq_target, GFP_KERNEL_ACCOUNT);
	if (!targets)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu_ptr(targets, cpu)->receiver = &socket->rx;
	/* Pairs with pfq_socket_get_stats(), which may not hold the lock. */
	smp_store_release(&socket->targets, targets);
	return 0;
}

/* Any record must fit an empty half, or its packet could never be delivered. */
static int start_receiving(struct pfq_socket *socket, struct pfq_queue *queue,
			   const struct pfq_req_rx_setup *setup, struct pfq_error *err)
{
	u64 most = (queue->size - PFQ_RX_DATA) / 2 - sizeof(struct pfq_packet);
	int ret = make_targets(socket, err);

	if (ret)
		return ret;
	socket->queue = queue;
	pfq_ring_init(&socket->rx.ring, queue->memory, queue->size);
	socket->rx.ring.huge_pages = queue->huge_pages;
	socket->rx.snaplen = min_t(u64, min(setup->snaplen ?: MAX_SNAPLEN, MAX_SNAPLEN), most);
	socket->rx.timestamps = setup->timestamps ?: PFQ_TIME_BATCH;
	socket->immediate = setup->flags & PFQ_RX_IMMEDIATE;

	/* Pairs with has_queue(), for those who do not hold the lock. */
	smp_store_release(&socket->receives, true);
	return 0;
}

int pfq_socket_setup_rx(struct pfq_socket *socket, const struct pfq_req_rx_setup *setup,
			struct pfq_error *err)
{
	struct pfq_queue *queue;
	int ret;

	if (setup->timestamps > PFQ_TIME_SPREAD)
		return pfq_refuse(err, -EINVAL, "there is no timestamp mode %u", setup->timestamps);
	if (setup->flags & ~PFQ_RX_IMMEDIATE || setup->reserved)
		return pfq_refuse(err, -EINVAL,
				  "the queue has a flag that this module does not know");
	queue = pfq_queue_pin(socket->file, setup->address, setup->length, err);
	if (IS_ERR(queue))
		return PTR_ERR(queue);

	mutex_lock(&pfq_config_mutex);
	ret = start_receiving(socket, queue, setup, err);
	mutex_unlock(&pfq_config_mutex);
	if (ret)
		pfq_queue_unpin(queue);
	return ret;
}

int pfq_socket_set_egress(struct pfq_socket *socket, const char *device, struct pfq_error *err)
{
	struct pfq_egress *egress;
	int ret;

	pfq_config_assert();
	if (!pfq_socket_is_admin(socket))
		return pfq_refuse(err, -EPERM,
				  "forwarding needs CAP_NET_ADMIN; run as root or grant that capability");
	ret = make_targets(socket, err);
	if (ret)
		return ret;
	egress = pfq_egress_create(socket->net, device, socket->egress_tallies, err);
	if (IS_ERR(egress))
		return PTR_ERR(egress);
	socket->rx.snaplen = MAX_SNAPLEN;
	socket->rx.egress = egress;
	return 0;
}

static bool has_queue(const struct pfq_socket *socket)
{
	/* Pairs with start_receiving(). */
	return smp_load_acquire(&socket->receives);
}

__poll_t pfq_socket_poll(struct pfq_socket *socket, poll_table *table)
{
	__poll_t mask = 0;

	poll_wait(socket->file, &socket->readers, table);
	poll_wait(socket->file, &socket->senders, table);

	if (has_queue(socket))
		WRITE_ONCE(socket->rx.ring.control->reading, 1);

	/* Pairs with those who wake: they see us waiting, or we see what they announce. */
	smp_mb();
	if (has_queue(socket) &&
	    (pfq_ring_fill(&socket->rx.ring) || READ_ONCE(socket->rx.ring.control->notices)))
		mask |= EPOLLIN | EPOLLRDNORM;
	if (pfq_transmit_has_room(socket))
		mask |= EPOLLOUT | EPOLLWRNORM;
	return mask;
}

void pfq_socket_notify(struct pfq_socket *socket, unsigned int notice)
{
	if (!has_queue(socket))
		return;
	/* Not a fetch-or, which is a loop that the reader could keep from ending. */
	smp_mb__before_atomic();
	atomic64_or(notice, (atomic64_t *)&socket->rx.ring.control->notices);
	/* The barriers order the notice after @gone and before the look for sleepers. */
	smp_mb__after_atomic();
	pfq_socket_wake(socket);
}

void pfq_socket_report_gone(struct pfq_socket *socket, const char *device)
{
	pfq_config_assert();
	if (!socket->receives)
		return;
	strscpy_pad(socket->rx.ring.control->gone, device, sizeof(socket->rx.ring.control->gone));
	pfq_socket_notify(socket, PFQ_NOTICE_DEVICE_GONE);
}

void pfq_socket_get_stats(const struct pfq_socket *socket, struct pfq_socket_stats *stats)
{
	/* Pairs with make_targets(). */
	struct pfq_target __percpu *targets = smp_load_acquire(&socket->targets);
	struct pfq_tally tally = {};

	memset(stats, 0, sizeof(*stats));
	stats->id = socket->id;
	stats->cancelled = pfq_transmit_count(socket, &tally);
	pfq_tally_add_all(&tally, socket->egress_tallies);
	stats->sent = tally.sent;
	stats->sent_bytes = tally.bytes;
	stats->failed = pfq_tally_failed(&tally);
	stats->failed_length = tally.bad_length;
	stats->failed_link = tally.link_down;
	if (!targets)
		return;

	stats->delivered = pfq_total(&targets->delivered);
	stats->filtered = pfq_total(&targets->filtered);
	stats->lost = pfq_total(&targets->lost);
	stats->offered = stats->delivered + stats->filtered + stats->lost;
	stats->truncated = pfq_total(&targets->truncated);
	stats->bytes = pfq_total(&targets->bytes);
	if (!has_queue(socket))
		return;
	stats->queue_size = socket->queue->size;
	stats->page_size = socket->queue->page_size;
	stats->snaplen = socket->rx.snaplen;
}

bool pfq_socket_is_admin(const struct pfq_socket *socket)
{
	return file_ns_capable(socket->file, &init_user_ns, CAP_NET_ADMIN);
}
