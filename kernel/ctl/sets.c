// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sets as objects: they come with a program, are handed on to the next, and are replaced whole. */
#include "ctl/sets.h"

#include <linux/nospec.h>
#include <linux/random.h>
#include <linux/refcount.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "ctl/maps.h"
#include "ctl/socket.h"

/* All but @users is fixed before a program that is running has it. */
struct owned_set {
	struct pfq_set set;
	refcount_t users;
	void *list, *index;
	u64 origin, generation;
	bool tainted;		/* one without CAP_NET_ADMIN has had a hand in it */
	struct pfq_charge charge;
	struct pfq_retired retired;
};

static atomic64_t generations;

static struct owned_set *owner_of(struct pfq_set *set)
{
	return container_of(set, struct owned_set, set);
}

static void destroy(struct pfq_retired *retired)
{
	struct owned_set *owned = container_of(retired, struct owned_set, retired);

	kvfree(owned->index);
	kvfree(owned->list);
	pfq_uncharge(&owned->charge);
	kfree(owned);
}

void pfq_set_put(struct pfq_set *set)
{
	if (set && refcount_dec_and_test(&owner_of(set)->users))
		pfq_config_release_unlocked(&owner_of(set)->retired, destroy);
}

static int allocate(struct owned_set *owned, void **memory, u64 size, const struct file *payer,
		    struct pfq_error *err)
{
	int ret = pfq_charge(&owned->charge, payer, owned->charge.size + pfq_as_allocated(size),
			     err);

	if (ret)
		return ret;
	*memory = pfq_alloc_large(size ?: 1, NUMA_NO_NODE);
	if (*memory)
		return 0;
	return pfq_refuse(err, -ENOMEM,
			  "the kernel, or this cgroup, has not got %llu KiB for a set; use a shorter list",
			  size >> 10);
}

/* The verifier sees the kernel's own copy, which the caller cannot change. */
static int fill(struct owned_set *owned, const struct pfq_set_content *list,
		const struct file *payer, struct pfq_error *err)
{
	int ret = pfq_charge(&owned->charge, payer, pfq_as_allocated(sizeof(*owned)), err) ?:
		  allocate(owned, &owned->list, list->length, payer, err);

	if (ret)
		return ret;
	if (copy_from_user(owned->list, u64_to_user_ptr(list->address), list->length))
		return -EFAULT;
	ret = pfq_set_verify(&owned->set, list->kind, owned->list, list->length, err) ?:
	      allocate(owned, &owned->index, pfq_set_size(&owned->set), payer, err);
	if (!ret)
		pfq_set_build(&owned->set, owned->index, get_random_u64());
	return ret;
}

struct pfq_set *pfq_set_create(const struct pfq_socket *socket, const struct pfq_set_content *list,
			       struct pfq_error *err)
{
	struct owned_set *owned;
	int ret;

	if (list->kind > PFQ_SET_NAMES)
		return ERR_PTR(pfq_refuse(err, -EINVAL,
					  "this module has no kind of set numbered %u",
					  list->kind));
	if (list->length > PFQ_MAX_SET_SIZE)
		return ERR_PTR(pfq_refuse(err, -E2BIG, "the set's list is over the limit of %u MiB",
					  PFQ_MAX_SET_SIZE >> 20));
	owned = kzalloc(sizeof(*owned), GFP_KERNEL_ACCOUNT);
	if (!owned)
		return ERR_PTR(-ENOMEM);
	ret = fill(owned, list, socket->file, err);
	if (ret) {
		destroy(&owned->retired);
		return ERR_PTR(ret);
	}
	refcount_set(&owned->users, 1);
	owned->origin = list->origin;
	owned->generation = atomic64_inc_return(&generations);
	owned->tainted = !pfq_socket_is_admin(socket);
	return &owned->set;
}

static int wrong_kind(const struct pfq_set_spec *spec, struct pfq_error *err)
{
	return pfq_refuse(err, -EINVAL, "'%s' is a set of %s, and the list is of the other kind",
			  spec->name, spec->kind == PFQ_SET_NAMES ? "names" : "networks");
}

int pfq_sets_load(struct pfq_verified *program, const struct pfq_socket *socket, u64 lists,
		  struct pfq_error *err)
{
	const struct pfq_set_content __user *from = u64_to_user_ptr(lists);
	struct pfq_set_content list;
	struct pfq_set *set;
	unsigned int i;

