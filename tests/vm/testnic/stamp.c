// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Receive timestamps. A frame's time is its length, so that a test can foresee it. */
#include "testnic.h"

static bool trailer;
module_param(trailer, bool, 0444);
MODULE_PARM_DESC(trailer, "With stamping on, buffers have 8 bytes that only the skb loses (X550)");

static bool reuse_stamps;
module_param(reuse_stamps, bool, 0444);
MODULE_PARM_DESC(reuse_stamps, "A frame's time is overwritten 16 frames later (igc)");

static bool stamping;

unsigned int testnic_trailer_len(void)
{
	return trailer && READ_ONCE(stamping) ? sizeof(ktime_t) : 0;
}

#ifdef HAVE_GET_TSTAMP
/* More than the 8 packets that GRO keeps from the stack, so a sniffer reads them in time. */
static ktime_t slots[16];
static unsigned int next_slot;

/* For an even length it is as igc gives it: a pointer that only the driver can make a time of. */
void testnic_stamp(struct sk_buff *skb, unsigned int len)
{
	ktime_t *slot;

	if (!READ_ONCE(stamping))
		return;
	if (reuse_stamps) {
		slot = &slots[next_slot++ % ARRAY_SIZE(slots)];
		*slot = len;
		skb_hwtstamps(skb)->netdev_data = slot;
	} else if (len % 2 == 0) {
		skb_hwtstamps(skb)->netdev_data = (void *)testnic.dev + len;
	} else {
		skb_hwtstamps(skb)->hwtstamp = len;
		return;
	}
	skb_shinfo(skb)->tx_flags |= SKBTX_HW_TSTAMP_NETDEV;
}

ktime_t testnic_read_stamp(struct net_device *dev, const struct skb_shared_hwtstamps *stamps,
			   bool cycles)
{
	return reuse_stamps ? *(ktime_t *)stamps->netdev_data : stamps->netdev_data - (void *)dev;
}
#else
void testnic_stamp(struct sk_buff *skb, unsigned int len)
{
	if (READ_ONCE(stamping))
		skb_hwtstamps(skb)->hwtstamp = len;
}
#endif

static int current_filter(void)
{
	return stamping ? HWTSTAMP_FILTER_ALL : HWTSTAMP_FILTER_NONE;
}

/* It stamps every frame or none, and returns which. */
static int set_filter(int filter)
{
	WRITE_ONCE(stamping, filter != HWTSTAMP_FILTER_NONE);
	return current_filter();
}

#ifdef HAVE_HWTSTAMP_SET
int testnic_get_stamping(struct net_device *dev, struct kernel_hwtstamp_config *config)
{
	config->rx_filter = current_filter();
	return 0;
}

int testnic_set_stamping(struct net_device *dev, struct kernel_hwtstamp_config *config,
			 struct netlink_ext_ack *extack)
{
	config->rx_filter = set_filter(config->rx_filter);
	return 0;
}
#else
int testnic_ioctl(struct net_device *dev, struct ifreq *request, int command)
{
	struct hwtstamp_config config = { .rx_filter = current_filter() };

	if (command == SIOCSHWTSTAMP) {
		if (copy_from_user(&config, request->ifr_data, sizeof(config)))
			return -EFAULT;
		config.rx_filter = set_filter(config.rx_filter);
	} else if (command != SIOCGHWTSTAMP) {
		return -EOPNOTSUPP;
	}
	return copy_to_user(request->ifr_data, &config, sizeof(config)) ? -EFAULT : 0;
}
#endif
