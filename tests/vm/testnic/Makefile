# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# As a vendor's would be: it calls kbuild, which then reads it again.
obj-m := testnic.o

ifeq ($(KERNELRELEASE),)
KSRC ?= /lib/modules/$(shell uname -r)/build

default:
	$(MAKE) -C $(KSRC) M=$(CURDIR) modules
endif
