// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/capdev.h"

#include <linux/rtnetlink.h>
#include <linux/slab.h>

#include "base/netns.h"
#include "compat/compat.h"
#include "ctl/join.h"
#include "rx/driver.h"
#include "rx/tap.h"
#include "rx/xdp.h"
#include "rx/xdp_link.h"

#define KEPT_GROUPS	32	/* of a device's, for administrators */

static void free_capdev(struct pfq_capdev *capdev)
{
	netdev_put(capdev->dev, &capdev->dev_tracker);
	kvfree(capdev->queues);
	free_percpu(capdev->cpu);
	kfree(capdev);
}

static struct pfq_capdev *create_capdev(struct net_device *dev, enum pfq_ingress path, int xdp_link,
					struct pfq_error *err)
{
	struct pfq_capdev *capdev = kzalloc(sizeof(*capdev), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!capdev)
		return ERR_PTR(-ENOMEM);
	capdev->dev = dev;
	capdev->path = path;
	netdev_hold(dev, &capdev->dev_tracker, GFP_KERNEL);
	INIT_LIST_HEAD(&capdev->links);

	capdev->cpu = alloc_percpu_gfp(struct pfq_capdev_cpu, GFP_KERNEL_ACCOUNT);
	capdev->queues = kvcalloc(dev->num_rx_queues, sizeof(*capdev->queues), GFP_KERNEL_ACCOUNT);
	ret = capdev->cpu && capdev->queues ? 0 : -ENOMEM;
	if (!ret && path == PFQ_INGRESS_XDP)
		ret = pfq_xdp_link_make(capdev, xdp_link, err);
	ret = ret ?: pfq_tap_attach(capdev);
	if (ret) {
		pfq_xdp_link_restore(capdev);
		pfq_xdp_link_release(capdev);
		free_capdev(capdev);
		return ERR_PTR(ret);
	}
	hash_add_rcu(pfq_capdevs, &capdev->hash_node, (unsigned long)dev);
	list_add_tail(&capdev->net_node, &pfq_net(dev_net(dev))->capdevs);
	return capdev;
}

static void release_capdev(struct pfq_retired *retired)
{
	struct pfq_capdev *capdev = container_of(retired, struct pfq_capdev, retired);

	pfq_xdp_drain(capdev);
	pfq_tap_release(capdev->tap);
	pfq_xdp_link_release(capdev);
	free_capdev(capdev);
}

static void destroy_capdev(struct pfq_capdev *capdev)
{
	list_del(&capdev->net_node);
	hash_del_rcu(&capdev->hash_node);
	pfq_tap_detach(capdev->tap);
	if (capdev->xdp_link) {
		WRITE_ONCE(capdev->path, PFQ_INGRESS_TAP);
		pfq_xdp_refresh(capdev);
		pfq_xdp_link_restore(capdev);
	}
	pfq_config_retire(&capdev->retired, release_capdev);
}

int pfq_capdev_check_exclusive(const struct net_device *dev, enum pfq_ingress path,
			       struct pfq_error *err)
{
	if (path != PFQ_INGRESS_TAP || !pfq_has_tc_ingress(dev))
		return 0;
	return pfq_refuse(err, -EBUSY,
			  "%s has tc ingress filters, which could take frames past an exclusive group on the tap path; remove them or rebuild the driver",
			  dev->name);
}

/* A device's path stays while it is in use: no group may disturb another. */
static struct pfq_capdev *capdev_for(struct net_device *dev, const struct pfq_group *group,
				     int xdp_link, struct pfq_error *err)
{
	struct pfq_capdev *capdev = pfq_capdev_find(dev);
	bool rebuilt = pfq_driver_is_rebuilt(dev);
	enum pfq_ingress asked = group->ingress;
	enum pfq_ingress path = capdev	? READ_ONCE(capdev->path) :
				asked	?:
				rebuilt ? PFQ_INGRESS_DRIVER :
					  PFQ_INGRESS_TAP;
	int ret = 0;

	if (asked == PFQ_INGRESS_DRIVER && !rebuilt)
		ret = pfq_refuse(err, -EOPNOTSUPP,
				 "%s has no driver path: rebuild its driver with pfq-omatic and bring it up, or use the tap path",
				 dev->name);
	else if (asked && asked != path)
		ret = pfq_refuse(err, -EBUSY,
				 "other groups use the %s path on %s; ask for that one, or for none",
				 pfq_path_name(path), dev->name);
	else if (capdev && capdev->nr_links == PFQ_MAX_DEVICE_GROUPS)
		ret = pfq_refuse(err, -ENOSPC, "%s already has %u groups; join one of them",
				 dev->name, PFQ_MAX_DEVICE_GROUPS);
	else if (capdev && capdev->nr_links >= PFQ_MAX_DEVICE_GROUPS - KEPT_GROUPS &&
		 !group->by_admin)
		ret = pfq_refuse(err, -ENOSPC,
				 "%s already has %u groups; join one of them, or create yours with CAP_NET_ADMIN",
				 dev->name, capdev->nr_links);
	else if (pfq_group_is_exclusive(group))
		ret = pfq_capdev_check_exclusive(dev, path, err);
	if (ret)
		return ERR_PTR(ret);
	return capdev ?: create_capdev(dev, path, xdp_link, err);
}

