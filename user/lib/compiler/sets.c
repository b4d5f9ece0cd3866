// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The sets that a program uses. Each has one datum, however often it is named. */
#include <limits.h>
#include <unistd.h>

#include "data.h"
#include "lang/state/map.h"
#include "maps.h"
#include "tree.h"

/* A set with no name is called after its file. */
static void name_after(char name[PFQ_TABLE_NAME_SIZE], const char *path)
{
	pfq_lower_name(name, basename(path));

	const size_t len = strcspn(name, ".");

	memset(name + len, 0, PFQ_TABLE_NAME_SIZE - len);
	for (; *name; name++)
		if (!strchr(PFQ_MAP_LETTERS, *name))
			*name = '_';
}

static void describe(struct pfq_compiler *compiler, const struct pfq_node *set,
		     struct pfq_set_spec *spec)
{
	const bool is_named = pfq_node_is_form(set, FORM_named);
	const struct pfq_node *file = (is_named ? set->args[1] : set)->args[0];
	char folder[PATH_MAX] = "";

	spec->kind = set->type == PFQ_T_NAME_SET ? PFQ_SET_NAMES : PFQ_SET_NETWORKS;
	if (is_named)
		pfq_lower_name(spec->name, set->args[0]->string);
	else
		name_after(spec->name, file->string);
	if (!*spec->name)
		pfq_reject(compiler, set->token,
			   "this set needs a name; give it a definition, as in 'blocked = net_set "
			   "...'");
	if (*file->string && *file->string != '/' && !getcwd(folder, sizeof(folder)))
		pfq_reject(compiler, file->token,
			   "the working folder is gone; give the whole path");
	if (snprintf(spec->path, sizeof(spec->path), "%s%s%s", folder,
		     strlen(folder) > 1 ? "/" : "", file->string) >= (int)sizeof(spec->path))
		pfq_reject(compiler, file->token, "this path is longer than the limit of %zu bytes",
			   sizeof(spec->path) - 1);
}

static uint32_t index_of(struct pfq_data *data, const struct pfq_node *set)
{
	struct pfq_set_spec spec = { 0 };

	describe(data->compiler, set, &spec);
	for (; spec.index < data->nr_sets; spec.index++) {
		const struct pfq_set_spec *known = data->sets[spec.index].spec;

		if (memcmp(known, &spec, sizeof(spec)) == 0)
			return spec.index;
		if (strcmp(known->name, spec.name) == 0)
			pfq_reject(data->compiler, set->token,
				   "another set is also called '%s'; give each a definition",
				   spec.name);
	}
	if (data->nr_sets == PFQ_MAX_SETS)
		pfq_reject(data->compiler, set->token,
			   "the program has more than the limit of %d sets", PFQ_MAX_SETS);
	data->sets[spec.index].offset = data->len;
	data->sets[spec.index].spec =
		memcpy(pfq_data_new(data, set, sizeof(spec)), &spec, sizeof(spec));
	return data->nr_sets++;
}

uint32_t pfq_data_set(struct pfq_data *data, const struct pfq_node *set)
{
	return data->sets[index_of(data, set)].offset;
}

const char *pfq_data_set_name(struct pfq_data *data, const struct pfq_node *set)
{
	return data->sets[index_of(data, set)].spec->name;
}
