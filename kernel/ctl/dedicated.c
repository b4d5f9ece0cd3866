// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/dedicated.h"

#include <linux/ethtool.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <net/fib_notifier.h>
#include <net/ip6_fib.h>
#include <net/nexthop.h>

#include "base/netns.h"
#include "compat/compat.h"
#include "core/consumers.h"
#include "tx/wire.h"

#define REMEDY		"rebuild its driver with pfq-omatic, or ask for the xdp path"
#define IN_USE(how)	how ", and attaching XDP would reset its link; " REMEDY

const char pfq_any_obstacle[] = IN_USE("a group captures on \"any\"");

struct route_search {
	struct notifier_block block;
	const struct net_device *dev;
	struct net *net;	/* which the device may leave meanwhile */
	bool found;
};

static bool has_address(const struct net_device *dev)
{
	const struct in_device *ipv4 = __in_dev_get_rcu(dev);
	const struct inet6_dev *ipv6 = __in6_dev_get(dev);
	const struct inet6_ifaddr *address6;
	const struct in_ifaddr *address;

	if (ipv4)
		in_dev_for_each_ifa_rcu(address, ipv4)
			if (!ipv4_is_linklocal_169(address->ifa_local))
				return true;
	if (ipv6)
		list_for_each_entry_rcu(address6, &ipv6->addr_list, if_list)
			if (!(ipv6_addr_type(&address6->addr) & IPV6_ADDR_LINKLOCAL))
				return true;
	return false;
}

static bool is_sent_on(const struct net_device *dev)
{
	const struct pfq_wire *wire;

	list_for_each_entry(wire, &pfq_net(dev_net(dev))->wires, node)
		if (rcu_access_pointer(wire->dev) == dev)
			return true;
	return false;
}

/* An LLDP agent listens on every port of a host, and loses nothing by a reset. */
static const char *user_in_stack(const struct net_device *dev)
{
	if (has_address(dev))
		return IN_USE("it has an address");
	if (pfq_dev_is_watched(dev, !!pfq_capdev_find(dev)) || pfq_has_egress_hook(dev))
		return IN_USE("a sniffer, a tc or netfilter hook or a second address is on it");
	if ((pfq_packet_sockets(dev_net(dev), dev->ifindex) | pfq_protocol_handlers(dev)) &
	    ~pfq_type_bit(htons(ETH_P_LLDP)))
		return IN_USE("a packet socket or a protocol, such as DHCP, is bound to it");
	return is_sent_on(dev) ? IN_USE("PFQ sends on it") : NULL;
}

static bool has_ntuple_rules(struct net_device *dev)
{
	struct ethtool_rxnfc query = { .cmd = ETHTOOL_GRXCLSRLCNT };
	bool answered;

	if (!dev->ethtool_ops->get_rxnfc || !netif_device_present(dev))
		return false;
	netdev_lock_ops(dev);
	answered = !dev->ethtool_ops->get_rxnfc(dev, &query, NULL);
	netdev_unlock_ops(dev);
	return answered && query.rule_cnt;
}

const char *pfq_dev_other_user(struct net_device *dev, bool for_bond)
{
	struct net_device *top = dev;
	const char *user;

	ASSERT_RTNL();
	if (for_bond && netif_is_bond_slave(dev) && list_is_singular(&dev->adj_list.upper))
		top = netdev_master_upper_dev_get(dev) ?: dev;
	if (netdev_has_any_upper_dev(top) || rcu_access_pointer(top->rx_handler))
		return IN_USE("a bridge, bond, VLAN or other device is on top of it");
	if (dev->dev.parent && dev_num_vf(dev->dev.parent))
		return IN_USE("it has virtual functions");
	if (has_ntuple_rules(dev))
		return IN_USE("it has ntuple rules");
	rcu_read_lock();
	user = user_in_stack(dev);
	if (!user && top != dev)
		user = user_in_stack(top);
	rcu_read_unlock();
	return user;
}

/* A notifier is shown only the best route to each prefix, so this looks the others up. */
static bool routes4_use(const struct fib_entry_notifier_info *best,
			const struct route_search *search)
{
	const struct net_device *dev = search->dev;
	const struct flowi4 flow = { .daddr = htonl(best->dst), .flowi4_oif = dev->ifindex };
	struct fib_result result;

	return !ipv4_is_linklocal_169(flow.daddr) &&
	       (fib_info_nh_uses_dev(best->fi, dev) ||
		!fib_table_lookup(fib_new_table(search->net, best->tb_id), &flow, &result,
				  FIB_LOOKUP_NOREF | FIB_LOOKUP_IGNORE_LINKSTATE));
}

/* Every link has its link-local and multicast routes. The others to a prefix follow its best. */
static bool routes6_use(const struct fib6_info *route, const struct net_device *dev)
{
	if (ipv6_addr_type(&route->fib6_dst.addr) & (IPV6_ADDR_LINKLOCAL | IPV6_ADDR_MULTICAST))
		return false;
	for (; route; route = rcu_dereference(route->fib6_next))
		if (route->nh ? nexthop_uses_dev(route->nh, dev) :
				route->fib6_nh->fib_nh_dev == dev)
			return true;
	return false;
}

static int look_at_route(struct notifier_block *block, unsigned long event, void *data)
{
	struct route_search *search = container_of(block, struct route_search, block);
	const struct fib_notifier_info *info = data;

	if (event != FIB_EVENT_ENTRY_REPLACE)
		return NOTIFY_DONE;
	if ((info->family == AF_INET && routes4_use(data, search)) ||
	    (info->family == AF_INET6 &&
	     routes6_use(((struct fib6_entry_notifier_info *)data)->rt, search->dev)))
		WRITE_ONCE(search->found, true);
	return NOTIFY_DONE;
}

/* A new FIB notifier is shown every route, which is the only way for a module to see them. */
const char *pfq_dev_other_route(struct net_device *dev)
{
	struct net_device *top = netdev_master_upper_dev_get(dev) ?: dev;
	struct net *net = dev_net(dev);
	struct route_search search = {
		.block.notifier_call = look_at_route,
		.dev = top,
		.net = net,
	};
	netdevice_tracker tracker;
	int ret;

	netdev_hold(top, &tracker, GFP_KERNEL);
	rtnl_unlock();
	ret = register_fib_notifier(net, &search.block, NULL, NULL);
	if (!ret)
		unregister_fib_notifier(net, &search.block);
	netdev_put(top, &tracker);
	rtnl_lock();
	if (search.found)
		return IN_USE("a route uses it");
	return ret ? IN_USE("routes keep changing, so one may use it") : NULL;
}
