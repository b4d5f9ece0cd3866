// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/member.h"

#include <linux/slab.h>

#include "ctl/abandoned.h"
#include "ctl/capdev.h"
#include "ctl/share.h"
#include "ctl/team.h"
#include "engine/wake.h"

#define MAX_ALL_MEMBERS		1024	/* each change walks them under RTNL */
#define MEMBER_INSNS		64	/* any packet may be copied to it */

struct pfq_member *pfq_member_find(const struct pfq_socket *socket, s32 group_id)
{
	struct pfq_member *member;

	pfq_config_assert();
	list_for_each_entry(member, &socket->members, socket_node)
		if (member->group->id == group_id)
			return member;
	return NULL;
}

struct pfq_member *pfq_member_add(struct pfq_group *group, struct pfq_socket *socket,
				  const struct pfq_req_join *request, struct pfq_error *err)
{
	struct pfq_member *member;
	int ret;

	if (group->nr_members >= MAX_ALL_MEMBERS && !pfq_socket_is_admin(socket))
		return ERR_PTR(pfq_refuse(err, -ENOSPC,
					  "group %u already has %u members; more need CAP_NET_ADMIN",
					  group->id, group->nr_members));
	if (socket->nr_members == PFQ_MAX_SOCKET_GROUPS)
		return ERR_PTR(pfq_refuse(err, -ENOSPC,
					  "the socket is already in %u groups; open another",
					  PFQ_MAX_SOCKET_GROUPS));
	member = kzalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	if (!member)
		return ERR_PTR(-ENOMEM);
	ret = pfq_charge(&member->charge, socket->file, pfq_as_allocated(sizeof(*member)), err);
	if (ret) {
		kfree(member);
		return ERR_PTR(ret);
	}
	member->socket = socket;
	member->group = group;
	member->index = -1;
	member->crowd = U32_MAX;
	member->observes = request->flags & PFQ_JOIN_OBSERVE;
	member->worker = request->worker;
	member->team_id = request->team;
	member->group_id = group->id;
	member->group_serial = group->serial;
	list_add_tail(&member->socket_node, &socket->members);
	list_add_tail(&member->group_node, &group->members);
	socket->nr_members++;
	group->nr_members++;
	return member;
}

static void count_clock(const struct pfq_member *member, int change)
{
	enum pfq_timestamps mode = member->socket->rx.timestamps;

	member->group->nr_clocks[mode] += change;
	if (mode == PFQ_TIME_PACKET || mode == PFQ_TIME_ADAPTER)
		pfq_capdev_refresh_group(member->group);
}

static int take_index(struct pfq_member *member, struct pfq_error *err)
{
	struct pfq_group *group = member->group;
	int index = pfq_share_choose_index(member), ret;

	if (!member->socket->receives && !member->socket->rx.egress)
		return pfq_refuse(err, -EINVAL,
				  "the socket has no queue, so it can join only the control class");
	if (index < 0)
		return pfq_refuse(err, -ENOSPC,
				  "group %u already has %u members that receive; start a second group",
				  group->id, PFQ_MAX_MEMBERS);
	ret = pfq_charge_insns(&member->charge, NULL, member->socket->file, MEMBER_INSNS, err);
	if (ret)
		return ret;
	member->index = index;
	if (!member->observes) {
		WRITE_ONCE(group->senders[index], pfq_iif_sent_by(member->socket->id));
		WRITE_ONCE(group->indices_used, max(group->indices_used, index + 1U));
	}
	count_clock(member, 1);

	/* Publishes the socket's queue, and comes before any table names the index. */
	smp_store_release(&group->context.targets[index], member->socket->targets);
	/* A CPU that reads the index from a table, or its bitmap, must find it taken. */
	smp_wmb();
	return 0;
}

static int make_table(const struct pfq_member *member, unsigned int class_id,
		      struct pfq_error *err)
{
	struct pfq_indir *table = kvzalloc(sizeof(*table), GFP_KERNEL_ACCOUNT);
	struct pfq_group *group = member->group;
	int ret;

	if (!table)
		return -ENOMEM;
	ret = pfq_charge(&group->table_charges[class_id], member->socket->file,
			 pfq_as_allocated(sizeof(*table)), err);
	if (ret) {
		kvfree(table);
		return ret;
	}
	/* The packet path must see it zeroed. */
	smp_store_release(&group->context.tables[class_id], table);
	return 0;
}

static int make_tables(const struct pfq_member *member, unsigned long classes,
		       struct pfq_error *err)
{
	unsigned int class_id;
	int ret = 0;

	for_each_set_bit(class_id, &classes, PFQ_CLASSES)
		if (!ret && !member->group->context.tables[class_id])
			ret = make_table(member, class_id, err);
	return ret;
}

