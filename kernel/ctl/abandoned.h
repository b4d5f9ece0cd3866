/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_ABANDONED_H
#define _PFQ_CTL_ABANDONED_H

#include "ctl/member.h"

/* Takes over a member that has left, a grace period later. */
void pfq_abandoned_keep(struct pfq_member *member);

/* When the socket has closed and left its groups, with no lock held. Frees its former members. */
void pfq_abandoned_count(struct pfq_socket *socket);

#endif
