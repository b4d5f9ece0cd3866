// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* /proc/net/pfq: tables with a heading line. New columns go at the end. */
#include "ctl/proc.h"

#include <linux/proc_fs.h>
#include <linux/seq_file_net.h>

#include "base/netns.h"
#include "base/pool.h"
#include "ctl/join.h"
#include "ctl/member.h"
#include "ctl/plugin.h"
#include "ctl/source.h"
#include "engine/receive.h"
#include "rx/xdp.h"

static pid_t pid_for_reader(struct seq_file *seq, struct pid *pid)
{
	return pid_nr_ns(pid, proc_pid_ns(file_inode(seq->file)->i_sb));
}

/* Summing counters over many CPUs is slow, and a table that overflows is begun again. */
static bool goes_on(struct seq_file *seq)
{
	cond_resched();
	return !seq_has_overflowed(seq);
}

static void show_groups(struct seq_file *seq, struct pfq_net *pn)
{
	struct pfq_group_stats s;
	struct pfq_group *group;
	unsigned long id;

	seq_puts(seq,
		 "group pid members devices exclusive seen dropped unclaimed steered to_host stray_fragments paused forwarded forward_failed policy direction has_program queue_full abandoned fallbacks\n");
	xa_for_each(&pn->groups, id, group) {
		if (!goes_on(seq))
			break;
		pfq_group_get_stats(group, &s);
		seq_printf(seq, "%lu %d %u %u %u %llu %llu %llu %llu %llu %llu %u %llu %llu", id,
			   pid_for_reader(seq, group->creator), s.members, s.devices, s.exclusive,
			   s.seen, s.dropped, s.unclaimed, s.steered, s.to_host, s.stray_fragments,
			   s.paused, s.forwarded, s.forward_failed);
		seq_printf(seq, " %s %s %u %llu %llu %llu\n", pfq_policy_name(group->policy),
			   pfq_direction_name(group->direction), s.has_program, s.queue_full,
			   s.abandoned, s.fallbacks);
	}
}

static void show_causes(struct seq_file *seq, u16 group, int cpu, const u64 *causes)
{
	unsigned int i;

	for (i = 0; i < PFQ_FALLBACK_CAUSES; i++) {
		u64 word = READ_ONCE(causes[i]);

		if (word)
			seq_printf(seq, "%u %d %s %u %llu\n", group, cpu,
				   word & PFQ_BY_PROTOCOL ? "protocol" : "ethertype", (u16)word,
				   word >> PFQ_FALLBACK_SHIFT);
	}
}

static void show_fallbacks(struct seq_file *seq, struct pfq_net *pn)
{
	struct pfq_group *group;
	unsigned long id;
	int cpu;

	seq_puts(seq, "group cpu cause number packets\n");
	xa_for_each(&pn->groups, id, group)
		for_each_possible_cpu(cpu) {
			const struct pfq_group_cpu *own = per_cpu_ptr(group->cpu, cpu);

			if (goes_on(seq))
				show_causes(seq, id, cpu, own->counts.local.fallbacks.causes);
		}
}

static void show_sources(struct seq_file *seq, struct pfq_net *pn)
{
	struct pfq_group *group;
	unsigned long id;

	seq_puts(seq, "group source promiscuous\n");
	xa_for_each(&pn->groups, id, group)
		if (goes_on(seq))
			pfq_source_show(seq, group);
}

/* Neither stand-in can be a device's name. */
static const char *egress_name(const struct pfq_socket *socket)
{
	const struct net_device *dev;

	if (!socket->rx.egress)
		return ":none";
	dev = pfq_config_dereference(socket->rx.egress->wire.dev);
	return dev ? dev->name : ":gone";
}

/* Of the half that the kernel is filling. The reader can write the word, so it is bounded. */
static u64 queue_fill(const struct pfq_socket *socket)
{
	const struct pfq_ring *ring = &socket->rx.ring;

	return socket->receives ? min(pfq_ring_fill(ring), ring->half_size) : 0;
}

static void show_sockets(struct seq_file *seq, struct pfq_net *pn)
{
	const struct pfq_socket *socket;
	struct pfq_socket_stats s;

	seq_puts(seq,
		 "socket pid queue_size page_size snaplen offered delivered filtered lost truncated bytes sent failed cancelled failed_length failed_link fill fill_limit egress\n");
	list_for_each_entry(socket, &pn->sockets, node) {
		if (!goes_on(seq))
			break;
		pfq_socket_get_stats(socket, &s);
		seq_printf(seq, "%u %d %llu %llu %u %llu %llu %llu %llu %llu %llu %llu %llu %llu",
			   s.id, pid_for_reader(seq, socket->opener), s.queue_size, s.page_size,
			   s.snaplen, s.offered, s.delivered, s.filtered, s.lost, s.truncated,
			   s.bytes, s.sent, s.failed, s.cancelled);
		seq_printf(seq, " %llu %llu %llu %llu %s\n", s.failed_length, s.failed_link,
			   queue_fill(socket), socket->rx.ring.half_size, egress_name(socket));
	}
}

