// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A cgroup, if it has a limit, bounds its own tasks. This bounds each user in any case. The
 * usual RLIMIT_MEMLOCK is too small for one fast queue, so it can only raise the bound.
 * Instructions are bounded because a poll runs them for 64 packets with bottom halves off, and
 * kernel threads because they run outside the user's cgroup.
 */
#include "base/charge.h"

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#define FEWEST_THREADS	8U

struct pfq_account {
	struct list_head node;
	kuid_t user;
	u64 size, insns;	/* with both 0, no charge points here */
	unsigned int threads;
	struct mutex turn;	/* outside RTNL */
};

static DEFINE_MUTEX(accounts_lock);	/* nests inside the configuration lock */
static LIST_HEAD(accounts);

static struct pfq_account *open_account(kuid_t user)
{
	struct pfq_account *account;

	list_for_each_entry(account, &accounts, node)
		if (uid_eq(account->user, user))
			return account;
	account = kzalloc(sizeof(*account), GFP_KERNEL);
	if (account) {
		account->user = user;
		mutex_init(&account->turn);
		list_add(&account->node, &accounts);
	}
	return account;
}

static int check_size(const struct file *payer, u64 total, struct pfq_error *err)
{
	u64 limit = max_t(u64, rlimit(RLIMIT_MEMLOCK), (u64)totalram_pages() * PAGE_SIZE / 8);

	if (total <= limit || file_ns_capable(payer, &init_user_ns, CAP_IPC_LOCK))
		return 0;
	return pfq_refuse(err, -ENOMEM,
			  "this user's queues, groups, programs and maps would take %llu MiB, over the limit of %llu MiB; use smaller ones, raise 'ulimit -l' or grant CAP_IPC_LOCK",
			  total >> 20, limit >> 20);
}

static int check_insns(const struct file *payer, u64 total, struct pfq_error *err)
{
	if (total <= PFQ_MAX_USER_INSNS || file_ns_capable(payer, &init_user_ns, CAP_NET_ADMIN))
		return 0;
	return pfq_refuse(err, -ENOSPC,
			  "this user's programs, filters and readers would count as %llu instructions, over the limit of %u; use fewer or shorter ones, or grant CAP_NET_ADMIN",
			  total, PFQ_MAX_USER_INSNS);
}

static void settle(struct pfq_charge *charge, struct pfq_account *account, u64 size, u64 insns)
{
	lockdep_assert_held(&accounts_lock);
	account->size += size - charge->size;
	account->insns += insns - charge->insns;
	charge->account = size || insns ? account : NULL;
	charge->size = size;
	charge->insns = insns;
	if (!account->size && !account->insns) {
		list_del(&account->node);
		kfree(account);
	}
}

int pfq_charge(struct pfq_charge *charge, const struct file *payer, u64 size, struct pfq_error *err)
{
	struct pfq_account *account;
	int ret;

	mutex_lock(&accounts_lock);
	account = charge->account ?: open_account(payer->f_cred->euid);
	ret = account ? 0 : -ENOMEM;
	if (!ret && size > charge->size)
		ret = check_size(payer, account->size + size - charge->size, err);
	if (account)
		settle(charge, account, ret ? charge->size : size, charge->insns);
	mutex_unlock(&accounts_lock);
	return ret;
}

int pfq_charge_insns(struct pfq_charge *charge, const struct pfq_charge *replaced,
		     const struct file *payer, u64 insns, struct pfq_error *err)
{
	struct pfq_account *account = charge->account;
	u64 refund = charge->insns;
	int ret = 0;

	if (replaced && replaced->account == account)
		refund += replaced->insns;
	mutex_lock(&accounts_lock);
	if (insns > refund)
		ret = check_insns(payer, account->insns + insns - refund, err);
	if (!ret)
		settle(charge, account, charge->size, insns);
	mutex_unlock(&accounts_lock);
	return ret;
}

int pfq_charge_thread(struct pfq_charge *charge, const struct file *payer, struct pfq_error *err)
{
	unsigned int most = max(num_online_cpus(), FEWEST_THREADS);
	bool admin = file_ns_capable(payer, &init_user_ns, CAP_NET_ADMIN);

	mutex_lock(&accounts_lock);
	charge->thread = admin || charge->account->threads < most;
	charge->account->threads += charge->thread;
	mutex_unlock(&accounts_lock);
	if (charge->thread)
		return 0;
	return pfq_refuse(err, -ENOSPC,
			  "this user already has %u transmit threads; send without one or grant CAP_NET_ADMIN",
			  most);
}

void pfq_uncharge(struct pfq_charge *charge)
{
	if (!charge->account)
		return;
	mutex_lock(&accounts_lock);
	charge->account->threads -= charge->thread;
	charge->thread = false;
	settle(charge, charge->account, 0, 0);
	mutex_unlock(&accounts_lock);
}

/* The byte that is charged keeps the account, and so the mutex. */
int pfq_turn_take(struct pfq_charge *turn, const struct file *payer, struct pfq_error *err)
{
	int ret = pfq_charge(turn, payer, 1, err) ?: mutex_lock_killable(&turn->account->turn);

	if (ret)
		pfq_uncharge(turn);
	return ret;
}

void pfq_turn_end(struct pfq_charge *turn)
{
	mutex_unlock(&turn->account->turn);
	pfq_uncharge(turn);
}

void *pfq_alloc_large(u64 size, int node)
{
	if (size / PAGE_SIZE >= si_mem_available())
		return NULL;
	return kvzalloc_node(size, GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN, node);
}

void *pfq_buffer_alloc(struct pfq_charge *charge, const struct file *payer, size_t size,
		       struct pfq_error *err)
{
	int ret = pfq_charge(charge, payer, pfq_as_allocated(size), err);
	void *buffer;

	if (ret)
		return ERR_PTR(ret);
	buffer = kvmalloc(size, GFP_KERNEL_ACCOUNT);
	if (buffer)
		return buffer;
	pfq_uncharge(charge);
	return ERR_PTR(-ENOMEM);
}

void pfq_buffer_free(struct pfq_charge *charge, void *buffer)
{
	kvfree(buffer);
	pfq_uncharge(charge);
}
