/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_SHARE_H
#define _PFQ_CTL_SHARE_H

#include "ctl/member.h"

/* A free member index, or -1. */
int pfq_share_choose_index(const struct pfq_member *member);
void pfq_share_vacate_index(const struct pfq_member *member);

/* Before the member takes a share of those classes, and before a socket gets that filter. */
int pfq_share_check_member(const struct pfq_member *member, u64 classes, struct pfq_error *err);
int pfq_share_check_socket(const struct pfq_socket *socket, const struct pfq_filter *filter,
			   struct pfq_error *err);

#endif
