// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A NIC that a group has just named starts on the tap or the driver path. Here it moves to the
 * xdp path, by the exchange that <linux/pfq.h> describes. All of this runs under RTNL, which keeps
 * groups and capture devices as they are, and without the configuration mutex.
 */
#include "ctl/settle.h"

#include <linux/file.h>
#include <linux/rtnetlink.h>

#include "ctl/capdev.h"
#include "ctl/dedicated.h"
#include "ctl/member.h"
#include "ctl/override.h"
#include "rx/xdp_link.h"

/* For a link that was PFQ's, and whose file has been put, to be detached. */
#define DETACH_TIME	HZ

static const char driver_refuses[] =
	"its driver refuses XDP, as for its MTU, LRO or number of queues; see the kernel log"
	PFQ_OR_REBUILD;

static void enter(struct pfq_capdev *capdev, enum pfq_phase phase)
{
	capdev->phase = phase;
	capdev->deadline = jiffies + PFQ_SETTLE_TIME;
}

/* Ends the exchange. What stands in the way matters only to a device on the tap path. */
static int conclude(struct pfq_capdev *capdev, const char *obstacle)
{
	if (obstacle && !READ_ONCE(capdev->obstacle))
		WRITE_ONCE(capdev->obstacle, obstacle);
	enter(capdev, capdev->had_carrier ? PFQ_PHASE_NO_CARRIER : PFQ_PHASE_SETTLED);
	return 0;
}

/* It is an error only if the xdp path was asked for. */
static int give_up(struct pfq_capdev *capdev, int code, const char *obstacle, struct pfq_error *err)
{
	conclude(capdev, obstacle);
	if (!pfq_capdev_is_asked(capdev, PFQ_INGRESS_XDP))
		return 0;
	return pfq_refuse(err, code, "%s has no xdp path: %s", capdev->dev->name, obstacle);
}

static bool wants_link(const struct pfq_capdev *capdev)
{
	return pfq_capdev_is_asked(capdev, PFQ_INGRESS_XDP) ?
		       capdev->path != PFQ_INGRESS_XDP :
		       capdev->path == PFQ_INGRESS_TAP && !READ_ONCE(capdev->obstacle);
}

/* Groups that have named the device are waiting for this, but one on "any" is running. */
static const char *other_user(const struct pfq_capdev *capdev)
{
	const struct pfq_group_link *link;

	list_for_each_entry(link, &capdev->links, capdev_node)
		if (!link->wanted.named)
			return pfq_any_obstacle;
	return pfq_dev_other_user(capdev->dev, rcu_access_pointer(capdev->bond));
}

/* Returns the device's index, 0 if there is nothing to ask, or -EAGAIN. */
static int ask(struct pfq_capdev *capdev, const struct pfq_socket *socket)
{
	const char *user = other_user(capdev);
	struct net_device *dev = capdev->dev;

	capdev->had_carrier = false;
	if (user && !pfq_capdev_is_asked(capdev, PFQ_INGRESS_XDP))
		return conclude(capdev, user);
	if (!pfq_socket_is_admin(socket))
		return -EAGAIN;
	if (wants_link(capdev) && pfq_xdp_link_of(dev) && !pfq_override_xdp_link(dev) &&
	    time_before(jiffies, capdev->deadline - PFQ_SETTLE_TIME + DETACH_TIME))
		return -EAGAIN;
	capdev->had_carrier = netif_running(dev) && netif_carrier_ok(dev);
	enter(capdev, PFQ_PHASE_ASKED);
	return dev->ifindex;
}

/* Each member of a group that asked for the xdp path learns of a failure, whoever was asked. */
static int check_outcome(const struct pfq_group_link *link, struct pfq_error *err)
{
	const struct pfq_capdev *capdev = link->capdev;
	const char *obstacle = READ_ONCE(capdev->obstacle);

	if (link->group->ingress != PFQ_INGRESS_XDP || capdev->phase != PFQ_PHASE_SETTLED ||
	    capdev->xdp_link || pfq_dev_has_ports(capdev->dev))
		return 0;
	if (obstacle && obstacle != pfq_stamping_obstacle)
		return pfq_refuse(err, -EOPNOTSUPP, "%s has no xdp path: %s", capdev->dev->name,
				  obstacle);
	return capdev->exclusive && !link->wanted.for_bond ?
		pfq_capdev_check_exclusive(capdev->dev, capdev->path, err) : 0;
}

static int next_question(const struct pfq_group *group, const struct pfq_socket *socket,
			 struct pfq_error *err)
{
	const struct pfq_group_link *link;
	bool waiting = false;
	int ret;

