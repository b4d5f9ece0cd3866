// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "filter.h"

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

void filter_update(struct handle *handle)
{
	const struct user_filter *filter = &handle->filter;

	handle->filtering = filter->kernel_lacks_filter || filter->stale_batches ||
			    filter->direction != PCAP_D_INOUT ||
			    (handle->wishes.protocol && handle->wishes.protocol != ETH_P_ALL);
}

static bool is_ancillary(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) == BPF_LD && BPF_MODE(insn->code) == BPF_ABS &&
	       (int32_t)insn->k < 0;
}

/* They come from "inbound", "outbound" and "ifindex". */
static void fill_in_ancillaries(struct user_filter *filter, const struct pfq_packet *packet)
{
	const uint32_t type = packet->flags & PFQ_PACKET_OUTGOING ? PACKET_OUTGOING : PACKET_HOST;

	for (size_t i = 0; i < filter->program.bf_len; i++) {
		const struct bpf_insn *insn = &filter->program.bf_insns[i];

		filter->runnable[i] = *insn;
		if (is_ancillary(insn))
			filter->runnable[i] = (struct bpf_insn)BPF_STMT(
				BPF_LD | BPF_IMM,
				insn->k == ANCILLARY_IFINDEX ? packet->ifindex : type);
	}
	filter->ifindex = packet->ifindex;
	filter->flags = packet->flags;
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

bool filter_passes(struct handle *handle, const struct pfq_packet *packet)
{
	struct user_filter *filter = &handle->filter;

	if (filter->direction == (packet->flags & PFQ_PACKET_OUTGOING ? PCAP_D_IN : PCAP_D_OUT) ||
	    !has_protocol(packet, handle->wishes.protocol))
		return false;
	if (!filter->kernel_lacks_filter && !filter->stale_batches)
		return true;
	if (filter->ifindex != packet->ifindex || filter->flags != packet->flags)
		fill_in_ancillaries(filter, packet);
	return bpf_filter(filter->runnable, pfq_packet_data(packet), packet->len, packet->caplen) !=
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
	struct user_filter *filter = &handle->filter;

	filter->ifindex = 0;
	for (size_t i = 0; i < filter->program.bf_len; i++) {
		filter->runnable[i] = filter->program.bf_insns[i];
		if (keeps_whole_frame(handle, &filter->runnable[i]))
			filter->runnable[i].k = UINT32_MAX;
	}
	return filter->program.bf_len && keeps_whole_frame(handle, filter->runnable) ?
		       0 :
		       filter->program.bf_len;
}

int filter_share(struct handle *handle)
{
	const size_t count = handle->filter.kernel_lacks_filter ? 0 : make_kernel_filter(handle);
	int result = 0;

	for (size_t i = 0; i < handle->nr_groups && !result; i++)
		if (handle->groups[i].created && handle->groups[i].group != handle->private_group)
			result = pfq_set_group_filter(
				handle->socket, handle->groups[i].group,
				(const struct sock_filter *)handle->filter.runnable, count);
	return result;
}

/* The kernel refuses ancillary loads, loops ("protochain") and very long filters. */
static int install(struct handle *handle)
{
	static const struct bpf_insn everything = BPF_STMT(BPF_RET | BPF_K, UINT32_MAX);
	struct user_filter *filter = &handle->filter;
	const size_t count = make_kernel_filter(handle);
	int result =
		pfq_set_filter(handle->socket, (const struct sock_filter *)filter->runnable, count);

	filter->kernel_lacks_filter = result < 0;
	if (result == -EINVAL || result == -E2BIG)
		result = pfq_set_filter(handle->socket, (const struct sock_filter *)&everything, 1);
	filter->stale_batches = 2;
	filter_update(handle);
	return result ?: filter_share(handle);
}

static int take_filter(struct user_filter *filter, const struct bpf_program *program)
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
	free(filter->program.bf_insns);
	filter->program = (struct bpf_program){ program->bf_len, both };
	filter->runnable = both + program->bf_len;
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
	else if (take_filter(&handle->filter, program) == 0 && install(handle) == 0)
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
	handle->filter.direction = direction;
	filter_update(handle);
	return 0;
}
