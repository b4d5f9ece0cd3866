// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/group.h"

#include <linux/random.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "base/netns.h"
#include "ctl/capdev.h"
#include "ctl/member.h"
#include "ctl/source.h"

static u64 last_serial;

struct pfq_group *pfq_group_find(const struct net *net, s32 id)
{
	pfq_config_assert();
	return id < 0 ? NULL : xa_load(&pfq_net(net)->groups, id);
}

int pfq_group_missing(s32 id, struct pfq_error *err)
{
	return pfq_refuse(err, -ENOENT, "there is no group %d in this network namespace", id);
}

/* From the top, away from the small numbers that people agree on. */
static s32 free_id(const struct net *net)
{
	s32 id = PFQ_MAX_GROUP_ID;

	while (pfq_group_find(net, id))
		id--;
	return id;
}

int pfq_group_need_admin(const struct pfq_socket *socket, struct pfq_error *err)
{
	if (pfq_socket_is_admin(socket))
		return 0;
	return pfq_refuse(err, -EPERM,
			  "a group that forwards, or takes traffic from the host by being exclusive or using kernel, needs CAP_NET_ADMIN; run as root or grant that capability");
}

void pfq_group_pause(struct pfq_group *group, bool paused, struct pfq_socket *resumer)
{
	group->resumer = resumer ? resumer->id : 0;
	if (resumer)
		resumer->is_resumer = true;
	WRITE_ONCE(group->paused, paused);
}

void pfq_group_resume_all(const struct pfq_socket *resumer)
{
	struct pfq_group *group;
	unsigned long id;

	xa_for_each(&pfq_net(resumer->net)->groups, id, group)
		if (group->resumer && group->resumer == resumer->id)
			pfq_group_pause(group, false, NULL);
}

/* If the resumer has already closed, the pause is over before it began. */
static void start_paused(struct pfq_group *group, u32 resumer)
{
	struct pfq_socket *socket;

	if (!resumer) {
		pfq_group_pause(group, true, NULL);
		return;
	}
	list_for_each_entry(socket, &pfq_net(group->net)->sockets, node)
		if (socket->id == resumer)
			pfq_group_pause(group, true, socket);
}

static void apply_settings(struct pfq_group *group, const struct pfq_req_join *settings)
{
	bool named = settings->group != PFQ_GROUP_ANY;

	group->policy = settings->policy ?: named ? PFQ_POLICY_SHARED : PFQ_POLICY_RESTRICTED;
	group->direction = settings->direction ?: PFQ_DIRECTION_IN;
	group->host = settings->host ?: PFQ_HOST_KEEPS;
	group->ingress = settings->ingress;
	if (settings->flags & PFQ_JOIN_PAUSED)
		start_paused(group, settings->resumer);
	group->key = settings->key ?: get_random_u64();
	pfq_key_expand(&group->context.shared.key, group->key);
	pfq_key_expand(&group->context.shared.share_key, settings->key ?: PFQ_DEFAULT_SHARE_KEY);
}

/* Its sources are small beside this, and their number is bounded. */
static size_t group_size(void)
{
	return pfq_as_allocated(sizeof(struct pfq_group)) +
	       num_possible_cpus() * sizeof(struct pfq_group_cpu);
}

static void free_group(struct pfq_group *group)
{
	unsigned int class_id;

	for (class_id = 0; class_id < PFQ_CLASSES; class_id++) {
		kvfree(group->context.tables[class_id]);
		pfq_uncharge(&group->table_charges[class_id]);
	}
	pfq_uncharge(&group->charge);
	put_pid(group->creator);
	free_percpu(group->cpu);
	kvfree(group);
}

struct pfq_group *pfq_group_create(const struct pfq_socket *creator,
				   const struct pfq_req_join *settings, struct pfq_error *err)
{
	s32 id = settings->group == PFQ_GROUP_ANY ? free_id(creator->net) : settings->group;
	struct pfq_group *group;
	int ret = 0;

	if (id < 0)
		ret = pfq_refuse(err, -ENOSPC, "every group id is in use");
	else if (settings->host == PFQ_HOST_EXCLUSIVE)
		ret = pfq_group_need_admin(creator, err);
	if (ret)
		return ERR_PTR(ret);

	group = kvzalloc(sizeof(*group), GFP_KERNEL_ACCOUNT);
	if (!group)
		return ERR_PTR(-ENOMEM);
	group->id = id;
	group->context.id = id;
	group->serial = ++last_serial;
	group->net = creator->net;
	group->owner = creator->file->f_cred->euid;
	group->by_admin = pfq_socket_is_admin(creator);
	group->creator = get_pid(task_tgid(current));
	INIT_LIST_HEAD(&group->members);
	INIT_LIST_HEAD(&group->bindings);
	INIT_LIST_HEAD(&group->links);
	apply_settings(group, settings);

	group->cpu = alloc_percpu_gfp(struct pfq_group_cpu, GFP_KERNEL_ACCOUNT);
	ret = group->cpu ? 0 : -ENOMEM;
	ret = ret ?: pfq_charge(&group->charge, creator->file, group_size(), err);
	ret = ret ?: xa_insert(&pfq_net(group->net)->groups, id, group, GFP_KERNEL);
	if (ret) {
		free_group(group);
		return ERR_PTR(ret);
	}
	return group;
}