/* A socket is as prompt as its smallest class lets it be. */
static void set_wake_gap(struct pfq_socket *socket)
{
	const struct pfq_member *member;
	u32 crowd = U32_MAX;

	list_for_each_entry(member, &socket->members, socket_node)
		crowd = min(crowd, member->crowd);
	if (socket->immediate || crowd == U32_MAX)
		crowd = 0;
	WRITE_ONCE(socket->rx.wake_gap, pfq_wake_gap(crowd));
}

static void count_crowd(struct pfq_member *member)
{
	unsigned long classes = pfq_member_shared_classes(member);
	unsigned int class_id;

	member->crowd = member->observes && member->team ? member->team->table.count : U32_MAX;
	for_each_set_bit(class_id, &classes, PFQ_CLASSES)
		member->crowd = min(member->crowd, member->group->context.tables[class_id]->count);
	set_wake_gap(member->socket);
}

static void enrol(struct pfq_member *member, u64 classes, u8 weight, struct pfq_team *team)
{
	unsigned long affected = pfq_member_shared_classes(member);
	struct pfq_member *other;
	unsigned int class_id;

	member->classes = classes;
	member->weight = weight;
	pfq_team_move(member, team);
	affected |= pfq_member_shared_classes(member);
	for_each_set_bit(class_id, &affected, PFQ_CLASSES) {
		pfq_indir_set(member->group->context.tables[class_id], member->index,
			      classes & PFQ_CLASS_BIT(class_id) ? weight : 0);
		cond_resched();
	}
	list_for_each_entry(other, &member->group->members, group_node)
		if (other == member || other->observes || other->classes & affected)
			count_crowd(other);
}

/* When a member changes, each of its classes may hold an election among all, under RTNL. */
static int check_enrolments(const struct pfq_member *member, u64 shared, struct pfq_error *err)
{
	unsigned int total = hweight64(shared);
	const struct pfq_member *other;

	list_for_each_entry(other, &member->group->members, group_node)
		if (other != member)
			total += hweight64(pfq_member_shared_classes(other));
	if (total <= PFQ_MAX_ENROLMENTS || !(shared & ~member->classes) ||
	    pfq_socket_is_admin(member->socket))
		return 0;
	return pfq_refuse(err, -ENOSPC,
			  "the members of group %u would be in %u classes between them, over the limit of %u; join fewer or grant CAP_NET_ADMIN",
			  member->group->id, total, PFQ_MAX_ENROLMENTS);
}

static u64 forwarded_classes(const struct pfq_group *group)
{
	const struct pfq_member *member;
	u64 classes = 0;

	list_for_each_entry(member, &group->members, group_node)
		if (member->socket->rx.egress)
			classes |= pfq_member_shared_classes(member);
	return classes;
}

int pfq_member_set(struct pfq_member *member, u64 classes, u32 weight, struct pfq_error *err)
{
	u64 receiving = classes & PFQ_RECEIVING_CLASSES, shared = member->observes ? 0 : receiving;
	struct pfq_team *team;
	int ret;

	if (weight > PFQ_MAX_WEIGHT)
		return pfq_refuse(err, -EINVAL, "a weight of %u is impossible; choose from 1 to %u",
				  weight, PFQ_MAX_WEIGHT);
	if (shared & forwarded_classes(member->group) && !pfq_socket_is_admin(member->socket))
		return pfq_refuse(err, -EPERM,
				  "group %u forwards that class, and taking a share of it needs CAP_NET_ADMIN; choose another class",
				  member->group->id);
	ret = check_enrolments(member, shared, err) ?:
	      pfq_share_check_member(member, shared, err) ?: make_tables(member, shared, err);
	if (ret)
		return ret;
	team = pfq_team_get(member, receiving, err);
	if (IS_ERR(team))
		return PTR_ERR(team);
	ret = member->index < 0 && receiving ? take_index(member, err) : 0;
	if (ret)
		pfq_team_put(member->group, team);
	else
		enrol(member, classes, weight, team);
	return ret;
}

static void release(struct pfq_retired *retired)
{
	struct pfq_member *member = container_of(retired, struct pfq_member, retired);

	pfq_uncharge(&member->charge);
	if (member->index < 0) {
		kfree(member);
		return;
	}
	WRITE_ONCE(member->group->context.targets[member->index], NULL);
	WRITE_ONCE(member->group->senders[member->index], 0);
	pfq_team_release_index(member);
	pfq_share_vacate_index(member);
	pfq_abandoned_keep(member);
}

void pfq_member_leave(struct pfq_member *member)
{
	struct pfq_group *group = member->group;

	list_del(&member->socket_node);
	list_del(&member->group_node);
	member->socket->nr_members--;
	set_wake_gap(member->socket);
	pfq_config_retire(&member->retired, release);

	/* The last member stays in its tables, and takes whatever is still under way. */
	if (!--group->nr_members) {
		pfq_team_put(group, member->team);
		pfq_group_destroy(group);
		return;
	}
	if (member->index >= 0) {
		enrol(member, 0, 0, NULL);
		count_clock(member, -1);
	}
	if (!group->lapsed)
		pfq_group_renew(group);
}
