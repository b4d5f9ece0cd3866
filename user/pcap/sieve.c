// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "sieve.h"

#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <stdlib.h>
#include <string.h>

#include "real.h"
#include "text.h"

/* From <linux/filter.h>, which cannot be included beside libpcap's headers. */
#define ANCILLARY 0xfffff000U
#define ANCILLARY_PACKET_TYPE (ANCILLARY + 4)
#define ANCILLARY_IFINDEX (ANCILLARY + 8)

void sieve_update(struct handle *handle)
{
	const struct sieve *sieve = &handle->sieve;

	handle->sieving = sieve->kernel_lacks_filter || sieve->stale_batches ||
			  sieve->direction != PCAP_D_INOUT ||
			  (handle->wishes.protocol && handle->wishes.protocol != ETH_P_ALL);
}

static bool is_ancillary(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) == BPF_LD && BPF_MODE(insn->code) == BPF_ABS &&
	       (int32_t)insn->k < 0;
}

/* They come from "inbound", "outbound" and "ifindex". */
static void fill_in_ancillaries(struct sieve *sieve, const struct pfq_packet *packet)
{
	const uint32_t type = packet->flags & PFQ_PACKET_OUTGOING ? PACKET_OUTGOING : PACKET_HOST;

	for (size_t i = 0; i < sieve->filter.bf_len; i++) {
		const struct bpf_insn *insn = &sieve->filter.bf_insns[i];

		sieve->runnable[i] = *insn;
		if (is_ancillary(insn))
			sieve->runnable[i] = (struct bpf_insn)BPF_STMT(
				BPF_LD | BPF_IMM,
				insn->k == ANCILLARY_IFINDEX ? packet->ifindex : type);
	}
	sieve->ifindex = packet->ifindex;
	sieve->flags = packet->flags;
}

/* As on a packet socket: incoming frames only, and by what is inside their VLAN tags. */
static bool has_protocol(const struct pfq_packet *packet, int protocol)
{
	const uint8_t *frame = pfq_packet_data(packet);

	if (!protocol || protocol == ETH_P_ALL)
		return true;
	for (uint32_t at = 2 * ETH_ALEN; at + ETH_TLEN <= packet->caplen; at += 4) {
		const int type = frame[at] << 8 | frame[at + 1];

		if (type != ETH_P_8021Q && type != ETH_P_8021AD)
			return type == protocol && !(packet->flags & PFQ_PACKET_OUTGOING);
	}
	return false;
}

bool sieve_passes(struct handle *handle, const struct pfq_packet *packet)
{
	struct sieve *sieve = &handle->sieve;

	if (sieve->direction == (packet->flags & PFQ_PACKET_OUTGOING ? PCAP_D_IN : PCAP_D_OUT) ||
	    !has_protocol(packet, handle->wishes.protocol))
		return false;
	if (!sieve->kernel_lacks_filter && !sieve->stale_batches)
		return true;
	if (sieve->ifindex != packet->ifindex || sieve->flags != packet->flags)
		fill_in_ancillaries(sieve, packet);
	return bpf_filter(sieve->runnable, pfq_packet_data(packet), packet->len, packet->caplen) !=
	       0;
}

static bool keeps_whole_frame(const struct handle *handle, const struct bpf_insn *insn)
{
	return insn->code == (BPF_RET | BPF_K) &&
	       insn->k >= (uint32_t)real()->snapshot(handle->shape);
}

/*
 * Leaves in @runnable what the kernel is to have, and returns its length. A filter returns this
 * handle's snap length, which must not cut frames for other members. And many applications always
 * set one that accepts everything, which must not displace the group's.
 */
static size_t make_kernel_filter(struct handle *handle)
{
	struct sieve *sieve = &handle->sieve;

	sieve->ifindex = 0;
	for (size_t i = 0; i < sieve->filter.bf_len; i++) {
		sieve->runnable[i] = sieve->filter.bf_insns[i];
		if (keeps_whole_frame(handle, &sieve->runnable[i]))
			sieve->runnable[i].k = UINT32_MAX;
	}
	return sieve->filter.bf_len && keeps_whole_frame(handle, sieve->runnable) ?
		       0 :
		       sieve->filter.bf_len;
}

int sieve_share_filter(struct handle *handle)
{
	const size_t count = handle->sieve.kernel_lacks_filter ? 0 : make_kernel_filter(handle);
	int result = 0;

	for (size_t i = 0; i < handle->nr_groups && !result; i++)
		if (handle->groups[i].created && handle->groups[i].group != handle->private_group)
			result = pfq_set_group_filter(
				handle->socket, handle->groups[i].group,
				(const struct sock_filter *)handle->sieve.runnable, count);
	return result;
}

/* The kernel refuses ancillary loads, loops ("protochain") and very long filters. */
static int install(struct handle *handle)
{
	static const struct bpf_insn everything = BPF_STMT(BPF_RET | BPF_K, UINT32_MAX);
	struct sieve *sieve = &handle->sieve;
	const size_t count = make_kernel_filter(handle);
	int result =
		pfq_set_filter(handle->socket, (const struct sock_filter *)sieve->runnable, count);

	sieve->kernel_lacks_filter = result < 0;
	if (result == -EINVAL || result == -E2BIG)
		result = pfq_set_filter(handle->socket, (const struct sock_filter *)&everything, 1);
	sieve->stale_batches = 2;
	sieve_update(handle);
	return result ?: sieve_share_filter(handle);
}

static int take_filter(struct sieve *sieve, const struct bpf_program *program)
{
	if (program->bf_len > INT32_MAX || !bpf_validate(program->bf_insns, (int)program->bf_len))
		return pfq_fail(EINVAL, "the filter is not valid BPF");
	for (const struct bpf_insn *insn = program->bf_insns;
	     insn < program->bf_insns + program->bf_len; insn++)
		if (is_ancillary(insn) && insn->k != ANCILLARY_PACKET_TYPE &&
		    insn->k != ANCILLARY_IFINDEX)
			return pfq_fail(EINVAL, "the filter loads ancillary data that PFQ lacks; "
						"compile it with pcap_compile() on this handle");

	struct bpf_insn *both = calloc(2 * (size_t)program->bf_len, sizeof(*both));

	if (!both)
		return pfq_fail(ENOMEM, "out of memory");
	memcpy(both, program->bf_insns, program->bf_len * sizeof(*both));
	free(sieve->filter.bf_insns);
	sieve->filter = (struct bpf_program){ program->bf_len, both };
	sieve->runnable = both + program->bf_len;
	return 0;
}

int pcap_setfilter(pcap_t *pcap, struct bpf_program *program)
{
	struct handle *handle = handle_of(pcap);

	if (!handle)
		return real()->setfilter(pcap, program);
	if (!handle->socket)
		return handle_not_activated(handle);
	if (!program)
		pfq_fail(EINVAL, "no filter was given");
	else if (take_filter(&handle->sieve, program) == 0 && install(handle) == 0)
		return 0;
	return handle_report(handle);
}

int pcap_setdirection(pcap_t *pcap, pcap_direction_t direction)
{
	struct handle *handle = handle_of(pcap);

	if (!handle)
		return real()->setdirection(pcap, direction);
	if (!handle->socket)
		return handle_not_activated(handle);
	if (direction != PCAP_D_IN && direction != PCAP_D_OUT && direction != PCAP_D_INOUT) {
		pfq_fail(EINVAL, "there is no direction %d", (int)direction);
		return handle_report(handle);
	}
	handle->sieve.direction = direction;
	sieve_update(handle);
	return 0;
}
