/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_IOCTL_H
#define _PFQ_CTL_IOCTL_H

#include "ctl/socket.h"

long pfq_ioctl(struct pfq_socket *socket, unsigned int command, void __user *argument);

#endif
