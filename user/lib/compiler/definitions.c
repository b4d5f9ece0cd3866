// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "definitions.h"

#include <stdlib.h>

static int compare_tokens(const struct pfq_token *a, const struct pfq_token *b)
{
	return pfq_name_compare(a->start, a->len, b->start, b->len);
}

static int compare_definitions(const void *a, const void *b)
{
	return compare_tokens(((const struct pfq_definition *)a)->name,
			      ((const struct pfq_definition *)b)->name);
}

/* A definition is names at the start of a line and then "=", which stands nowhere else. */
static const struct pfq_token *equals_after(const struct pfq_token *name)
{
	if (name->kind != TOKEN_NAME || (!name->begins_line && name[-1].kind != TOKEN_SEMICOLON))
		return NULL;
	do
		name++;
	while (name->kind == TOKEN_NAME && !name->begins_line);
	return name->kind == TOKEN_EQUALS ? name : NULL;
}

int pfq_definition_parameter(const struct pfq_definition *definition, const struct pfq_token *name)
{
	for (unsigned int i = 0; definition && i < definition->nr_parameters; i++)
		if (!compare_tokens(&definition->name[i + 1], name))
			return (int)i;
	return -1;
}

static void check_parameters(struct pfq_compiler *compiler, const struct pfq_definition *definition)
{
	if (definition->nr_parameters > PFQ_MAX_PARAMETERS)
		pfq_reject(compiler, definition->name,
			   "a definition can have %d parameters at most", PFQ_MAX_PARAMETERS);
	for (unsigned int i = 0; i < definition->nr_parameters; i++) {
		const struct pfq_token *parameter = &definition->name[i + 1];

		if (pfq_definition_parameter(definition, parameter) != (int)i)
			pfq_reject(compiler, parameter, "there are two parameters called '%.*s'",
				   TOKEN_TEXT(parameter));
	}
}

static void sort(struct pfq_compiler *compiler, struct pfq_definitions *all)
{
	if (all->count)
		qsort(all->sorted, all->count, sizeof(*all->sorted), compare_definitions);
	for (size_t i = 1; i < all->count; i++) {
		const struct pfq_token *a = all->sorted[i - 1].name;
		const struct pfq_token *b = all->sorted[i].name;

		if (!compare_tokens(a, b))
			pfq_reject(compiler, max(a, b), "'%.*s' is defined twice",
				   TOKEN_TEXT(max(a, b)));
	}
}

struct pfq_definitions pfq_definitions_scan(struct pfq_compiler *compiler, struct pfq_token *tokens)
{
	struct pfq_definitions all = { NULL, 0 };

	for (struct pfq_token *token = tokens; token->kind != TOKEN_END; token++) {
		const struct pfq_token *equals = equals_after(token);

		if (!equals)
			continue;
		if (all.count == PFQ_MAX_DEFINITIONS)
			pfq_reject(compiler, token,
				   "the program has more than the limit of %d definitions",
				   PFQ_MAX_DEFINITIONS);
		token->begins_definition = true;
		all.sorted = pfq_grow(compiler, all.sorted, all.count, sizeof(*all.sorted));
		all.sorted[all.count] = (struct pfq_definition){
			.name = token,
			.nr_parameters = (unsigned int)(equals - token - 1),
			.body = equals + 1,
		};
		check_parameters(compiler, &all.sorted[all.count++]);
	}
	sort(compiler, &all);
	return all;
}

struct pfq_definition *pfq_definitions_find(const struct pfq_definitions *definitions,
					    const struct pfq_token *name)
{
	const struct pfq_definition key = { .name = name };

	if (!definitions->count)
		return NULL;
	return bsearch(&key, definitions->sorted, definitions->count, sizeof(key),
		       compare_definitions);
}

void pfq_reject_name(struct pfq_compiler *compiler, const struct pfq_definitions *definitions,
		     const struct pfq_definition *scope, const struct pfq_token *name)
{
	struct pfq_suggestion suggestion = { .typed = name->start, .typed_len = name->len };

	for (unsigned int i = 0; scope && i < scope->nr_parameters; i++)
		pfq_suggest(&suggestion, scope->name[i + 1].start, scope->name[i + 1].len);
	for (size_t i = 0; i < definitions->count; i++)
		if (&definitions->sorted[i] != scope)
			pfq_suggest(&suggestion, definitions->sorted[i].name->start,
				    definitions->sorted[i].name->len);
	for (size_t i = 0; i < pfq_nr_builtins; i++)
		pfq_suggest(&suggestion, pfq_builtins[i].name,
			    pfq_builtin_name_len(&pfq_builtins[i]));
	for (size_t i = 0; i < compiler->nr_plugins; i++)
		pfq_suggest(&suggestion, compiler->plugins[i].name,
			    strlen(compiler->plugins[i].name));

	if (name[1].kind == TOKEN_MINUS && name[1].start == name->start + name->len)
		pfq_reject(compiler, name, "unknown name '%.*s'; names are joined with _",
			   TOKEN_TEXT(name));
	if (suggestion.best)
		pfq_reject(compiler, name, "unknown name '%.*s'; did you mean '%.*s'?",
			   TOKEN_TEXT(name), (int)suggestion.best_len, suggestion.best);
	pfq_reject(compiler, name, "unknown name '%.*s'", TOKEN_TEXT(name));
}
