/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_GROUP_H
#define _PFQ_CTL_GROUP_H

#include "ctl/program.h"
#include "ctl/socket.h"

struct pfq_group *pfq_group_find(const struct net *net, s32 id);
int pfq_group_missing(s32 id, struct pfq_error *err);
struct pfq_group *pfq_group_create(const struct pfq_socket *creator,
				   const struct pfq_req_join *settings, struct pfq_error *err);
void pfq_group_destroy(struct pfq_group *group);

/* With a @resumer, the pause ends when that socket closes and calls pfq_group_resume_all(). */
void pfq_group_pause(struct pfq_group *group, bool paused, struct pfq_socket *resumer);
void pfq_group_resume_all(const struct pfq_socket *resumer);

bool pfq_group_is_exclusive(const struct pfq_group *group);

/* The classes that have an egress socket. */
u64 pfq_group_egress_classes(const struct pfq_group *group);

int pfq_group_need_admin(const struct pfq_socket *socket, struct pfq_error *err);

/* Succeeds for the creator's user and for an administrator. */
int pfq_group_check_owner(const struct pfq_group *group, const struct pfq_socket *socket,
			  struct pfq_error *err);
int pfq_group_may_change(const struct pfq_group *group, const struct pfq_socket *socket,
			 struct pfq_error *err);

/* Lets the group be exclusive and forward if an administrator is in it, and else not. */
void pfq_group_renew(struct pfq_group *group);
void pfq_group_get_stats(const struct pfq_group *group, struct pfq_group_stats *stats);

#endif
