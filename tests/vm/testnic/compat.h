/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Brings Linux 5.10 up to what the driver is written for. The Makefile defines the HAVE_ macros. */
#ifndef _TESTNIC_COMPAT_H
#define _TESTNIC_COMPAT_H

#ifndef HAVE_NAPI_BUILD_SKB
#define napi_build_skb				build_skb
#endif

#ifndef HAVE_NAPI_ADD_WEIGHT
#define netif_napi_add(dev, napi, poll)		netif_napi_add(dev, napi, poll, NAPI_POLL_WEIGHT)
#endif

#ifndef HAVE_ETH_IOCTL
#define ndo_eth_ioctl				ndo_do_ioctl
#endif

/* testnic_buffers_start() then makes no page_pool, so these are not reached. */
#ifndef HAVE_PP_RECYCLE
#define page_pool_dev_alloc_frag(pool, offset, size)	NULL
#define skb_mark_for_recycle(skb)		WARN_ON_ONCE(true)
#endif

/* With no flag for fragments, their count tells, so it must start at 0. */
#ifndef HAVE_XDP_FRAGS
#define xdp_rxq_info_reg(rxq, dev, queue, napi_id)	xdp_rxq_info_reg(rxq, dev, queue)
#define xdp_buff_has_frags(xdp)			(xdp_get_shared_info_from_buff(xdp)->nr_frags > 0)

static inline void xdp_init_buff(struct xdp_buff *xdp, u32 size, struct xdp_rxq_info *rxq)
{
	*xdp = (struct xdp_buff){ .frame_sz = size, .rxq = rxq };
}

static inline void xdp_prepare_buff(struct xdp_buff *xdp, u8 *start, int headroom, int len,
				    bool has_meta)
{
	xdp->data_hard_start = start;
	xdp->data = start + headroom;
	xdp->data_end = xdp->data + len;
	xdp->data_meta = xdp->data + !has_meta;
	xdp_get_shared_info_from_buff(xdp)->nr_frags = 0;
}
#endif

#endif
