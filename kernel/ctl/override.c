// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * GRO comes back with the last group that wanted it off. But undoing a change that PFQ chose to
 * make on a dedicated port resets the link again, so that lingers: until the port has had no group
 * for a while, and nothing else uses it either.
 */
#include "ctl/override.h"

#include <linux/delay.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <linux/slab.h>

#include "compat/compat.h"
#include "ctl/dedicated.h"
#include "rx/xdp_link.h"

#define MERGING		(NETIF_F_GRO | NETIF_F_GRO_HW | NETIF_F_LRO)
#define CHECK_PERIOD	(HZ / 4)
#define STRIPPED_MS	20	/* for the frames that were stripped to leave the ring */

struct override {
	struct hlist_node node;
	struct net_device *dev;		/* until it unregisters */
	bool wants_no_gro, had_no_gro;	/* now, and at the last update */
	netdev_features_t gro;		/* turned off while a group wants that */
	netdev_features_t features;	/* turned off while the device is captured, and lingers */
	struct file *xdp_link;
	const void *old_link;		/* that has been dropped, and may still be attached */
	bool lingers;			/* it then holds the module */
	bool idle;			/* the device has no group */
	unsigned long idle_since;
};

static DEFINE_HASHTABLE(overrides, 8);

static unsigned short linger = 30;
module_param(linger, ushort, 0644);
MODULE_PARM_DESC(linger, "Seconds for which an unused port keeps its XDP program (default 30)");

static void expire(struct work_struct *work);
static DECLARE_DELAYED_WORK(expiry, expire);

static struct override *find(const struct net_device *dev)
{
	struct override *o;

	ASSERT_RTNL();
	hash_for_each_possible(overrides, o, node, (unsigned long)dev)
		if (o->dev == dev)
			return o;
	return NULL;
}

static struct override *find_or_add(struct net_device *dev)
{
	struct override *o = find(dev);

	if (o || dev->reg_state != NETREG_REGISTERED)
		return o;
	o = kzalloc(sizeof(*o), GFP_KERNEL);
	if (o) {
		o->dev = dev;
		hash_add(overrides, &o->node, (unsigned long)dev);
	}
	return o;
}

static void want(struct net_device *dev, netdev_features_t wanted)
{
	if (dev->reg_state != NETREG_REGISTERED)
		return;
	netdev_lock_ops(dev);
	dev->wanted_features = wanted;
	netdev_update_features(dev);
	netdev_unlock_ops(dev);
}

/* Returns those of the features that were on. */
static netdev_features_t turn_off(struct net_device *dev, netdev_features_t features)
{
	features &= dev->features & dev->wanted_features;
	if (features)
		want(dev, dev->wanted_features & ~features);
	return features;
}

/* Turns on those of *@features that are in @mask. */
static void turn_on(struct net_device *dev, netdev_features_t *features, netdev_features_t mask)
{
	if (*features & mask)
		want(dev, dev->wanted_features | (*features & mask));
	*features &= ~mask;
}

static void set_lingering(struct override *o, bool lingers)
{
	if (lingers && !o->lingers)
		__module_get(THIS_MODULE);
	else if (!lingers && o->lingers)
		module_put(THIS_MODULE);
	o->lingers = lingers;
}

/* bnxt turns off its hardware GRO with the software's, and restarts to do so. */
static bool gro_goes_alone(struct net_device *dev)
{
	netdev_features_t left = dev->features & ~NETIF_F_GRO;

	if (!(left & NETIF_F_GRO_HW) || !dev->netdev_ops->ndo_fix_features)
		return true;
	netdev_lock_ops(dev);
	left = dev->netdev_ops->ndo_fix_features(dev, left);
	netdev_unlock_ops(dev);
	return left & NETIF_F_GRO_HW;
}

/* GRO is set only as the need comes and goes, so an administrator has the last word. */
static void update_gro(struct override *o)
{
	if (!o->wants_no_gro)
		turn_on(o->dev, &o->gro, MERGING);
	else if (!o->had_no_gro && gro_goes_alone(o->dev))
		o->gro = turn_off(o->dev, NETIF_F_GRO);
	o->had_no_gro = o->wants_no_gro;
	o->wants_no_gro = false;
}

/* The last fput() detaches under RTNL, but only when the caller has left the kernel, or later. */
static void drop_link(struct override *o)
{
	if (!o->xdp_link)
		return;
	o->old_link = o->xdp_link->private_data;
	fput(o->xdp_link);
	o->xdp_link = NULL;
}

