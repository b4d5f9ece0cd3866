// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "core/capdev.h"

#include <linux/rtnetlink.h>
#include <net/bonding.h>

__read_mostly DECLARE_HASHTABLE(pfq_capdevs, PFQ_CAPDEV_HASH_BITS);

struct pfq_capdev *pfq_capdev_find(const struct net_device *dev)
{
	struct pfq_capdev *capdev;

	hash_for_each_possible_rcu(pfq_capdevs, capdev, hash_node, (unsigned long)dev,
				   lockdep_is_held(&pfq_config_mutex) || lockdep_rtnl_is_held())
		if (capdev->dev == dev)
			return capdev;
	return NULL;
}

/*
 * The bond takes no frames from a standby port. And it needs its own LACP and ARP replies, which
 * an exclusive group on it must therefore see only afterwards.
 */
bool pfq_capdev_port_is_active(const struct pfq_capdev *port, const struct pfq_capdev *bond)
{
	struct slave *slave = bond_slave_get_rcu(port->dev);

	return slave && !bond_is_slave_inactive(slave) && !READ_ONCE(bond->exclusive);
}

/* A CPU meets one context for a whole poll, and no other device gets its id until ids wrap. */
bool pfq_capdev_find_napi(const struct pfq_capdev *capdev, unsigned int napi_id)
{
	const struct napi_struct *napi;

	list_for_each_entry_rcu(napi, &capdev->dev->napi_list, dev_list) {
		if (READ_ONCE(napi->napi_id) == napi_id) {
			this_cpu_write(capdev->cpu->napi_id, napi_id);
			return true;
		}
	}
	return false;
}
