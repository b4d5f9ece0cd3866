// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* pfq-counter DEVICE: the least that a reader in C does to sum lengths, on the xdp path. */
#include <errno.h>
#include <pfq/pfq.h>
#include <time.h>

#include "../bench/peer.h"

static long long run_time_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int argc, char **argv)
{
	const char *sources[] = { argc == 2 ? argv[1] : "", NULL };
	const struct pfq_join_opts join = { .size = sizeof(join),
					    .sources = sources,
					    .ingress = PFQ_INGRESS_XDP };
	struct pfq_socket *socket = NULL;
	unsigned long packets = 0, bytes = 0;

	require(pfq_open(NULL, &socket) == 0 && pfq_join(socket, PFQ_GROUP_ANY, &join) >= 0,
		pfq_last_error());
	announce_ready();

	const long long start = run_time_ns();

	while (!stopping) {
		const struct pfq_packet *packet = NULL;
		struct pfq_batch batch;
		const int count = pfq_read(socket, &batch, -1);

		require(count >= 0 || count == -EINTR, pfq_last_error());
		for (; (packet = pfq_next(&batch)); packets++)
			bytes += packet->len;
	}
	printf("%lu, %lu, %lld\n", packets, bytes, run_time_ns() - start);
	pfq_close(socket);
	return 0;
}
