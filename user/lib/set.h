/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_SET_H
#define PFQ_SET_H

#include <pfq/pfq.h>

/* By name, in any letter case. */
int pfq_find_set(const struct pfq_socket *socket, int group, const char *set,
		 struct pfq_set_stats *stats);

/* Makes each set of the group, which runs that program, what its file now says. */
int pfq_reload_sets(struct pfq_socket *socket, int group, const char *program);

#endif
