/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Reading the clock costs a sixth of a packet's whole way, and reading the
 * cycle counter next to nothing. So the clock is read before and after a batch,
 * and cycle counts place the packets between. All of it happens on one CPU
 * within one poll, so the counter need be neither steady nor synchronised.
 */
#ifndef _PFQ_RX_STOPWATCH_H
#define _PFQ_RX_STOPWATCH_H

#include <linux/math64.h>
#include <linux/timekeeping.h>
#include <linux/timex.h>

struct pfq_stopwatch {
	u64 ns;		/* monotonic, so that setting the date cannot stretch a batch */
	u64 cycles;
};

static inline void pfq_stopwatch_start(struct pfq_stopwatch *watch)
{
	watch->ns = ktime_get_ns();
	watch->cycles = get_cycles();
}

/* Turns get_cycles() readings since the start into times since the epoch, and starts again. */
static inline void pfq_stopwatch_lap(struct pfq_stopwatch *watch, u64 *times, unsigned int count)
{
	const struct pfq_stopwatch start = *watch;
	u64 now, cycles, span, rate;
	unsigned int i;

	pfq_stopwatch_start(watch);
	now = ktime_mono_to_real(watch->ns);
	cycles = watch->cycles;
	span = cycles - start.cycles;
	rate = div64_u64(min_t(u64, watch->ns - start.ns, U32_MAX) << 32, span ?: 1);
	for (i = 0; i < count; i++)
		times[i] = now - (min(cycles - times[i], span) * rate >> 32);
}

#endif
