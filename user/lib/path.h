/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_PATH_H
#define PFQ_PATH_H

#include "socket.h"

/*
 * After a join or a bind: attaches XDP where the module asks for it, and waits for the links that
 * this or another member has reset. It fails only for a group that asks for the xdp path.
 */
int pfq_settle_paths(const struct pfq_socket *socket, int group);

#endif