static void release(struct pfq_retired *retired)
{
	struct pfq_group *group = container_of(retired, struct pfq_group, retired);

	pfq_program_free(pfq_config_dereference(group->program));
	pfq_filter_free(pfq_config_dereference(group->context.filter));
	free_group(group);
}

void pfq_group_destroy(struct pfq_group *group)
{
	pfq_source_unbind_all(group);
	xa_erase(&pfq_net(group->net)->groups, group->id);
	pfq_config_retire(&group->retired, release);
}

bool pfq_group_is_exclusive(const struct pfq_group *group)
{
	return group->host == PFQ_HOST_EXCLUSIVE ||
	       pfq_program_uses_host(pfq_config_dereference(group->program));
}

u64 pfq_group_egress_classes(const struct pfq_group *group)
{
	const struct pfq_member *member;
	u64 classes = 0;

	list_for_each_entry(member, &group->members, group_node)
		if (member->socket->rx.egress)
			classes |= member->classes;
	return classes;
}

static bool is_privileged(const struct pfq_group *group)
{
	return pfq_group_is_exclusive(group) || pfq_group_egress_classes(group) ||
	       pfq_program_forwards(pfq_config_dereference(group->program));
}

int pfq_group_check_owner(const struct pfq_group *group, const struct pfq_socket *socket,
			  struct pfq_error *err)
{
	if (uid_eq(group->owner, socket->file->f_cred->euid) || pfq_socket_is_admin(socket))
		return 0;
	return pfq_refuse(err, -EPERM,
			  "group %u belongs to user %u; do this as that user or with CAP_NET_ADMIN",
			  group->id, from_kuid_munged(current_user_ns(), group->owner));
}

int pfq_group_may_change(const struct pfq_group *group, const struct pfq_socket *socket,
			 struct pfq_error *err)
{
	return is_privileged(group) ? pfq_group_need_admin(socket, err) :
				      pfq_group_check_owner(group, socket, err);
}

/* Neither observers nor those who may only capture keep up what an administrator has left. */
void pfq_group_renew(struct pfq_group *group)
{
	bool privileged = is_privileged(group), has_admin = false;
	const struct pfq_member *member;

	list_for_each_entry(member, &group->members, group_node)
		if (privileged && !member->observes && !has_admin)
			has_admin = pfq_socket_is_admin(member->socket);
	WRITE_ONCE(group->lapsed, privileged && !has_admin);
	pfq_capdev_refresh_group(group);
}

void pfq_group_get_stats(const struct pfq_group *group, struct pfq_group_stats *stats)
{
	struct pfq_tally forwarding = {};
	const struct pfq_group_link *link;
	const struct pfq_member *member;
	unsigned int i;

	memset(stats, 0, sizeof(*stats));
	stats->dropped = pfq_total(&group->cpu->counts.dropped);
	stats->unclaimed = pfq_total(&group->cpu->counts.unclaimed);
	stats->steered = pfq_total(&group->cpu->counts.steered);
	stats->seen = stats->dropped + stats->unclaimed + stats->steered;
	stats->to_host = pfq_total(&group->cpu->to_host);
	stats->stray_fragments = pfq_total(&group->cpu->counts.local.stray_fragments);
	stats->fallbacks = pfq_total(&group->cpu->counts.local.fallbacks.total);
	for (i = 0; i < PFQ_COUNTERS; i++)
		stats->counters[i] = pfq_total(&group->cpu->counts.local.counters[i]);
	pfq_tally_add_all(&forwarding, &group->cpu->forwarding);
	stats->forwarded = forwarding.sent;
	stats->forward_failed = pfq_tally_failed(&forwarding);
	stats->queue_full = pfq_total(&group->cpu->queue_full);
	stats->abandoned = group->abandoned;
	list_for_each_entry(member, &group->members, group_node) {
		stats->workers += !!pfq_member_shared_classes(member);
		stats->observers += member->observes;
	}
	stats->paused = group->paused;
	stats->has_program = !!rcu_access_pointer(group->program);
	stats->members = group->nr_members;
	stats->exclusive = pfq_group_is_exclusive(group) && !group->lapsed;
	list_for_each_entry(link, &group->links, group_node) {
		stats->devices += !link->wanted.for_bond || link->wanted.all_queues;
		if (!link->wanted.named || !pfq_dev_has_ports(link->capdev->dev))
			stats->paths |= BIT(READ_ONCE(link->capdev->path));
	}
}
