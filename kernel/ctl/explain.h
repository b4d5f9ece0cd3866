/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_EXPLAIN_H
#define _PFQ_CTL_EXPLAIN_H

#include "core/socket.h"

/* Returns the path, and leaves in @text why it is not a faster one. It takes RTNL itself. */
int pfq_explain_path(const struct pfq_socket *socket, const struct pfq_req_path *request,
		     struct pfq_error *text);

#endif