static void refresh(struct pfq_capdev *capdev)
{
	bool exclusive = false, packet_clock = false, outgoing = false;
	const struct pfq_group_link *link;

	capdev->nr_adapter_clocks = 0;
	list_for_each_entry(link, &capdev->links, capdev_node) {
		capdev->nr_adapter_clocks += link->group->nr_clocks[PFQ_TIME_ADAPTER];
		exclusive |= pfq_group_is_exclusive(link->group);
		packet_clock |= !!link->group->nr_clocks[PFQ_TIME_PACKET];
		outgoing |= !!(link->group->direction & PFQ_DIRECTION_OUT);
	}
	WRITE_ONCE(capdev->outgoing, outgoing);
	WRITE_ONCE(capdev->exclusive, exclusive);
	WRITE_ONCE(capdev->packet_clock, packet_clock);
	pfq_tap_want_outgoing(capdev->tap, outgoing);
	if (capdev->xdp_link)
		pfq_xdp_refresh(capdev);
}

void pfq_capdev_refresh_group(const struct pfq_group *group)
{
	const struct pfq_group_link *link;

	list_for_each_entry(link, &group->links, group_node)
		refresh(link->capdev);
}

/* Some drivers show that they were rebuilt only when they start their queues. */
void pfq_capdev_device_up(const struct net_device *dev)
{
	struct pfq_capdev *capdev = pfq_capdev_find(dev);
	const struct pfq_group_link *link;

	if (!capdev || capdev->xdp_link || !pfq_driver_is_rebuilt(dev))
		return;
	list_for_each_entry(link, &capdev->links, capdev_node)
		if (link->group->ingress == PFQ_INGRESS_TAP)
			return;
	WRITE_ONCE(capdev->path, PFQ_INGRESS_DRIVER);
}

/* A new link takes no queue yet. */
static struct pfq_group_link *add_link(struct net_device *dev, struct pfq_group *group,
				       int xdp_link, struct pfq_error *err)
{
	struct pfq_group_link *link = kzalloc(sizeof(*link), GFP_KERNEL_ACCOUNT);
	struct pfq_capdev *capdev;

	if (!link)
		return ERR_PTR(-ENOMEM);
	capdev = capdev_for(dev, group, xdp_link, err);
	if (IS_ERR(capdev)) {
		kfree(link);
		return ERR_CAST(capdev);
	}
	link->group = group;
	link->capdev = capdev;
	list_add_tail(&link->group_node, &group->links);
	list_add_tail_rcu(&link->capdev_node, &capdev->links);
	capdev->nr_links++;
	refresh(capdev);
	return link;
}

static void release_link(struct pfq_retired *retired)
{
	kfree(container_of(retired, struct pfq_group_link, retired));
}

/*
 * A device's own lock is held round some of our notifiers, so it cannot nest inside
 * the configuration lock. Meanwhile RTNL keeps out whoever would change a group or a
 * capture device, and those who only read find every list whole.
 */
static int change_promiscuity(struct net_device *dev, int change)
{
	int ret;

	ASSERT_RTNL();
	mutex_unlock(&pfq_config_mutex);
	ret = dev_set_promiscuity(dev, change);
	mutex_lock(&pfq_config_mutex);
	return ret;
}

static int set_promisc(struct pfq_group_link *link, bool on)
{
	struct pfq_capdev *capdev = link->capdev;
	int change = on - link->wanted.promisc;
	int ret = change ? change_promiscuity(capdev->dev, change) : 0;

	if (ret && on)
		return ret;
	link->wanted.promisc = on;
	WRITE_ONCE(capdev->nr_promisc, capdev->nr_promisc + change);
	return 0;
}

static void remove_link(struct pfq_group_link *link)
{
	struct pfq_capdev *capdev = link->capdev;

	set_promisc(link, false);
	list_del(&link->group_node);
	list_del_rcu(&link->capdev_node);
	pfq_config_retire(&link->retired, release_link);
	refresh(capdev);
	if (!--capdev->nr_links)
		destroy_capdev(capdev);
}

/* In an order that never drops a queue which is wanted both before and after. */
static int change_link(struct pfq_group_link *link, const struct pfq_wanted *wanted)
{
	int ret = set_promisc(link, wanted->promisc);
	unsigned int i;

	if (ret)
		return ret;
	for (i = 0; i < ARRAY_SIZE(wanted->queues); i++)
		WRITE_ONCE(link->wanted.queues[i], wanted->queues[i]);
	WRITE_ONCE(link->wanted.all_queues, wanted->all_queues);
	return 0;
}

static struct pfq_group_link *find_link(const struct net_device *dev, const struct pfq_group *group)
{
	struct pfq_capdev *capdev = pfq_capdev_find(dev);
	struct pfq_group_link *link;

	if (capdev)
		list_for_each_entry(link, &capdev->links, capdev_node)
			if (link->group == group)
				return link;
	return NULL;
}

int pfq_capdev_set_link(struct net_device *dev, struct pfq_group *group,
			const struct pfq_wanted *wanted, struct pfq_error *err)
{
	struct pfq_group_link *link = find_link(dev, group);

	ASSERT_RTNL();
	pfq_config_assert();
	if (!wanted->anything) {
		if (link)
			remove_link(link);
		return 0;
	}
	link = link ?: add_link(dev, group, wanted->xdp_link, err);
	return IS_ERR(link) ? PTR_ERR(link) : change_link(link, wanted);
}
