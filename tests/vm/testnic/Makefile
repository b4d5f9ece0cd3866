# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# As a vendor's would be: it calls kbuild, which then reads it again.
obj-m := testnic.o
ccflags-y := -DTS_INFO=$(or $(shell grep -som1 kernel_ethtool_ts_info $(srctree)/include/linux/ethtool.h),ethtool_ts_info)

ifeq ($(KERNELRELEASE),)
KSRC ?= /lib/modules/$(shell uname -r)/build

default:
	$(MAKE) -C $(KSRC) M=$(CURDIR) modules
endif
