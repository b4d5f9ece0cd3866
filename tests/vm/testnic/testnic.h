/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _TESTNIC_H
#define _TESTNIC_H

#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>
#include <linux/net_tstamp.h>
#include <net/xdp.h>

#include "compat.h"

#define QUEUES		256

/* The one device. */
struct testnic {
	struct net_device *dev;
	struct napi_struct napi;
	struct napi_struct unpolled;	/* never has frames of its own */
	struct sk_buff_head ring;	/* waiting for the doorbell, under the transmit lock */
	struct sk_buff_head cable;	/* sent, and not yet received */
	struct xdp_rxq_info rxq;
};

extern struct testnic testnic;

/* main.c */
void testnic_reset_link(void);

/* tx.c */
extern bool testnic_byte_limits;
netdev_tx_t testnic_transmit(struct sk_buff *skb, struct net_device *dev);
struct sk_buff *testnic_take_sent(void);
void testnic_tx_stop(void);

/* rx.c */
DECLARE_PER_CPU(bool, testnic_completing);
void testnic_start_flood(void);
int testnic_poll(struct napi_struct *napi, int budget);

/* copy.c */
struct sk_buff *testnic_copy_into(struct sk_buff *skb, const struct sk_buff *sent, int head_len);
struct sk_buff *testnic_copy(struct napi_struct *napi, const struct sk_buff *sent);

/* buffers.c */
bool testnic_has_buffers(void);
int testnic_buffers_start(void);
void testnic_buffers_stop(void);
bool testnic_buffers_fill(struct xdp_buff *xdp, const struct sk_buff *sent, unsigned int trailer);
void testnic_buffers_release(struct xdp_buff *xdp);
struct sk_buff *testnic_buffers_to_skb(struct xdp_buff *xdp, unsigned int trailer);

/* xdp.c */
extern bool testnic_xdp, testnic_deaf;
void testnic_xdp_describe(struct net_device *dev);
bool testnic_has_program(void);
bool testnic_wants_empty_head(void);
bool testnic_xdp_passes(struct xdp_buff *xdp);
int testnic_set_program(struct net_device *dev, struct netdev_bpf *request);

/* merge.c */
extern bool testnic_merging;
netdev_features_t testnic_fix_features(struct net_device *dev, netdev_features_t features);
int testnic_set_features(struct net_device *dev, netdev_features_t features);
void testnic_merge(struct sk_buff *first);
void testnic_describe_merged(struct sk_buff *skb, const struct sk_buff *sent);

/* stamp.c */
unsigned int testnic_trailer_len(void);
void testnic_stamp(struct sk_buff *skb, unsigned int len);
ktime_t testnic_read_stamp(struct net_device *dev, const struct skb_shared_hwtstamps *stamps,
			   bool cycles);
#ifdef HAVE_HWTSTAMP_SET
int testnic_get_stamping(struct net_device *dev, struct kernel_hwtstamp_config *config);
int testnic_set_stamping(struct net_device *dev, struct kernel_hwtstamp_config *config,
			 struct netlink_ext_ack *extack);
#else
int testnic_ioctl(struct net_device *dev, struct ifreq *request, int command);
#endif

/* ethtool.c */
void testnic_ethtool_init(struct net_device *dev);

#endif
