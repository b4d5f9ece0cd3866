// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The functions that plug-ins have registered with the running module. */
#include "compiler.h"

#define TYPE_NAME_SIZE 16

static u8 type_named(const char *name)
{
	u8 type = PFQ_T_NONE;

	while (type < PFQ_T_COUNT && strcmp(pfq_types[type].name, name) != 0)
		type++;
	return type;
}

/* False for the heading, and for a function with types that only a later library knows. */
static bool read_line(const char *line, struct pfq_plugin *plugin)
{
	char types[1 + PFQ_PLUGIN_ARGS][TYPE_NAME_SIZE];

	if (sscanf(line, "%39s %15s %15s %15s %15s", plugin->name, types[0], types[1], types[2],
		   types[3]) != 5)
		return false;
	plugin->builtin = (struct pfq_builtin){
		.name = plugin->name,
		.kind = BUILTIN_PLUGIN,
		.code = PFQ_OP_call,
		.signature = { type_named(types[0]),
			       { type_named(types[1]), type_named(types[2]),
				 type_named(types[3]) } },
	};
	return pfq_import_types_are_valid(plugin->builtin.signature.result,
					  plugin->builtin.signature.arg);
}

size_t pfq_plugins_read(struct pfq_plugin *plugins)
{
	FILE *table = fopen("/proc/net/pfq/functions", "re");
	size_t count = 0;
	char line[256];

	if (!table)
		return 0;
	while (count < PFQ_MAX_PLUGINS && fgets(line, sizeof(line), table))
		count += read_line(line, &plugins[count]);
	fclose(table);
	return count;
}

const struct pfq_builtin *pfq_plugin_find(struct pfq_compiler *compiler,
					  const struct pfq_token *name)
{
	if (!compiler->plugins) {
		compiler->plugins =
			pfq_alloc(compiler, PFQ_MAX_PLUGINS, sizeof(*compiler->plugins));
		compiler->nr_plugins = pfq_plugins_read(compiler->plugins);
	}
	for (size_t i = 0; i < compiler->nr_plugins; i++) {
		const struct pfq_plugin *plugin = &compiler->plugins[i];

		if (!pfq_name_compare(name->start, name->len, plugin->name, strlen(plugin->name)))
			return &plugin->builtin;
	}
	return NULL;
}