/* Drivers refuse LRO under XDP, or turn it off themselves, so that waits until the link is gone. */
static void undo(struct override *o)
{
	set_lingering(o, false);
	drop_link(o);
	turn_on(o->dev, &o->features, PFQ_STRIPPING);
	if (o->old_link && o->old_link == pfq_xdp_link_of(o->dev))
		return;
	if (o->old_link || o->features)
		want(o->dev, o->dev->wanted_features | o->features);
	o->old_link = NULL;
	o->features = 0;
}

static void forget(struct override *o)
{
	undo(o);
	turn_on(o->dev, &o->features, MERGING);
	turn_on(o->dev, &o->gro, MERGING);
	hash_del(&o->node);
	kfree(o);
}

/* Without memory for this, merged frames are split again. */
static int mark(struct net_device *dev, struct netdev_nested_priv *unused)
{
	struct override *o = find_or_add(dev);

	if (o)
		o->wants_no_gro = true;
	return 0;
}

void pfq_override_update(void)
{
	const struct pfq_capdev *capdev;
	struct hlist_node *next;
	unsigned int bucket;
	struct override *o;

	hash_for_each(pfq_capdevs, bucket, capdev, hash_node) {
		if (capdev->wants_no_gro) {
			mark(capdev->dev, NULL);
			netdev_walk_all_lower_dev(capdev->dev, mark, NULL);
		}
	}
	hash_for_each_safe(overrides, bucket, next, o, node) {
		update_gro(o);
		if (!o->idle)
			o->idle_since = jiffies;
		o->idle = !pfq_capdev_find(o->dev);
		if (o->idle && !o->lingers)
			undo(o);
		if (o->idle && (o->lingers || o->old_link))
			schedule_delayed_work(&expiry, CHECK_PERIOD);
		else if (!o->had_no_gro && !o->lingers && !o->xdp_link && !o->old_link)
			forget(o);
	}
}

void pfq_override_update_later(void)
{
	mod_delayed_work(system_wq, &expiry, 0);
}

static bool is_due(const struct override *o)
{
	return o->idle && o->lingers && !pfq_capdev_find(o->dev) &&
	       time_after_eq(jiffies, o->idle_since + READ_ONCE(linger) * HZ);
}

static struct override *first_due(void)
{
	unsigned int bucket;
	struct override *o;

	hash_for_each(overrides, bucket, o, node)
		if (is_due(o))
			return o;
	return NULL;
}

static void end_lingering(struct net *net, int ifindex)
{
	struct net_device *dev = __dev_get_by_index(net, ifindex);
	bool spares_users = READ_ONCE(linger) && netif_running(dev);
	bool routed = spares_users && pfq_dev_other_route(dev);
	struct override *o = find(__dev_get_by_index(net, ifindex));

	if (!o || !is_due(o))
		return;
	if (routed || (spares_users && pfq_dev_other_user(o->dev, true)))
		o->idle_since = jiffies;
	else
		undo(o);
}

static void expire(struct work_struct *work)
{
	struct override *o;
	struct net *net;

	rtnl_lock();
	/* A namespace that is ending will soon give up its devices. */
	while ((o = first_due()) && (net = maybe_get_net(dev_net(o->dev)))) {
		end_lingering(net, o->dev->ifindex);
		put_net(net);
	}
	pfq_override_update();
	rtnl_unlock();
}

void pfq_override_merging(struct net_device *dev)
{
	struct override *o = find_or_add(dev);

	if (o && dev->features & dev->wanted_features & MERGING & ~NETIF_F_GRO) {
		o->features |= turn_off(dev, MERGING);
		set_lingering(o, true);
	}
}

int pfq_override_xdp(struct net_device *dev, struct file *link, bool lingers)
{
	struct override *o = find_or_add(dev);

	if (!o) {
		fput(link);
		return -ENOMEM;
	}
	drop_link(o);
	o->xdp_link = link;
	set_lingering(o, o->lingers || lingers);
	if (dev->features & PFQ_STRIPPING) {
		o->features |= turn_off(dev, PFQ_STRIPPING);
		msleep(STRIPPED_MS);
	}
	return 0;
}

const void *pfq_override_xdp_link(const struct net_device *dev)
{
	const struct override *o = find(dev);
	const void *link = pfq_xdp_link_of(dev);

	return o && o->xdp_link && o->xdp_link->private_data == link ? link : NULL;
}

void pfq_override_end(struct net_device *dev)
{
	struct override *o = find(dev);

	if (o && dev->reg_state == NETREG_REGISTERED && !pfq_dev_is_listed(dev))
		undo(o);	/* it only moves, and the next update does the rest */
	else if (o)
		forget(o);
}

/* By now the notifier has been told that every device unregisters. */
void pfq_override_exit(void)
{
	cancel_delayed_work_sync(&expiry);
}