static void show_members(struct seq_file *seq, struct pfq_net *pn)
{
	const struct pfq_member *member;
	struct pfq_group *group;
	unsigned long id;

	seq_puts(seq, "group socket weight classes index observer worker\n");
	xa_for_each(&pn->groups, id, group)
		list_for_each_entry(member, &group->members, group_node)
			if (goes_on(seq))
				seq_printf(seq, "%lu %u %u %#llx %d %u %#llx\n", id,
					   member->socket->id, member->weight, member->classes,
					   member->index, member->observes, member->worker);
}

/* A bond has the path of its slowest port. The paths are numbered from the slowest. */
static enum pfq_ingress slowest_path(const struct pfq_capdev *capdev, const struct pfq_net *pn)
{
	enum pfq_ingress path = PFQ_INGRESS_AUTO;
	const struct pfq_capdev *port;

	if (netif_is_bond_master(capdev->dev))
		list_for_each_entry(port, &pn->capdevs, net_node)
			if (rcu_access_pointer(port->bond) == capdev)
				path = min_not_zero(path, READ_ONCE(port->path));
	return path ?: READ_ONCE(capdev->path);
}

static void show_devices(struct seq_file *seq, struct pfq_net *pn)
{
	const struct pfq_capdev *capdev;

	seq_puts(seq, "device path groups packets kept_from_host adapter_clocks split merged bond\n");
	list_for_each_entry(capdev, &pn->capdevs, net_node) {
		const struct pfq_capdev *bond = pfq_config_dereference(capdev->bond);

		seq_printf(seq, "%s %s %u %llu %llu %u %llu %llu %s\n", capdev->dev->name,
			   pfq_path_name(slowest_path(capdev, pn)), capdev->nr_links,
			   pfq_total(&capdev->cpu->packets),
			   pfq_total(&capdev->cpu->kept_from_host), capdev->nr_adapter_clocks,
			   pfq_total(&capdev->cpu->split), pfq_total(&capdev->cpu->merged),
			   bond ? bond->dev->name : ":none");
	}
}

static void show_cpus(struct seq_file *seq, struct pfq_net *pn)
{
	int cpu;

	seq_puts(seq, "cpu pool_skbs pool_hits pool_misses max_memory\n");
	for_each_possible_cpu(cpu) {
		const struct pfq_pool *pool = per_cpu_ptr(&pfq_pools, cpu);

		seq_printf(seq, "%d %td %llu %llu %zu\n", cpu, READ_ONCE(pool->top) - pool->skbs,
			   READ_ONCE(pool->hits), READ_ONCE(pool->misses),
			   pfq_receive_size() + pfq_pool_size() + pfq_xdp_size());
	}
}

static void show_functions(struct seq_file *seq, struct pfq_net *pn)
{
	pfq_plugin_show(seq);
}

static const struct table {
	const char *name;
	void (*show)(struct seq_file *seq, struct pfq_net *pn);
	bool host_wide;
} tables[] = {
	{ "groups", show_groups },
	{ "fallbacks", show_fallbacks },
	{ "sources", show_sources },
	{ "sockets", show_sockets },
	{ "members", show_members },
	{ "devices", show_devices },
	{ "functions", show_functions },
	{ "cpus", show_cpus, true },
};

static int show(struct seq_file *seq, void *unused)
{
	const struct table *table = pde_data(file_inode(seq->file));

	if (mutex_lock_interruptible(&pfq_config_mutex))
		return -ERESTARTSYS;
	table->show(seq, pfq_net(seq_file_single_net(seq)));
	mutex_unlock(&pfq_config_mutex);
	return 0;
}

static int __net_init net_start(struct net *net)
{
	struct proc_dir_entry *folder = proc_net_mkdir(net, "pfq", net->proc_net);
	const struct table *table;

	if (!folder)
		return -ENOMEM;
	for (table = tables; table < tables + ARRAY_SIZE(tables); table++) {
		if (table->host_wide && !net_eq(net, &init_net))
			continue;
		if (!proc_create_net_single(table->name, 0444, folder, show, (void *)table)) {
			proc_remove(folder);
			return -ENOMEM;
		}
	}
	return 0;
}

static void __net_exit net_stop(struct net *net)
{
	remove_proc_subtree("pfq", net->proc_net);
}

static struct pernet_operations net_ops = { .init = net_start, .exit = net_stop };

int __init pfq_proc_init(void)
{
	return register_pernet_subsys(&net_ops);
}

void pfq_proc_exit(void)
{
	unregister_pernet_subsys(&net_ops);
}
