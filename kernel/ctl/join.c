// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Joining creates the group or compares with it under one hold of the lock, so
 * of workers that start together one makes the whole group and the rest match.
 */
#include "ctl/join.h"

#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "ctl/group_program.h"
#include "ctl/member.h"
#include "ctl/source.h"

/* What the request points to, copied in. A new group takes over the program and the filter. */
struct parts {
	const struct pfq_req_join *request;
	struct pfq_source *sources;
	struct pfq_charge sources_charge;
	struct pfq_program *program;
	struct pfq_filter *filter;
};

struct setting {
	const char *name;
	const char *values[4];
};

static const struct setting policy = { "policy", { "default", "private", "restricted", "shared" } };
static const struct setting direction = { "direction", { "default", "in", "out", "both" } };
static const struct setting host = { "host mode", { "default", "not exclusive", "exclusive" } };
static const struct setting ingress = { "receive path", { "auto", "tap", "driver", "xdp" } };

const char *pfq_policy_name(enum pfq_policy value)
{
	return policy.values[value];
}

const char *pfq_path_name(enum pfq_ingress value)
{
	return ingress.values[value];
}

const char *pfq_direction_name(enum pfq_direction value)
{
	return direction.values[value];
}

static int check_setting(const struct setting *setting, u32 value, struct pfq_error *err)
{
	if (value < ARRAY_SIZE(setting->values) && setting->values[value])
		return 0;
	return pfq_refuse(err, -EINVAL, "this module has no %s numbered %u", setting->name, value);
}

static int check_request(const struct pfq_req_join *request, struct pfq_error *err)
{
	if (request->group < PFQ_GROUP_ANY || request->group > PFQ_MAX_GROUP_ID)
		return pfq_refuse(err, -EINVAL, "there can be no group %d; choose from 0 to %u",
				  request->group, PFQ_MAX_GROUP_ID);
	if (request->nr_sources > PFQ_MAX_SOURCES)
		return pfq_refuse(err, -E2BIG, "a group can have %u sources; use \"any\"",
				  PFQ_MAX_SOURCES);
	return check_setting(&policy, request->policy, err) ?:
	       check_setting(&direction, request->direction, err) ?:
	       check_setting(&host, request->host, err) ?:
	       check_setting(&ingress, request->ingress, err);
}

static int load_parts(struct parts *parts, const struct pfq_socket *socket,
		      const struct pfq_req_join *request, struct pfq_error *err)
{
	size_t size = array_size(request->nr_sources, sizeof(struct pfq_source));
	struct pfq_program *program;
	struct pfq_source *sources;
	struct pfq_filter *filter;

	sources = pfq_buffer_alloc(&parts->sources_charge, socket->file, size, err);
	if (IS_ERR(sources))
		return PTR_ERR(sources);
	parts->sources = sources;
	if (copy_from_user(sources, u64_to_user_ptr(request->sources), size))
		return -EFAULT;

	program = pfq_program_load(socket, request->program, request->program_len, request->sets,
				   err);
	if (IS_ERR(program))
		return PTR_ERR(program);
	parts->program = program;

	filter = pfq_filter_load(socket->file, request->filter, request->filter_len, err);
	if (IS_ERR(filter))
		return PTR_ERR(filter);
	parts->filter = filter;
	return 0;
}

static int check_policy(const struct pfq_group *group, const struct pfq_socket *socket,
			struct pfq_error *err)
{
	if (pfq_member_find(socket, group->id))
		return pfq_refuse(err, -EALREADY, "the socket is already in group %u", group->id);
	if (group->policy == PFQ_POLICY_SHARED ||
	    (group->policy == PFQ_POLICY_RESTRICTED && group->creator == task_tgid(current)))
		return 0;
	return pfq_refuse(err, -EACCES,
			  "group %u is %s to %sprocess %d; choose another id, or create it as shared",
			  group->id, policy.values[group->policy],
			  group->policy == PFQ_POLICY_PRIVATE ? "a socket of " : "",
			  pid_vnr(group->creator));
}

static int compare_setting(const struct pfq_group *group, const struct setting *setting,
			   u32 actual, u32 asked, struct pfq_error *err)
{
	if (!asked || asked == actual)
		return 0;
	return pfq_refuse(err, -EEXIST,
			  "group %u has the %s '%s', not '%s'; ask for the same or choose another id",
			  group->id, setting->name, setting->values[actual],
			  setting->values[asked]);
}

static unsigned int find_known(const struct pfq_group *group, const struct pfq_program *program)
{
	u64 identity = program->verified.identity | 1;	/* an unused entry is 0 */
	unsigned int i = 0;

	while (i < PFQ_KNOWN_PROGRAMS && group->known_programs[i] != identity)
		i++;
	return i;
}

/* So that a worker can restart with the program that it first had, whatever was loaded since. */
static void make_known(struct pfq_group *group, const struct pfq_program *program)
{
	unsigned int i = min(find_known(group, program), PFQ_KNOWN_PROGRAMS - 1U);

	memmove(group->known_programs + 1, group->known_programs, i * sizeof(u64));
	group->known_programs[0] = program->verified.identity | 1;
}

