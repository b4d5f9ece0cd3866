// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Forwarding means dev_queue_xmit(), so a busy driver's qdisc holds the frames
 * and tc sees them. But while that qdisc is empty and would let a frame straight
 * through, a whole run goes to the driver under one lock and with one doorbell.
 */
#include "tx/forward.h"

#include <linux/slab.h>
#include <net/ip.h>
#include <net/sch_generic.h>

#include "compat/compat.h"

#define MAX_DEFERRED	1024

DEFINE_PER_CPU(bool, pfq_forwarding);

/* Frames for one hardware queue, in order. */
struct run {
	struct net_device *dev;
	struct pfq_tally *tally;
	u32 plain_len;		/* up to which any frame fits */
	bool one_queue;
	u16 queue;
	unsigned int count;
	struct sk_buff *skbs[PFQ_BATCH_MAX];
};

static DEFINE_PER_CPU(struct run, runs);

/* As __dev_xmit_skb() decides it. Frames that are queued, or on their way out, must go first. */
static bool qdisc_is_idle(struct Qdisc *qdisc)
{
	bool idle;

	if (!(qdisc->flags & TCQ_F_CAN_BYPASS))
		return false;
	if (qdisc->flags & TCQ_F_NOLOCK) {
		if (!nolock_qdisc_is_empty(qdisc) || !qdisc_run_begin(qdisc))
			return false;
		idle = nolock_qdisc_is_empty(qdisc);
		qdisc_run_end(qdisc);
		return idle;
	}
	spin_lock(qdisc_lock(qdisc));
	idle = !qdisc_qlen(qdisc) && !qdisc_is_running(qdisc) && !pfq_qdisc_has_deferred(qdisc);
	spin_unlock(qdisc_lock(qdisc));
	return idle;
}

static void send_run(struct run *run)
{
	struct netdev_queue *txq;
	unsigned int i = 0;

	if (!run->count)
		return;
	txq = netdev_get_tx_queue(run->dev, run->queue);
	if (!pfq_has_egress_hook(run->dev) && qdisc_is_idle(rcu_dereference_bh(txq->qdisc)))
		i = pfq_wire_burst(run->dev, run->queue, run->skbs, run->count, run->tally);
	for (; i < run->count; i++)
		pfq_wire_enqueue(run->skbs[i], run->tally);
	run->count = 0;
}

/* The queue that dev_queue_xmit() would choose, so that a flow has one whichever way it goes. */
static u16 pick_queue(struct net_device *dev, struct sk_buff *skb)
{
	const struct net_device_ops *ops = dev->netdev_ops;

	skb->sender_cpu = smp_processor_id() + 1;
	if (ops->ndo_select_queue)
		return netdev_cap_txqueue(dev, ops->ndo_select_queue(dev, skb, NULL));
	return netdev_cap_txqueue(dev, netdev_pick_tx(dev, skb, NULL));
}

/* Makes a captured skb the frame of the wire again, with no ties to where it came from. */
static __always_inline void turn_round(struct sk_buff *skb)
{
	__skb_push(skb, skb->data - skb_mac_header(skb));
	skb->mac_len = ETH_HLEN;
	skb->network_header = skb->mac_header + ETH_HLEN;
	skb_forward_csum(skb);
	if (unlikely(skb->_skb_refdst | skb_get_nfct(skb) | skb_has_extensions(skb)))
		skb_scrub_packet(skb, false);
	skb_set_delivery_time(skb, 0, 0);
	skb->pkt_type = PACKET_HOST;
	skb->skb_iif = PFQ_IIF_FORWARDED;
}

/*
 * Offloads look for the IP header, behind any tags that are in the frame, and for
 * the next one, which a sniffer's clone of an outgoing frame has lost.
 */
static void find_headers(struct sk_buff *skb)
{
	int depth = ETH_HLEN;
	__be16 protocol = __vlan_get_protocol(skb, skb->protocol, &depth);

	skb_set_network_header(skb, min_t(int, depth, skb_headlen(skb)));
	if (skb->ip_summed != CHECKSUM_PARTIAL)
		return;
	if (!skb->encapsulation)
		skb_set_transport_header(skb, skb_checksum_start_offset(skb));
	else if (skb_transport_offset(skb) <= depth &&
		 skb_headlen(skb) >= depth + sizeof(struct ipv6hdr))
		skb_set_transport_header(skb, depth + (protocol == htons(ETH_P_IP) ?
						       ip_hdrlen(skb) : sizeof(struct ipv6hdr)));
}

