// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "core/consumers.h"

#include <linux/etherdevice.h>
#include <linux/if_packet.h>
#include <linux/netfilter.h>
#include <net/sock.h>

#include "compat/compat.h"

/* The values below the EtherTypes stand for whole kinds of frames. */
static u64 types_of(__be16 protocol)
{
	return eth_proto_is_802_3(protocol) ? pfq_type_bit(protocol) : PFQ_ALL_TYPES;
}

/* The caller's RCU lock keeps each socket: it is unlinked a grace period before it is orphaned. */
u64 pfq_packet_sockets(struct net *net, int ifindex)
{
	struct sockaddr_storage name;
	const struct sockaddr_ll *address = (struct sockaddr_ll *)&name;
	struct sock *sk;
	u64 types = 0;

	sk_for_each_rcu(sk, &net->packet.sklist) {
		/* This obsolete kind does not tell its protocol. */
		if (sk->sk_type == SOCK_PACKET)
			return PFQ_ALL_TYPES;
		if (kernel_getsockname(sk->sk_socket, (struct sockaddr *)&name) >= 0 &&
		    address->sll_ifindex == ifindex && (ifindex || address->sll_protocol))
			types |= types_of(address->sll_protocol);
	}
	return types;
}

bool pfq_dev_is_watched(const struct net_device *dev, unsigned int own)
{
	const struct nf_hook_entries *hooks = rcu_dereference(dev->nf_hooks_ingress);

	return !(own ? list_is_singular(&dev->ptype_all) : list_empty(&dev->ptype_all)) ||
	       pfq_has_global_sniffer(dev) || (hooks ? hooks->num_hook_entries : 0) != own ||
	       rcu_access_pointer(dev->xdp_prog) || pfq_has_tc_ingress(dev) ||
	       !netdev_uc_empty(dev);
}

/*
 * A packet socket for one protocol on all devices is on a list that modules cannot see, so it
 * takes a search, which is made once in a tick. Such a socket has no claim on other hosts' frames
 * unless something besides PFQ has asked for promiscuous mode.
 */
static u64 unbound_consumers(const struct pfq_capdev *capdev)
{
	struct pfq_capdev_cpu *cpu = this_cpu_ptr(capdev->cpu);
	unsigned long now = jiffies;

	if (READ_ONCE(capdev->dev->promiscuity) <= READ_ONCE(capdev->nr_promisc))
		return 0;
	if (cpu->searched != now) {
		cpu->searched = now;
		cpu->unbound = pfq_packet_sockets(dev_net(capdev->dev), 0);
	}
	return cpu->unbound;
}

u64 pfq_protocol_handlers(const struct net_device *dev)
{
	const struct packet_type *handler;
	u64 types = 0;

	list_for_each_entry_rcu(handler, &dev->ptype_specific, list)
		types |= types_of(handler->type);
	return types;
}

static u64 own_consumers(const struct pfq_capdev *capdev)
{
	return pfq_dev_is_watched(capdev->dev, 1) ? PFQ_ALL_TYPES :
						    pfq_protocol_handlers(capdev->dev);
}

u64 pfq_consumers(const struct pfq_capdev *capdev, const struct pfq_capdev *bond)
{
	const struct pfq_capdev *top = bond ?: capdev;

	if (rcu_access_pointer(top->dev->rx_handler) || !list_empty(&top->dev->adj_list.upper) ||
	    (bond && !list_is_singular(&capdev->dev->adj_list.upper)))
		return PFQ_ALL_TYPES;
	return own_consumers(top) | unbound_consumers(top) | (bond ? own_consumers(capdev) : 0);
}
