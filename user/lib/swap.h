/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The reader's side of the queue protocol in <linux/pfq.h>. */
#ifndef PFQ_SWAP_H
#define PFQ_SWAP_H

#include <pfq/pfq.h>
#include <sched.h>

static inline void pfq_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

/* Writers finish in microseconds, unless a hypervisor has taken their CPU away. */
static inline uint64_t pfq_await_writers(const struct pfq_rx_half *half, uint64_t fill)
{
	for (unsigned int spins = 1;; spins++) {
		const uint64_t done = __atomic_load_n(&half->done, __ATOMIC_ACQUIRE);

		if ((done & PFQ_RX_FILL_MASK) == fill)
			return done >> PFQ_RX_COUNT_SHIFT;
		if (spins % 1024)
			pfq_relax();
		else
			sched_yield();
	}
}

/*
 * Trades the reader's half for the kernel's, if that has packets, and returns how many. All
 * state is in the shared memory, so a child process can take over from its parent.
 */
static inline int pfq_swap(struct pfq_rx_control *rx, size_t size, struct pfq_batch *batch)
{
	const size_t half_size = (size - PFQ_RX_DATA) / 2;
	uint64_t head = __atomic_load_n(&rx->head, __ATOMIC_RELAXED);
	const uint64_t taken = head >> PFQ_RX_HALF_SHIFT;
	const uint64_t given = taken ^ 1;

	if (!(head & PFQ_RX_FILL_MASK))
		return 0;
	__atomic_store_n(&rx->half[given].done, 0, __ATOMIC_RELAXED);
	head = __atomic_exchange_n(&rx->head, given << PFQ_RX_HALF_SHIFT, __ATOMIC_RELEASE);

	const uint64_t fill = head & PFQ_RX_FILL_MASK;
	const uint64_t count = pfq_await_writers(&rx->half[taken], fill);

	batch->next = (const uint8_t *)rx + PFQ_RX_DATA + taken * half_size;
	batch->end = batch->next +
		     (fill <= half_size ? fill :
					  __atomic_load_n(&rx->half[taken].end, __ATOMIC_RELAXED));
	return (int)count;
}

#endif
