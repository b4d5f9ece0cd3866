/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_BASE_CONFIG_H
#define _PFQ_BASE_CONFIG_H

#include <linux/list.h>
#include <linux/mutex.h>

/*
 * Guards every socket's, group's and capture device's set-up. It nests inside RTNL, and
 * whoever changes something holds both. The packet path takes neither: it runs
 * with bottom halves off, under RCU.
 *
 * A change drops the mutex, but not RTNL, while it sets a device's promiscuity or
 * features. So one who holds only the mutex may see a change half made, with every
 * list whole.
 */
extern struct mutex pfq_config_mutex;

/* Something unlinked that the packet path may still be using. */
struct pfq_retired {
	struct list_head node;
	void (*release)(struct pfq_retired *retired);
};

void pfq_config_lock(void);
void pfq_config_unlock(void);
void pfq_config_lock_under_rtnl(void);
void pfq_config_unlock_under_rtnl(void);

void pfq_config_retire(struct pfq_retired *retired, void (*release)(struct pfq_retired *));
void pfq_config_release_unlocked(struct pfq_retired *retired,
				 void (*release)(struct pfq_retired *));
void pfq_config_wait_at_unlock(void);

#define pfq_config_assert()		lockdep_assert_held(&pfq_config_mutex)
#define pfq_config_dereference(p) rcu_dereference_protected(p, lockdep_is_held(&pfq_config_mutex))
#define pfq_config_replace(p, new) rcu_replace_pointer(p, new, lockdep_is_held(&pfq_config_mutex))

#endif
