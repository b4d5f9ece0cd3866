// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The verifier takes nothing on trust from the compiler. What passes here has
 * only known instructions, arguments within their types and forward jumps, and
 * the interpreter checks none of that again.
 */
#include "lang/verify.h"

#include <linux/filter.h>

#include "lang/ops/machine.h"
#include "lang/packet/bpf.h"

static int verify_layout(const struct pfq_code *code, size_t size, struct pfq_error *err)
{
	unsigned int i;

	if (size < sizeof(*code))
		return pfq_refuse(err, -EINVAL, "the program is shorter than its header");
	for (i = 0; i < ARRAY_SIZE(code->reserved); i++)
		if (code->reserved[i])
			return pfq_refuse(err, -EINVAL,
					  "the program's header has a field that this module does not know; update the module");
	if (!code->nr_insns || code->nr_insns > PFQ_MAX_INSNS)
		return pfq_refuse(err, -E2BIG, "the program has %u instructions; it needs 1 to %u",
				  code->nr_insns, PFQ_MAX_INSNS);
	if (code->data_len > PFQ_MAX_DATA || code->text_len > PFQ_MAX_TEXT)
		return pfq_refuse(err, -E2BIG,
				  "the program has over %u bytes of data or over %u of text",
				  PFQ_MAX_DATA, PFQ_MAX_TEXT);
	if (code->data_len % 8 || size != sizeof(*code) + code->nr_insns * sizeof(struct pfq_insn) +
					  code->data_len + code->text_len)
		return pfq_refuse(err, -EINVAL, "the program's parts do not add up to its size");
	return 0;
}

static bool jump_is_valid(const struct pfq_verified *program, u32 from, u32 to)
{
	return to >= PFQ_EXIT_PASS || (to > from && to < program->nr_insns);
}

static bool text_is_valid(const u8 *text, u32 len)
{
	u32 i;

	for (i = 0; i < len - 1; i++)
		if (text[i] < ' ' || text[i] == 0x7f)
			return false;
	return !text[i];
}

static bool network_is_valid(const struct pfq_network *network)
{
	return (network->bits == 32 || network->bits == 128) && network->prefix <= network->bits;
}

/* The total bounds the work for one packet, and also the work of verifying. */
static bool filter_is_valid(struct pfq_verified *program, const struct sock_filter *insns, u32 len,
			    struct pfq_error *err)
{
	program->bpf_insns += len / sizeof(*insns);
	return program->bpf_insns <= PFQ_MAX_BPF_INSNS && !(len % sizeof(*insns)) &&
	       !pfq_bpf_verify(insns, len / sizeof(*insns), err);
}

static bool import_is_valid(struct pfq_verified *program, const struct pfq_import *import)
{
	if (import->name[sizeof(import->name) - 1] || import->index >= PFQ_MAX_IMPORTS ||
	    !pfq_import_types_are_valid(import->result, import->arg))
		return false;
	if (!program->imports[import->index])
		program->imports[import->index] = import;
	return program->imports[import->index] == import;
}

static bool destination_is_valid(struct pfq_verified *program, const struct pfq_destination *to)
{
	if (to->device[sizeof(to->device) - 1] || to->index >= PFQ_MAX_DESTINATIONS || to->reserved)
		return false;
	if (!program->destinations[to->index])
		program->destinations[to->index] = to;
	if (to->index >= program->forwards)
		program->forwards = to->index + 1;
	return program->destinations[to->index] == to;
}

static bool name_is_valid(const char *name, size_t size)
{
	size_t len = strnlen(name, size), i;

	for (i = len; i < size; i++)
		if (name[i])
			return false;
	return len && len < size && strspn(name, PFQ_MAP_LETTERS ".") == len;
}

static bool keys_are_valid(u32 keys)
{
	return (keys & ~PFQ_KEY_SYMMETRIC) <= pfq_types[PFQ_T_KEYS].max &&
	       !(keys & PFQ_KEY_SYMMETRIC && pfq_keys_one_sided(keys));
}

/* The kind decides what each entry has beside its value, so no other code may meet it. */
static bool kind_suits(enum pfq_type type, u16 kind)
{
	switch (type) {
	case PFQ_T_DISTINCT:
		return kind == PFQ_MAP_KIND_DISTINCT;
	case PFQ_T_HELLO_MAP:
		return kind == PFQ_MAP_KIND_HELLO;
	default:
		return kind == PFQ_MAP_KIND_FLOW ||
		       (kind == PFQ_MAP_KIND_WINDOW && type == PFQ_T_MAP);
	}
}

