// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A driver that receives what it sends, for the tests to rebuild as they would a
 * vendor's. It does what QEMU's NICs do not: frames over 64 KiB, a timestamp on
 * each, 256 queues, and every way of handing a packet to the stack. It also has
 * settings for LRO and an RSS key, which it only remembers. With deaf=1 it takes
 * an XDP program and never runs it, as virtio_net does in its mode for big packets.
 * With switching=1, frames for lo's address come out of lo, as a switch's do of its ports.
 */
#include <linux/bpf.h>
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>
#include <linux/net_tstamp.h>

enum way { GRO, GRO_FRAGS, RECEIVE_SKB, RECEIVE_LIST, NETIF_RX, GRO_OUTSIDE_POLL };

static unsigned int way;
module_param(way, uint, 0644);

static bool deaf;
module_param(deaf, bool, 0444);

static bool switching;
module_param(switching, bool, 0644);

static unsigned int unfinished_polls;
module_param(unfinished_polls, uint, 0444);

#define QUEUES		256
#define FRAG_ORDER	3
#define HEAD_LEN	20	/* ends inside the IP header */
#define RESERVE_LEN	933	/* such a frame lands in a page of the emergency reserve */

static struct net_device *nic;
static struct napi_struct napi, unpolled;
static struct sk_buff_head cable;
static bool stamping;
static DEFINE_PER_CPU(bool, completing);
static u8 rss_key[40];
static struct device *bus;

/* For an even length it is as igc gives it: a pointer that only the driver can make a time of. */
static void stamp(struct sk_buff *skb, unsigned int len)
{
	if (len % 2) {
		skb_hwtstamps(skb)->hwtstamp = len;
	} else {
		skb_hwtstamps(skb)->netdev_data = (void *)nic + len;
		skb_shinfo(skb)->tx_flags |= SKBTX_HW_TSTAMP_NETDEV;
	}
}

static ktime_t read_stamp(struct net_device *dev, const struct skb_shared_hwtstamps *stamps,
			  bool cycles)
{
	return stamps->netdev_data - (void *)dev;
}

static struct sk_buff *receive_into(struct sk_buff *skb, const struct sk_buff *sent, int head_len)
{
	int at, len;

	if (!skb)
		return NULL;
	skb_copy_bits(sent, 0, skb_put(skb, head_len), head_len);
	for (at = head_len; at < sent->len; at += len) {
		struct page *page = dev_alloc_pages(FRAG_ORDER);

		if (!page)
			break;
		len = min_t(int, sent->len - at, PAGE_SIZE << FRAG_ORDER);
		skb_copy_bits(sent, at, page_address(page), len);
		skb_add_rx_frag(skb, skb_shinfo(skb)->nr_frags, page, 0, len,
				PAGE_SIZE << FRAG_ORDER);
	}
	/* Both come from the frame's length, so that a test can foresee them. */
	skb_record_rx_queue(skb, sent->len % QUEUES);
	if (stamping)
		stamp(skb, sent->len);
	return skb;
}

static struct sk_buff *receive_in_reserve(const struct sk_buff *sent)
{
	struct page *page = dev_alloc_page();
	struct sk_buff *skb;

	if (!page)
		return NULL;
	set_page_pfmemalloc(page);
	skb = napi_build_skb(page_address(page), PAGE_SIZE);
	if (!skb) {
		put_page(page);
		return NULL;
	}
	skb_reserve(skb, NET_SKB_PAD);
	return receive_into(skb, sent, sent->len);
}

static void hand_over(struct napi_struct *context, const struct sk_buff *sent,
		      struct list_head *list)
{
	struct sk_buff *skb;

	if (way == GRO_FRAGS) {
		if (receive_into(napi_get_frags(context), sent, 0))
			napi_gro_frags(context);
		return;
	}
	if (sent->len == RESERVE_LEN)
		skb = receive_in_reserve(sent);
	else
		skb = receive_into(napi_alloc_skb(context, 128), sent,
				   min(sent->len, HEAD_LEN + 0U));
	if (!skb)
		return;
	skb->protocol = eth_type_trans(skb, switching && is_zero_ether_addr(skb->data) ?
						    dev_net(nic)->loopback_dev : nic);
	if (way == RECEIVE_SKB)
		netif_receive_skb(skb);
	else if (way == RECEIVE_LIST)
		list_add_tail(&skb->list, list);
	else if (way == NETIF_RX)
		netif_rx(skb);
	else
		napi_gro_receive(way == GRO ? context : &unpolled, skb);
}

/* Without GRO nothing is left to deliver, so 8139too holds its transmit lock for this. */
static void complete_under_lock(struct napi_struct *context, int work)
{
	unsigned long flags;

	local_irq_save(flags);
	this_cpu_write(completing, true);
	napi_complete_done(context, work);
	this_cpu_write(completing, false);
	local_irq_restore(flags);
}

static int poll(struct napi_struct *context, int budget)
{
	struct sk_buff *sent;
	LIST_HEAD(list);
	int work = 0;

	while (context == &napi && work < budget && (sent = skb_dequeue(&cable))) {
		hand_over(context, sent, &list);
		consume_skb(sent);
		work++;
	}
	netif_receive_skb_list(&list);
	if (way == GRO_OUTSIDE_POLL && work)
		napi_schedule(&unpolled);
	if (work < budget && way == RECEIVE_SKB)
		complete_under_lock(context, work);
	else if (work < budget && !napi_complete_done(context, work))
		unfinished_polls++;
	return work;
}

static netdev_tx_t transmit(struct sk_buff *skb, struct net_device *dev)
{
	WARN_ON_ONCE(this_cpu_read(completing));
	skb_queue_tail(&cable, skb);
	napi_schedule(&napi);
	return NETDEV_TX_OK;
}

