// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The tap path, for stock drivers, and for all outgoing packets.
 *
 * It takes two hooks. A sniffer sees each frame before tc or a firewall can
 * hide it, but cannot keep it from the host. A netfilter ingress hook can, so
 * the sniffer decides and the hook carries that out. The hook's presence also
 * makes the core call the sniffer at once, where it would otherwise put off a
 * frame's last handler and so reorder frames.
 *
 * A frame that the host may get is captured on the spot, before anything alters it.
 * The rest are held for a batch.
 */
#include "rx/tap.h"

#include <linux/netfilter.h>
#include <linux/slab.h>
#include <net/sock.h>

#include "compat/compat.h"
#include "rx/hold.h"
#include "rx/xdp.h"
#include "rx/xdp_link.h"
#include "tx/forward.h"

enum fate {
	UNSEEN,
	PASS,
	DROP,
	HOLD,
};

struct pfq_tap {
	struct pfq_capdev *capdev;
	u8 __percpu *fate;		/* of the packet that is between the two hooks */
	struct packet_type sniffer;
	struct nf_hook_ops hook;
};

static noinline enum fate capture_now(struct pfq_capdev *capdev, struct sk_buff *skb)
{
	if (!this_cpu_read(pfq_forwarding))
		pfq_hold_flush(capdev);
	if (pfq_receive_skb(capdev, skb))
		return PASS;
	if (unlikely(pfq_has_tc_ingress(skb->dev)))
		netdev_warn_once(skb->dev,
				 "tc ingress filters can take frames past an exclusive PFQ group\n");
	return DROP;
}

static bool is_of_use_to_host(const struct pfq_capdev *capdev, const struct sk_buff *skb)
{
	return skb->pkt_type != PACKET_OTHERHOST ||
	       pfq_skb_is_consumed(pfq_consumers(capdev, pfq_capdev_bond(capdev)), skb);
}

/* Whether the device is a bond, whose groups have had the frame from the port that received it. */
static bool was_seen_on_port(const struct pfq_capdev *capdev, const struct net_device *orig_dev)
{
	const struct pfq_capdev *port = orig_dev != capdev->dev ? pfq_capdev_find(orig_dev) : NULL;

	return port && pfq_capdev_bond(port) == capdev;
}

/*
 * On the other paths, the packets of a NAPI poll have been through the engine before they
 * come here. The rest, as from netif_rx() or redirected from another device, have not.
 */
static noinline enum fate decide(struct pfq_capdev *capdev, struct sk_buff *skb,
				 const struct net_device *orig_dev)
{
	enum pfq_ingress path = READ_ONCE(capdev->path);
	enum fate fate;

	if (skb->pkt_type == PACKET_LOOPBACK || was_seen_on_port(capdev, orig_dev) ||
	    (path == PFQ_INGRESS_DRIVER && pfq_was_polled(capdev, skb)))
		return PASS;
	if (path == PFQ_INGRESS_XDP && pfq_was_polled(capdev, skb) && pfq_xdp_passed(capdev, skb))
		return is_of_use_to_host(capdev, skb) ? PASS : DROP;
	if (this_cpu_read(pfq_forwarding))
		return capture_now(capdev, skb);
	/* A frame that has missed XDP goes between those that were staged and the next. */
	if (path == PFQ_INGRESS_XDP) {
		pfq_xdp_flush();
		fate = capture_now(capdev, skb);
		return is_of_use_to_host(capdev, skb) ? fate : DROP;
	}
	pfq_hold_take_over(capdev, skb, orig_dev);
	return is_of_use_to_host(capdev, skb) ? capture_now(capdev, skb) : HOLD;
}

/* What decide() would say of most frames on a mirror port, without its calls. */
static __always_inline bool joins_a_batch(const struct pfq_capdev *capdev,
					  const struct sk_buff *skb)
{
	return skb->pkt_type == PACKET_OTHERHOST && READ_ONCE(capdev->path) == PFQ_INGRESS_TAP &&
	       pfq_held_takes(this_cpu_ptr(pfq_held), capdev, skb);
}

