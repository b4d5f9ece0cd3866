// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * libpcap compiles an expression in one way for a live handle and in another for a dead one, and a
 * live handle takes a packet socket. So the words that differ are spelt out here as ancillary
 * loads.
 *
 * `vlan` needs more. On a live handle its first use asks for the tag that Linux has taken out of
 * the frame. Only if there is none does it look in the frame, and move what follows by four bytes.
 * A filter with that word therefore has three parts:
 *
 *   tagged     the expression with an ancillary load in place of the word, if there is such a tag;
 *   untagged   else the same, except that the load is a jump to
 *   in frame   the expression as it is for a file.
 */
#include "filter.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lang/packet/bpf.h"

#define LONG_PART (PFQ_MAX_FILTER_INSNS / 4)
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-\\"

struct job {
	pcap_t *dead;
	const char *expression;
	int optimise;
	bpf_u_int32 mask;
};

static int out_of_memory(const struct job *job)
{
	snprintf(pcap_geterr(job->dead), PCAP_ERRBUF_SIZE, "out of memory");
	return PCAP_ERROR;
}

static bool is_word(const char *at, const char *word)
{
	return strspn(at, WORD_LETTERS) == strlen(word) && strncmp(at, word, strlen(word)) == 0;
}

static const char *next_word(const char *at)
{
	at += strspn(at, WORD_LETTERS);
	return at + strcspn(at, WORD_LETTERS);
}

static const char *find_word(const char *at, const char *word)
{
	while (*at && !is_word(at, word))
		at = next_word(at);
	return at;
}

static const char *find_either(const char *at, const char *one, const char *other)
{
	return min(find_word(at, one), find_word(at, other));
}

/* After a tunnel's name, `vlan` means a tag inside the tunnel. */
static const char *find_outer_vlan(const char *text)
{
	const char *vlan = find_word(text, "vlan");

	return vlan < find_either(text, "geneve", "vxlan") ? vlan : NULL;
}

/* After `pppoes` the optimiser would add that header's length to an ancillary load's offset. */
static bool can_optimise(const char *text)
{
	const char *rest = find_word(text, "pppoes");

	return !*find_either(rest, "inbound", "outbound") && !*find_either(rest, "ifindex", "vlan");
}

/* A number that follows the word is left to complete the comparison. */
static void spell_word(FILE *out, const char *at, bool is_outer_vlan)
{
	const size_t len = strspn(at, WORD_LETTERS);
	const char next = at[len + strspn(at + len, " \t\r\n")];

	if (is_outer_vlan)
		fprintf(out, "link[%u:2] %s", PFQ_AD_OFF + PFQ_AD_VLAN_TAG,
			isdigit((unsigned char)next) || next == '(' ? "& 0xfff = " : "!= 0x10000");
	else if (is_word(at, "inbound") || is_word(at, "outbound"))
		fprintf(out, "link[%u:2] %s 4", PFQ_AD_OFF + PFQ_AD_PKTTYPE,
			*at == 'i' ? "!=" : "=");
	else if (is_word(at, "ifindex"))
		fprintf(out, "link[%u:4] = ", PFQ_AD_OFF + PFQ_AD_IFINDEX);
	else
		fwrite(at, 1, len, out);
	fwrite(at + len, 1, (size_t)(next_word(at) - at) - len, out);
}

/* Unoptimised, link[K] is a load of K and, a little later, an indexed load. */
static void make_loads_absolute(const struct bpf_program *program)
{
	bpf_u_int32 ancillary = 0;

	for (struct bpf_insn *insn = program->bf_insns; insn < program->bf_insns + program->bf_len;
	     insn++) {
		if (insn->code == (BPF_LD | BPF_IMM)) {
			ancillary = insn->k - PFQ_AD_OFF <= PFQ_AD_VLAN_TAG ? insn->k : 0;
		} else if (BPF_CLASS(insn->code) == BPF_LD && BPF_MODE(insn->code) == BPF_IND &&
			   ancillary) {
			*insn = (struct bpf_insn)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ancillary);
			ancillary = 0;
		} else if (BPF_CLASS(insn->code) == BPF_JMP) {
			ancillary = 0;
		}
	}
}

