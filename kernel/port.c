// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "port.h"

#include <linux/rtnetlink.h>
#include <linux/slab.h>

#include "compat/compat.h"
#include "driver.h"
#include "join.h"
#include "netns.h"
#include "xdp.h"

#define KEPT_GROUPS	32	/* of a device's, for administrators */

__read_mostly DECLARE_HASHTABLE(pfq_ports, PFQ_PORT_HASH_BITS);

struct pfq_port *pfq_port_find(const struct net_device *dev)
{
	struct pfq_port *port;

	hash_for_each_possible_rcu(pfq_ports, port, hash_node, (unsigned long)dev,
				   lockdep_is_held(&pfq_config_mutex))
		if (port->dev == dev)
			return port;
	return NULL;
}

/*
 * A packet socket for one protocol on all devices is on a list that modules cannot
 * see. But it gets other hosts' frames only if somebody asked for promiscuous mode.
 */
static bool may_have_unlisted_sniffer(const struct pfq_port *port)
{
	return READ_ONCE(port->dev->promiscuity) > READ_ONCE(port->nr_promisc) &&
	       !hlist_empty(&dev_net(port->dev)->packet.sklist);
}

bool pfq_port_has_bystanders(const struct pfq_port *port)
{
	const struct net_device *dev = port->dev;

	return rcu_access_pointer(dev->rx_handler) || !list_empty(&dev->adj_list.upper) ||
	       !netdev_uc_empty(dev) || !list_empty(&dev->ptype_specific) ||
	       !list_is_singular(&dev->ptype_all) || pfq_has_global_sniffer(dev) ||
	       rcu_access_pointer(dev->xdp_prog) || pfq_has_tc_ingress(dev) ||
	       !pfq_tap_is_only_hook(dev) || may_have_unlisted_sniffer(port);
}

static void free_port(struct pfq_port *port)
{
	netdev_put(port->dev, &port->dev_tracker);
	kvfree(port->queues);
	free_percpu(port->cpu);
	kfree(port);
}

static struct pfq_port *create_port(struct net_device *dev, enum pfq_ingress path, int xdp_link,
				    struct pfq_error *err)
{
	struct pfq_port *port = kzalloc(sizeof(*port), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!port)
		return ERR_PTR(-ENOMEM);
	port->dev = dev;
	port->path = path;
	netdev_hold(dev, &port->dev_tracker, GFP_KERNEL);
	INIT_LIST_HEAD(&port->feeds);

	port->cpu = alloc_percpu_gfp(struct pfq_port_cpu, GFP_KERNEL_ACCOUNT);
	port->queues = kvcalloc(dev->num_rx_queues, sizeof(*port->queues), GFP_KERNEL_ACCOUNT);
	ret = port->cpu && port->queues ? 0 : -ENOMEM;
	if (!ret && path == PFQ_INGRESS_XDP)
		ret = pfq_attachment_make(&port->attachment, dev, xdp_link, err);
	ret = ret ?: pfq_tap_attach(&port->tap, dev);
	if (ret) {
		pfq_attachment_restore(&port->attachment, dev);
		pfq_attachment_release(&port->attachment);
		free_port(port);
		return ERR_PTR(ret);
	}
	hash_add_rcu(pfq_ports, &port->hash_node, (unsigned long)dev);
	list_add_tail(&port->net_node, &pfq_net(dev_net(dev))->ports);
	return port;
}

static void release_port(struct pfq_retired *retired)
{
	struct pfq_port *port = container_of(retired, struct pfq_port, retired);

	pfq_xdp_drain(port);
	pfq_tap_release(&port->tap);
	pfq_attachment_release(&port->attachment);
	free_port(port);
}

static void destroy_port(struct pfq_port *port)
{
	list_del(&port->net_node);
	hash_del_rcu(&port->hash_node);
	pfq_tap_detach(&port->tap);
	if (port->attachment.link) {
		WRITE_ONCE(port->path, PFQ_INGRESS_TAP);
		pfq_xdp_refresh(port);
		pfq_attachment_restore(&port->attachment, port->dev);
	}
	pfq_config_retire(&port->retired, release_port);
}

int pfq_port_check_exclusive(const struct net_device *dev, enum pfq_ingress path,
			     struct pfq_error *err)
{
	if (path != PFQ_INGRESS_TAP || !pfq_has_tc_ingress(dev))
		return 0;
	return pfq_refuse(err, -EBUSY,
			  "%s has tc ingress filters, which could take frames past an exclusive group on the tap path; remove them or rebuild the driver",
			  dev->name);
}

/* A device's path stays while it is in use: no group may disturb another. */
static struct pfq_port *port_for(struct net_device *dev, const struct pfq_group *group,
				 int xdp_link, struct pfq_error *err)
{
	struct pfq_port *port = pfq_port_find(dev);
	bool rebuilt = pfq_driver_is_rebuilt(dev);
	enum pfq_ingress asked = group->ingress;
	enum pfq_ingress path = port	? READ_ONCE(port->path) :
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
	else if (port && port->nr_feeds == PFQ_MAX_DEVICE_GROUPS)
		ret = pfq_refuse(err, -ENOSPC, "%s already has %u groups; join one of them",
				 dev->name, PFQ_MAX_DEVICE_GROUPS);
	else if (port && port->nr_feeds >= PFQ_MAX_DEVICE_GROUPS - KEPT_GROUPS && !group->by_admin)
		ret = pfq_refuse(err, -ENOSPC,
				 "%s already has %u groups; join one of them, or create yours with CAP_NET_ADMIN",
				 dev->name, port->nr_feeds);
	else if (pfq_group_is_exclusive(group))
		ret = pfq_port_check_exclusive(dev, path, err);
	if (ret)
		return ERR_PTR(ret);
	return port ?: create_port(dev, path, xdp_link, err);
}

