// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "rx/xdp_link.h"

#include <linux/if_arp.h>

#include "compat/compat.h"
#include "rx/xdp.h"

/* The X550 then adds the time to the end of each frame, and takes it off only the skb. */
const char pfq_stamping_obstacle[] =
	"it timestamps packets, which XDP does not see; turn that off" PFQ_OR_REBUILD;
const char pfq_rights_obstacle[] =
	"attaching XDP needs CAP_SYS_ADMIN and CAP_NET_ADMIN; run as root" PFQ_OR_REBUILD;
const char pfq_program_obstacle[] =
	"it has another XDP program, which PFQ leaves alone; remove that" PFQ_OR_REBUILD;
static const char mtu_obstacle[] =
	"its MTU is over 1500, and its driver has no multi-buffer XDP; lower it" PFQ_OR_REBUILD;

/* Above the usual MTU, igb for one shows XDP the buffers of an overlong frame as frames. */
static bool could_split_frames(const struct net_device *dev)
{
	return READ_ONCE(dev->mtu) > ETH_DATA_LEN && !pfq_xdp_takes_fragments(dev);
}

/* A virtual device, such as veth, runs XDP on skbs whose tags and segments it cannot show. */
const char *pfq_xdp_link_obstacle(const struct net_device *dev)
{
	if (!dev->dev.parent || dev->type != ARPHRD_ETHER)
		return "it is not an Ethernet NIC; if one carries this traffic, capture there";
	if (!dev->netdev_ops->ndo_bpf)
		return "its driver has no native XDP; rebuild it with pfq-omatic";
	if (!pfq_xdp_is_available())
		return PFQ_WHY_NO_KFUNC PFQ_OR_REBUILD;
	if (dev->features & PFQ_STRIPPING & ~dev->hw_features)
		return "it always strips VLAN tags, which XDP would lose; use pfq-omatic";
	return could_split_frames(dev) ? mtu_obstacle : NULL;
}

void pfq_xdp_link_abandon(struct pfq_capdev *capdev, const char *obstacle)
{
	if (cmpxchg(&capdev->path, PFQ_INGRESS_XDP, PFQ_INGRESS_TAP) != PFQ_INGRESS_XDP)
		return;
	WRITE_ONCE(capdev->obstacle, obstacle);
	netdev_warn(capdev->dev, "PFQ moves from the xdp to the tap path: %s\n", obstacle);
}

bool pfq_xdp_link_holds(struct pfq_capdev *capdev)
{
	struct net_device *dev = capdev->dev;
	const char *obstacle;

	/* Pairs with attach() in ctl/settle.c, which sets the link first. */
	if (smp_load_acquire(&capdev->path) != PFQ_INGRESS_XDP)
		return false;
	if (pfq_xdp_link_of(dev) != READ_ONCE(capdev->xdp_link))
		obstacle = "its XDP program was detached; start the capture again";
	else if (READ_ONCE(dev->features) & PFQ_STRIPPING)
		obstacle = "it strips VLAN tags again; turn that off, and start the capture again";
	else if (could_split_frames(dev))
		obstacle = mtu_obstacle;
	else
		return true;
	pfq_xdp_link_abandon(capdev, obstacle);
	return false;
}
