// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A group's bindings are the sources that it asked for. From them come its
 * links, one for each device that they cover, as devices come and go.
 */
#include "ctl/source.h"

#include <linux/rtnetlink.h>
#include <linux/slab.h>

#include "base/netns.h"
#include "compat/compat.h"
#include "ctl/capdev.h"
#include "ctl/member.h"
#include "ctl/override.h"

#define ALL_QUEUES	(-1)

struct binding {
	struct net_device *dev;		/* NULL for any; dropped when it unregisters */
	int queue;
	bool promisc;
	struct list_head node;
};

static const char *name_of(const struct binding *binding)
{
	return binding->dev ? binding->dev->name : "any";
}

static bool covers(const struct binding *binding, const struct net_device *dev)
{
	return !binding->dev || binding->dev == dev;
}

static int resolve(struct net *net, const struct pfq_source *source, struct binding *binding,
		   struct pfq_error *err)
{
	bool one_queue = source->flags & PFQ_SOURCE_ONE_QUEUE;

	ASSERT_RTNL();
	if (source->flags & ~(PFQ_SOURCE_PROMISC | PFQ_SOURCE_ONE_QUEUE) ||
	    (source->queue && !one_queue) ||
	    memchr_inv(source->reserved, 0, sizeof(source->reserved)))
		return pfq_refuse(err, -EINVAL,
				  "a source has a field that this module does not know");
	if (!memchr(source->device, 0, sizeof(source->device)))
		return pfq_refuse(err, -EINVAL, "a source's device name has no end");
	if (source->queue >= PFQ_MAX_HW_QUEUES)
		return pfq_refuse(err, -EINVAL,
				  "only the first %u hardware queues can be singled out",
				  PFQ_MAX_HW_QUEUES);

	binding->queue = one_queue ? source->queue : ALL_QUEUES;
	binding->promisc = source->flags & PFQ_SOURCE_PROMISC;
	binding->dev = NULL;
	if (!strcmp(source->device, "any")) {
		/* As in libpcap: nobody means to make every device promiscuous. */
		binding->promisc = false;
		return 0;
	}
	binding->dev = __dev_get_by_name(net, source->device);
	if (!binding->dev)
		return pfq_refuse(err, -ENODEV,
				  "there is no device '%s' in this network namespace; 'ip link' lists them",
				  source->device);
	return 0;
}

static struct binding *find(const struct pfq_group *group, const struct binding *like)
{
	struct binding *binding;

	list_for_each_entry(binding, &group->bindings, node)
		if (binding->dev == like->dev && binding->queue == like->queue)
			return binding;
	return NULL;
}

/* The bond of which a device is a port. Frames of a stacked port are not told apart there. */
static const struct net_device *bond_of(struct net_device *dev)
{
	return netif_is_bond_slave(dev) && list_empty(&dev->adj_list.lower) ?
		netdev_master_upper_dev_get(dev) : NULL;
}

/* A link that is only for a bond takes no queue. It keeps the port a capture device. */
static void wanted_from(const struct pfq_group *group, struct net_device *dev,
			struct pfq_wanted *wanted)
{
	const struct net_device *bond = bond_of(dev);
	const struct binding *binding;

	*wanted = (struct pfq_wanted) {};
	list_for_each_entry(binding, &group->bindings, node) {
		if (bond && binding->dev == bond) {
			wanted->anything = true;
			wanted->named = true;
			wanted->for_bond = true;
		}
		if (!covers(binding, dev))
			continue;
		wanted->anything = true;
		wanted->named |= !!binding->dev;
		wanted->promisc |= binding->promisc;
		if (binding->queue == ALL_QUEUES)
			wanted->all_queues = true;
		else
			__set_bit(binding->queue, wanted->queues);
	}
}

/* Brings one link in line with the bindings. It cannot fail if they only shrank. */
static int update_link(struct pfq_group *group, struct net_device *dev, struct pfq_error *err)
{
	struct pfq_wanted wanted;

	wanted_from(group, dev, &wanted);
	return pfq_capdev_set_link(dev, group, &wanted, err);
}

/* A bond's link comes first, so that its ports find it. */
static int update_links(struct pfq_group *group, struct net_device *dev, struct pfq_error *err)
{
	int ret = update_link(group, dev, err);
	struct net_device *port;
	struct list_head *iter;

	if (pfq_dev_has_ports(dev))
		netdev_for_each_lower_dev(dev, port, iter)
			ret = ret ?: update_link(group, port, err);
	return ret;
}

static void update_overrides(void)
{
	mutex_unlock(&pfq_config_mutex);
	pfq_override_update();
	mutex_lock(&pfq_config_mutex);
}

