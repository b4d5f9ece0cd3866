/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_GROUP_PROGRAM_H
#define _PFQ_CTL_GROUP_PROGRAM_H

#include "ctl/group.h"

/*
 * Makes the maps that the program will need in group @id, and then calls @change under the
 * configuration lock. It does both again if that returns -ERESTART. @program may be NULL.
 * The maps go near the cards of the group and of @sources, which it is about to get.
 */
int pfq_group_with_program(struct pfq_socket *socket, s32 id, bool joining,
			   const struct pfq_source *sources, u32 nr_sources,
			   struct pfq_program *program,
			   int (*change)(struct pfq_socket *, void *, struct pfq_error *),
			   void *context, struct pfq_error *err);

/* For such a @change. Takes over the program, unless it fails. */
int pfq_group_set_program(struct pfq_group *group, const struct pfq_socket *socket,
			  struct pfq_program *program, struct pfq_error *err);

/* NULL if the group has no program. */
struct pfq_verified *pfq_group_running(const struct pfq_group *group);

/* These take a reference. */
struct pfq_map *pfq_group_get_map(const struct pfq_group *group, const char *name,
				  struct pfq_error *err);
struct pfq_map *pfq_group_get_nth_map(const struct pfq_group *group, u32 index,
				      struct pfq_error *err);

#endif
