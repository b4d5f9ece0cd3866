/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The receivers that PFQ is measured against. Each counts packets until SIGTERM. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static volatile sig_atomic_t stopping;

static void stop(int signal)
{
	stopping = signal;
}

static inline void require(int condition, const char *what)
{
	if (condition)
		return;
	perror(what);
	exit(1);
}

static inline void announce_ready(void)
{
	const struct sigaction action = { .sa_handler = stop };

	sigaction(SIGTERM, &action, NULL);
	fputs("capturing\n", stderr);
}

static inline void report(unsigned long packets, unsigned long bytes)
{
	printf("{\"packets\":%lu,\"bytes\":%lu}\n", packets, bytes);
}

#endif
