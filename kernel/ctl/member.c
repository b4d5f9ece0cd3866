// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/member.h"

#include <linux/slab.h>

#include "ctl/capdev.h"
#include "engine/wake.h"

#define RECEIVING_CLASSES	(~PFQ_CLASS_BIT(PFQ_CLASS_CONTROL))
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
				  struct pfq_error *err)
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
	list_add_tail(&member->socket_node, &socket->members);
	list_add_tail(&member->group_node, &group->members);
	socket->nr_members++;
	group->nr_members++;
	return member;
}

static void count_packet_clock(const struct pfq_member *member, int change)
{
	if (member->socket->rx.timestamps != PFQ_TIME_PACKET)
		return;
	member->group->nr_packet_clocks += change;
	pfq_capdev_refresh_group(member->group);
}

/* The lowest free index, so that a restarted worker gets its old one and with it its flows. */
static int take_index(struct pfq_member *member, struct pfq_error *err)
{
	struct pfq_group *group = member->group;
	int index = 0, ret;

	if (!member->socket->receives && !member->socket->rx.egress)
		return pfq_refuse(err, -EINVAL,
				  "the socket has no queue, so it can join only the control class");
	while (index < PFQ_MAX_MEMBERS && group->context.targets[index])
		index++;
	if (index == PFQ_MAX_MEMBERS)
		return pfq_refuse(err, -ENOSPC,
				  "group %u already has %u members that receive; start a second group",
				  group->id, PFQ_MAX_MEMBERS);
	ret = pfq_charge_insns(&member->charge, NULL, member->socket->file, MEMBER_INSNS, err);
	if (ret)
		return ret;
	member->index = index;
	WRITE_ONCE(group->senders[index], pfq_iif_sent_by(member->socket->id));
	WRITE_ONCE(group->indices_used, max(group->indices_used, index + 1U));
	count_packet_clock(member, 1);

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
	unsigned long classes = member->classes & RECEIVING_CLASSES;
	unsigned int class_id;

	member->crowd = U32_MAX;
	for_each_set_bit(class_id, &classes, PFQ_CLASSES)
		member->crowd = min(member->crowd, member->group->context.tables[class_id]->count);
	set_wake_gap(member->socket);
}

static void enrol(struct pfq_member *member, u64 classes, u8 weight)
{
	unsigned long affected = (member->classes | classes) & RECEIVING_CLASSES;
	struct pfq_member *other;
	unsigned int class_id;

	for_each_set_bit(class_id, &affected, PFQ_CLASSES) {
		pfq_indir_set(member->group->context.tables[class_id], member->index,
			      classes & PFQ_CLASS_BIT(class_id) ? weight : 0);
		cond_resched();
	}
	member->classes = classes;
	member->weight = weight;
	list_for_each_entry(other, &member->group->members, group_node)
		if (other == member || other->classes & affected)
			count_crowd(other);
}

/* When a member changes, each of its classes may hold an election among all, under RTNL. */
static int check_enrolments(const struct pfq_member *member, u64 classes, struct pfq_error *err)
{
	unsigned int total = hweight64(classes & RECEIVING_CLASSES);
	const struct pfq_member *other;

	list_for_each_entry(other, &member->group->members, group_node)
		if (other != member)
			total += hweight64(other->classes & RECEIVING_CLASSES);
	if (total <= PFQ_MAX_ENROLMENTS || !(classes & ~member->classes & RECEIVING_CLASSES) ||
	    pfq_socket_is_admin(member->socket))
		return 0;
	return pfq_refuse(err, -ENOSPC,
			  "the members of group %u would be in %u classes between them, over the limit of %u; join fewer or grant CAP_NET_ADMIN",
			  member->group->id, total, PFQ_MAX_ENROLMENTS);
}

int pfq_member_set(struct pfq_member *member, u64 classes, u32 weight, struct pfq_error *err)
{
	int ret;

	if (weight > PFQ_MAX_WEIGHT)
		return pfq_refuse(err, -EINVAL, "a weight of %u is impossible; choose from 1 to %u",
				  weight, PFQ_MAX_WEIGHT);
	if (classes & pfq_group_egress_classes(member->group) & RECEIVING_CLASSES &&
	    !pfq_socket_is_admin(member->socket))
		return pfq_refuse(err, -EPERM,
				  "group %u forwards that class, and taking a share of it needs CAP_NET_ADMIN; choose another class",
				  member->group->id);
	ret = check_enrolments(member, classes, err) ?:
	      make_tables(member, classes & RECEIVING_CLASSES, err);
	if (!ret && member->index < 0 && classes & RECEIVING_CLASSES)
		ret = take_index(member, err);
	if (!ret)
		enrol(member, classes, weight);
	return ret;
}

static void release(struct pfq_retired *retired)
{
	struct pfq_member *member = container_of(retired, struct pfq_member, retired);

	if (member->index >= 0) {
		WRITE_ONCE(member->group->context.targets[member->index], NULL);
		WRITE_ONCE(member->group->senders[member->index], 0);
	}
	pfq_uncharge(&member->charge);
	kfree(member);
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
		pfq_group_destroy(group);
		return;
	}
	if (member->index >= 0) {
		enrol(member, 0, 0);
		count_packet_clock(member, -1);
	}
	if (!group->lapsed)
		pfq_group_renew(group);
}
