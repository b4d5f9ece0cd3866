// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Flow maps as objects: programs hand them on, and an application reads and writes them. */
#include "ctl/maps.h"

#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/random.h>
#include <linux/refcount.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "base/charge.h"
#include "base/config.h"
#include "lang/state/entries.h"

/* Of cells or entries, between two chances for the packet path and the scheduler to run. */
#define STRETCH	256

struct owned_map {
	struct pfq_map map;
	refcount_t users;
	bool tainted;		/* under the configuration lock */
	struct pfq_charge charge;
	struct pfq_retired retired;
};

static struct owned_map *owner_of(struct pfq_map *map)
{
	return container_of(map, struct owned_map, map);
}

static int add_node(struct net_device *dev, struct netdev_nested_priv *walk)
{
	int node = dev_to_node(&dev->dev);

	if (node != NUMA_NO_NODE)
		node_set(node, *(nodemask_t *)walk->data);
	return 0;
}

void pfq_maps_add_device(nodemask_t *nodes, struct net_device *dev)
{
	struct netdev_nested_priv walk = { .data = nodes };

	add_node(dev, &walk);
	netdev_walk_all_lower_dev_rcu(dev, add_node, &walk);
}

static struct pfq_map *create(const struct pfq_map_spec *spec, int node, const struct file *payer,
			      struct pfq_error *err)
{
	struct owned_map *owned = kzalloc_node(sizeof(*owned), GFP_KERNEL_ACCOUNT, node);
	u64 size = pfq_map_size(spec);
	u64 __percpu *evicted;
	void *memory;
	int ret;

	if (!owned)
		return ERR_PTR(-ENOMEM);
	ret = pfq_charge(&owned->charge, payer, pfq_as_allocated(size), err);
	if (ret)
		goto err_free;
	ret = -ENOMEM;
	evicted = alloc_percpu_gfp(u64, GFP_KERNEL_ACCOUNT);
	if (!evicted)
		goto err_uncharge;

	memory = pfq_alloc_large(size, node);
	if (!memory) {
		ret = pfq_refuse(err, -ENOMEM,
				 "the kernel, or this cgroup, has not got %llu KiB for the map '%s'; give it a smaller capacity",
				 size >> 10, spec->name);
		goto err_evicted;
	}
	pfq_map_init(&owned->map, spec, memory, get_random_u64(), evicted);
	refcount_set(&owned->users, 1);
	return &owned->map;

err_evicted:
	free_percpu(evicted);
err_uncharge:
	pfq_uncharge(&owned->charge);
err_free:
	kfree(owned);
	return ERR_PTR(ret);
}

void pfq_map_get(struct pfq_map *map)
{
	refcount_inc(&owner_of(map)->users);
}

static void destroy(struct pfq_retired *retired)
{
	struct owned_map *owned = container_of(retired, struct owned_map, retired);

	kvfree(owned->map.left);
	free_percpu(owned->map.evicted);
	pfq_uncharge(&owned->charge);
	kfree(owned);
}

void pfq_map_put(struct pfq_map *map)
{
	if (map && refcount_dec_and_test(&owner_of(map)->users))
		pfq_config_release_unlocked(&owner_of(map)->retired, destroy);
}

void pfq_map_taint(struct pfq_map *map)
{
	pfq_config_assert();
	owner_of(map)->tainted = true;
}

struct pfq_map *pfq_maps_find(const struct pfq_verified *program, const char *name)
{
	unsigned int i;

	for (i = 0; program && i < program->nr_maps; i++)
		if (!strcasecmp(program->specs[i]->name, name))
			return program->maps[i];
	return NULL;
}

u32 pfq_maps_inherited(const struct pfq_verified *program, const struct pfq_verified *running,
		       bool has_egress)
{
	bool privileged = pfq_is_privileged(program, has_egress);
	unsigned int i;
	u32 mask = 0;

	for (i = 0; i < program->nr_maps; i++) {
		const struct pfq_map_spec *spec = program->specs[i];
		struct pfq_map *map = pfq_maps_find(running, spec->name);

		if (!map || (owner_of(map)->tainted && privileged))
			continue;
		if (map->spec.keys == spec->keys && map->spec.capacity == spec->capacity &&
		    map->spec.idle_ms == spec->idle_ms && map->spec.kind == spec->kind &&
		    map->spec.counted == spec->counted)
			mask |= BIT(i);
	}
	return mask;
}

int pfq_maps_make(struct pfq_verified *program, u32 except, const nodemask_t *nodes,
		  const struct file *payer, struct pfq_error *err)
{
	int node = nodes_weight(*nodes) == 1 ? first_node(*nodes) : NUMA_NO_NODE;
	unsigned int i;

	for (i = 0; i < program->nr_maps; i++) {
		struct pfq_map *map = program->maps[i];

		if (!map && !(except & BIT(i)))
			map = create(program->specs[i], node, payer, err);
		if (IS_ERR(map))
			return PTR_ERR(map);
		program->maps[i] = map;
	}
	return 0;
}

bool pfq_maps_inherit(struct pfq_verified *program, const struct pfq_verified *running,
		      bool has_egress)
{
	unsigned long inherited = pfq_maps_inherited(program, running, has_egress);
	unsigned int i;

	for (i = 0; i < program->nr_maps; i++)
		if (!program->maps[i] && !(inherited & BIT(i)))
			return false;
	for_each_set_bit(i, &inherited, PFQ_MAX_MAPS) {
		pfq_map_put(program->maps[i]);
		program->maps[i] = pfq_maps_find(running, program->specs[i]->name);
		pfq_map_get(program->maps[i]);
	}
	return true;
}

