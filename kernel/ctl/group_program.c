// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Giving a group its program, which takes over maps and sets from the one before. */
#include "ctl/group_program.h"

#include <linux/nospec.h>

#include "ctl/capdev.h"
#include "ctl/maps.h"
#include "ctl/member.h"
#include "ctl/sets.h"

static int may_take_from_host(const struct pfq_group *group, const struct pfq_socket *socket,
			      struct pfq_error *err)
{
	int ret = pfq_group_need_admin(socket, err);
	const struct pfq_group_link *link;

	list_for_each_entry(link, &group->links, group_node)
		if (!ret && !link->wanted.for_bond)
			ret = pfq_capdev_check_exclusive(link->capdev->dev, link->capdev->path,
							 err);
	return ret;
}

struct pfq_verified *pfq_group_running(const struct pfq_group *group)
{
	struct pfq_program *program = pfq_config_dereference(group->program);

	return program ? &program->verified : NULL;
}

/* One who joins a group that exists needs no maps, and nor does one who will be refused. */
static u32 maps_not_needed(const struct pfq_socket *socket, s32 id, bool joining,
			   const struct pfq_program *program)
{
	const struct pfq_group *group;
	struct pfq_error unheard;
	u32 mask = U32_MAX;

	mutex_lock(&pfq_config_mutex);
	group = pfq_group_find(socket->net, id);
	if (joining && !group)
		mask = 0;
	if (!joining && pfq_member_find(socket, id) &&
	    !pfq_group_may_change(group, socket, &unheard))
		mask = pfq_maps_inherited(&program->verified, pfq_group_running(group),
					  pfq_group_egress_classes(group));
	mutex_unlock(&pfq_config_mutex);
	return mask;
}

/* The NUMA nodes of a joiner's sources, and of the devices that the group has. */
static void find_nodes(nodemask_t *nodes, const struct pfq_socket *socket, s32 id,
		       const struct pfq_source *sources, u32 nr_sources)
{
	const struct pfq_group_link *link;
	const struct pfq_group *group;
	struct net_device *dev;
	u32 i;

	mutex_lock(&pfq_config_mutex);
	rcu_read_lock();
	for (i = 0; i < nr_sources; i++) {
		/* The names have not been checked yet. */
		if (!memchr(sources[i].device, 0, sizeof(sources[i].device)))
			continue;
		dev = dev_get_by_name_rcu(socket->net, sources[i].device);
		if (dev)
			pfq_maps_add_device(nodes, dev);
	}
	group = pfq_group_find(socket->net, id);
	if (group)
		list_for_each_entry(link, &group->links, group_node)
			pfq_maps_add_device(nodes, link->capdev->dev);
	rcu_read_unlock();
	mutex_unlock(&pfq_config_mutex);
}

/*
 * If the group changes between the guess and the lock, a second round makes every map. The
 * turn keeps workers that start together from all making the same maps.
 */
int pfq_group_with_program(struct pfq_socket *socket, s32 id, bool joining,
			   const struct pfq_source *sources, u32 nr_sources,
			   struct pfq_program *program,
			   int (*change)(struct pfq_socket *, void *, struct pfq_error *),
			   void *context, struct pfq_error *err)
{
	bool has_maps = program && program->verified.nr_maps;
	nodemask_t nodes = NODE_MASK_NONE;
	struct pfq_charge turn = {};
	u32 except;
	int ret;

	ret = has_maps ? pfq_turn_take(&turn, socket->file, err) : 0;
	if (ret)
		return ret;
	except = has_maps ? maps_not_needed(socket, id, joining, program) : 0;
	if (has_maps)
		find_nodes(&nodes, socket, id, sources, nr_sources);
	do {
		ret = has_maps ?
			pfq_maps_make(&program->verified, except, &nodes, socket->file, err) : 0;
		if (ret)
			break;
		pfq_config_lock();
		ret = change(socket, context, err);
		pfq_config_unlock();
		except = 0;
	} while (ret == -ERESTART);
	if (has_maps)
		pfq_turn_end(&turn);
	return ret;
}

int pfq_group_set_program(struct pfq_group *group, const struct pfq_socket *socket,
			  struct pfq_program *program, struct pfq_error *err)
{
	int ret = pfq_program_uses_host(program) ? may_take_from_host(group, socket, err) :
		  pfq_program_forwards(program) ? pfq_group_need_admin(socket, err) : 0;
	const struct pfq_verified *running = pfq_group_running(group);
	bool has_egress = pfq_group_egress_classes(group);
	unsigned int i;

	if (!ret && program)
		ret = pfq_sets_check(&program->verified, err);
	if (!ret && program && !pfq_maps_inherit(&program->verified, running, has_egress))
		ret = -ERESTART;
	ret = ret ?: pfq_program_charge(program, pfq_config_dereference(group->program),
					socket->file, err);
	ret = ret ?: pfq_program_connect(program, group->net, &group->cpu->forwarding, err);
	if (ret)
		return ret;
	for (i = 0; program && i < program->verified.nr_maps; i++)
		if (!pfq_socket_is_admin(socket))
			pfq_map_taint(program->verified.maps[i]);
	if (program)
		pfq_sets_inherit(&program->verified, running, has_egress);
	pfq_program_install(&group->program, program);
	pfq_group_renew(group);
	return 0;
}

struct pfq_map *pfq_group_get_map(const struct pfq_group *group, const char *name,
				  struct pfq_error *err)
{
	struct pfq_map *map = pfq_maps_find(pfq_group_running(group), name);

	if (!map)
		return ERR_PTR(pfq_refuse(err, -ENOENT,
					  "the program of group %u uses no map called '%s'; 'pfq status' lists its maps",
					  group->id, name));
	pfq_map_get(map);
	return map;
}

struct pfq_map *pfq_group_get_nth_map(const struct pfq_group *group, u32 index,
				      struct pfq_error *err)
{
	const struct pfq_verified *program = pfq_group_running(group);
	u32 count = program ? program->nr_maps : 0;
	struct pfq_map *map;

	if (index >= count)
		return ERR_PTR(pfq_refuse(err, -ERANGE, "the program of group %u uses %u maps",
					  group->id, count));
	map = program->maps[array_index_nospec(index, count)];
	pfq_map_get(map);
	return map;
}
