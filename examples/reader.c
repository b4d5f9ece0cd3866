// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Prints a line for each packet of a device: pfq-reader DEVICE COUNT [PROGRAM] */
#include <pfq/pfq.h>
#include <stdio.h>
#include <stdlib.h>

static int print_packets(struct pfq_socket *socket, long count)
{
	while (count > 0) {
		const struct pfq_packet *packet = NULL;
		struct pfq_batch batch;
		const int result = pfq_read(socket, &batch, -1);

		if (result < 0)
			return result;
		for (; count > 0 && (packet = pfq_next(&batch)); count--) {
			const uint8_t *frame = pfq_packet_data(packet);

			printf("%llu.%09llu  %u bytes  mark %u ", packet->time_ns / 1000000000,
			       packet->time_ns % 1000000000, packet->len, packet->mark);
			for (uint32_t i = 0; i < packet->caplen; i++)
				printf(" %02x", frame[i]);
			putchar('\n');
		}
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fprintf(stderr, "Usage: %s DEVICE COUNT [PROGRAM]\n", argv[0]);
		return 2;
	}

	const char *sources[] = { argv[1], NULL };
	const struct pfq_open_opts open = { .size = sizeof(open), .snaplen = 14 };
	const struct pfq_join_opts join = {
		.size = sizeof(join),
		.sources = sources,
		.program = argv[3],
		.flags = PFQ_JOIN_PROMISC,
	};
	struct pfq_socket *socket = NULL;
	const int failed = pfq_open(&open, &socket) < 0 ||
			   pfq_join(socket, PFQ_GROUP_ANY, &join) < 0 ||
			   print_packets(socket, strtol(argv[2], NULL, 10)) < 0;

	if (failed)
		fprintf(stderr, "%s\n", pfq_last_error());
	pfq_close(socket);
	return failed;
}
