# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# As a vendor's would be: it calls kbuild, which then reads it again.
obj-m := testnic.o
testnic-y := main.o buffers.o copy.o ethtool.o merge.o rx.o stamp.o tx.o xdp.o

has = $(shell grep -som1 $1 $(srctree)/include/$2)
ccflags-y := -DTS_INFO=$(or $(call has,kernel_ethtool_ts_info,linux/ethtool.h),ethtool_ts_info)
ccflags-y += $(if $(call has,ethtool_rxfh_param,linux/ethtool.h),-DHAVE_RXFH_PARAM)
ccflags-y += $(if $(call has,get_rx_ring_count,linux/ethtool.h),-DHAVE_RX_RING_COUNT)
ccflags-y += $(if $(call has,ndo_hwtstamp_set,linux/netdevice.h),-DHAVE_HWTSTAMP_SET)
ccflags-y += $(if $(call has,xdp_features_t,linux/netdevice.h),-DHAVE_XDP_FEATURES)
ccflags-y += $(if $(call has,napi_struct,net/page_pool/types.h),-DHAVE_PAGE_POOL_NAPI)
ccflags-y += $(if $(call has,napi_build_skb,linux/skbuff.h),-DHAVE_NAPI_BUILD_SKB)
ccflags-y += $(if $(call has,pp_recycle,linux/skbuff.h),-DHAVE_PP_RECYCLE)
ccflags-y += $(if $(call has,netif_napi_add_weight,linux/netdevice.h),-DHAVE_NAPI_ADD_WEIGHT)
ccflags-y += $(if $(call has,ndo_eth_ioctl,linux/netdevice.h),-DHAVE_ETH_IOCTL)
ccflags-y += $(if $(call has,ndo_get_tstamp,linux/netdevice.h),-DHAVE_GET_TSTAMP)
ccflags-y += $(if $(call has,xdp_buff_has_frags,net/xdp.h),-DHAVE_XDP_FRAGS)

ifeq ($(KERNELRELEASE),)
KSRC ?= /lib/modules/$(shell uname -r)/build

default:
	$(MAKE) -C $(KSRC) M=$(CURDIR) modules
endif