static bool map_is_valid(struct pfq_verified *program, enum pfq_type type,
			 const struct pfq_map_spec *spec)
{
	if (!name_is_valid(spec->name, sizeof(spec->name)) || spec->index >= PFQ_MAX_MAPS ||
	    !spec->capacity || spec->capacity > PFQ_MAX_MAP_CAPACITY ||
	    spec->idle_ms > PFQ_MAX_MAP_IDLE_MS || !kind_suits(type, spec->kind) ||
	    (spec->kind != PFQ_MAP_KIND_FLOW && !spec->idle_ms) ||
	    (spec->kind != PFQ_MAP_KIND_DISTINCT && spec->counted) ||
	    !keys_are_valid(spec->keys) || !keys_are_valid(spec->counted))
		return false;
	if (!program->specs[spec->index])
		program->specs[spec->index] = spec;
	if (spec->index >= program->nr_maps)
		program->nr_maps = spec->index + 1;
	return program->specs[spec->index] == spec;
}

static bool set_is_valid(struct pfq_verified *program, enum pfq_set_kind kind,
			 const struct pfq_set_spec *spec)
{
	if (!name_is_valid(spec->name, sizeof(spec->name)) || spec->index >= PFQ_MAX_SETS ||
	    spec->kind != kind || spec->path[sizeof(spec->path) - 1])
		return false;
	if (!program->set_specs[spec->index])
		program->set_specs[spec->index] = spec;
	if (spec->index >= program->nr_sets)
		program->nr_sets = spec->index + 1;
	return program->set_specs[spec->index] == spec;
}

static bool datum_is_valid(struct pfq_verified *program, enum pfq_type type, u32 offset,
			   struct pfq_error *err);

static bool devices_are_valid(struct pfq_verified *program, const u32 *words, u32 len)
{
	const struct pfq_destination *to;
	u32 mask = 0, i;

	for (i = 1; i < len / sizeof(*words); i++) {
		if (!datum_is_valid(program, PFQ_T_DEVICE, words[i], NULL))
			return false;
		to = pfq_datum_at(program, words[i]);
		mask |= 1U << to->index;
	}
	return !(len % sizeof(*words)) && words[0] == mask;
}

static bool datum_is_valid(struct pfq_verified *program, enum pfq_type type, u32 offset,
			   struct pfq_error *err)
{
	const struct pfq_datum *datum;
	const void *content;

	if (offset % 8 || offset >= program->data_len)
		return false;
	datum = (const struct pfq_datum *)(program->data + offset);
	content = datum + 1;
	if (datum->reserved || datum->len > program->data_len - offset - sizeof(*datum) ||
	    datum->len < pfq_types[type].min || datum->len > pfq_types[type].max)
		return false;

	switch (type) {
	case PFQ_T_TEXT:
		return text_is_valid(content, datum->len);
	case PFQ_T_NETWORK:
	case PFQ_T_ADDRESS:
		return network_is_valid(content);
	case PFQ_T_NETWORKS:
		/* Ranges out of order make a search miss, but not stray. */
		return datum->len == pfq_ranges_size(content);
	case PFQ_T_EXPRESSION:
		return filter_is_valid(program, content, datum->len, err);
	case PFQ_T_DEVICE:
		return destination_is_valid(program, content);
	case PFQ_T_DEVICES:
		return devices_are_valid(program, content, datum->len);
	case PFQ_T_IMPORT:
		return import_is_valid(program, content);
	case PFQ_T_MAP:
	case PFQ_T_PLAIN_MAP:
	case PFQ_T_DISTINCT:
	case PFQ_T_HELLO_MAP:
		return map_is_valid(program, type, content);
	case PFQ_T_NET_SET:
		return set_is_valid(program, PFQ_SET_NETWORKS, content);
	case PFQ_T_NAME_SET:
		return set_is_valid(program, PFQ_SET_NAMES, content);
	default:
		return true;
	}
}

static int verify_argument(struct pfq_verified *program, u32 pc, unsigned int i, enum pfq_type type,
			   struct pfq_error *err)
{
	u32 value = program->insns[pc].arg[i];

	if (pfq_type_has_datum(type) ? datum_is_valid(program, type, value, err) :
	    value >= pfq_types[type].min && value <= pfq_types[type].max)
		return 0;
	return pfq_refuse(err, -EINVAL, "argument %u of instruction %u must be %s", i + 1, pc,
			  pfq_types[type].noun);
}

/* A call's first argument, once it is verified, gives the types of the rest. */
static enum pfq_type type_of(const struct pfq_verified *program, const struct pfq_insn *insn,
			     unsigned int i)
{
	const struct pfq_import *import;

	if (insn->op != PFQ_OP_call || !i)
		return pfq_op_signature(insn->op)->arg[i];
	import = pfq_datum_at(program, insn->arg[0]);
	return import->arg[i - 1];
}

