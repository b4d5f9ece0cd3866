/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_SETTLE_H
#define _PFQ_CTL_SETTLE_H

#include "core/socket.h"

/* For the other side to answer, and then for a link to come back. */
#define PFQ_SETTLE_TIME	(30 * HZ)

/* It takes the locks itself. */
int pfq_settle(const struct pfq_socket *socket, const struct pfq_req_settle *request,
	       struct pfq_error *err);

#endif
