/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_TEAM_H
#define _PFQ_CTL_TEAM_H

#include "ctl/member.h"

/* Takes a reference to the team that the member would have in those classes. NULL for none. */
struct pfq_team *pfq_team_get(const struct pfq_member *member, u64 classes, struct pfq_error *err);
void pfq_team_put(struct pfq_group *group, struct pfq_team *team);

/* Puts the member in @team with its present weight, and takes over that reference. */
void pfq_team_move(struct pfq_member *member, struct pfq_team *team);

/* A grace period after the member has left. */
void pfq_team_release_index(const struct pfq_member *member);

#endif