static int sniff(struct sk_buff *skb, struct net_device *dev, struct packet_type *sniffer,
		 struct net_device *orig_dev)
{
	struct pfq_tap *tap = container_of(sniffer, struct pfq_tap, sniffer);

	if (dev == orig_dev && joins_a_batch(tap->capdev, skb)) {
		this_cpu_write(*tap->fate, HOLD);
	} else if (skb->pkt_type != PACKET_OUTGOING) {
		this_cpu_write(*tap->fate, decide(tap->capdev, skb, orig_dev));
	} else if (!(dev->flags & IFF_LOOPBACK)) {	/* what it sends, it also receives */
		/* In some kernels a VRF calls sniffers with bottom halves on. */
		local_bh_disable();
		pfq_receive_outgoing(tap->capdev, skb);
		local_bh_enable();
	}
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

/* A hook is not told which port of a bond a frame came by, so this supposes the first. */
static noinline const struct net_device *presumed_origin(struct net_device *dev)
{
	struct list_head *ports = &dev->adj_list.lower;

	return (netif_is_bond_master(dev) ? netdev_next_lower_dev_rcu(dev, &ports) : NULL) ?: dev;
}

static unsigned int carry_out(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct pfq_tap *tap = priv;
	enum fate fate = this_cpu_read(*tap->fate);

	this_cpu_write(*tap->fate, UNSEEN);

	/* A host that swaps over the network hides frames in emergency memory from sniffers. */
	if (sk_memalloc_socks() && skb_pfmemalloc(skb))
		fate = decide(tap->capdev, skb, presumed_origin(skb->dev));

	if (fate == HOLD) {
		if (likely(!this_cpu_read(pfq_forwarding) && !skb_shared(skb) &&
			   !skb_pfmemalloc(skb) && !skb_is_gso(skb) && pfq_hold(tap->capdev, skb)))
			return NF_STOLEN;
		fate = capture_now(tap->capdev, skb);
	}
	if (fate != DROP)
		return NF_ACCEPT;
	pfq_count(&this_cpu_ptr(tap->capdev->cpu)->kept_from_host, 1);
	consume_skb(skb);
	return NF_STOLEN;
}

int pfq_tap_attach(struct pfq_capdev *capdev)
{
	struct pfq_tap *tap = kzalloc(sizeof(*tap), GFP_KERNEL_ACCOUNT);
	struct net_device *dev = capdev->dev;
	int ret;

	if (!tap)
		return -ENOMEM;
	tap->capdev = capdev;
	tap->hook = (struct nf_hook_ops) {
		.hook = carry_out,
		.dev = dev,
		.priv = tap,
		.pf = NFPROTO_NETDEV,
		.hooknum = NF_NETDEV_INGRESS,
		.priority = INT_MIN,
	};
	tap->sniffer = (struct packet_type) {
		.type = htons(ETH_P_ALL),
		.dev = dev,
		.func = sniff,
		.ignore_outgoing = true,
	};
	tap->fate = alloc_percpu_gfp(u8, GFP_KERNEL_ACCOUNT);
	ret = tap->fate ? nf_register_net_hook(dev_net(dev), &tap->hook) : -ENOMEM;
	if (ret) {
		pfq_tap_release(tap);
		return ret;
	}
	capdev->tap = tap;
	dev_add_pack(&tap->sniffer);
	return 0;
}

void pfq_tap_detach(struct pfq_tap *tap)
{
	__dev_remove_pack(&tap->sniffer);
	nf_unregister_net_hook(dev_net(tap->hook.dev), &tap->hook);
}

void pfq_tap_release(struct pfq_tap *tap)
{
	pfq_hold_drain(tap->capdev);
	free_percpu(tap->fate);
	kfree(tap);
}

void pfq_tap_want_outgoing(struct pfq_tap *tap, bool wanted)
{
	WRITE_ONCE(tap->sniffer.ignore_outgoing, !wanted);
}
