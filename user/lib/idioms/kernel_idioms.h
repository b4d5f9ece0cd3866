/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the module's freestanding sources use of the kernel, for building them in user space. */
#ifndef PFQ_KERNEL_IDIOMS_H
#define PFQ_KERNEL_IDIOMS_H

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;
typedef __u64 atomic64_t;

#define U16_MAX 0xffffU
#define U32_MAX 0xffffffffU
#define U64_MAX 0xffffffffffffffffULL
#define BIT_ULL(n) (1ULL << (n))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define __maybe_unused __attribute__((unused))
#define __cold __attribute__((cold))
#define __percpu
#define __rcu
#define ALIGN(n, to) (((n) + (to)-1) / (to) * (to))
#define hweight64 __builtin_popcountll
#define cpu_to_be16 htobe16
#define cpu_to_be32 htobe32
#define be16_to_cpu be16toh
#define be32_to_cpu be32toh
#define be64_to_cpu be64toh

#define min_t(type, a, b) min((type)(a), (type)(b))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define READ_ONCE(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define WRITE_ONCE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define smp_load_acquire(address) __atomic_load_n(address, __ATOMIC_ACQUIRE)
#define smp_store_release(address, value) __atomic_store_n(address, value, __ATOMIC_RELEASE)
#define atomic64_fetch_add(value, address) __atomic_fetch_add(address, value, __ATOMIC_SEQ_CST)
#define atomic64_fetch_add_release(value, address) \
	__atomic_fetch_add(address, value, __ATOMIC_RELEASE)
#define data_race(expression) (expression)
#define rcu_dereference(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define rcu_access_pointer READ_ONCE
#define this_cpu_ptr(address) (address)
#define this_cpu_inc(place) __atomic_fetch_add(&(place), 1, __ATOMIC_RELAXED)
#define test_and_set_bit_lock(bit, word) \
	(__atomic_fetch_or(word, 1UL << (bit), __ATOMIC_ACQUIRE) & 1UL << (bit))
#define __clear_bit_unlock(bit, word) smp_store_release(word, READ_ONCE(*(word)) & ~(1UL << (bit)))
#define OPTIMIZER_HIDE_VAR(variable) __asm__("" : "+r"(variable))
#define cond_resched() ((void)0)
#define cpu_relax() ((void)0)
#define lockdep_assert_in_softirq() ((void)0)
#define __ffs64 __builtin_ctzll

/* A capture file brings its own times. */
#define ktime_get_real_ns() 0

struct hlist_node {
	struct hlist_node *next, **pprev;
};

static inline u32 ror32(u32 word, unsigned int by)
{
	return word >> by | word << (32 - by);
}

static inline u64 ror64(u64 word, unsigned int by)
{
	return word >> by | word << (64 - by);
}

#ifdef __cplusplus
extern "C++" {
#include <algorithm>
using std::max;
using std::min;
}
#else
#define noinline __attribute__((noinline))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#endif

#endif