	for (i = 0; from && i < program->nr_sets; i++) {
		if (copy_from_user(&list, from + i, sizeof(list)))
			return -EFAULT;
		if (list.kind != program->set_specs[i]->kind)
			return wrong_kind(program->set_specs[i], err);
		if (fatal_signal_pending(current))
			return -EINTR;
		set = pfq_set_create(socket, &list, err);
		if (IS_ERR(set))
			return PTR_ERR(set);
		RCU_INIT_POINTER(program->sets[i], set);
	}
	return 0;
}

int pfq_sets_check(const struct pfq_verified *program, struct pfq_error *err)
{
	if (!program->nr_sets || rcu_access_pointer(program->sets[0]))
		return 0;
	return pfq_refuse(err, -ENODATA,
			  "the program has sets, and their lists did not come with it");
}

void pfq_sets_unlink(struct pfq_verified *program)
{
	unsigned int i;

	for (i = 0; i < program->nr_sets; i++)
		pfq_set_put(rcu_dereference_protected(program->sets[i], true));
}

static struct owned_set *set_at(const struct pfq_verified *program, unsigned int index)
{
	return owner_of(pfq_config_dereference(program->sets[index]));
}

/* Its index, or a negative number. */
static int find(const struct pfq_verified *running, const char *name)
{
	int i = running ? running->nr_sets : 0;

	while (i-- && strcasecmp(running->set_specs[i]->name, name))
		;
	return i;
}

void pfq_sets_inherit(struct pfq_verified *program, const struct pfq_verified *running,
		      bool has_egress)
{
	unsigned int i;

	for (i = 0; i < program->nr_sets; i++) {
		int index = find(running, program->set_specs[i]->name);
		struct owned_set *fresh = set_at(program, i), *old;

		if (index < 0)
			continue;
		old = set_at(running, index);
		if (old->set.kind != fresh->set.kind || old->origin != fresh->origin ||
		    (old->tainted && pfq_is_privileged(program, has_egress)))
			continue;
		refcount_inc(&old->users);
		RCU_INIT_POINTER(program->sets[i], &old->set);
		pfq_set_put(&fresh->set);
	}
}

/* Returns the set's index. */
static int find_wanted(const struct pfq_verified *running, const struct pfq_req_set *request,
		       struct pfq_error *err)
{
	int index = find(running, request->name);

	if (index < 0)
		return pfq_refuse(err, -ENOENT,
				  "the program of group %d uses no set called '%s'; 'pfq status' lists its sets",
				  request->group, request->name);
	if (request->generation && request->generation != set_at(running, index)->generation)
		return pfq_refuse(err, -ESTALE, "the set '%s' has changed meanwhile; try again",
				  request->name);
	if (request->list.kind != running->set_specs[index]->kind)
		return wrong_kind(running->set_specs[index], err);
	return index;
}

struct pfq_set *pfq_sets_get(const struct pfq_verified *running, const struct pfq_req_set *request,
			     struct pfq_error *err)
{
	int index = find_wanted(running, request, err);

	if (index < 0)
		return ERR_PTR(index);
	refcount_inc(&set_at(running, index)->users);
	return &set_at(running, index)->set;
}

int pfq_sets_exchange(struct pfq_verified *running, const struct pfq_req_set *request,
		      struct pfq_set **set, struct pfq_error *err)
{
	int index = find_wanted(running, request, err);
	struct owned_set *fresh = owner_of(*set), *old;

	if (index < 0)
		return index;
	old = set_at(running, index);
	fresh->origin = fresh->origin ?: old->origin;
	/* A list that names a generation was made from that one. */
	fresh->tainted |= request->generation && old->tainted;
	*set = pfq_config_replace(running->sets[index], *set);
	return 0;
}

int pfq_sets_get_stats(const struct pfq_verified *running, u32 index, struct pfq_set_stats *stats,
		       struct pfq_error *err)
{
	u32 count = running ? running->nr_sets : 0;
	const struct owned_set *owned;

	if (index >= count)
		return pfq_refuse(err, -ERANGE, "the group's program uses %u sets", count);
	index = array_index_nospec(index, count);
	owned = set_at(running, index);
	*stats = (struct pfq_set_stats) {
		.entries = owned->set.entries,
		.memory = owned->set.length + pfq_set_size(&owned->set),
		.generation = owned->generation,
		.length = owned->set.length,
		.kind = owned->set.kind,
	};
	memcpy(stats->name, running->set_specs[index]->name, sizeof(stats->name));
	return 0;
}