	list_for_each_entry(link, &group->links, group_node) {
		struct pfq_capdev *capdev = link->capdev;
		const struct net_device *dev = capdev->dev;

		if (capdev->phase == PFQ_PHASE_ASKED && time_after(jiffies, capdev->deadline))
			conclude(capdev,
				 "the process that was to attach XDP did not; start the capture again");
		if (time_after(jiffies, capdev->deadline) ||
		    (capdev->phase == PFQ_PHASE_NO_CARRIER &&
		     (netif_carrier_ok(dev) || !netif_running(dev))))
			capdev->phase = PFQ_PHASE_SETTLED;
		if (!link->wanted.named)
			continue;
		ret = capdev->phase == PFQ_PHASE_OPEN ? ask(capdev, socket) : 0;
		if (ret > 0)
			return ret;
		ret = check_outcome(link, err);
		if (ret)
			return ret;
		waiting |= capdev->phase != PFQ_PHASE_SETTLED;
	}
	return waiting ? -EAGAIN : 0;
}

static struct pfq_capdev *asked_about(struct net *net, int ifindex)
{
	struct pfq_capdev *capdev = pfq_capdev_find(__dev_get_by_index(net, ifindex));

	return capdev && capdev->phase == PFQ_PHASE_ASKED ? capdev : NULL;
}

static int go_on(struct net *net, struct pfq_capdev *capdev, struct pfq_error *err)
{
	int ifindex = capdev->dev->ifindex;
	const char *user = pfq_dev_other_route(capdev->dev);
	struct net_device *dev;

	capdev = asked_about(net, ifindex);
	if (!capdev)
		return 0;
	dev = capdev->dev;
	user = user ?: other_user(capdev);
	if (!user)
		pfq_override_merging(dev);
	if (!wants_link(capdev) || (user && !pfq_capdev_is_asked(capdev, PFQ_INGRESS_XDP)))
		return conclude(capdev, user);
	if (!pfq_xdp_link_is_taken(dev))
		return pfq_refuse(err, -ENOLINK, "the xdp path on %s needs a BPF link", dev->name);
	return give_up(capdev, -EBUSY, pfq_program_obstacle, err);
}

static int attach(struct pfq_capdev *capdev, int fd, struct pfq_error *err)
{
	bool asked = pfq_capdev_is_asked(capdev, PFQ_INGRESS_XDP);
	const void *link = pfq_xdp_link_of(capdev->dev);
	struct net_device *dev = capdev->dev;
	struct file *file = fget(fd);
	int ret;

	if (!file || !link || file->private_data != link) {
		if (file)
			fput(file);
		return pfq_refuse(err, -EBADF, "descriptor %d is not the native XDP link of %s", fd,
				  dev->name);
	}
	ret = pfq_override_xdp(dev, file, !asked);
	if (ret)
		return give_up(capdev, ret, "the kernel is out of memory; try again", err);
	if (dev->features & PFQ_STRIPPING)
		return give_up(capdev, -EOPNOTSUPP,
			       "it would not stop stripping VLAN tags, which XDP would lose; rebuild its driver with pfq-omatic",
			       err);
	WRITE_ONCE(capdev->xdp_link, link);
	WRITE_ONCE(capdev->longest_passed, 0);
	WRITE_ONCE(capdev->stamps, false);
	WRITE_ONCE(capdev->obstacle, NULL);
	/* Pairs with pfq_xdp_link_holds(). */
	smp_store_release(&capdev->path, PFQ_INGRESS_XDP);
	synchronize_net();
	return conclude(capdev, NULL);
}

static int take_answer(const struct pfq_socket *socket, const struct pfq_req_settle *request,
		       struct pfq_error *err)
{
	struct pfq_capdev *capdev = asked_about(socket->net, request->ifindex);

	if (!pfq_socket_is_admin(socket))
		return pfq_refuse(err, -EPERM, "%s", pfq_rights_obstacle);
	if (!capdev)
		return 0;
	switch (request->answer) {
	case PFQ_ANSWER_NOT_STAMPING:
		return go_on(socket->net, capdev, err);
	case PFQ_ANSWER_STAMPING:
		pfq_xdp_link_abandon(capdev, pfq_stamping_obstacle);
		return conclude(capdev, pfq_stamping_obstacle);
	case PFQ_ANSWER_LINK:
		return attach(capdev, request->xdp_link, err);
	case PFQ_ANSWER_NO_RIGHTS:
		return give_up(capdev, -EPERM, pfq_rights_obstacle, err);
	default:
		return give_up(capdev, -EOPNOTSUPP, driver_refuses, err);
	}
}

int pfq_settle(const struct pfq_socket *socket, const struct pfq_req_settle *request,
	       struct pfq_error *err)
{
	const struct pfq_member *member;
	int ret;

	rtnl_lock();
	ret = request->answer ? take_answer(socket, request, err) : 0;
	mutex_lock(&pfq_config_mutex);
	member = pfq_member_find(socket, request->group);
	mutex_unlock(&pfq_config_mutex);
	if (!ret && member)
		ret = next_question(member->group, socket, err);
	rtnl_unlock();
	return ret;
}