static bool fits(const struct net_device *dev, const struct sk_buff *skb)
{
	if (!skb_is_gso(skb))
		return skb->len >= ETH_HLEN && pfq_wire_fits(dev, skb->len, skb->protocol);
	/* Without a type it was merged by the NIC's LRO, and cannot be taken apart again. */
	return skb_shinfo(skb)->gso_type &&
	       skb_gso_validate_mac_len(skb, READ_ONCE(dev->mtu) + VLAN_ETH_HLEN);
}

static void fail(struct sk_buff *skb, u64 *counter)
{
	pfq_count(counter, 1);
	kfree_skb(skb);
}

static __always_inline void append(struct run *run, struct sk_buff *skb)
{
	u16 queue = run->one_queue ? 0 : pick_queue(run->dev, skb);

	if (unlikely(queue != run->queue || run->count == ARRAY_SIZE(run->skbs))) {
		send_run(run);
		run->queue = queue;
	}
	run->skbs[run->count++] = skb;
}

static noinline void add_with_care(struct run *run, struct sk_buff *skb)
{
	if (!run->dev)
		return fail(skb, &run->tally->link_down);
	find_headers(skb);
	if (!fits(run->dev, skb))
		return fail(skb, &run->tally->bad_length);
	if (skb_is_gso(skb)) {
		send_run(run);
		return pfq_wire_enqueue(skb, run->tally);
	}
	skb = pfq_wire_adapt(skb);
	if (!skb)
		return fail(NULL, &run->tally->dropped);
	append(run, skb);
}

/* Consumes an skb that has been turned round. */
static __always_inline void add(struct run *run, struct sk_buff *skb)
{
	skb->dev = run->dev;
	if (likely(skb->len >= ETH_HLEN && skb->len <= run->plain_len && !skb_is_gso(skb) &&
		   !skb_is_nonlinear(skb) && !skb_vlan_tag_present(skb) &&
		   skb->ip_summed != CHECKSUM_PARTIAL))
		append(run, skb);
	else
		add_with_care(run, skb);
}

static struct run *start_run(const struct pfq_egress *egress)
{
	struct run *run = this_cpu_ptr(&runs);

	run->dev = pfq_wire_if_up(&egress->wire);
	run->plain_len = run->dev ? READ_ONCE(run->dev->mtu) + ETH_HLEN : 0;
	run->one_queue = run->dev && READ_ONCE(run->dev->real_num_tx_queues) == 1;
	run->tally = this_cpu_ptr(egress->tallies);
	this_cpu_write(pfq_forwarding, true);
	return run;
}

static void end_run(struct run *run)
{
	send_run(run);
	this_cpu_write(pfq_forwarding, false);
}

static void send_pending(struct pfq_pending_tx *pending, const struct pfq_rx_batch *batch)
{
	struct run *run = start_run(pending->egress);
	u64 packets;

	for (packets = pending->packets; packets; packets &= packets - 1) {
		unsigned int index = __ffs64(packets);
		struct sk_buff *skb = batch->skbs[index];

		if (!(pending->last_use & BIT_ULL(index)) && skb)
			skb = skb_clone(skb, GFP_ATOMIC);
		if (unlikely(!skb)) {
			fail(NULL, &run->tally->dropped);
			continue;
		}
		turn_round(skb);
		add(run, skb);
	}
	end_run(run);
	pending->packets = 0;
}

u64 pfq_forward(struct pfq_rx_batch *batch, u64 spare)
{
	struct pfq_pending_tx *pending, *reversed = NULL;
	u64 consumed = 0;

	/* The first to claim a packet here is the last to send it below. */
	while ((pending = batch->pending)) {
		batch->pending = pending->next;
		pending->last_use = pending->packets & spare & ~consumed;
		consumed |= pending->last_use;
		pending->next = reversed;
		reversed = pending;
	}
	for (pending = reversed; pending; pending = pending->next)
		send_pending(pending, batch);
	return consumed;
}

