/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * All that the freestanding sources take from their surroundings. Those files are built into the
 * module and into user space, where kernel_idioms.h stands in for the kernel's headers.
 */
#ifndef _PFQ_COMPAT_FREESTANDING_H
#define _PFQ_COMPAT_FREESTANDING_H

#ifdef __KERNEL__
#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/ktime.h>
#include <linux/lockdep.h>
#include <linux/percpu.h>
#include <linux/processor.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/string.h>

#ifndef lockdep_assert_in_softirq
#define lockdep_assert_in_softirq() WARN_ON_ONCE(IS_ENABLED(CONFIG_PROVE_LOCKING) && !in_softirq())
#endif
#else
#include <kernel_idioms.h>
#endif

#include <linux/pfq.h>

struct pfq_error {
	char text[PFQ_MESSAGE_SIZE];
};

/* Records why a request is refused, and evaluates to @code. */
#define pfq_refuse(err, code, ...) (snprintf((err)->text, PFQ_MESSAGE_SIZE, __VA_ARGS__), (code))

/* A counter is a per-CPU word that only its CPU writes, with bottom halves off. */
static inline void pfq_count(u64 *counter, u64 n)
{
	/* Readers see the word before or after. WRITE_ONCE() would make one instruction three. */
	data_race(*counter += n);
}

/* As __ffs64(), whose narrow result every loop over a mask would have to widen again. */
static inline size_t pfq_ffs(u64 mask)
{
#ifdef __x86_64__
	__asm__("rep; bsf %1, %0" : "=r"(mask) : "r"(mask) : "cc");
	return mask;
#else
	return __ffs64(mask);
#endif
}

/*
 * For long copies. On x86 CPUs without FSRM, memcpy() is a loop of 8-byte moves, although their
 * string instruction moves whole cache lines. A sanitiser cannot see what that does.
 */
static inline void pfq_memcpy(void *to, const void *from, size_t len)
{
#if defined(__KERNEL__) && defined(CONFIG_X86_64) && !defined(CONFIG_KASAN) && \
	!defined(CONFIG_KMSAN)
	if (cpu_feature_enabled(X86_FEATURE_REP_GOOD) && !cpu_feature_enabled(X86_FEATURE_FSRM) &&
	    len >= 8) {
		size_t words = len / 8;

		__builtin_memcpy(to + len - 8, from + len - 8, 8);
		asm volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(words) : : "memory");
		return;
	}
#endif
	memcpy(to, from, len);
}

#ifdef __KERNEL__
static inline u64 pfq_total(const u64 __percpu *counter)
{
	u64 total = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		total += READ_ONCE(*per_cpu_ptr(counter, cpu));
	return total;
}
#endif

#endif
