// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * User space attaches the XDP program with a BPF link, and the capture device holds that
 * link's file. So the program goes with the device's last group, however that ends.
 */
#include "rx/xdp_link.h"

#include <linux/delay.h>
#include <linux/file.h>
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>
#include <linux/slab.h>

#include "compat/compat.h"
#include "rx/xdp.h"

/* XDP does not see a tag that the NIC has stripped. */
#define STRIPPING	(NETIF_F_HW_VLAN_CTAG_RX | NETIF_F_HW_VLAN_STAG_RX)

/* For the frames that were stripped to leave the ring. */
#define SETTLE_MS	20

/* Above the usual MTU, igb for one shows XDP the buffers of an overlong frame as frames. */
static bool could_split_frames(const struct net_device *dev)
{
	return READ_ONCE(dev->mtu) > ETH_DATA_LEN && !pfq_xdp_takes_fragments(dev);
}

static bool is_attached(const struct file *link, const struct net_device *dev)
{
	const void *attached = READ_ONCE(dev->xdp_state[XDP_MODE_DRV].link);

	return attached && attached == link->private_data;
}

static bool has_other_program(const struct net_device *dev)
{
	return dev->xdp_state[XDP_MODE_DRV].prog || dev->xdp_state[XDP_MODE_SKB].prog ||
	       dev->xdp_state[XDP_MODE_SKB].link;
}

/* A virtual device, such as veth, runs XDP on skbs whose tags and segments it cannot show. */
static const char *obstacle(const struct net_device *dev)
{
	if (!pfq_xdp_is_available())
		return "the module was built without BTF, which needs vmlinux with the headers";
	if (!dev->dev.parent || dev->type != ARPHRD_ETHER)
		return "it is not an Ethernet NIC";
	if (!dev->netdev_ops->ndo_bpf)
		return "its driver has no native XDP";
	if (dev->features & STRIPPING & ~dev->hw_features)
		return "it always strips VLAN tags, which XDP would lose";
	if (could_split_frames(dev))
		return "its MTU is over 1500, and its driver has no multi-buffer XDP";
	return NULL;
}

/* The device's own lock cannot nest inside the mutex, as for promiscuity. */
static void want_features(struct net_device *dev, netdev_features_t wanted)
{
	ASSERT_RTNL();
	mutex_unlock(&pfq_config_mutex);
	netdev_lock_ops(dev);
	dev->wanted_features = wanted;
	netdev_update_features(dev);
	netdev_unlock_ops(dev);
	mutex_lock(&pfq_config_mutex);
}

static int stop_stripping(struct pfq_xdp_link *xdp_link, struct net_device *dev,
			  struct pfq_error *err)
{
	if (!(dev->features & STRIPPING))
		return 0;
	xdp_link->restore = dev->wanted_features & STRIPPING;
	want_features(dev, dev->wanted_features & ~STRIPPING);
	if (dev->features & STRIPPING)
		return pfq_refuse(err, -EOPNOTSUPP,
				  "%s would not stop stripping VLAN tags, which XDP would lose; use the tap or the driver path",
				  dev->name);
	msleep(SETTLE_MS);
	return 0;
}

int pfq_xdp_link_make(struct pfq_capdev *capdev, int link_fd, struct pfq_error *err)
{
	struct net_device *dev = capdev->dev;
	const char *why = obstacle(dev);
	struct pfq_xdp_link *xdp_link;

	if (why)
		return pfq_refuse(err, -EOPNOTSUPP,
				  "%s has no xdp path: %s; use the tap or the driver path",
				  dev->name, why);
	/* Another's link may be a worker's that is about to join, so that is worth asking again. */
	if (has_other_program(dev) || (link_fd < 0 && dev->xdp_state[XDP_MODE_DRV].link))
		return pfq_refuse(err, has_other_program(dev) ? -EBUSY : -ENOLINK,
				  "%s has another XDP program, which PFQ leaves alone; the tap and the driver path see what it passes",
				  dev->name);
	if (link_fd < 0)
		return pfq_refuse(err, -ENOLINK, "the xdp path on %s needs a BPF link", dev->name);

	xdp_link = kzalloc(sizeof(*xdp_link), GFP_KERNEL_ACCOUNT);
	if (!xdp_link)
		return -ENOMEM;
	capdev->xdp_link = xdp_link;
	xdp_link->file = fget(link_fd);
	if (!xdp_link->file || !is_attached(xdp_link->file, dev))
		return pfq_refuse(err, -EBADF, "descriptor %d is not the native XDP link of %s",
				  link_fd, dev->name);
	return stop_stripping(xdp_link, dev, err);
}

void pfq_xdp_link_restore(const struct pfq_capdev *capdev)
{
	const struct pfq_xdp_link *xdp_link = capdev->xdp_link;
	struct net_device *dev = capdev->dev;

	if (xdp_link && xdp_link->restore && dev->reg_state == NETREG_REGISTERED)
		want_features(dev, dev->wanted_features | xdp_link->restore);
}

/* The last fput() detaches under RTNL, but only as the caller leaves the kernel. */
void pfq_xdp_link_release(const struct pfq_capdev *capdev)
{
	if (capdev->xdp_link && capdev->xdp_link->file)
		fput(capdev->xdp_link->file);
	kfree(capdev->xdp_link);
}

bool pfq_xdp_link_holds(struct pfq_capdev *capdev)
{
	struct net_device *dev = capdev->dev;
	const char *why;

	if (READ_ONCE(capdev->path) != PFQ_INGRESS_XDP)
		return false;
	if (!is_attached(capdev->xdp_link->file, dev))
		why = "its XDP program was detached";
	else if (READ_ONCE(dev->features) & STRIPPING)
		why = "it strips VLAN tags again";
	else if (could_split_frames(dev))
		why = "its MTU is over 1500";
	else
		return true;
	if (cmpxchg(&capdev->path, PFQ_INGRESS_XDP, PFQ_INGRESS_TAP) == PFQ_INGRESS_XDP)
		netdev_warn(dev, "PFQ moves from the xdp to the tap path: %s\n", why);
	return false;
}