static int update_all_links(struct pfq_group *group, struct pfq_error *err)
{
	struct net_device *dev;
	int ret;

	for_each_netdev(group->net, dev) {
		ret = update_links(group, dev, err);
		if (ret)
			return ret;
		cond_resched();
	}
	return 0;
}

static void shrink_links(struct pfq_group *group)
{
	struct pfq_group_link *link, *next;

	list_for_each_entry_safe(link, next, &group->links, group_node) {
		update_link(group, link->capdev->dev, NULL);
		cond_resched();
	}
}

static void forget(struct pfq_group *group, struct binding *binding)
{
	list_del(&binding->node);
	group->nr_bindings--;
	kfree(binding);
}

/* Naming a source twice is harmless, and adds nothing. */
static int add_binding(struct pfq_group *group, const struct pfq_source *source,
		       struct pfq_error *err)
{
	struct binding asked, *binding;
	int ret = resolve(group->net, source, &asked, err);

	if (ret)
		return ret;
	if (!asked.dev && group->ingress == PFQ_INGRESS_XDP)
		return pfq_refuse(err, -EOPNOTSUPP, "\"any\" has no xdp path; name the NICs");
	if (asked.dev && asked.queue >= (int)asked.dev->real_num_rx_queues)
		return pfq_refuse(err, -EINVAL,
				  "%s has no queue %d, only 0 to %u; 'ethtool -L' changes their number",
				  asked.dev->name, asked.queue, asked.dev->real_num_rx_queues - 1);
	binding = find(group, &asked);
	if (binding && binding->promisc != asked.promisc)
		return pfq_refuse(err, -EEXIST,
				  "group %u has %s %s promiscuous mode; unbind it first", group->id,
				  name_of(binding), binding->promisc ? "in" : "without");
	if (binding)
		return 0;
	if (group->nr_bindings == PFQ_MAX_SOURCES)
		return pfq_refuse(err, -ENOSPC, "group %u already has %u sources; use \"any\"",
				  group->id, PFQ_MAX_SOURCES);

	binding = kmemdup(&asked, sizeof(asked), GFP_KERNEL_ACCOUNT);
	if (!binding)
		return -ENOMEM;
	list_add_tail(&binding->node, &group->bindings);
	group->nr_bindings++;
	return 0;
}

static void unbind_down_to(struct pfq_group *group, unsigned int keep)
{
	while (group->nr_bindings > keep)
		forget(group, list_last_entry(&group->bindings, struct binding, node));
	shrink_links(group);
	update_overrides();
}

/* Every name is checked before any device is touched. */
int pfq_source_bind(struct pfq_group *group, const struct pfq_source *sources, u32 count,
		    struct pfq_error *err)
{
	struct binding *binding = list_last_entry(&group->bindings, struct binding, node);
	unsigned int before = group->nr_bindings, i;
	int ret = 0;

	pfq_config_assert();
	for (i = 0; i < count && !ret; i++)
		ret = add_binding(group, &sources[i], err);
	list_for_each_entry_continue(binding, &group->bindings, node) {
		if (!binding->dev) {
			ret = ret ?: update_all_links(group, err);
			break;
		}
		ret = ret ?: update_links(group, binding->dev, err);
	}
	if (ret)
		unbind_down_to(group, before);
	else
		update_overrides();
	return ret;
}

int pfq_source_unbind(struct pfq_group *group, const struct pfq_source *source,
		      struct pfq_error *err)
{
	struct binding asked, *binding;
	int ret = resolve(group->net, source, &asked, err);

	if (ret)
		return ret;
	binding = find(group, &asked);
	if (!binding)
		return pfq_refuse(err, -ENOENT, "group %u is not bound to that source on %s",
				  group->id, name_of(&asked));
	forget(group, binding);
	shrink_links(group);
	update_overrides();
	pfq_config_wait_at_unlock();
	return 0;
}

void pfq_source_unbind_all(struct pfq_group *group)
{
	unbind_down_to(group, 0);
}

static int differs(const struct pfq_group *group, const char *how, const struct binding *binding,
		   struct pfq_error *err)
{
	char queue[16] = "";

	if (binding->queue != ALL_QUEUES)
		snprintf(queue, sizeof(queue), "/%d", binding->queue);
	return pfq_refuse(err, -EEXIST,
			  "group %u %s %s%s; ask for the same sources, or none, or choose another id",
			  group->id, how, name_of(binding), queue);
}

static unsigned int position(const struct pfq_group *group, const struct binding *binding)
{
	const struct list_head *node;
	unsigned int n = 0;

	for (node = group->bindings.next; node != &binding->node; node = node->next)
		n++;
	return n;
}

int pfq_source_compare(const struct pfq_group *group, const struct pfq_source *sources, u32 count,
		       struct pfq_error *err)
{
	DECLARE_BITMAP(named, PFQ_MAX_SOURCES) = {};
	struct binding asked, *binding;
	unsigned int i;
	int ret;

