# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# DKMS strips and signs the module as soon as make ends, so BTF must be added before that. It hides
# what make prints, so post-build shows the log.
all:
	$(MAKE) -C $(KBUILD) M=$(CURDIR) modules
	-./add-btf pfq.ko $(KBUILD) 2>add-btf.log
