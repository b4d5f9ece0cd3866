// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/team.h"

#include <linux/slab.h>

struct owned_team {
	struct pfq_team team;
	u64 id;
	bool observes;
	unsigned int references;
	struct pfq_charge charge;
	struct pfq_retired retired;
};

static struct owned_team *owner_of(struct pfq_team *team)
{
	return container_of(team, struct owned_team, team);
}

static struct pfq_team __rcu **list_of(struct pfq_group *group, bool observes)
{
	return observes ? &group->context.observers : &group->context.teams;
}

static struct pfq_team *create(const struct pfq_member *member, u64 classes, struct pfq_error *err)
{
	struct pfq_team __rcu **list = list_of(member->group, member->observes);
	struct owned_team *owned = kvzalloc(sizeof(*owned), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!owned)
		return ERR_PTR(-ENOMEM);
	ret = pfq_charge(&owned->charge, member->socket->file, pfq_as_allocated(sizeof(*owned)),
			 err);
	if (ret) {
		kvfree(owned);
		return ERR_PTR(ret);
	}
	owned->id = member->team_id;
	owned->observes = member->observes;
	owned->references = 1;
	owned->team.classes = classes;
	RCU_INIT_POINTER(owned->team.next, pfq_config_dereference(*list));
	rcu_assign_pointer(*list, &owned->team);
	return &owned->team;
}

/* An observer with no id is a team of its own. */
struct pfq_team *pfq_team_get(const struct pfq_member *member, u64 classes, struct pfq_error *err)
{
	struct pfq_team *team = pfq_config_dereference(*list_of(member->group, member->observes));

	if (!classes || (!member->team_id && !member->observes))
		return NULL;
	for (; team; team = pfq_config_dereference(team->next)) {
		if (team->classes == classes && owner_of(team)->id == member->team_id &&
		    (member->team_id || team == member->team)) {
			owner_of(team)->references++;
			return team;
		}
	}
	return create(member, classes, err);
}

static void release(struct pfq_retired *retired)
{
	struct owned_team *owned = container_of(retired, struct owned_team, retired);

	pfq_uncharge(&owned->charge);
	kvfree(owned);
}

void pfq_team_put(struct pfq_group *group, struct pfq_team *team)
{
	struct pfq_team __rcu **link;

	if (!team || --owner_of(team)->references)
		return;
	link = list_of(group, owner_of(team)->observes);
	while (pfq_config_dereference(*link) != team)
		link = &pfq_config_dereference(*link)->next;
	rcu_assign_pointer(*link, pfq_config_dereference(team->next));
	pfq_config_retire(&owner_of(team)->retired, release);
}

static void set_in_teams(const struct pfq_member *member, bool on)
{
	u64 *word = &member->group->context.in_teams[member->index / 64];
	u64 bit = BIT_ULL(member->index % 64);

	WRITE_ONCE(*word, on ? *word | bit : *word & ~bit);
}

void pfq_team_move(struct pfq_member *member, struct pfq_team *team)
{
	if (team) {
		set_in_teams(member, true);
		pfq_indir_set(&team->table, member->index, member->weight);
	}
	if (member->team && member->team != team)
		pfq_indir_set(&member->team->table, member->index, 0);
	pfq_team_put(member->group, member->team);
	member->team = team;
}

void pfq_team_release_index(const struct pfq_member *member)
{
	set_in_teams(member, false);
}
