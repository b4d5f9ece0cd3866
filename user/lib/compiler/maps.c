// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The maps that a program uses. Each has one datum, however often it is named. */
#include "maps.h"

#include "data.h"
#include "lang/state/map.h"
#include "tree.h"

#define CUT_OFF_FLOWS (1U << 20)
#define CUT_OFF_IDLE_MS 300000
#define DEDUP_PACKETS (1U << 18)
#define NAMED_FLOWS (1U << 19)
#define HELLOS (1U << 14)
#define HELLO_IDLE_MS 30000

static void check_key(struct pfq_compiler *compiler, const struct pfq_node *keys)
{
	const uint32_t odd =
		keys->number & PFQ_KEY_SYMMETRIC ? pfq_keys_one_sided((uint32_t)keys->number) : 0;

	if (!odd)
		return;
	for (const struct pfq_builtin *b = pfq_builtins;; b++)
		if (b->kind == BUILTIN_CONSTANT && b->signature.result == PFQ_T_KEYS &&
		    b->value == (odd & -odd))
			pfq_reject(compiler, keys->token,
				   "with %s this key cannot be the same in both directions; %s",
				   b->name,
				   b->value & PFQ_ICMP_KEYS ? "leave that out" :
							      "add that field of the other side");
}

void pfq_node_finish_key(struct pfq_compiler *compiler, struct pfq_node *call)
{
	if (call->kind != NODE_CALL || call->args[0]->kind == NODE_UNKNOWN)
		return;
	call->number = call->args[0]->number | PFQ_KEY_SYMMETRIC;
	check_key(compiler, call);
}

const struct pfq_node *pfq_node_union(struct pfq_compiler *compiler, const struct pfq_node *left,
				      const struct pfq_node *right)
{
	struct pfq_node *keys = pfq_node_new(compiler, NODE_LITERAL, PFQ_T_KEYS, left->token);

	pfq_node_expect(compiler, left, PFQ_T_KEYS);
	pfq_node_expect(compiler, right, PFQ_T_KEYS);
	/* A key that depends on a parameter is 0 until that is known. */
	keys->number = left->number && right->number ? left->number | right->number : 0;
	check_key(compiler, keys);
	return keys;
}

void pfq_lower_name(char to[PFQ_TABLE_NAME_SIZE], const char *name)
{
	for (size_t i = 0; i < PFQ_TABLE_NAME_SIZE - 1 && name[i]; i++)
		to[i] = (char)pfq_lower(name[i]);
}

void pfq_node_finish_named(struct pfq_compiler *compiler, struct pfq_node *call)
{
	call->type = call->args[1]->type;
	if (call->args[1]->kind == NODE_UNKNOWN)
		call->kind = NODE_UNKNOWN;
	if (call->args[0]->kind == NODE_UNKNOWN)
		return;

	const struct pfq_node *name = call->args[0];
	char lower[PFQ_TABLE_NAME_SIZE] = "";

	pfq_lower_name(lower, name->string);
	if (!*lower || name->string[strspn(lower, PFQ_MAP_LETTERS)])
		pfq_reject(compiler, name->token,
			   "the name of a map or a set must be 1 to %zu letters, digits and "
			   "underscores",
			   PFQ_TABLE_NAME_SIZE - 1);
	if (pfq_node_is_form(call->args[1], FORM_named))
		pfq_reject(compiler, call->args[1]->token, "this is already called '%s'",
			   call->args[1]->args[0]->string);
}

const struct pfq_node *pfq_node_defined_as(struct pfq_compiler *compiler,
					   const struct pfq_node *value,
					   const struct pfq_token *name)
{
	if ((value->type != PFQ_T_MAP && pfq_types[value->type].kind < PFQ_KIND_DISTINCT) ||
	    pfq_node_is_form(value, FORM_named))
		return value;

	struct pfq_node *named =
		pfq_node_call(compiler, pfq_builtin_find("named", strlen("named")), value->token);
	struct pfq_node *text = pfq_node_new(compiler, NODE_LITERAL, PFQ_T_TEXT, name);

	text->string = memcpy(pfq_alloc(compiler, 1, name->len + 1), name->start, name->len);
	pfq_node_add(compiler, named, text, PFQ_T_TEXT);
	pfq_node_add(compiler, named, value, PFQ_T_TABLE);
	pfq_node_finish_named(compiler, named);
	return named;
}

