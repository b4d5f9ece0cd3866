// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What ethtool sees. The RSS key and the rules are only remembered. */
#include "testnic.h"

static unsigned int rules;
module_param(rules, uint, 0644);
MODULE_PARM_DESC(rules, "How many ntuple rules it claims to have");

static u8 rss_key[40];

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

static u32 count_rings(struct net_device *dev)
{
	return QUEUES;
}

static int get_classifier(struct net_device *dev, struct ethtool_rxnfc *query, u32 *locations)
{
	switch (query->cmd) {
	case ETHTOOL_GRXRINGS:
		query->data = count_rings(dev);
		return 0;
	case ETHTOOL_GRXCLSRLCNT:
		query->rule_cnt = rules;
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

static const struct ethtool_ops operations = {
	.get_link = ethtool_op_get_link,
	.get_ts_info = describe_stamping,
	.get_rxnfc = get_classifier,
	.get_rxfh_key_size = key_size,
#ifdef HAVE_RXFH_PARAM
	.get_rxfh = get_rss,
	.set_rxfh = set_rss,
#endif
#ifdef HAVE_RX_RING_COUNT
	.get_rx_ring_count = count_rings,
#endif
};

void testnic_ethtool_init(struct net_device *dev)
{
	dev->ethtool_ops = &operations;
	netdev_rss_key_fill(rss_key, sizeof(rss_key));
}
