/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_COUNTER_H
#define _PFQ_COUNTER_H

#include <linux/cpumask.h>
#include <linux/percpu.h>

/* A counter is a per-CPU word that only its CPU writes, with bottom halves off. */
static inline void pfq_count(u64 *counter, u64 n)
{
	/* Readers see the word before or after. WRITE_ONCE() would make one instruction three. */
	data_race(*counter += n);
}

static inline u64 pfq_total(const u64 __percpu *counter)
{
	u64 total = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		total += READ_ONCE(*per_cpu_ptr(counter, cpu));
	return total;
}

#endif
