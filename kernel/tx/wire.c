// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "tx/wire.h"

#include <linux/rtnetlink.h>

#include "base/config.h"
#include "base/netns.h"
#include "base/view.h"
#include "compat/compat.h"

static void show(const struct pfq_wire *wire, const struct net_device *dev, u32 error)
{
	if (!wire->shown)
		return;
	WRITE_ONCE(wire->shown->mtu, dev->mtu);
	WRITE_ONCE(wire->shown->error, error ?: netif_running(dev) ? 0 : ENETDOWN);
}

int pfq_wire_attach(struct pfq_wire *wire, struct net *net, const char *name,
		    struct pfq_error *err)
{
	struct net_device *dev = __dev_get_by_name(net, name);

	ASSERT_RTNL();
	pfq_config_assert();
	if (!dev)
		return pfq_refuse(err, -ENODEV,
				  "there is no device '%s' to send on in this network namespace; 'ip link' lists them",
				  name);
	if (!pfq_dev_is_ethernet(dev))
		return pfq_refuse(err, -EOPNOTSUPP,
				  "%s is not an Ethernet device, so it cannot send frames",
				  dev->name);
	rcu_assign_pointer(wire->dev, dev);
	list_add(&wire->node, &pfq_net(net)->wires);
	show(wire, dev, 0);
	return 0;
}

void pfq_wire_detach(struct pfq_wire *wire)
{
	RCU_INIT_POINTER(wire->dev, NULL);
	if (wire->node.next)
		list_del_init(&wire->node);
}

struct sk_buff *pfq_wire_adapt(struct sk_buff *skb)
{
	bool again = false;	/* only IPsec asks for that */

	return validate_xmit_skb_list(skb, skb->dev, &again);
}

/* As dev_nit_active(), but the tap of a group that takes only incoming frames does not count. */
static bool is_watched(const struct net_device *dev)
{
	const struct packet_type *sniffer;

	list_for_each_entry_rcu(sniffer, &dev->ptype_all, list)
		if (!READ_ONCE(sniffer->ignore_outgoing))
			return true;
	return pfq_has_global_sniffer(dev);
}

unsigned int pfq_wire_burst(struct net_device *dev, u16 queue, struct sk_buff **skbs,
			    unsigned int count, struct pfq_tally *tally)
{
	struct netdev_queue *txq = netdev_get_tx_queue(dev, queue);
	bool watched = is_watched(dev);
	u64 bytes = 0, dropped = 0;
	unsigned int i;

	HARD_TX_LOCK(dev, txq, smp_processor_id());
	for (i = 0; i < count; i++) {
		struct sk_buff *skb = skbs[i];
		u16 mapping = skb->queue_mapping;
		u32 len = skb->len;
		netdev_tx_t result;

		/*
		 * A driver that stops its queue rings the doorbell, whatever it was promised. One
		 * that is stopped by its byte queue limit may not, so it gets the promised frame.
		 */
		if (unlikely(netif_xmit_frozen_or_stopped(txq))) {
			if (!i || netif_tx_queue_stopped(txq))
				break;
			count = i + 1;
		}
		skb_set_queue_mapping(skb, queue);
		if (unlikely(watched))
			dev_queue_xmit_nit(skb, dev);
		result = netdev_start_xmit(skb, dev, txq, i + 1 < count);
		if (likely(result == NETDEV_TX_OK)) {
			bytes += len;
		} else if (dev_xmit_complete(result)) {
			dropped++;
		} else {
			skb->queue_mapping = mapping;
			break;
		}
	}
	HARD_TX_UNLOCK(dev, txq);

	pfq_count(&tally->sent, i - dropped);
	pfq_count(&tally->bytes, bytes);
	pfq_count(&tally->dropped, dropped);
	return i;
}

void pfq_wire_enqueue(struct sk_buff *skb, struct pfq_tally *tally)
{
	u32 len = skb->len;

	if (dev_queue_xmit(skb) != NET_XMIT_SUCCESS) {
		pfq_count(&tally->dropped, 1);
		return;
	}
	pfq_count(&tally->sent, 1);
	pfq_count(&tally->bytes, len);
}

void pfq_tally_add(struct pfq_tally *sum, const struct pfq_tally *tally)
{
	sum->sent += READ_ONCE(tally->sent);
	sum->bytes += READ_ONCE(tally->bytes);
	sum->bad_length += READ_ONCE(tally->bad_length);
	sum->link_down += READ_ONCE(tally->link_down);
	sum->dropped += READ_ONCE(tally->dropped);
}

void pfq_tally_add_all(struct pfq_tally *sum, const struct pfq_tally __percpu *tallies)
{
	int cpu;

	for_each_possible_cpu(cpu)
		pfq_tally_add(sum, per_cpu_ptr(tallies, cpu));
}

/* A device can get its name at any time: udev renames it, or gives it an alternative one. */
static void follow_name(struct pfq_wire *wire, struct net_device *dev)
{
	if (!wire->name || rcu_access_pointer(wire->dev) == dev ||
	    __dev_get_by_name(dev_net(dev), wire->name) != dev || !pfq_dev_is_ethernet(dev))
		return;
	if (pfq_config_replace(wire->dev, dev))
		pfq_config_wait_at_unlock();
}

static int device_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *dev = netdev_notifier_info_to_dev(info);
	bool going = event == NETDEV_UNREGISTER;
	bool coming = event == NETDEV_REGISTER || event == NETDEV_CHANGENAME || event == NETDEV_UP;
	struct pfq_wire *wire;

	if (!going && !coming && event != NETDEV_DOWN && event != NETDEV_CHANGEMTU)
		return NOTIFY_DONE;
	/* A repeat, which the core sends until the device's last reference goes. */
	if (dev->reg_state == NETREG_UNREGISTERED)
		return NOTIFY_DONE;

	pfq_config_lock_under_rtnl();
	list_for_each_entry(wire, &pfq_net(dev_net(dev))->wires, node) {
		if (coming)
			follow_name(wire, dev);
		if (rcu_access_pointer(wire->dev) != dev)
			continue;
		show(wire, dev, going ? ENODEV : 0);
		if (going) {
			RCU_INIT_POINTER(wire->dev, NULL);
			pfq_config_wait_at_unlock();
		}
	}
	pfq_config_unlock_under_rtnl();
	return NOTIFY_OK;
}

static struct notifier_block device_notifier = { .notifier_call = device_event };

int __init pfq_wire_init(void)
{
	return register_netdevice_notifier(&device_notifier);
}

void pfq_wire_exit(void)
{
	unregister_netdevice_notifier(&device_notifier);
}
