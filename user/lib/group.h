/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_GROUP_H
#define PFQ_GROUP_H

#include <pfq/pfq.h>

/* As pfq_pause(), but the group resumes when this socket closes. */
int pfq_pause_while_open(struct pfq_socket *socket, int group);

#endif
