// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "core/capdev.h"

#include <linux/netfilter.h>

#include "compat/compat.h"

__read_mostly DECLARE_HASHTABLE(pfq_capdevs, PFQ_CAPDEV_HASH_BITS);

struct pfq_capdev *pfq_capdev_find(const struct net_device *dev)
{
	struct pfq_capdev *capdev;

	hash_for_each_possible_rcu(pfq_capdevs, capdev, hash_node, (unsigned long)dev,
				   lockdep_is_held(&pfq_config_mutex))
		if (capdev->dev == dev)
			return capdev;
	return NULL;
}

/*
 * A packet socket for one protocol on all devices is on a list that modules cannot
 * see. But it gets other hosts' frames only if somebody asked for promiscuous mode.
 */
static bool may_have_unlisted_sniffer(const struct pfq_capdev *capdev)
{
	return READ_ONCE(capdev->dev->promiscuity) > READ_ONCE(capdev->nr_promisc) &&
	       !hlist_empty(&dev_net(capdev->dev)->packet.sklist);
}

static bool tap_is_only_hook(const struct net_device *dev)
{
	const struct nf_hook_entries *hooks = rcu_dereference(dev->nf_hooks_ingress);

	return hooks && hooks->num_hook_entries == 1;
}

bool pfq_capdev_has_other_consumers(const struct pfq_capdev *capdev)
{
	const struct net_device *dev = capdev->dev;

	return rcu_access_pointer(dev->rx_handler) || !list_empty(&dev->adj_list.upper) ||
	       !netdev_uc_empty(dev) || !list_empty(&dev->ptype_specific) ||
	       !list_is_singular(&dev->ptype_all) || pfq_has_global_sniffer(dev) ||
	       rcu_access_pointer(dev->xdp_prog) || pfq_has_tc_ingress(dev) ||
	       !tap_is_only_hook(dev) || may_have_unlisted_sniffer(capdev);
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