/* @vlan is the use of that word which is to be spelt out, or null. */
static int compile(const struct job *job, const char *vlan, struct bpf_program *program)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return out_of_memory(job);
	for (const char *at = job->expression; *at; at = next_word(at))
		spell_word(out, at, at == vlan);

	const int status = fclose(out) == 0 ? pcap_compile(job->dead, program, text, job->optimise,
							   job->mask) :
					      out_of_memory(job);

	free(text);
	if (status == 0)
		make_loads_absolute(program);
	return status;
}

/* The optimiser refuses what can match nothing, as one part of `ip and vlan` cannot. */
static int compile_part(struct job job, const char *vlan, struct bpf_program *program)
{
	if (compile(&job, vlan, program) == 0)
		return 0;
	job.optimise = 0;
	return compile(&job, vlan, program);
}

static int append(const struct job *job, struct bpf_program *program, const struct bpf_insn *insns,
		  u_int count)
{
	struct bpf_insn *all =
		reallocarray(program->bf_insns, program->bf_len + count, sizeof(*all));

	if (!all)
		return out_of_memory(job);
	memcpy(all + program->bf_len, insns, count * sizeof(*all));
	*program = (struct bpf_program){ program->bf_len + count, all };
	return 0;
}

static int join_parts(const struct job *job, const struct bpf_program *tagged,
		      const struct bpf_program *untagged, const struct bpf_program *in_frame,
		      struct bpf_program *whole)
{
	const struct bpf_insn choice[] = {
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, PFQ_AD_OFF + PFQ_AD_VLAN_TAG_PRESENT),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
		BPF_STMT(BPF_JMP | BPF_JA, tagged->bf_len),
	};
	int status = append(job, whole, choice, ARRAY_SIZE(choice));

	status = status ?: append(job, whole, tagged->bf_insns, tagged->bf_len);
	status = status ?: append(job, whole, untagged->bf_insns, untagged->bf_len);
	for (u_int left = 0; status == 0 && left < untagged->bf_len; left++) {
		struct bpf_insn *insn = &whole->bf_insns[whole->bf_len - 1 - left];

		if (BPF_CLASS(insn->code) == BPF_LD && BPF_MODE(insn->code) == BPF_ABS &&
		    insn->k == PFQ_AD_OFF + PFQ_AD_VLAN_TAG)
			*insn = (struct bpf_insn)BPF_STMT(BPF_JMP | BPF_JA, left);
	}
	return status ?: append(job, whole, in_frame->bf_insns, in_frame->bf_len);
}

/* The optimiser may move or drop the load that is to be a jump, so only a long part gets it. */
static int compile_with_vlan(const struct job *job, const char *vlan, struct bpf_program *whole)
{
	const struct job literal = { job->dead, job->expression, 0, job->mask };
	struct bpf_program tagged = { 0 }, untagged = { 0 }, in_frame = { 0 };
	int status = compile_part(*job, NULL, &in_frame);

	status = status ?: compile_part(*job, vlan, &tagged);
	status = status ?: compile(&literal, vlan, &untagged);
	status = status ?:
			  join_parts(job, &tagged, untagged.bf_len > LONG_PART ? &tagged : &untagged,
				     &in_frame, whole);
	pcap_freecode(&tagged);
	pcap_freecode(&untagged);
	pcap_freecode(&in_frame);
	return status;
}

/* An ancillary load tells the module that a test for 0x8100 is not one for a file. */
static int finish_plain(const struct job *job, const struct bpf_program *plain,
			struct bpf_program *whole)
{
	const struct bpf_insn mark =
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, PFQ_AD_OFF + PFQ_AD_VLAN_TAG_PRESENT);

	if (pfq_bpf_expects_tag((const struct sock_filter *)plain->bf_insns, plain->bf_len) &&
	    append(job, whole, &mark, 1) != 0)
		return PCAP_ERROR;
	return append(job, whole, plain->bf_insns, plain->bf_len);
}

int pfq_filter_compile(pcap_t *dead, struct bpf_program *program, const char *expression,
		       int optimise, bpf_u_int32 mask)
{
	const struct job job = { dead, expression ?: "", optimise && can_optimise(expression ?: ""),
				 mask };
	const char *vlan = find_outer_vlan(job.expression);
	struct bpf_program plain = { 0 }, whole = { 0 };
	int status = vlan ? compile_with_vlan(&job, vlan, &whole) : compile(&job, NULL, &plain);

	if (status == 0 && !vlan)
		status = finish_plain(&job, &plain, &whole);
	pcap_freecode(&plain);
	if (status == 0)
		*program = whole;
	else
		pcap_freecode(&whole);
	return status;
}
