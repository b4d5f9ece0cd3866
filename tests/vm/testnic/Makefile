# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# As a vendor's would be: it calls kbuild, which then reads it again.
obj-m := testnic.o
has = $(shell grep -som1 $1 $(srctree)/include/linux/$2)
ccflags-y := -DTS_INFO=$(or $(call has,kernel_ethtool_ts_info,ethtool.h),ethtool_ts_info)
ccflags-y += $(if $(call has,ethtool_rxfh_param,ethtool.h),-DHAVE_RXFH_PARAM)
ccflags-y += $(if $(call has,get_rx_ring_count,ethtool.h),-DHAVE_RX_RING_COUNT)
ccflags-y += $(if $(call has,ndo_hwtstamp_set,netdevice.h),-DHAVE_HWTSTAMP_SET)

ifeq ($(KERNELRELEASE),)
KSRC ?= /lib/modules/$(shell uname -r)/build

default:
	$(MAKE) -C $(KSRC) M=$(CURDIR) modules
endif
