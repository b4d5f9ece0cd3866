// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A driver that receives what it sends, for the tests to rebuild as they would a
 * vendor's. It does what QEMU's NICs do not: frames over 64 KiB, a timestamp on
 * each, 256 queues, and every way of handing a packet to the stack. Its parameters
 * turn on the habits of real drivers, and each names the driver that it is after.
 */
#include "testnic.h"

static unsigned int resets;
module_param(resets, uint, 0444);
MODULE_PARM_DESC(resets, "How often a new setting has taken the link down");

static bool stock;
module_param(stock, bool, 0444);
MODULE_PARM_DESC(stock, "Keeps its poll from PFQ, and so passes for a driver that was not rebuilt");

static int node = NUMA_NO_NODE;
module_param(node, int, 0444);
MODULE_PARM_DESC(node, "The NUMA node of the card");

struct testnic testnic;
static struct device *bus;

void testnic_reset_link(void)
{
	if (!netif_running(testnic.dev))
		return;
	resets++;
	netif_carrier_off(testnic.dev);
	netif_carrier_on(testnic.dev);
}

static int start(struct net_device *dev)
{
	int ret = xdp_rxq_info_reg(&testnic.rxq, dev, 0, testnic.napi.napi_id);

	if (ret)
		return ret;
	ret = testnic_buffers_start();
	if (ret) {
		xdp_rxq_info_unreg(&testnic.rxq);
		return ret;
	}
	napi_enable(&testnic.napi);
	napi_enable(&testnic.unpolled);
	return 0;
}

static int stop(struct net_device *dev)
{
	napi_disable(&testnic.napi);
	napi_disable(&testnic.unpolled);
	testnic_tx_stop();
	testnic_buffers_stop();
	xdp_rxq_info_unreg(&testnic.rxq);
	return 0;
}

static const struct net_device_ops operations = {
	.ndo_open = start,
	.ndo_stop = stop,
	.ndo_start_xmit = testnic_transmit,
	.ndo_bpf = testnic_set_program,
	.ndo_fix_features = testnic_fix_features,
	.ndo_set_features = testnic_set_features,
#ifdef HAVE_GET_TSTAMP
	.ndo_get_tstamp = testnic_read_stamp,
#endif
#ifdef HAVE_HWTSTAMP_SET
	.ndo_hwtstamp_get = testnic_get_stamping,
	.ndo_hwtstamp_set = testnic_set_stamping,
#else
	.ndo_eth_ioctl = testnic_ioctl,
#endif
};

static int __init add_nic(void)
{
	struct net_device *dev;
	int ret;

	dev = alloc_netdev_mqs(0, "testnic", NET_NAME_PREDICTABLE, ether_setup, 1, QUEUES);
	if (!dev)
		return -ENOMEM;
	testnic.dev = dev;
	dev->netdev_ops = &operations;
	dev->max_mtu = 256 << 10;
	dev->features = NETIF_F_SG;
	dev->hw_features = NETIF_F_LRO;
	if (testnic_merging) {
		dev->features |= NETIF_F_RXCSUM;
		dev->hw_features |= NETIF_F_GRO_HW;
	}
	/* With these it passes for a card, and without them for a virtual device. */
	if (testnic_xdp || testnic_deaf || testnic_merging || testnic_byte_limits)
		SET_NETDEV_DEV(dev, bus);
	else
		dev->mtu = dev->max_mtu;
	if (!testnic_byte_limits)
		dev->priv_flags |= IFF_NO_QUEUE;
	testnic_xdp_describe(dev);
	testnic_ethtool_init(dev);
	eth_hw_addr_random(dev);
	__skb_queue_head_init(&testnic.ring);
	skb_queue_head_init(&testnic.cable);
	netif_napi_add(dev, &testnic.napi, testnic_poll);
	netif_napi_add(dev, &testnic.unpolled, testnic_poll);
	if (stock) {
		testnic.napi.poll = testnic_poll;
		testnic.unpolled.poll = testnic_poll;
	}
	ret = register_netdev(dev);
	if (ret)
		free_netdev(dev);
	return ret;
}

static int __init testnic_init(void)
{
	int ret;

	bus = root_device_register("testnic");
	if (IS_ERR(bus))
		return PTR_ERR(bus);
	set_dev_node(bus, node);
	ret = add_nic();
	if (ret)
		root_device_unregister(bus);
	return ret;
}

static void __exit testnic_exit(void)
{
	unregister_netdev(testnic.dev);
	free_netdev(testnic.dev);
	root_device_unregister(bus);
}

module_init(testnic_init);
module_exit(testnic_exit);
MODULE_DESCRIPTION("A looped-back NIC for PFQ's tests");
MODULE_LICENSE("Dual MIT/GPL");
