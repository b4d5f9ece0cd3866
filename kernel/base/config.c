// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/config.h"

#include <linux/netdevice.h>
#include <linux/rtnetlink.h>

DEFINE_MUTEX(pfq_config_mutex);	/* see config.h */
static LIST_HEAD(retired_list);
static bool must_wait;

/* Who is between pfq_config_lock() and pfq_config_unlock(), and what it releases afterwards. */
static struct task_struct *changer;
static LIST_HEAD(deferred_list);

static void release_all(struct list_head *list)
{
	struct pfq_retired *retired, *next;

	list_for_each_entry_safe(retired, next, list, node) {
		list_del(&retired->node);
		retired->release(retired);
	}
}

void pfq_config_lock_under_rtnl(void)
{
	ASSERT_RTNL();
	mutex_lock(&pfq_config_mutex);
}

/*
 * A change of any size costs one grace period, which RTNL makes an expedited
 * one. When its ioctl returns, no CPU is acting on the old state.
 */
void pfq_config_unlock_under_rtnl(void)
{
	if (must_wait)
		synchronize_net();
	must_wait = false;
	release_all(&retired_list);
	mutex_unlock(&pfq_config_mutex);
}

void pfq_config_lock(void)
{
	rtnl_lock();
	pfq_config_lock_under_rtnl();
	WRITE_ONCE(changer, current);
}

void pfq_config_unlock(void)
{
	LIST_HEAD(deferred);

	pfq_config_unlock_under_rtnl();
	list_splice_init(&deferred_list, &deferred);
	WRITE_ONCE(changer, NULL);
	rtnl_unlock();
	release_all(&deferred);
}

/* Releases happen in the order of these calls, before the lock is dropped. */
void pfq_config_retire(struct pfq_retired *retired, void (*release)(struct pfq_retired *))
{
	pfq_config_wait_at_unlock();
	retired->release = release;
	list_add_tail(&retired->node, &retired_list);
}

/*
 * For something that nobody can reach, and that takes too long to release under RTNL. It goes at
 * once or, if the caller is making a change, before pfq_config_unlock() returns.
 */
void pfq_config_release_unlocked(struct pfq_retired *retired, void (*release)(struct pfq_retired *))
{
	retired->release = release;
	if (READ_ONCE(changer) == current)
		list_add_tail(&retired->node, &deferred_list);
	else
		release(retired);
}

/* For a change that frees nothing, but must have taken effect when it returns. */
void pfq_config_wait_at_unlock(void)
{
	pfq_config_assert();
	must_wait = true;
}
