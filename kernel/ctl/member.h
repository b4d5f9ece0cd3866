/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_MEMBER_H
#define _PFQ_CTL_MEMBER_H

#include "ctl/group.h"

/* A socket's place in a group. */
struct pfq_member {
	struct pfq_socket *socket;
	struct pfq_group *group;
	u64 classes;
	u8 weight;
	int index;		/* in the tables; -1 until it joins a class that receives */
	u32 crowd;		/* members of the smallest class in which it receives, or U32_MAX */
	struct list_head socket_node, group_node;
	struct pfq_charge charge;
	struct pfq_retired retired;
};

struct pfq_member *pfq_member_find(const struct pfq_socket *socket, s32 group_id);

/* The new member is in no class. */
struct pfq_member *pfq_member_add(struct pfq_group *group, struct pfq_socket *socket,
				  struct pfq_error *err);
int pfq_member_set(struct pfq_member *member, u64 classes, u32 weight, struct pfq_error *err);

/* The group ends with its last member. */
void pfq_member_leave(struct pfq_member *member);

#endif
