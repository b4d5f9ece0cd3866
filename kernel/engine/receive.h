/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Where the receive paths meet. These are called under RCU with bottom halves off, and not from
 * a hard interrupt.
 */
#ifndef _PFQ_ENGINE_RECEIVE_H
#define _PFQ_ENGINE_RECEIVE_H

#include "base/batch.h"
#include "base/view.h"
#include "core/capdev.h"

/* The most packets in a batch. */
extern unsigned int pfq_batch_len;

/* Readies a batch for incoming packets, which the caller then adds. */
static inline void pfq_batch_init(struct pfq_rx_batch *batch, struct pfq_capdev *capdev, u16 queue)
{
	*batch = (struct pfq_rx_batch) {
		.capdev = capdev,
		.bond = pfq_capdev_bond(capdev),
		.queue = queue,
		.flags = pfq_dev_is_ethernet(capdev->dev) ? 0 : PFQ_PACKET_COOKED,
	};
}

/**
 * pfq_receive() - run the device's groups on a batch, and deliver to their sockets
 * @batch: the batch, which gets the results
 *
 * The caller then sends what is pending with pfq_forward(), and gives the host its packets.
 */
void pfq_receive(struct pfq_rx_batch *batch);

/*
 * Captures one skb, forwarding and all, as the frames that it was merged from if it was. Returns
 * whether the host may have it.
 */
bool pfq_receive_skb(struct pfq_capdev *capdev, struct sk_buff *skb);
void pfq_receive_outgoing(struct pfq_capdev *capdev, struct sk_buff *skb);

/* The NIC's time, or 0. It must be read as the skb is handed over, before a buffer is reused. */
u64 pfq_adapter_time(const struct pfq_capdev *capdev, struct sk_buff *skb);

size_t pfq_receive_size(void);
int pfq_receive_init(void);
void pfq_receive_exit(void);

#endif