static int verify_insn(struct pfq_verified *program, u32 pc, struct pfq_error *err)
{
	const struct pfq_insn *insn = &program->insns[pc];
	unsigned int i;
	int ret = 0;

	if (!pfq_op_signature(insn->op) || insn->reserved)
		return pfq_refuse(err, -EOPNOTSUPP,
				  "instruction %u calls function %u, which this module does not have; update the module",
				  pc, insn->op);
	if (!jump_is_valid(program, pc, insn->on_true) ||
	    !jump_is_valid(program, pc, insn->on_false))
		return pfq_refuse(err, -EINVAL,
				  "instruction %u jumps backwards or out of the program", pc);
	for (i = 0; i < PFQ_MAX_ARGS && !ret; i++)
		ret = verify_argument(program, pc, i, type_of(program, insn, i), err);
	return ret;
}

static int verify_maps(const struct pfq_verified *program, struct pfq_error *err)
{
	const struct pfq_map_spec *const *specs = program->specs;
	unsigned int i, other;
	u64 memory = 0;

	for (i = 0; i < program->nr_maps; i++) {
		if (!specs[i])
			return pfq_refuse(err, -EINVAL, "the program's maps skip the number %u", i);
		for (other = 0; other < i; other++)
			if (!strcmp(specs[i]->name, specs[other]->name))
				return pfq_refuse(err, -EINVAL, "two maps are called '%s'",
						  specs[i]->name);
		memory += pfq_map_size(specs[i]);
	}
	if (memory > PFQ_MAX_MAP_MEMORY)
		return pfq_refuse(err, -E2BIG, "the program's maps take over %llu MiB",
				  PFQ_MAX_MAP_MEMORY >> 20);
	return 0;
}

static int verify_sets(const struct pfq_verified *program, struct pfq_error *err)
{
	const struct pfq_set_spec *const *specs = program->set_specs;
	unsigned int i, other;

	for (i = 0; i < program->nr_sets; i++) {
		if (!specs[i])
			return pfq_refuse(err, -EINVAL, "the program's sets skip the number %u", i);
		for (other = 0; other < i; other++)
			if (!strcmp(specs[i]->name, specs[other]->name))
				return pfq_refuse(err, -EINVAL, "two sets are called '%s'",
						  specs[i]->name);
	}
	return 0;
}

/* A function that is not listed here is taken to read the headers of one layer. */
static enum pfq_depth depth_of(const struct pfq_insn *insn)
{
	switch (insn->op) {
	case PFQ_OP_enter:
	case PFQ_OP_is_tunnel:
	case PFQ_OP_steer_gtp_usr:
		return PFQ_DEPTH_TUNNELS;
	case PFQ_OP_unit:
	case PFQ_OP_tunnel_ports:
	case PFQ_OP_broadcast:
	case PFQ_OP_kernel:
	case PFQ_OP_withhold:
	case PFQ_OP_forward:
	case PFQ_OP_link:
	case PFQ_OP_snap:
	case PFQ_OP_matches:
	case PFQ_OP_steer_rrobin:
	case PFQ_OP_steer_rx_queue:
		return PFQ_DEPTH_NONE;
	default:
		return PFQ_DEPTH_OUTER;
	}
}

static bool steers(const struct pfq_insn *insn)
{
	switch (insn->op) {
	case PFQ_OP_steer_flow:
	case PFQ_OP_steer_ip:
	case PFQ_OP_steer_link ... PFQ_OP_steer_gtp_usr:
		return true;
	default:
		return false;
	}
}

static bool tests_ports(const struct pfq_insn *insn)
{
	switch (insn->op) {
	case PFQ_OP_has_port:
	case PFQ_OP_has_src_port:
	case PFQ_OP_has_dst_port:
	case PFQ_OP_tcp_source:
	case PFQ_OP_tcp_dest:
	case PFQ_OP_udp_source:
	case PFQ_OP_udp_dest:
	case PFQ_OP_is_sip:
	case PFQ_OP_is_voip:
		return true;
	default:
		return false;
	}
}

