// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A predicate that is true only if every CPU is running the program at the same moment. */
#include <linux/module.h>
#include <linux/pfq_plugin.h>

#define PATIENCE	(5 * HZ)

static atomic_t arrived;

static bool all_cpus_meet(struct pfq_call *call)
{
	unsigned long end = jiffies + PATIENCE;

	atomic_inc(&arrived);
	while (atomic_read(&arrived) < num_online_cpus()) {
		if (time_after(jiffies, end)) {
			atomic_dec(&arrived);
			return false;
		}
		cpu_relax();
	}
	return true;
}

static struct pfq_function function = {
	.name = "all_cpus_meet", .result = PFQ_T_PREDICATE, .run = all_cpus_meet
};

static int __init meet_init(void)
{
	return pfq_register_functions(THIS_MODULE, &function, 1);
}

static void __exit meet_exit(void)
{
	pfq_unregister_functions(&function, 1);
}

module_init(meet_init);
module_exit(meet_exit);
MODULE_DESCRIPTION("A function for PFQ's tests");
MODULE_LICENSE("Dual MIT/GPL");
