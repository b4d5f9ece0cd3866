// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Which share of a group's flows a new member gets, and whether it would throw that away. */
#include "ctl/share.h"

static bool is_free(const struct pfq_group *group, int index)
{
	return !group->context.targets[index];
}

/* Its own index if it has had one. Else that of the latest to leave, which it most likely is. */
static u64 rank(const struct pfq_member *member, const struct pfq_vacancy *vacancy)
{
	if (!vacancy->departure)
		return 0;
	return (u64)(vacancy->worker == member->worker) << 32 | vacancy->departure;
}

/* An observer keeps clear of the indices that workers have had or will take next. */
static int index_for_observer(const struct pfq_group *group)
{
	int index, any = -1;

	for (index = PFQ_MAX_MEMBERS - 1; index >= 0; index--) {
		if (is_free(group, index) && !group->vacancies[index].departure)
			return index;
		if (is_free(group, index))
			any = max(any, index);
	}
	return any;
}

int pfq_share_choose_index(const struct pfq_member *member)
{
	const struct pfq_group *group = member->group;
	const struct pfq_vacancy *all = group->vacancies;
	int index, best = -1;

	if (member->observes)
		return index_for_observer(group);
	for (index = 0; index < PFQ_MAX_MEMBERS; index++)
		if (is_free(group, index) &&
		    (best < 0 || rank(member, &all[index]) > rank(member, &all[best])))
			best = index;

	/* A process's sockets take its indices in turn, whichever of them closed last. */
	for (index = 0; index < best; index++)
		if (is_free(group, index) && all[index].worker == all[best].worker &&
		    all[index].process == all[best].process)
			return index;
	return best;
}

void pfq_share_vacate_index(const struct pfq_member *member)
{
	if (!member->observes)
		member->group->vacancies[member->index] = (struct pfq_vacancy) {
			.worker = member->worker,
			.process = pid_nr(member->socket->opener),
			.departure = ++member->group->departures,
		};
}

static bool is_reading(const struct pfq_socket *socket)
{
	return !socket->receives || READ_ONCE(socket->rx.ring.control->reading);
}

static bool would_share(const struct pfq_member *member, u64 classes,
			const struct pfq_member *other)
{
	const struct pfq_program *program = pfq_config_dereference(member->group->program);
	bool teamed = member->team_id && member->team_id == other->team_id;

	if (!(classes & pfq_member_shared_classes(other)))
		return false;
	if (!program)
		return teamed;
	return program->verified.steers || (teamed && program->verified.may_not_broadcast);
}

/* Workers of one command may start together, and each set its filter only after joining. */
static bool may_yet_set_filter(const struct pfq_socket *other, const struct pfq_socket *socket)
{
	return !rcu_access_pointer(other->rx.filter) && !is_reading(other) &&
	       !strcmp(other->command, socket->command);
}

/* In classes that it already has, only the members that joined before it have a say. */
static int check(const struct pfq_member *member, u64 classes, const struct pfq_filter *filter,
		 struct pfq_error *err)
{
	const struct pfq_group *group = member->group;
	const struct pfq_member *other;
	bool joining = !member->classes, unlike = false;

	if (pfq_filter_accepts_all(filter))
		return 0;
	list_for_each_entry(other, &group->members, group_node) {
		const struct pfq_filter *theirs =
			pfq_config_dereference(other->socket->rx.filter) ?:
			pfq_config_dereference(group->context.filter);

		if (other == member && classes & member->classes)
			break;
		if (!would_share(member, classes, other))
			continue;
		if (theirs && pfq_filter_alike(filter, theirs))
			return 0;
		unlike |= joining || !may_yet_set_filter(other->socket, member->socket);
		cond_resched();
	}
	if (!unlike)
		return 0;
	return pfq_refuse(err, -EEXIST,
			  "this filter is unlike those of group %u's other members, and would discard packets that they should get; to get a copy instead, use --observe or PFQ_OBSERVE=1",
			  group->id);
}

int pfq_share_check_member(const struct pfq_member *member, u64 classes, struct pfq_error *err)
{
	return check(member, classes & ~member->classes,
		     pfq_config_dereference(member->socket->rx.filter), err);
}

/* Workers that are running must be able to change their filters, which they do one by one. */
int pfq_share_check_socket(const struct pfq_socket *socket, const struct pfq_filter *filter,
			   struct pfq_error *err)
{
	const struct pfq_member *member;
	int ret = 0;

	if (is_reading(socket))
		return 0;
	list_for_each_entry(member, &socket->members, socket_node)
		ret = ret ?: check(member, pfq_member_shared_classes(member), filter, err);
	return ret;
}