static int compare_parts(const struct pfq_group *group, const struct parts *parts,
			 struct pfq_error *err)
{
	const struct pfq_program *running = pfq_config_dereference(group->program);
	const struct pfq_filter *filter = pfq_config_dereference(group->context.filter);
	const struct pfq_program *program = parts->program;
	u64 key = parts->request->key;
	const char *difference = NULL;

	if (program && find_known(group, program) < PFQ_KNOWN_PROGRAMS)
		program = NULL;
	if (key && key != group->key)
		difference = "another hash key";
	else if (program && !running)
		difference = "no program";
	else if (program && !pfq_verified_equal(&program->verified, &running->verified))
		difference = "another program";
	else if (parts->filter && !filter)
		difference = "no filter";
	else if (parts->filter && !pfq_filter_equal(parts->filter, filter))
		difference = "another filter";
	if (!difference)
		return 0;
	return pfq_refuse(err, -EEXIST, "group %u has %s; leave yours out or choose another id",
			  group->id, difference);
}

static int compare(const struct pfq_group *group, const struct pfq_req_join *request,
		   const struct parts *parts, struct pfq_error *err)
{
	return compare_setting(group, &policy, group->policy, request->policy, err) ?:
	       compare_setting(group, &direction, group->direction, request->direction, err) ?:
	       compare_setting(group, &host, group->host, request->host, err) ?:
	       compare_setting(group, &ingress, group->ingress, request->ingress, err) ?:
	       compare_parts(group, parts, err) ?:
	       pfq_source_compare(group, parts->sources, request->nr_sources, err);
}

/* The sources come last, when there is a program and a member for their packets. */
static int furnish(struct pfq_member *creator, const struct pfq_req_join *request,
		   struct parts *parts, struct pfq_error *err)
{
	struct pfq_group *group = creator->group;
	int ret = pfq_group_set_program(group, creator->socket, parts->program, err);

	if (ret)
		return ret;
	parts->program = NULL;
	ret = pfq_filter_install(&group->context.filter, parts->filter, creator->socket->file, err);
	if (ret)
		return ret;
	parts->filter = NULL;
	return pfq_source_bind(group, parts->sources, request->nr_sources, err);
}

static bool may_create(const struct pfq_req_join *request)
{
	return !(request->flags & (PFQ_JOIN_EXISTING | PFQ_JOIN_OBSERVE));
}

static int join_locked(struct pfq_socket *socket, void *context, struct pfq_error *err)
{
	struct parts *parts = context;
	const struct pfq_req_join *request = parts->request;
	struct pfq_group *group = pfq_group_find(socket->net, request->group);
	const struct pfq_program *program = parts->program;
	bool observes = request->flags & PFQ_JOIN_OBSERVE;
	u64 classes = observes ? PFQ_RECEIVING_CLASSES : PFQ_CLASS_BIT(PFQ_CLASS_DEFAULT);
	struct pfq_member *member;
	bool creating = !group;
	int ret;

	if (creating && !may_create(request))
		return pfq_group_missing(request->group, err);
	if (!creating && request->flags & PFQ_JOIN_NEW)
		return pfq_refuse(err, -EEXIST, "group %u already exists; choose another id",
				  group->id);

	if (creating) {
		group = pfq_group_create(socket, request, err);
		ret = PTR_ERR_OR_ZERO(group);
	} else {
		ret = check_policy(group, socket, err) ?: compare(group, request, parts, err);
	}
	if (ret)
		return ret;

	member = pfq_member_add(group, socket, request, err);
	if (IS_ERR(member)) {
		if (creating)
			pfq_group_destroy(group);
		return PTR_ERR(member);
	}
	ret = pfq_member_set(member, request->classes ?: classes, request->weight ?: 1, err);
	if (!ret && creating)
		ret = furnish(member, request, parts, err);
	if (ret) {
		pfq_member_leave(member);
		return ret;
	}
	if (program)
		make_known(group, program);
	/* One who only comes to watch must not cut the host off again, or restart forwarding. */
	if ((request->host == PFQ_HOST_EXCLUSIVE || pfq_program_uses_host(parts->program) ||
	     pfq_program_forwards(parts->program)) && !observes && pfq_socket_is_admin(socket))
		pfq_group_renew(group);
	return group->id;
}

int pfq_join(struct pfq_socket *socket, const struct pfq_req_join *request, struct pfq_error *err)
{
	struct parts parts = { request };
	int ret = check_request(request, err) ?: load_parts(&parts, socket, request, err);

	ret = ret ?: pfq_group_with_program(socket, request->group, true, parts.sources,
					    request->nr_sources,
					    may_create(request) ? parts.program : NULL, join_locked,
					    &parts, err);
	pfq_filter_free(parts.filter);
	pfq_program_free(parts.program);
	pfq_buffer_free(&parts.sources_charge, parts.sources);
	return ret;
}
