// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Which path a device has or would get, and why not a faster one. */
#include "ctl/explain.h"

#include <linux/rtnetlink.h>

#include "ctl/capdev.h"
#include "ctl/dedicated.h"
#include "ctl/override.h"
#include "rx/xdp_link.h"

/* What a device with no group would get. Routes are not looked at. */
static enum pfq_ingress foresee(struct net_device *dev, const struct pfq_socket *socket,
				bool for_bond, const char **obstacle)
{
	enum pfq_ingress path = pfq_capdev_first_path(dev, PFQ_INGRESS_AUTO);

	if (path != PFQ_INGRESS_TAP)
		return path;
	*obstacle = pfq_xdp_link_obstacle(dev) ?: pfq_dev_other_user(dev, for_bond);
	if (!*obstacle && pfq_xdp_link_is_taken(dev))
		*obstacle = pfq_program_obstacle;
	if (!*obstacle && !(pfq_socket_is_admin(socket) &&
			    file_ns_capable(socket->file, &init_user_ns, CAP_SYS_ADMIN)))
		*obstacle = pfq_rights_obstacle;
	return *obstacle ? PFQ_INGRESS_TAP : PFQ_INGRESS_XDP;
}

/* *@foreseen is set to a device whose routes and timestamping are still to be looked at. */
static enum pfq_ingress explain_one(struct net_device *dev, const struct pfq_socket *socket,
				    bool for_bond, struct net_device **foreseen,
				    struct pfq_error *text)
{
	const struct pfq_capdev *capdev = pfq_capdev_find(dev);
	const char *obstacle = capdev ? READ_ONCE(capdev->obstacle) : NULL;
	enum pfq_ingress path =
		capdev ? READ_ONCE(capdev->path) : foresee(dev, socket, for_bond, &obstacle);

	if (capdev && !pfq_capdev_is_asked(capdev, PFQ_INGRESS_AUTO))
		obstacle = pfq_xdp_link_obstacle(dev) ?: pfq_any_obstacle;
	if (!capdev && path == PFQ_INGRESS_XDP && !pfq_override_xdp_link(dev))
		*foreseen = dev;
	if (path != PFQ_INGRESS_TAP)
		return path;

	if (!obstacle)
		obstacle = "nothing attached XDP when the capture began; start it again";
	scnprintf(text->text, sizeof(text->text), "%s%s%s%s", for_bond ? "on its port " : "",
		  for_bond ? dev->name : "", for_bond ? ", " : "", obstacle);
	return path;
}

int pfq_explain_path(const struct pfq_socket *socket, const struct pfq_req_path *request,
		     struct pfq_error *text)
{
	struct net_device *dev, *port, *foreseen = NULL;
	int path = PFQ_INGRESS_AUTO;
	const char *obstacle = NULL;
	struct list_head *iter;

	rtnl_lock();
	dev = __dev_get_by_name(socket->net, request->device);
	if (!dev) {
		path = pfq_refuse(text, -ENODEV,
				  "there is no device '%s' in this network namespace; 'ip link' lists them",
				  request->device);
	} else if (!pfq_dev_has_ports(dev)) {
		path = explain_one(dev, socket, false, &foreseen, text);
	} else {
		netdev_for_each_lower_dev(dev, port, iter)
			if (path != PFQ_INGRESS_TAP)
				path = explain_one(port, socket, true, &foreseen, text);
	}
	if (foreseen && path != PFQ_INGRESS_TAP)
		obstacle = request->stamping ? pfq_stamping_obstacle :
					       pfq_dev_other_route(foreseen);
	rtnl_unlock();
	return obstacle ? pfq_refuse(text, PFQ_INGRESS_TAP, "%s", obstacle) : path;
}
