/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_NAMES_H
#define PFQ_NAMES_H

#include <stdint.h>

#include "lang/ops/table.h"

enum pfq_builtin_kind {
	BUILTIN_INSTRUCTION, /* @code is an enum pfq_op */
	BUILTIN_FILTER, /* @code is its predicate's; @value is the wanted result */
	BUILTIN_ALIAS, /* @code is its function's */
	BUILTIN_PLUGIN,
	BUILTIN_FORM, /* @code is an enum pfq_form */
	BUILTIN_CONSTANT,
};

enum pfq_form {
	FORM_SEQUENCE,
	FORM_AND,
	FORM_OR,
	FORM_COMPARE, /* @value is the relation */
	FORM_XOR, /* the last of the operators that only join */
	FORM_ARITHMETIC, /* @value is an enum pfq_operator */
#define PFQ_FORM(name, ...) FORM_##name,
#include <linux/pfq_functions.def>
};

struct pfq_builtin {
	const char *name;
	enum pfq_builtin_kind kind;
	unsigned int code;
	uint64_t value;
	struct pfq_signature signature; /* for a filter or an alias, see pfq_builtin_signature() */
};

extern const struct pfq_builtin pfq_builtins[];
extern const size_t pfq_nr_builtins;

#define PFQ_MAX_PLUGINS 1024

struct pfq_plugin {
	struct pfq_builtin builtin;
	char name[sizeof(((struct pfq_import *)0)->name)];
};

/* Reads up to PFQ_MAX_PLUGINS functions from the running module. There are none without it. */
size_t pfq_plugins_read(struct pfq_plugin *plugins);

/* Without the trailing underscore that some have in the table. */
size_t pfq_builtin_name_len(const struct pfq_builtin *builtin);

struct pfq_signature pfq_builtin_signature(const struct pfq_builtin *builtin);
unsigned int pfq_arity(const struct pfq_signature *signature);

/* Ignores trailing primes. Null if there is none. */
const struct pfq_builtin *pfq_builtin_find(const char *name, size_t len);

/* Whatever the locale. */
int pfq_lower(char letter);

/* Orders names, ignoring letter case. */
int pfq_name_compare(const char *a, size_t a_len, const char *b, size_t b_len);

/* The candidate nearest to a misspelt name, if any is near enough. */
struct pfq_suggestion {
	const char *typed;
	size_t typed_len;
	const char *best;
	size_t best_len;
	size_t distance;
};

void pfq_suggest(struct pfq_suggestion *suggestion, const char *candidate, size_t len);

#endif
