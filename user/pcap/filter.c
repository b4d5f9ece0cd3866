// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "filter.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "groups.h"
#include "lang/packet/bpf.h"
#include "lang/packet/hash.h"
#include "lib/filter.h"
#include "real.h"
#include "text.h"

void filter_update(struct handle *handle)
{
	const struct user_filter *filter = &handle->filter;

	handle->filtering = filter->kernel_lacks_filter || filter->stale_batches ||
			    filter->direction != PCAP_D_INOUT || !link_is_ethernet(&handle->link) ||
			    (handle->wishes.protocol && handle->wishes.protocol != ETH_P_ALL);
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

static const struct sock_filter *insns_of(const struct bpf_program *program)
{
	return (const struct sock_filter *)program->bf_insns;
}

static bool accepts(const struct user_filter *filter, const struct view *view)
{
	struct pfq_flat_owner owner = { view->bytes, view->arrival };
	struct pfq_bpf_cuts cuts = { 0 };
	struct pfq_desc desc;

	desc.frame = pfq_flat_frame(view->bytes, view->caplen, view->len);
	desc.frame.owner = &owner;
	return pfq_bpf_run(insns_of(&filter->program), filter->with_tag, &desc, 1, &cuts);
}

const u_char *filter_apply(struct handle *handle, const struct pfq_packet *packet)
{
	const struct user_filter *filter = &handle->filter;

	if (filter->direction == (packet->flags & PFQ_PACKET_OUTGOING ? PCAP_D_IN : PCAP_D_OUT) ||
	    !has_protocol(packet, handle->wishes.protocol))
		return NULL;

	struct view view = link_view(&handle->link, packet);

	if ((filter->kernel_lacks_filter || filter->stale_batches) && !accepts(filter, &view))
		return NULL;
	link_finish(&handle->link, &view);
	handle->header.caplen = min(view.caplen, handle->snaplen);
	handle->header.len = view.len;
	return view.bytes;
}

static bool keeps_whole_frame(const struct handle *handle, const struct bpf_insn *insn)
{
	return insn->code == (BPF_RET | BPF_K) && insn->k >= handle->snaplen;
}

/*
 * A filter returns this handle's snap length, which must not cut frames for other members. And many
 * applications always set one that accepts everything, which must not displace the group's.
 * Fails for one that the kernel cannot run: it loops, is very long, or reads what no record has.
 */
static bool translate(const struct handle *handle, struct user_filter *filter)
{
	struct bpf_insn *insns = filter->for_kernel.bf_insns;
	struct pfq_error ignored;
	bool possible = true;

	for (size_t i = 0; i < filter->program.bf_len; i++) {
		insns[i] = filter->program.bf_insns[i];
		if (keeps_whole_frame(handle, &insns[i]))
			insns[i].k = UINT32_MAX;
		possible &= link_translate(&handle->link, &insns[i]);
	}
	filter->for_kernel.bf_len = keeps_whole_frame(handle, insns) ? 0 : filter->program.bf_len;
	return possible &&
	       pfq_bpf_verify(insns_of(&filter->for_kernel), filter->program.bf_len, &ignored) == 0;
}

/* It accepts everything, but by its digest the kernel can tell whether two members are alike. */
static void make_stand_in(const struct handle *handle, struct user_filter *filter)
{
	uint64_t digest = 0;

	for (const struct bpf_insn *insn = filter->program.bf_insns;
	     insn < filter->program.bf_insns + filter->program.bf_len; insn++)
		if (!keeps_whole_frame(handle, insn))
			digest = pfq_scramble(digest + pfq_load64((const uint8_t *)insn));
	filter->for_kernel.bf_insns[0] = (struct bpf_insn)BPF_STMT(BPF_LD | BPF_IMM, digest);
	filter->for_kernel.bf_insns[1] = (struct bpf_insn)BPF_STMT(BPF_RET | BPF_K, UINT32_MAX);
	filter->for_kernel.bf_len = 2;
}

int filter_share(struct handle *handle)
{
	const struct user_filter *filter = &handle->filter;
	int result = 0;

	for (size_t i = 0; i < handle->nr_groups && !result; i++)
		if (handle->groups[i].created && handle->groups[i].group != handle->private_group)
			result = pfq_set_group_filter(
				handle->socket, handle->groups[i].group,
				insns_of(&filter->for_kernel),
				filter->kernel_lacks_filter ? 0 : filter->for_kernel.bf_len);
	return result;
}

/* libpcap checks the jumps, and the kernel's verifier each of the other instructions. */
static int check(const struct bpf_program *program)
{
	struct pfq_error error;

	if (program->bf_len > INT32_MAX || !bpf_validate(program->bf_insns, (int)program->bf_len))
		return pfq_fail(EINVAL, "the filter is not valid BPF");
	for (size_t i = 0; i < program->bf_len; i++) {
		struct bpf_insn alone[] = { program->bf_insns[i], BPF_STMT(BPF_RET | BPF_K, 0) };

		if (BPF_CLASS(alone->code) != BPF_JMP &&
		    pfq_bpf_verify(insns_of(&(struct bpf_program){ 2, alone }), 2, &error) < 0)
			return pfq_fail(EINVAL,
					"PFQ cannot run instruction %zu of the filter; compile it "
					"with pcap_compile() on this handle",
					i);
	}
	return 0;
}

static int prepare(const struct handle *handle, const struct bpf_program *program,
		   struct user_filter *filter)
{
	filter->program.bf_len = program->bf_len;
	filter->program.bf_insns = calloc(program->bf_len, sizeof(struct bpf_insn));
	filter->for_kernel.bf_insns = calloc(program->bf_len + 1, sizeof(struct bpf_insn));
	if (!filter->program.bf_insns || !filter->for_kernel.bf_insns)
		return pfq_fail(ENOMEM, "out of memory");
	memcpy(filter->program.bf_insns, program->bf_insns,
	       program->bf_len * sizeof(struct bpf_insn));
	filter->with_tag = !link_is_ethernet(&handle->link) ||
			   pfq_bpf_expects_tag(insns_of(program), program->bf_len);
	filter->kernel_lacks_filter = !translate(handle, filter);
	if (filter->kernel_lacks_filter)
		make_stand_in(handle, filter);
	return 0;
}

/* If the kernel refuses the filter, the old one stays. */
static int install(struct handle *handle, const struct bpf_program *program)
{
	struct user_filter fresh = { .stale_batches = 2, .direction = handle->filter.direction };
	const int result = prepare(handle, program, &fresh) ?:
				   pfq_set_filter(handle->socket, insns_of(&fresh.for_kernel),
						  fresh.for_kernel.bf_len);
	struct user_filter *spent = result < 0 ? &fresh : &handle->filter;

	pcap_freecode(&spent->program);
	pcap_freecode(&spent->for_kernel);
	if (result < 0)
		return result;
	handle->filter = fresh;
	filter_update(handle);
	return filter_share(handle) ?: groups_take_shares(handle);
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
	else if (check(program) == 0 && install(handle, program) == 0)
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
