// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "rx/napi.h"

#include <linux/hashtable.h>
#include <linux/slab.h>

/*
 * The pointers are only compared, so an entry may outlive what they point to.
 * That happens when a device is freed for its driver, by devres or the core.
 */
struct entry {
	struct hlist_node node;
	const struct napi_struct *napi;
	const struct net_device *dev;
	pfq_poll_fn poll;
	struct rcu_head rcu;
};

static DEFINE_READ_MOSTLY_HASHTABLE(entries, 10);
static DEFINE_SPINLOCK(entries_lock);	/* for writers, who may hold any lock of a driver */

static struct entry *find(const struct napi_struct *napi)
{
	struct entry *entry;

	hash_for_each_possible_rcu(entries, entry, node, (unsigned long)napi,
				   lockdep_is_held(&entries_lock))
		if (entry->napi == napi)
			return entry;
	return NULL;
}

static void drop(struct entry *entry)
{
	if (!entry)
		return;
	hash_del_rcu(&entry->node);
	kfree_rcu(entry, rcu);
}

int pfq_napi_remember(const struct napi_struct *napi, const struct net_device *dev,
		      pfq_poll_fn poll)
{
	struct entry *entry = kmalloc(sizeof(*entry), GFP_ATOMIC), *stale;

	if (!entry)
		return -ENOMEM;
	*entry = (struct entry){ .napi = napi, .dev = dev, .poll = poll };

	spin_lock_bh(&entries_lock);
	stale = find(napi);
	hash_add_rcu(entries, &entry->node, (unsigned long)napi);
	drop(stale);
	spin_unlock_bh(&entries_lock);
	return 0;
}

void pfq_napi_forget(const struct napi_struct *napi)
{
	spin_lock_bh(&entries_lock);
	drop(find(napi));
	spin_unlock_bh(&entries_lock);
}

/* With NULL, every device's. */
void pfq_napi_forget_device(const struct net_device *dev)
{
	struct hlist_node *next;
	struct entry *entry;
	unsigned int bucket;

	spin_lock_bh(&entries_lock);
	hash_for_each_safe(entries, bucket, next, entry, node)
		if (!dev || entry->dev == dev)
			drop(entry);
	spin_unlock_bh(&entries_lock);
}

pfq_poll_fn pfq_napi_own_poll(const struct napi_struct *napi)
{
	const struct entry *entry = find(napi);

	return entry ? entry->poll : NULL;
}

void pfq_napi_exit(void)
{
	pfq_napi_forget_device(NULL);
}
