/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_JOIN_H
#define _PFQ_CTL_JOIN_H

#include "ctl/socket.h"

/* Returns the group's id. Takes the configuration lock. */
int pfq_join(struct pfq_socket *socket, const struct pfq_req_join *request, struct pfq_error *err);

const char *pfq_policy_name(enum pfq_policy value);
const char *pfq_path_name(enum pfq_ingress value);
const char *pfq_direction_name(enum pfq_direction value);

#endif