	if (!count)
		return 0;
	for (i = 0; i < count; i++) {
		ret = resolve(group->net, &sources[i], &asked, err);
		if (ret)
			return ret;
		binding = find(group, &asked);
		if (!binding)
			return differs(group, "does not capture from", &asked, err);
		if (binding->promisc != asked.promisc)
			return differs(group, binding->promisc ? "uses promiscuous mode on" :
				       "does not use promiscuous mode on", binding, err);
		__set_bit(position(group, binding), named);
	}
	i = 0;
	list_for_each_entry(binding, &group->bindings, node)
		if (!test_bit(i++, named))
			return differs(group, "also captures from", binding, err);
	return 0;
}

void pfq_source_show(struct seq_file *seq, const struct pfq_group *group)
{
	const struct binding *binding;

	pfq_config_assert();
	list_for_each_entry(binding, &group->bindings, node) {
		seq_printf(seq, "%u %s", group->id, name_of(binding));
		if (binding->queue != ALL_QUEUES)
			seq_printf(seq, "/%d", binding->queue);
		seq_printf(seq, " %u\n", binding->promisc);
	}
}

static void device_came(struct pfq_group *group, struct net_device *dev)
{
	struct pfq_error err = { "out of memory" };

	if (update_link(group, dev, &err))
		netdev_warn(dev, "PFQ group %u cannot capture here: %s\n", group->id, err.text);
}

static void device_went(struct pfq_group *group, struct net_device *dev)
{
	static const struct pfq_wanted nothing;
	struct binding *binding, *next;
	struct pfq_member *member;
	bool named = false;

	list_for_each_entry_safe(binding, next, &group->bindings, node) {
		if (binding->dev == dev) {
			forget(group, binding);
			named = true;
		}
	}
	pfq_capdev_set_link(dev, group, &nothing, NULL);
	if (!named)
		return;
	shrink_links(group);	/* a bond still has its ports */
	list_for_each_entry(member, &group->members, group_node)
		pfq_socket_report_gone(member->socket, dev->name);
}

/* A port that joins a bond is in use from then on, so nobody is asked to attach XDP to it. */
static void port_moved(struct net_device *dev)
{
	struct pfq_capdev *capdev;
	struct pfq_group *group;
	unsigned long id;

	xa_for_each(&pfq_net(dev_net(dev))->groups, id, group)
		device_came(group, dev);
	capdev = pfq_capdev_find(dev);
	if (capdev)
		capdev->phase = PFQ_PHASE_SETTLED;
	pfq_config_wait_at_unlock();
}

/* Moving to another namespace is an unregistration in one and a registration in the other. */
static int device_event(struct notifier_block *block, unsigned long event, void *info)
{
	const struct netdev_notifier_changeupper_info *change = info;
	struct net_device *dev = netdev_notifier_info_to_dev(info);
	struct pfq_group *group;
	unsigned long id;

	if (event == NETDEV_CHANGEMTU)
		return notifier_from_errno(pfq_xdp_check_mtu(dev));
	if (event != NETDEV_REGISTER && event != NETDEV_UNREGISTER && event != NETDEV_UP &&
	    event != NETDEV_CHANGEUPPER)
		return NOTIFY_DONE;
	/* A repeat, which the core sends until the device's last reference goes. */
	if (dev->reg_state == NETREG_UNREGISTERED)
		return NOTIFY_DONE;

	pfq_config_lock_under_rtnl();
	if (event == NETDEV_UP) {
		pfq_capdev_device_up(dev);
	} else if (event == NETDEV_CHANGEUPPER) {
		/* One that is leaving the namespace must not get its links back. */
		if (netif_is_bond_master(change->upper_dev) && pfq_dev_is_listed(dev))
			port_moved(dev);
	} else {
		xa_for_each(&pfq_net(dev_net(dev))->groups, id, group) {
			if (event == NETDEV_REGISTER)
				device_came(group, dev);
			else
				device_went(group, dev);
		}
	}
	pfq_config_unlock_under_rtnl();

	if (event == NETDEV_UNREGISTER)
		pfq_override_end(dev);
	/* The core may hold the locks of the devices under this one. */
	if (event == NETDEV_UNREGISTER || event == NETDEV_CHANGEUPPER)
		pfq_override_update_later();
	return NOTIFY_OK;
}

static struct notifier_block device_notifier = { .notifier_call = device_event };

int __init pfq_source_init(void)
{
	return register_netdevice_notifier(&device_notifier);
}

void pfq_source_exit(void)
{
	unregister_netdevice_notifier(&device_notifier);
	pfq_override_exit();
}