static int start(struct net_device *dev)
{
	napi_enable(&napi);
	napi_enable(&unpolled);
	return 0;
}

static int stop(struct net_device *dev)
{
	napi_disable(&napi);
	napi_disable(&unpolled);
	skb_queue_purge(&cable);
	return 0;
}

#ifdef HAVE_HWTSTAMP_SET
static int get_stamping(struct net_device *dev, struct kernel_hwtstamp_config *config)
{
	config->rx_filter = stamping ? HWTSTAMP_FILTER_ALL : HWTSTAMP_FILTER_NONE;
	return 0;
}

static int set_stamping(struct net_device *dev, struct kernel_hwtstamp_config *config,
			struct netlink_ext_ack *extack)
{
	stamping = config->rx_filter == HWTSTAMP_FILTER_ALL;
	return 0;
}
#else
static int control(struct net_device *dev, struct ifreq *request, int command)
{
	struct hwtstamp_config config = {
		.rx_filter = stamping ? HWTSTAMP_FILTER_ALL : HWTSTAMP_FILTER_NONE,
	};

	if (command == SIOCGHWTSTAMP)
		return copy_to_user(request->ifr_data, &config, sizeof(config)) ? -EFAULT : 0;
	if (command != SIOCSHWTSTAMP)
		return -EOPNOTSUPP;
	if (copy_from_user(&config, request->ifr_data, sizeof(config)))
		return -EFAULT;
	stamping = config.rx_filter == HWTSTAMP_FILTER_ALL;
	return 0;
}
#endif

static int describe_stamping(struct net_device *dev, struct TS_INFO *info)
{
	info->so_timestamping = SOF_TIMESTAMPING_RX_HARDWARE | SOF_TIMESTAMPING_RAW_HARDWARE;
	info->rx_filters = BIT(HWTSTAMP_FILTER_ALL);
	return 0;
}

static u32 key_size(struct net_device *dev)
{
	return sizeof(rss_key);
}

#ifdef HAVE_RXFH_PARAM
static int get_rss(struct net_device *dev, struct ethtool_rxfh_param *rss)
{
	rss->hfunc = ETH_RSS_HASH_TOP;
	if (rss->key)
		memcpy(rss->key, rss_key, sizeof(rss_key));
	return 0;
}

static int set_rss(struct net_device *dev, struct ethtool_rxfh_param *rss,
		   struct netlink_ext_ack *extack)
{
	if (rss->key)
		memcpy(rss_key, rss->key, sizeof(rss_key));
	return 0;
}
#endif

#ifdef HAVE_RX_RING_COUNT
static u32 count_rings(struct net_device *dev)
{
	return QUEUES;
}
#else
static int count_rings(struct net_device *dev, struct ethtool_rxnfc *query, u32 *rules)
{
	query->data = QUEUES;
	return query->cmd == ETHTOOL_GRXRINGS ? 0 : -EOPNOTSUPP;
}
#endif

static const struct ethtool_ops ethtool_operations = {
	.get_ts_info = describe_stamping,
	.get_rxfh_key_size = key_size,
#ifdef HAVE_RXFH_PARAM
	.get_rxfh = get_rss,
	.set_rxfh = set_rss,
#endif
#ifdef HAVE_RX_RING_COUNT
	.get_rx_ring_count = count_rings,
#else
	.get_rxnfc = count_rings,
#endif
};

static int ignore_program(struct net_device *dev, struct netdev_bpf *request)
{
	if (request->command != XDP_SETUP_PROG)
		return -EOPNOTSUPP;
	if (request->prog)
		bpf_prog_put(request->prog);
	return 0;
}

static const struct net_device_ops operations = {
	.ndo_bpf = ignore_program,
	.ndo_open = start,
	.ndo_stop = stop,
	.ndo_start_xmit = transmit,
	.ndo_get_tstamp = read_stamp,
#ifdef HAVE_HWTSTAMP_SET
	.ndo_hwtstamp_get = get_stamping,
	.ndo_hwtstamp_set = set_stamping,
#else
	.ndo_eth_ioctl = control,
#endif
};

static int __init add_nic(void)
{
	int ret;

	nic = alloc_netdev_mqs(0, "testnic", NET_NAME_PREDICTABLE, ether_setup, 1, QUEUES);
	if (!nic)
		return -ENOMEM;
	SET_NETDEV_DEV(nic, deaf ? bus : NULL);
	nic->netdev_ops = &operations;
	nic->ethtool_ops = &ethtool_operations;
	nic->mtu = 256 << 10;
	nic->max_mtu = nic->mtu;
	nic->features = NETIF_F_SG;
	nic->hw_features = NETIF_F_LRO;
	netdev_rss_key_fill(rss_key, sizeof(rss_key));
	nic->priv_flags |= IFF_NO_QUEUE;
	eth_hw_addr_random(nic);
	skb_queue_head_init(&cable);
	netif_napi_add(nic, &napi, poll);
	netif_napi_add(nic, &unpolled, poll);
	ret = register_netdev(nic);
	if (ret)
		free_netdev(nic);
	return ret;
}

static int __init testnic_init(void)
{
	int ret;

	bus = root_device_register("testnic");
	if (IS_ERR(bus))
		return PTR_ERR(bus);
	ret = add_nic();
	if (ret)
		root_device_unregister(bus);
	return ret;
}

static void __exit testnic_exit(void)
{
	unregister_netdev(nic);
	free_netdev(nic);
	root_device_unregister(bus);
}

module_init(testnic_init);
module_exit(testnic_exit);
MODULE_DESCRIPTION("A looped-back NIC for PFQ's tests");
MODULE_LICENSE("Dual MIT/GPL");
