// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A pcap filter expression, as a datum. */
#include "../filter.h"
#include "data.h"

/* libpcap's optimiser takes more than linear time. */
#define MAX_EXPRESSION 8192
#define MAX_TOTAL (8 * MAX_EXPRESSION)

/* Returns the number of instructions, which are copied only if they fit; or -1 and a cause. */
static int compile(const char *expression, struct bpf_insn *insns, char cause[PCAP_ERRBUF_SIZE])
{
	pcap_t *handle = pcap_open_dead(DLT_EN10MB, UINT16_MAX);
	struct bpf_program program;
	int count = -1;

	if (handle &&
	    pfq_filter_compile(handle, &program, expression, 1, PCAP_NETMASK_UNKNOWN) == 0) {
		count = (int)program.bf_len;
		if (count <= PFQ_MAX_FILTER_INSNS)
			memcpy(insns, program.bf_insns, program.bf_len * sizeof(*insns));
		pcap_freecode(&program);
	}
	snprintf(cause, PCAP_ERRBUF_SIZE, "%s", handle ? pcap_geterr(handle) : "out of memory");
	if (handle)
		pcap_close(handle);
	return count;
}

void pfq_convert_expression(struct pfq_data *data, const struct pfq_node *text)
{
	const size_t len = strnlen(text->string, MAX_EXPRESSION + 1);
	struct bpf_insn insns[PFQ_MAX_FILTER_INSNS];
	char cause[PCAP_ERRBUF_SIZE];

	data->expression_bytes += len;
	if (len > MAX_EXPRESSION || data->expression_bytes > MAX_TOTAL)
		pfq_reject(data->compiler, text->token,
			   "the limit is %d bytes for one pcap filter and %d for all; 'nets' takes "
			   "long lists of networks",
			   MAX_EXPRESSION, MAX_TOTAL);

	const int count = compile(text->string, insns, cause);

	if (count < 0)
		pfq_reject(data->compiler, text->token, "this pcap filter does not compile: %s",
			   cause);
	data->bpf_insns += count;
	if (count > PFQ_MAX_FILTER_INSNS || data->bpf_insns > PFQ_MAX_BPF_INSNS)
		pfq_reject(data->compiler, text->token,
			   "the limit is %d instructions for one pcap filter and %d for all",
			   PFQ_MAX_FILTER_INSNS, PFQ_MAX_BPF_INSNS);
	for (int i = 0; i < count; i++)
		if (insns[i].code == (BPF_JMP | BPF_JA) && insns[i].k >= (bpf_u_int32)count)
			pfq_reject(data->compiler, text->token,
				   "this pcap filter loops, as 'protochain' does; use is_l4_proto");
	memcpy(pfq_data_new(data, text, count * sizeof(*insns)), insns, count * sizeof(*insns));
}