/* It takes only what is there now, so a loop through it yields like any other softirq. */
static void send_deferred(struct tasklet_struct *tasklet)
{
	struct pfq_egress *egress = from_tasklet(egress, tasklet, tasklet);
	struct sk_buff_head skbs;
	struct sk_buff *skb;
	struct run *run;

	__skb_queue_head_init(&skbs);
	spin_lock(&egress->deferred.lock);
	skb_queue_splice_init(&egress->deferred, &skbs);
	spin_unlock(&egress->deferred.lock);

	rcu_read_lock();
	run = start_run(egress);
	while ((skb = __skb_dequeue(&skbs)))
		add(run, skb);
	end_run(run);
	rcu_read_unlock();
}

/* For a packet from tun, WireGuard and the like. A switch would drop a frame from no address. */
static bool add_ethernet_header(const struct pfq_egress *egress, struct sk_buff *skb)
{
	const struct net_device *dev = rcu_dereference(egress->wire.dev);
	static const u8 nobody[ETH_ALEN] __aligned(2);
	int start = skb->pkt_type == PACKET_OUTGOING ? skb_network_offset(skb) : 0;

	if (start < 0 || !skb_pull(skb, min_t(u32, start, skb_headlen(skb))))
		return false;
	skb_reset_network_header(skb);
	return !skb_eth_push(skb, nobody, dev ? dev->dev_addr : nobody);
}

static void defer(struct pfq_egress *egress, struct sk_buff *skb, bool cooked)
{
	skb = skb_queue_len_lockless(&egress->deferred) < MAX_DEFERRED ?
		skb_clone(skb, GFP_ATOMIC) : NULL;
	if (!skb || (cooked && !add_ethernet_header(egress, skb)))
		return fail(skb, &this_cpu_ptr(egress->tallies)->dropped);
	turn_round(skb);
	skb->dev = NULL;	/* it may be gone by then */
	spin_lock(&egress->deferred.lock);
	__skb_queue_tail(&egress->deferred, skb);
	spin_unlock(&egress->deferred.lock);
	tasklet_schedule(&egress->tasklet);
}

void pfq_forward_ask(struct pfq_egress *egress, struct pfq_rx_batch *batch, u64 packets)
{
	struct pfq_pending_tx *pending = this_cpu_ptr(egress->pending);
	bool cooked = batch->flags & PFQ_PACKET_COOKED;
	size_t i;

	/*
	 * Outgoing frames come under a transmit lock, and nested ones on top of a send. Cooked ones
	 * need a header, and so a clone of their own.
	 */
	if (cooked || pfq_batch_is_outgoing(batch) || this_cpu_read(pfq_forwarding)) {
		pfq_for_each_packet(i, packets)
			if (!pfq_is_own_forward(batch, i))
				defer(egress, batch->skbs[i], cooked);
		return;
	}
	if (!pending->packets) {
		pending->egress = egress;
		pending->next = batch->pending;
		batch->pending = pending;
	}
	pending->packets |= packets;
}

struct pfq_egress *pfq_egress_create(struct net *net, const char *device,
				     struct pfq_tally __percpu *tallies, struct pfq_error *err)
{
	struct pfq_egress *egress = kzalloc(sizeof(*egress), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!egress)
		return ERR_PTR(-ENOMEM);
	egress->tallies = tallies;
	strscpy(egress->name, device, sizeof(egress->name));
	egress->wire.name = egress->name;
	skb_queue_head_init(&egress->deferred);
	tasklet_setup(&egress->tasklet, send_deferred);
	egress->pending = alloc_percpu_gfp(struct pfq_pending_tx, GFP_KERNEL_ACCOUNT);
	ret = egress->pending ? pfq_wire_attach(&egress->wire, net, device, err) : -ENOMEM;
	if (ret) {
		pfq_egress_destroy(egress);
		return ERR_PTR(ret);
	}
	return egress;
}

/* An egress port with deferred frames has its tasklet pending, and killing that lets it run. */
void pfq_egress_destroy(struct pfq_egress *egress)
{
	if (!egress)
		return;
	tasklet_kill(&egress->tasklet);
	pfq_wire_detach(&egress->wire);
	free_percpu(egress->pending);
	kfree(egress);
}
