// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "socket.h"

#include <linux/nsproxy.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "counter.h"
#include "member.h"
#include "netns.h"

/* Above the largest frame that Linux makes, and low enough that a batch's size fits 32 bits. */
#define MAX_SNAPLEN	(16U << 20)

static u32 last_id;

struct pfq_socket *pfq_socket_create(struct file *file)
{
	struct pfq_socket *socket = kzalloc(sizeof(*socket), GFP_KERNEL_ACCOUNT);
	int cpu;

	if (!socket)
		return NULL;
	socket->targets = alloc_percpu_gfp(struct pfq_target, GFP_KERNEL_ACCOUNT);
	if (!socket->targets) {
		kfree(socket);
		return NULL;
	}
	for_each_possible_cpu(cpu)
		per_cpu_ptr(socket->targets, cpu)->socket = socket;

	socket->file = file;
	socket->net = get_net_track(current->nsproxy->net_ns, &socket->net_tracker, GFP_KERNEL);
	socket->opener = get_pid(task_tgid(current));
	init_waitqueue_head(&socket->readers);
	INIT_LIST_HEAD(&socket->members);

	mutex_lock(&pfq_config_mutex);
	socket->id = ++last_id;
	list_add_tail(&socket->node, &pfq_net(socket->net)->sockets);
	mutex_unlock(&pfq_config_mutex);
	return socket;
}

void pfq_socket_destroy(struct pfq_socket *socket)
{
	struct pfq_member *member, *next;

	/* The packet path finds a socket only through its groups, and unlocking waits for it. */
	pfq_config_lock();
	list_for_each_entry_safe(member, next, &socket->members, socket_node)
		pfq_member_leave(member);
	list_del(&socket->node);
	pfq_config_unlock();

	if (socket->receives)
		pfq_queue_unpin(socket->queue);
	kvfree(rcu_dereference_protected(socket->filter, true));
	put_pid(socket->opener);
	put_net_track(socket->net, &socket->net_tracker);
	free_percpu(socket->targets);
	kfree(socket);
}

/* Any record must fit an empty half, or its packet could never be delivered. */
static int start_receiving(struct pfq_socket *socket, struct pfq_queue *queue,
			   const struct pfq_req_rx_setup *setup, struct pfq_error *err)
{
	u64 most = (queue->size - PFQ_RX_DATA) / 2 - sizeof(struct pfq_packet);

	if (socket->receives)
		return pfq_refuse(err, -EBUSY, "the socket already has a queue");
	socket->queue = queue;
	pfq_ring_init(&socket->ring, queue->memory, queue->size);
	socket->snaplen = min_t(u64, min(setup->snaplen ?: MAX_SNAPLEN, MAX_SNAPLEN), most);
	socket->timestamps = setup->timestamps ?: PFQ_TIME_BATCH;

	/* Pairs with has_queue(), for those who do not hold the lock. */
	smp_store_release(&socket->receives, true);
	return 0;
}

int pfq_socket_setup_rx(struct pfq_socket *socket, const struct pfq_req_rx_setup *setup,
			struct pfq_error *err)
{
	struct pfq_queue *queue;
	int ret;

	if (setup->timestamps > PFQ_TIME_ADAPTER)
		return pfq_refuse(err, -EINVAL, "there is no timestamp mode %u", setup->timestamps);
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

static bool has_queue(const struct pfq_socket *socket)
{
	/* Pairs with start_receiving(). */
	return smp_load_acquire(&socket->receives);
}

__poll_t pfq_socket_poll(struct pfq_socket *socket, poll_table *table)
{
	poll_wait(socket->file, &socket->readers, table);
	if (!has_queue(socket))
		return 0;

	/* Pairs with pfq_socket_wake(): it sees us waiting, or we see what it announces. */
	smp_mb();
	if (pfq_ring_fill(&socket->ring) || READ_ONCE(socket->ring.control->notices))
		return EPOLLIN | EPOLLRDNORM;
	return 0;
}

void pfq_socket_notify(struct pfq_socket *socket, unsigned int notice)
{
	if (!has_queue(socket))
		return;
	/* Not a fetch-or, which is a loop that the reader could keep from ending. */
	smp_mb__before_atomic();
	atomic64_or(notice, (atomic64_t *)&socket->ring.control->notices);
	/* The barriers order the notice after @gone and before the look for sleepers. */
	smp_mb__after_atomic();
	pfq_socket_wake(socket);
}

void pfq_socket_report_gone(struct pfq_socket *socket, const char *device)
{
	pfq_config_assert();
	if (!socket->receives)
		return;
	strscpy_pad(socket->ring.control->gone, device, sizeof(socket->ring.control->gone));
	pfq_socket_notify(socket, PFQ_NOTICE_DEVICE_GONE);
}

void pfq_socket_get_stats(const struct pfq_socket *socket, struct pfq_socket_stats *stats)
{
	memset(stats, 0, sizeof(*stats));
	stats->id = socket->id;
	if (!has_queue(socket))
		return;
	stats->delivered = pfq_total(&socket->targets->delivered);
	stats->filtered = pfq_total(&socket->targets->filtered);
	stats->lost = pfq_total(&socket->targets->lost);
	stats->offered = stats->delivered + stats->filtered + stats->lost;
	stats->truncated = pfq_total(&socket->targets->truncated);
	stats->bytes = pfq_total(&socket->targets->bytes);
	stats->queue_size = socket->queue->size;
	stats->page_size = socket->queue->page_size;
	stats->snaplen = socket->snaplen;
}

bool pfq_socket_is_admin(const struct pfq_socket *socket)
{
	return file_ns_capable(socket->file, &init_user_ns, CAP_NET_ADMIN);
}
