// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/capdev.h"

#include <linux/rtnetlink.h>
#include <linux/slab.h>

#include "base/netns.h"
#include "compat/compat.h"
#include "ctl/join.h"
#include "ctl/member.h"
#include "ctl/override.h"
#include "ctl/settle.h"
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

static struct pfq_capdev *create_capdev(struct net_device *dev, enum pfq_ingress path)
{
	struct pfq_capdev *capdev = kzalloc(sizeof(*capdev), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!capdev)
		return ERR_PTR(-ENOMEM);
	capdev->dev = dev;
	capdev->path = path;
	capdev->xdp_link = pfq_override_xdp_link(dev);
	netdev_hold(dev, &capdev->dev_tracker, GFP_KERNEL);
	INIT_LIST_HEAD(&capdev->links);

	capdev->cpu = alloc_percpu_gfp(struct pfq_capdev_cpu, GFP_KERNEL_ACCOUNT);
	capdev->queues = kvcalloc(dev->num_rx_queues, sizeof(*capdev->queues), GFP_KERNEL_ACCOUNT);
	ret = capdev->cpu && capdev->queues ? pfq_tap_attach(capdev) : -ENOMEM;
	if (ret) {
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

enum pfq_ingress pfq_capdev_first_path(const struct net_device *dev, enum pfq_ingress asked)
{
	if (asked == PFQ_INGRESS_TAP)
		return asked;
	if (asked != PFQ_INGRESS_XDP && pfq_driver_is_rebuilt(dev))
		return PFQ_INGRESS_DRIVER;
	return pfq_override_xdp_link(dev) ? PFQ_INGRESS_XDP : PFQ_INGRESS_TAP;
}

/* With PFQ_INGRESS_AUTO, whether any group names it. */
bool pfq_capdev_is_asked(const struct pfq_capdev *capdev, enum pfq_ingress path)
{
	const struct pfq_group_link *link;

	list_for_each_entry(link, &capdev->links, capdev_node)
		if (link->wanted.named && (!path || link->group->ingress == path))
			return true;
	return false;
}

/* The xdp path is taken after the join, and groups on "any" do not stand in its way. */
static bool can_have(const struct pfq_capdev *capdev, enum pfq_ingress path, enum pfq_ingress asked)
{
	if (asked != PFQ_INGRESS_XDP || path == asked)
		return !asked || path == asked;
	return !capdev || !pfq_capdev_is_asked(capdev, PFQ_INGRESS_AUTO) ||
	       ((capdev->phase == PFQ_PHASE_OPEN || capdev->phase == PFQ_PHASE_ASKED) &&
		pfq_capdev_is_asked(capdev, asked));
}

static int check_path(const struct pfq_capdev *capdev, const struct net_device *dev,
		      enum pfq_ingress path, const struct pfq_group *group, struct pfq_error *err)
{
	enum pfq_ingress asked = group->ingress;
	const char *obstacle;

	if (asked == PFQ_INGRESS_DRIVER && !pfq_driver_is_rebuilt(dev))
		return pfq_refuse(err, -EOPNOTSUPP,
				  "%s has no driver path: rebuild its driver with pfq-omatic and bring it up, or use the tap path",
				  dev->name);
	if (!can_have(capdev, path, asked))
		return pfq_refuse(err, -EBUSY,
				  "other groups use the %s path on %s; ask for that one, or for none",
				  pfq_path_name(path), dev->name);
	if (asked != PFQ_INGRESS_XDP || path == asked)
		return 0;
	obstacle = pfq_xdp_link_obstacle(dev);
	if (obstacle || !group->by_admin)
		return pfq_refuse(err, obstacle ? -EOPNOTSUPP : -EPERM, "%s has no xdp path: %s",
				  dev->name, obstacle ?: pfq_rights_obstacle);
	return 0;
}

/* A device's path stays while a group names it: no group may disturb another. */
static struct pfq_capdev *capdev_for(struct net_device *dev, const struct pfq_group *group,
				     const struct pfq_wanted *wanted, struct pfq_error *err)
{
	struct pfq_capdev *capdev = pfq_capdev_find(dev);
	enum pfq_ingress path =
		capdev ? READ_ONCE(capdev->path) : pfq_capdev_first_path(dev, group->ingress);
	bool by_ports = wanted->named && pfq_dev_has_ports(dev);
	int ret = by_ports ? 0 : check_path(capdev, dev, path, group, err);

	if (ret)
		return ERR_PTR(ret);
	if (capdev && capdev->nr_links == PFQ_MAX_DEVICE_GROUPS)
		ret = pfq_refuse(err, -ENOSPC, "%s already has %u groups; join one of them",
				 dev->name, PFQ_MAX_DEVICE_GROUPS);
	else if (capdev && capdev->nr_links >= PFQ_MAX_DEVICE_GROUPS - KEPT_GROUPS &&
		 !group->by_admin)
		ret = pfq_refuse(err, -ENOSPC,
				 "%s already has %u groups; join one of them, or create yours with CAP_NET_ADMIN",
				 dev->name, capdev->nr_links);
	else if (pfq_group_is_exclusive(group) && !wanted->for_bond &&
		 (group->ingress != PFQ_INGRESS_XDP || pfq_dev_has_ports(dev)))
		ret = pfq_capdev_check_exclusive(dev, path, err);
	if (ret)
		return ERR_PTR(ret);
	return capdev ?: create_capdev(dev, path);
}

/* When a device is first named. PFQ_IOC_SETTLE then looks at what uses it. */
static void open_choice(struct pfq_capdev *capdev, const struct pfq_group *group)
{
	const char *obstacle = pfq_xdp_link_obstacle(capdev->dev);

	if (group->ingress == PFQ_INGRESS_TAP)
		obstacle = "a group asked for that path; ask for none";
	else if (!obstacle && !group->by_admin)
		obstacle = pfq_rights_obstacle;
	if (obstacle || !capdev->xdp_link)
		WRITE_ONCE(capdev->obstacle, obstacle);
	if (group->by_admin && capdev->dev->dev.parent) {
		capdev->phase = PFQ_PHASE_OPEN;
		capdev->deadline = jiffies + PFQ_SETTLE_TIME;
	}
}

/* Only an administrator can have turned the NIC's timestamps on, and may so slow the others. */
static bool needs_adapter_times(const struct pfq_group *group)
{
	const struct pfq_member *member;

	if (group->nr_clocks[PFQ_TIME_ADAPTER])
		list_for_each_entry(member, &group->members, group_node)
			if (member->socket->rx.timestamps == PFQ_TIME_ADAPTER &&
			    pfq_socket_is_admin(member->socket))
				return true;
	return false;
}

static void refresh(struct pfq_capdev *capdev)
{
	bool exclusive = false, packet_clock = false, outgoing = false;
	const struct pfq_group_link *link;
	struct pfq_capdev *bond = NULL;
	unsigned int adapter_clocks = 0;

	capdev->wants_no_gro = false;
	list_for_each_entry(link, &capdev->links, capdev_node) {
		if (link->wanted.for_bond)
			bond = pfq_capdev_find(netdev_master_upper_dev_get(capdev->dev));
		capdev->wants_no_gro |= link->wanted.named && link->group->by_admin;
		adapter_clocks += link->group->nr_clocks[PFQ_TIME_ADAPTER];
		if (link->wanted.named && needs_adapter_times(link->group))
			pfq_xdp_link_abandon(capdev, pfq_stamping_obstacle);
		exclusive |= pfq_group_is_exclusive(link->group);
		packet_clock |= !!link->group->nr_clocks[PFQ_TIME_PACKET];
		outgoing |= !!(link->group->direction & PFQ_DIRECTION_OUT);
	}
	rcu_assign_pointer(capdev->bond, bond);
	WRITE_ONCE(capdev->nr_adapter_clocks, adapter_clocks);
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
				       const struct pfq_wanted *wanted, struct pfq_error *err)
{
	struct pfq_group_link *link = kzalloc(sizeof(*link), GFP_KERNEL_ACCOUNT);
	struct pfq_capdev *capdev;

	if (!link)
		return ERR_PTR(-ENOMEM);
	capdev = capdev_for(dev, group, wanted, err);
	if (IS_ERR(capdev)) {
		kfree(link);
		return ERR_CAST(capdev);
	}
	link->group = group;
	link->capdev = capdev;
	list_add_tail(&link->group_node, &group->links);
	list_add_tail_rcu(&link->capdev_node, &capdev->links);
	capdev->nr_links++;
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
	struct pfq_capdev *capdev = link->capdev;
	int ret = set_promisc(link, wanted->promisc);
	unsigned int i;

	if (ret)
		return ret;
	if (wanted->named && !pfq_capdev_is_asked(capdev, PFQ_INGRESS_AUTO))
		open_choice(capdev, link->group);
	link->wanted.named = wanted->named;
	link->wanted.for_bond = wanted->for_bond;
	refresh(capdev);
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
	link = link ?: add_link(dev, group, wanted, err);
	return IS_ERR(link) ? PTR_ERR(link) : change_link(link, wanted);
}
