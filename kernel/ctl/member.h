/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_MEMBER_H
#define _PFQ_CTL_MEMBER_H

#include "ctl/group.h"

#define PFQ_RECEIVING_CLASSES	(~PFQ_CLASS_BIT(PFQ_CLASS_CONTROL))

/* A socket's place in a group. */
struct pfq_member {
	struct pfq_socket *socket;
	struct pfq_group *group;
	u64 classes;
	u8 weight;
	int index;		/* in the tables; -1 until it joins a class that receives */
	u32 crowd;		/* members of the smallest class in which it receives, or U32_MAX */
	bool observes;
	u64 worker, team_id;	/* as in struct pfq_req_join */
	struct pfq_team *team;	/* while it receives, if it observes or has a @team_id */
	struct list_head socket_node, group_node;
	struct pfq_charge charge;
	struct pfq_retired retired;

	/* Once it has left, when @group may be gone. */
	u16 group_id;
	u64 group_serial;
	u64 unread;
};

/* The classes of which it takes a share. */
static inline u64 pfq_member_shared_classes(const struct pfq_member *member)
{
	return member->observes ? 0 : member->classes & PFQ_RECEIVING_CLASSES;
}

struct pfq_member *pfq_member_find(const struct pfq_socket *socket, s32 group_id);

/* The new member is in no class. */
struct pfq_member *pfq_member_add(struct pfq_group *group, struct pfq_socket *socket,
				  const struct pfq_req_join *request, struct pfq_error *err);
int pfq_member_set(struct pfq_member *member, u64 classes, u32 weight, struct pfq_error *err);

/* The group ends with its last member. */
void pfq_member_leave(struct pfq_member *member);

#endif