static uint32_t add(struct pfq_data *data, const struct pfq_node *cause, struct pfq_map_spec spec)
{
	const uint32_t offset = data->len;

	if (data->nr_maps == PFQ_MAX_MAPS)
		pfq_reject(data->compiler, cause->token,
			   "the program has more than the limit of %d maps, with those of "
			   "first_packets, first_bytes, dedup and has_server_name",
			   PFQ_MAX_MAPS);
	data->map_memory += pfq_map_size(&spec);
	if (data->map_memory > PFQ_MAX_MAP_MEMORY)
		pfq_reject(data->compiler, cause->token,
			   "the program's maps take more than the limit of %llu MiB",
			   PFQ_MAX_MAP_MEMORY >> 20);
	spec.index = data->nr_maps++;
	data->maps[spec.index].offset = offset;
	data->maps[spec.index].spec =
		memcpy(pfq_data_new(data, cause, sizeof(spec)), &spec, sizeof(spec));
	return offset;
}

/* The capacity and the time are the last two arguments of each kind. */
static struct pfq_map_spec shape_of(const struct pfq_node *map)
{
	struct pfq_map_spec spec = { .keys = (uint32_t)map->args[0]->number,
				     .capacity = (uint32_t)map->args[map->nr_args - 2]->number,
				     .idle_ms = 1000 * map->args[map->nr_args - 1]->number };

	if (pfq_node_is_form(map, FORM_window_map))
		spec.kind = PFQ_MAP_KIND_WINDOW;
	if (pfq_node_is_form(map, FORM_distinct_map)) {
		spec.kind = PFQ_MAP_KIND_DISTINCT;
		spec.counted = (uint16_t)map->args[1]->number;
	}
	return spec;
}

uint32_t pfq_data_map(struct pfq_data *data, const struct pfq_node *map)
{
	if (!pfq_node_is_form(map, FORM_named))
		pfq_reject(
			data->compiler, map->token,
			"a map needs a name; give it a definition, as in 'flows = flow_map ...'");

	struct pfq_map_spec spec = shape_of(map->args[1]);

	pfq_lower_name(spec.name, map->args[0]->string);
	for (; spec.index < data->nr_maps; spec.index++) {
		const struct pfq_map_spec *known = data->maps[spec.index].spec;

		if (memcmp(known, &spec, sizeof(spec)) == 0)
			return data->maps[spec.index].offset;
		if (strcmp(known->name, spec.name) == 0)
			pfq_reject(data->compiler, map->token,
				   "another map is also called '%s', and has another shape",
				   spec.name);
	}
	return add(data, map, spec);
}

static const struct own_map {
	const char *name;
	unsigned int most; /* uses, or 0 if only the limit on maps counts */
	struct pfq_map_spec spec;
} own_maps[] = {
#define FLOWS(count, idle) \
	.keys = PFQ_key_5tuple | PFQ_KEY_SYMMETRIC, .capacity = (count), .idle_ms = (idle)
	[OWN_FIRST_PACKETS] = { "first_packets", 0, { FLOWS(CUT_OFF_FLOWS, CUT_OFF_IDLE_MS) } },
	[OWN_FIRST_BYTES] = { "first_bytes", 0, { FLOWS(CUT_OFF_FLOWS, CUT_OFF_IDLE_MS) } },
	[OWN_DEDUP] = { "dedup", PFQ_MAX_DEDUPS, { .capacity = DEDUP_PACKETS } },
	[OWN_NAMED_FLOWS] = { "has_server_name",
			      PFQ_MAX_NAME_TESTS,
			      { FLOWS(NAMED_FLOWS, CUT_OFF_IDLE_MS) } },
	[OWN_HELLOS] = { "hellos",
			 0,
			 { FLOWS(HELLOS, HELLO_IDLE_MS), .kind = PFQ_MAP_KIND_HELLO } },
#undef FLOWS
};

/*
 * Code is generated last first, so each new one is number 1 and the others move up. What a flow has
 * matched says nothing of another set, so that map also has the set's name, and no other takes it
 * over.
 */
uint32_t pfq_data_own_map(struct pfq_data *data, const struct pfq_node *call,
			  enum pfq_own_map which)
{
	const struct own_map *own = &own_maps[which];
	struct pfq_map_spec spec = own->spec;
	unsigned int number = 0;

	if (which == OWN_DEDUP)
		spec.idle_ms = call->args[0]->number;

	const uint32_t offset = add(data, call, spec);

	data->maps[data->nr_maps - 1].owner = own->name;
	if (which == OWN_NAMED_FLOWS)
		data->maps[data->nr_maps - 1].set = pfq_data_set_name(data, call->args[0]);
	for (uint32_t i = data->nr_maps; i-- > 0;)
		if (data->maps[i].owner == own->name)
			snprintf(memset(data->maps[i].spec->name, 0, PFQ_TABLE_NAME_SIZE),
				 PFQ_TABLE_NAME_SIZE, "%s.%u%s%.40s", own->name, ++number,
				 data->maps[i].set ? "." : "", data->maps[i].set ?: "");
	if (own->most && number > own->most)
		pfq_reject(data->compiler, call->token,
			   "the program uses %s more than the limit of %u times", own->name,
			   own->most);
	return offset;
}