static void note_needs(struct pfq_verified *program, const struct pfq_insn *insn)
{
	if (depth_of(insn) > program->depth)
		program->depth = depth_of(insn);
	if (pfq_op_signature(insn->op)->arg[0] == PFQ_T_SLOT && insn->arg[0] >= program->nr_slots)
		program->nr_slots = insn->arg[0] + 1;
	program->uses_host |= insn->op == PFQ_OP_kernel;
	program->sets_class |= insn->op == PFQ_OP_class_;
	program->steers_twice |= program->steers && steers(insn);
	program->steers |= steers(insn);
	program->may_not_broadcast |= insn->op != PFQ_OP_broadcast &&
		(insn->on_true == PFQ_EXIT_PASS || insn->on_false == PFQ_EXIT_PASS);
	program->tests_ports |= tests_ports(insn);
	program->has_state |= pfq_insn_has_state(insn);
	program->enters |= insn->op == PFQ_OP_enter;
	if (pfq_op_signature(insn->op)->arg[1] == PFQ_T_REGISTER &&
	    insn->arg[1] >= program->nr_kept)
		program->nr_kept = insn->arg[1] + 1;
	program->name_tests += insn->op == PFQ_OP_test_server_name;
	program->dedups += insn->op == PFQ_OP_is_new;
}

static int note_tunnel_ports(struct pfq_verified *program, const struct pfq_insn *insn,
			     struct pfq_error *err)
{
	const u16 *ports = pfq_datum_at(program, insn->arg[1]);
	u32 i;

	for (i = 0; i < pfq_datum_len(program, insn->arg[1]) / sizeof(*ports); i++)
		if (!pfq_tunnel_ports_add(&program->ports, ports[i], insn->arg[0]))
			return pfq_refuse(err, -E2BIG, "the program names over %u ports of tunnels",
					  PFQ_MAX_TUNNEL_PORTS);
	return 0;
}

/*
 * The range takes in all the instructions that share state with another. Each map is a state,
 * and the log and the plug-ins together are one more.
 */
static void find_ordered_range(struct pfq_verified *program)
{
	u32 first_use[PFQ_MAX_MAPS + 1], from = U32_MAX, pc;

	memset(first_use, 0xff, sizeof(first_use));
	for (pc = 0; pc < program->nr_insns; pc++) {
		const struct pfq_insn *insn = &program->insns[pc];
		u32 *first = &first_use[PFQ_MAX_MAPS];

		if (!pfq_insn_has_state(insn))
			continue;
		if (pfq_insn_uses_map(insn)) {
			const struct pfq_map_spec *spec = pfq_datum_at(program, insn->arg[0]);

			first = &first_use[spec->index];
		}
		if (*first == U32_MAX) {
			*first = pc;
			continue;
		}
		from = min(from, *first);
		program->ordered_from = from;
		program->ordered_len = pc + 1 - from;
	}
}

static u64 identity_of(const struct pfq_verified *program)
{
	const u8 *at = (const u8 *)program->insns;
	u64 identity = 0;

	for (; at < program->data + program->data_len; at += 8)
		identity = pfq_scramble(identity + 1 + pfq_load64(at));
	return identity;
}

int pfq_verify(const struct pfq_code *code, size_t size, struct pfq_verified *out,
	       struct pfq_error *err)
{
	int ret = verify_layout(code, size, err);
	u32 pc, enters = 0;

	if (ret)
		return ret;
	memset(out, 0, sizeof(*out));
	out->insns = (const struct pfq_insn *)(code + 1);
	out->nr_insns = code->nr_insns;
	out->data = (const u8 *)(out->insns + out->nr_insns);
	out->data_len = code->data_len;

	for (pc = 0; pc < out->nr_insns; pc++) {
		ret = verify_insn(out, pc, err);
		if (!ret && out->insns[pc].op == PFQ_OP_tunnel_ports)
			ret = note_tunnel_ports(out, &out->insns[pc], err);
		if (ret)
			return ret;
		note_needs(out, &out->insns[pc]);
		enters += out->insns[pc].op == PFQ_OP_enter;
	}
	if (out->dedups > PFQ_MAX_DEDUPS)
		return pfq_refuse(err, -E2BIG, "the program uses dedup over %u times",
				  PFQ_MAX_DEDUPS);
	if (out->name_tests > PFQ_MAX_NAME_TESTS)
		return pfq_refuse(err, -E2BIG, "the program uses has_server_name over %u times",
				  PFQ_MAX_NAME_TESTS);
	if (enters > PFQ_MAX_ENTERS)
		return pfq_refuse(err, -E2BIG, "the program uses inner and shift over %u times",
				  PFQ_MAX_ENTERS);
	ret = verify_maps(out, err) ?: verify_sets(out, err);
	if (ret)
		return ret;
	out->identity = identity_of(out);
	out->sweep_len = min(PFQ_BATCH_MAX, PFQ_MAX_SAVED / (out->nr_slots ?: 1));
	find_ordered_range(out);
	return 0;
}

bool pfq_verified_equal(const struct pfq_verified *a, const struct pfq_verified *b)
{
	return a->nr_insns == b->nr_insns && a->data_len == b->data_len &&
	       !memcmp(a->insns, b->insns, a->nr_insns * sizeof(*a->insns) + a->data_len);
}
