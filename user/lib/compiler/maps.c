// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The maps that a program uses. Each has one datum, however often it is named. */
#include "maps.h"

#include "data.h"
#include "lang/state/map.h"
#include "tree.h"

#define NAME_SIZE sizeof(((struct pfq_map_spec *)0)->name)

#define CUT_OFF_FLOWS (1U << 20)
#define CUT_OFF_IDLE_MS 300000
#define DEDUP_PACKETS (1U << 18)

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

static bool is_form(const struct pfq_node *node, enum pfq_form form)
{
	return node->kind == NODE_CALL && node->function->kind == BUILTIN_FORM &&
	       node->function->code == form;
}

static void lower_name(char to[NAME_SIZE], const char *name)
{
	for (size_t i = 0; i < NAME_SIZE - 1 && name[i]; i++)
		to[i] = (char)pfq_lower(name[i]);
}

void pfq_node_finish_map(struct pfq_compiler *compiler, const struct pfq_node *call)
{
	if (!is_form(call, FORM_named) || call->args[0]->kind == NODE_UNKNOWN)
		return;

	const struct pfq_node *name = call->args[0];
	char lower[NAME_SIZE] = "";

	lower_name(lower, name->string);
	if (!*lower || name->string[strspn(lower, PFQ_MAP_LETTERS)])
		pfq_reject(compiler, name->token,
			   "a map's name must be 1 to %zu letters, digits and underscores",
			   NAME_SIZE - 1);
	if (is_form(call->args[1], FORM_named))
		pfq_reject(compiler, call->args[1]->token, "this map is already called '%s'",
			   call->args[1]->args[0]->string);
}

const struct pfq_node *pfq_node_defined_as(struct pfq_compiler *compiler,
					   const struct pfq_node *value,
					   const struct pfq_token *name)
{
	if (!is_form(value, FORM_flow_map))
		return value;

	struct pfq_node *named =
		pfq_node_call(compiler, pfq_builtin_find("named", strlen("named")), value->token);
	struct pfq_node *text = pfq_node_new(compiler, NODE_LITERAL, PFQ_T_TEXT, name);

	text->string = memcpy(pfq_alloc(compiler, 1, name->len + 1), name->start, name->len);
	pfq_node_add(compiler, named, text, PFQ_T_TEXT);
	pfq_node_add(compiler, named, value, PFQ_T_MAP);
	pfq_node_finish_map(compiler, named);
	return named;
}

static uint32_t add(struct pfq_data *data, const struct pfq_node *cause, struct pfq_map_spec spec)
{
	const uint32_t offset = data->len;

	if (data->nr_maps == PFQ_MAX_MAPS)
		pfq_reject(data->compiler, cause->token,
			   "the program has more than the limit of %d maps, with one for each "
			   "first_packets and dedup",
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

uint32_t pfq_data_map(struct pfq_data *data, const struct pfq_node *map)
{
	if (!is_form(map, FORM_named))
		pfq_reject(
			data->compiler, map->token,
			"a map needs a name; give it a definition, as in 'flows = flow_map ...'");

	const struct pfq_node *const *shape = map->args[1]->args;
	struct pfq_map_spec spec = { .keys = (uint32_t)shape[0]->number,
				     .capacity = (uint32_t)shape[1]->number,
				     .idle_ms = 1000 * shape[2]->number };

	lower_name(spec.name, map->args[0]->string);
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

/* Code is generated last first, so each new one is number 1 and the others move up. */
uint32_t pfq_data_own_map(struct pfq_data *data, const struct pfq_node *call)
{
	const struct pfq_map_spec cut_off = { .keys = PFQ_key_5tuple | PFQ_KEY_SYMMETRIC,
					      .capacity = CUT_OFF_FLOWS,
					      .idle_ms = CUT_OFF_IDLE_MS };
	const struct pfq_map_spec dedup = { .capacity = DEDUP_PACKETS,
					    .idle_ms = call->args[0]->number };
	const uint32_t offset = add(data, call, is_form(call, FORM_dedup) ? dedup : cut_off);
	unsigned int number = 0;

	data->maps[data->nr_maps - 1].owner = call->function;
	for (uint32_t i = data->nr_maps; i-- > 0;)
		if (data->maps[i].owner == call->function)
			snprintf(data->maps[i].spec->name, NAME_SIZE, "%s.%u", call->function->name,
				 ++number);
	if (is_form(call, FORM_dedup) && number > PFQ_MAX_DEDUPS)
		pfq_reject(data->compiler, call->token,
			   "the program uses dedup more than the limit of %d times",
			   PFQ_MAX_DEDUPS);
	return offset;
}
