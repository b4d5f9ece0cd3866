// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * xdp-counter drop|copy DEVICE [QUEUES]: native XDP that drops every frame, or that hands each to
 * its queue's AF_XDP socket in copy mode. The programs are the shortest that do so.
 */
#include <bpf/bpf.h>
#include <linux/if_link.h>
#include <net/if.h>
#include <poll.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xdp/xsk.h>

#include "peer.h"

#define FRAMES 8192U
#define FRAME_SIZE 2048UL
#define MAX_QUEUES 256

struct reader {
	pthread_t thread;
	int socket;
	struct xsk_ring_cons rx, completions;
	struct xsk_ring_prod fill;
	unsigned long packets, bytes;
} __attribute__((aligned(64)));

/* It stays attached for as long as this process lives. */
static void attach(const char *device, const struct bpf_insn *insns, size_t count)
{
	const int program =
		bpf_prog_load(BPF_PROG_TYPE_XDP, "bench", "Dual MIT/GPL", insns, count, NULL);
	LIBBPF_OPTS(bpf_link_create_opts, native, .flags = XDP_FLAGS_DRV_MODE);

	require(program >= 0, "loading the XDP program");
	require(bpf_link_create(program, (int)if_nametoindex(device), BPF_XDP, &native) >= 0,
		device);
}

static void drop(const char *device)
{
	const struct bpf_insn insns[] = {
		{ .code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_0, .imm = XDP_DROP },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	attach(device, insns, sizeof(insns) / sizeof(*insns));
	announce_ready();
	while (!stopping)
		pause();
}

static void redirect_to(const char *device, const struct reader *readers, unsigned int queues)
{
	const int map = bpf_map_create(BPF_MAP_TYPE_XSKMAP, "bench", sizeof(int), sizeof(int),
				       queues, NULL);
	const struct bpf_insn insns[] = {
		{ BPF_LDX | BPF_MEM | BPF_W, BPF_REG_2, BPF_REG_1,
		  offsetof(struct xdp_md, rx_queue_index), 0 },
		{ BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, map },
		{ 0 },
		{ .code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_3, .imm = XDP_PASS },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_redirect_map },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	for (unsigned int queue = 0; queue < queues; queue++)
		require(bpf_map_update_elem(map, &queue, &readers[queue].socket, 0) == 0,
			"filling the socket map");
	attach(device, insns, sizeof(insns) / sizeof(*insns));
}

static void *read_until_stopped(void *argument)
{
	struct reader *reader = argument;
	struct xsk_ring_cons *rx = &reader->rx;
	struct xsk_ring_prod *fill = &reader->fill;
	struct pollfd descriptor = { .fd = reader->socket, .events = POLLIN };
	unsigned long bytes = 0;

	while (!stopping && poll(&descriptor, 1, -1) > 0) {
		__u32 from = 0;
		__u32 to = 0;
		const __u32 count = xsk_ring_cons__peek(rx, FRAMES, &from);

		xsk_ring_prod__reserve(fill, count, &to);
		for (__u32 i = 0; i < count; i++) {
			const struct xdp_desc *frame = xsk_ring_cons__rx_desc(rx, from + i);

			bytes += frame->len;
			*xsk_ring_prod__fill_addr(fill, to + i) = frame->addr;
		}
		xsk_ring_prod__submit(fill, count);
		xsk_ring_cons__release(rx, count);
		reader->packets += count;
		reader->bytes = bytes;
	}
	return NULL;
}

static void open_socket(struct reader *reader, const char *device, unsigned int queue)
{
	const struct xsk_umem_config memory_config = { FRAMES, 64, FRAME_SIZE, 0, 0 };
	const struct xsk_socket_config socket_config = {
		.rx_size = FRAMES,
		.libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD,
		.bind_flags = XDP_COPY,
	};
	void *area = mmap(NULL, FRAMES * FRAME_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct xsk_umem *memory = NULL;
	struct xsk_socket *socket = NULL;
	__u32 at = 0;

	require(!xsk_umem__create(&memory, area, FRAMES * FRAME_SIZE, &reader->fill,
				  &reader->completions, &memory_config),
		"registering the frames");
	require(!xsk_socket__create(&socket, device, queue, memory, &reader->rx, NULL,
				    &socket_config),
		device);
	xsk_ring_prod__reserve(&reader->fill, FRAMES, &at);
	for (__u32 i = 0; i < FRAMES; i++)
		*xsk_ring_prod__fill_addr(&reader->fill, at + i) = i * FRAME_SIZE;
	xsk_ring_prod__submit(&reader->fill, FRAMES);
	reader->socket = xsk_socket__fd(socket);
}

/* Each queue has a thread. The main one, which gets the signal, reads the first. */
static void copy(const char *device, unsigned int queues)
{
	static struct reader readers[MAX_QUEUES];

	for (unsigned int i = 0; i < queues; i++)
		open_socket(&readers[i], device, i);
	redirect_to(device, readers, queues);
	for (unsigned int i = 1; i < queues; i++)
		require(!pthread_create(&readers[i].thread, NULL, read_until_stopped, &readers[i]),
			"starting a thread");
	announce_ready();
	read_until_stopped(readers);
	for (unsigned int i = 1; i < queues; i++) {
		pthread_cancel(readers[i].thread);
		pthread_join(readers[i].thread, NULL);
		readers->packets += readers[i].packets;
		readers->bytes += readers[i].bytes;
	}
	report(readers->packets, readers->bytes);
}

int main(int argc, char **argv)
{
	const unsigned long queues = argc == 4 ? strtoul(argv[3], NULL, 10) : 1;

	if (argc < 3 || argc > 4 || queues < 1 || queues > MAX_QUEUES)
		return 2;
	if (strcmp(argv[1], "drop") == 0)
		drop(argv[2]);
	else
		copy(argv[2], (unsigned int)queues);
	return 0;
}
