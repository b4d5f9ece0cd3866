// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The module's and the library's own sources for the receive queue, for ThreadSanitizer. */
#include <pthread.h>
#include <stdlib.h>

#include "base/ring.h"
#include "swap.h"

#define WRITERS 2
#define RECORDS 20000
#define BATCH 7

static u64 memory[(PFQ_RX_DATA + 1024) / sizeof(u64)];

/* A record is one word here. The halves are small, so that they often overflow. */
static void *write_records(void *argument)
{
	struct pfq_ring *ring = argument;

	for (u64 left = RECORDS; left; sched_yield()) {
		const u64 size = min(left, BATCH) * sizeof(u64);
		struct pfq_claim claim;

		if (!pfq_ring_claim(ring, size, &claim))
			continue;

		const u64 count = min(size, claim.room) / sizeof(u64);

		for (u64 i = 0; i < count; i++)
			((u64 *)claim.start)[i] = left--;
		pfq_ring_commit(ring, &claim, count * sizeof(u64), count);
	}
	return NULL;
}

int main(void)
{
	pthread_t writers[WRITERS];
	struct pfq_ring ring;
	u64 records = 0, sum = 0;

	pfq_ring_init(&ring, memory, sizeof(memory));
	for (int i = 0; i < WRITERS; i++)
		pthread_create(&writers[i], NULL, write_records, &ring);
	for (; records < (u64)WRITERS * RECORDS; sched_yield()) {
		struct pfq_batch batch = { NULL, NULL };

		records += (u64)pfq_swap(ring.control, sizeof(memory), &batch);
		for (; batch.next < batch.end; batch.next += sizeof(u64))
			sum += *(const u64 *)batch.next;
	}
	for (int i = 0; i < WRITERS; i++)
		pthread_join(writers[i], NULL);
	return sum == (u64)WRITERS * RECORDS * (RECORDS + 1) / 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
