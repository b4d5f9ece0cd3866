// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/config.h"

#include <linux/netdevice.h>
#include <linux/rtnetlink.h>

DEFINE_MUTEX(pfq_config_mutex);	/* see config.h */
static LIST_HEAD(retired_list);
static bool must_wait;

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
	struct pfq_retired *retired, *next;

	if (must_wait)
		synchronize_net();
	must_wait = false;
	list_for_each_entry_safe(retired, next, &retired_list, node) {
		list_del(&retired->node);
		retired->release(retired);
	}
	mutex_unlock(&pfq_config_mutex);
}

void pfq_config_lock(void)
{
	rtnl_lock();
	pfq_config_lock_under_rtnl();
}

void pfq_config_unlock(void)
{
	pfq_config_unlock_under_rtnl();
	rtnl_unlock();
}

/* Releases happen in the order of these calls, before the lock is dropped. */
void pfq_config_retire(struct pfq_retired *retired, void (*release)(struct pfq_retired *))
{
	pfq_config_wait_at_unlock();
	retired->release = release;
	list_add_tail(&retired->node, &retired_list);
}

/* For a change that frees nothing, but must have taken effect when it returns. */
void pfq_config_wait_at_unlock(void)
{
	pfq_config_assert();
	must_wait = true;
}
