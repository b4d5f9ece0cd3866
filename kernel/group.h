/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_GROUP_H
#define _PFQ_GROUP_H

#include "lang/roster.h"
#include "lang/run.h"
#include "program.h"
#include "socket.h"

struct pfq_group_cpu {
	u64 dropped, unclaimed, steered, to_host;
	struct pfq_tally forwarding;
	struct pfq_local local;
};

struct pfq_group {
	/* What the packet path reads. */
	struct pfq_target __percpu *seats[PFQ_MAX_MEMBERS];	/* emptied after a grace period */
	struct pfq_program __rcu *program;
	struct pfq_filter __rcu *filter;
	struct pfq_group_cpu __percpu *cpu;
	u16 id;
	enum pfq_direction direction;
	enum pfq_host host;
	bool paused;
	bool lapsed;		/* it would be exclusive or forward, but no member may let it */
	struct pfq_roster *rosters[PFQ_CLASSES];		/* kept until the group ends */
	int senders[PFQ_MAX_MEMBERS];				/* each seat's pfq_iif_sent_by() */
	unsigned int seats_used;				/* no later one ever was */
	struct pfq_shared shared;

	struct net *net;		/* held by the members */
	enum pfq_policy policy;
	enum pfq_ingress ingress;
	u64 key;
	kuid_t owner;
	bool by_admin;			/* one created it */
	struct pid *creator;
	struct list_head members;
	unsigned int nr_members;
	unsigned int nr_packet_clocks;	/* members that want each packet's own time */
	struct list_head bindings;
	unsigned int nr_bindings;
	struct list_head feeds;
	struct pfq_charge charge, roster_charges[PFQ_CLASSES];
	struct pfq_retired retired;
};

struct pfq_group *pfq_group_find(const struct net *net, s32 id);
int pfq_group_missing(s32 id, struct pfq_error *err);
struct pfq_group *pfq_group_create(const struct pfq_socket *creator,
				   const struct pfq_req_join *settings, struct pfq_error *err);
void pfq_group_destroy(struct pfq_group *group);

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