void pfq_maps_unlink(struct pfq_verified *program)
{
	unsigned int i;

	for (i = 0; i < program->nr_maps; i++)
		pfq_map_put(program->maps[i]);
}

static int check_keys(const struct pfq_map *map, const struct pfq_map_entry *entries, u32 count,
		      struct pfq_error *err)
{
	u32 i;

	for (i = 0; i < count; i++) {
		const struct pfq_map_key *key = &entries[i].key;

		if (memchr_inv(key->reserved, 0, sizeof(key->reserved)))
			return pfq_refuse(err, -EINVAL,
					  "entry %u sets a field that this module does not know; update the module",
					  i);
		if (map->spec.keys & PFQ_ADDR_KEYS && key->ip_version != 4 && key->ip_version != 6)
			return pfq_refuse(err, -EINVAL,
					  "the key of '%s' has an address, so entry %u needs an ip_version of 4 or 6",
					  map->spec.name, i);
	}
	return 0;
}

static void update(const struct pfq_map *map, enum pfq_map_action action,
		   struct pfq_map_entry *entry, u64 now)
{
	enum pfq_map_op op = action == PFQ_MAP_LOOKUP ? PFQ_MAP_OP_PEEK : PFQ_MAP_OP_SWAP;
	u64 operand = action == PFQ_MAP_SET ? entry->value : 0;

	entry->value = pfq_map_update_key(map, &entry->key, op, operand, now);
}

static int read_registers(const struct pfq_map *map, struct pfq_map_entry *entries, u32 count,
			  u8 __user *to)
{
	u8 registers[PFQ_REGISTERS];
	u32 i;

	for (i = 0; i < count; i++, to += sizeof(registers)) {
		local_bh_disable();
		entries[i].value = pfq_map_read_registers(map, &entries[i].key, registers,
							  ktime_get_ns());
		local_bh_enable();
		if (copy_to_user(to, registers, sizeof(registers)))
			return -EFAULT;
		cond_resched();
	}
	return count;
}

static int update_all(const struct pfq_map *map, const struct pfq_req_map *request,
		      struct pfq_map_entry *entries, struct pfq_error *err)
{
	u32 count = request->count, i = 0, stop;
	int ret;

	if (copy_from_user(entries, u64_to_user_ptr(request->entries), count * sizeof(*entries)))
		return -EFAULT;
	ret = check_keys(map, entries, count, err);
	if (!ret && request->registers)
		return read_registers(map, entries, count, u64_to_user_ptr(request->registers));
	while (!ret && i < count) {
		u64 now = ktime_get_ns();

		local_bh_disable();
		for (stop = min(count, i + STRETCH); i < stop; i++)
			update(map, request->action, &entries[i], now);
		local_bh_enable();
		cond_resched();
	}
	return ret ?: count;
}

static int walk(const struct pfq_map *map, u64 cell, struct pfq_map_entry *entries, u32 room)
{
	u64 end = pfq_map_nr_cells(map), stop;
	u32 count = 0;

	while (cell < end && count < room) {
		u64 now = ktime_get_ns();

		local_bh_disable();
		for (stop = min(end, cell + STRETCH); cell < stop && count < room; cell++)
			count += pfq_map_read(map, array_index_nospec(cell, end), now,
					      &entries[count]);
		local_bh_enable();
		cond_resched();
	}
	return count;
}

int pfq_map_access(const struct pfq_map *map, const struct pfq_req_map *request,
		   const struct file *payer, struct pfq_error *err)
{
	struct pfq_charge charge = {};
	struct pfq_map_entry *entries;
	int ret;

	if (!map->spec.keys)
		return pfq_refuse(err, -EINVAL, "'%s' holds digests of packets, and has no keys",
				  map->spec.name);
	if (request->action == PFQ_MAP_SET && !pfq_map_can_be_set(map))
		return pfq_refuse(err, -EINVAL,
				  "only packets make the entries of '%s'; they can be read and deleted",
				  map->spec.name);
	if (request->registers && map->spec.kind != PFQ_MAP_KIND_DISTINCT)
		return pfq_refuse(err, -EINVAL, "'%s' is no distinct map, and has no registers",
				  map->spec.name);
	if (request->count > PFQ_MAX_MAP_BATCH)
		return pfq_refuse(err, -E2BIG, "one request can have %u entries; make several",
				  PFQ_MAX_MAP_BATCH);
	entries = pfq_buffer_alloc(&charge, payer, request->count * sizeof(*entries), err);
	if (IS_ERR(entries))
		return PTR_ERR(entries);
	if (request->action == PFQ_MAP_WALK)
		ret = walk(map, request->cursor, entries, request->count);
	else
		ret = update_all(map, request, entries, err);
	if (ret > 0 && request->action != PFQ_MAP_SET &&
	    copy_to_user(u64_to_user_ptr(request->entries), entries, ret * sizeof(*entries)))
		ret = -EFAULT;
	pfq_buffer_free(&charge, entries);
	return ret;
}

void pfq_map_get_stats(const struct pfq_map *map, struct pfq_map_stats *stats)
{
	u64 now = ktime_get_ns();
	u32 cell;

	pfq_map_describe(map, stats);
	stats->evicted = pfq_total(map->evicted);
	for (cell = 0; cell < pfq_map_nr_cells(map); cell++) {
		stats->entries += pfq_map_is_live(map, cell, now);
		if (cell % (64 * STRETCH) == 0)
			cond_resched();
	}
}