static void refresh(struct pfq_port *port)
{
	bool exclusive = false, packet_clock = false, outgoing = false;
	const struct pfq_feed *feed;

	list_for_each_entry(feed, &port->feeds, port_node) {
		exclusive |= pfq_group_is_exclusive(feed->group);
		packet_clock |= !!feed->group->nr_packet_clocks;
		outgoing |= !!(feed->group->direction & PFQ_DIRECTION_OUT);
	}
	WRITE_ONCE(port->exclusive, exclusive);
	WRITE_ONCE(port->packet_clock, packet_clock);
	pfq_tap_want_outgoing(&port->tap, outgoing);
	if (port->attachment.link)
		pfq_xdp_refresh(port);
}

void pfq_port_refresh_group(const struct pfq_group *group)
{
	const struct pfq_feed *feed;

	list_for_each_entry(feed, &group->feeds, group_node)
		refresh(feed->port);
}

/* Some drivers show that they were rebuilt only when they start their queues. */
void pfq_port_device_up(const struct net_device *dev)
{
	struct pfq_port *port = pfq_port_find(dev);
	const struct pfq_feed *feed;

	if (!port || port->attachment.link || !pfq_driver_is_rebuilt(dev))
		return;
	list_for_each_entry(feed, &port->feeds, port_node)
		if (feed->group->ingress == PFQ_INGRESS_TAP)
			return;
	WRITE_ONCE(port->path, PFQ_INGRESS_DRIVER);
}

/* A new feed takes no queue yet. */
static struct pfq_feed *add_feed(struct net_device *dev, struct pfq_group *group, int xdp_link,
				 struct pfq_error *err)
{
	struct pfq_feed *feed = kzalloc(sizeof(*feed), GFP_KERNEL_ACCOUNT);
	struct pfq_port *port;

	if (!feed)
		return ERR_PTR(-ENOMEM);
	port = port_for(dev, group, xdp_link, err);
	if (IS_ERR(port)) {
		kfree(feed);
		return ERR_CAST(port);
	}
	feed->group = group;
	feed->port = port;
	list_add_tail(&feed->group_node, &group->feeds);
	list_add_tail_rcu(&feed->port_node, &port->feeds);
	port->nr_feeds++;
	refresh(port);
	return feed;
}

static void release_feed(struct pfq_retired *retired)
{
	kfree(container_of(retired, struct pfq_feed, retired));
}

/*
 * A device's own lock is held round some of our notifiers, so it cannot nest inside
 * the configuration lock. Meanwhile RTNL keeps out whoever would change a group or a
 * port, and those who only read find every list whole.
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

static int set_promisc(struct pfq_feed *feed, bool on)
{
	struct pfq_port *port = feed->port;
	int change = on - feed->wanted.promisc;
	int ret = change ? change_promiscuity(port->dev, change) : 0;

	if (ret && on)
		return ret;
	feed->wanted.promisc = on;
	WRITE_ONCE(port->nr_promisc, port->nr_promisc + change);
	return 0;
}

static void remove_feed(struct pfq_feed *feed)
{
	struct pfq_port *port = feed->port;

	set_promisc(feed, false);
	list_del(&feed->group_node);
	list_del_rcu(&feed->port_node);
	pfq_config_retire(&feed->retired, release_feed);
	refresh(port);
	if (!--port->nr_feeds)
		destroy_port(port);
}

/* In an order that never drops a queue which is wanted both before and after. */
static int change_feed(struct pfq_feed *feed, const struct pfq_wanted *wanted)
{
	int ret = set_promisc(feed, wanted->promisc);
	unsigned int i;

	if (ret)
		return ret;
	for (i = 0; i < ARRAY_SIZE(wanted->queues); i++)
		WRITE_ONCE(feed->wanted.queues[i], wanted->queues[i]);
	WRITE_ONCE(feed->wanted.all_queues, wanted->all_queues);
	return 0;
}

static struct pfq_feed *find_feed(const struct net_device *dev, const struct pfq_group *group)
{
	struct pfq_port *port = pfq_port_find(dev);
	struct pfq_feed *feed;

	if (port)
		list_for_each_entry(feed, &port->feeds, port_node)
			if (feed->group == group)
				return feed;
	return NULL;
}

int pfq_port_set_feed(struct net_device *dev, struct pfq_group *group,
		      const struct pfq_wanted *wanted, struct pfq_error *err)
{
	struct pfq_feed *feed = find_feed(dev, group);

	ASSERT_RTNL();
	pfq_config_assert();
	if (!wanted->anything) {
		if (feed)
			remove_feed(feed);
		return 0;
	}
	feed = feed ?: add_feed(dev, group, wanted->xdp_link, err);
	return IS_ERR(feed) ? PTR_ERR(feed) : change_feed(feed, wanted);
}
