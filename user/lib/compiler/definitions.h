/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_DEFINITIONS_H
#define PFQ_DEFINITIONS_H

#include "compiler.h"

#define PFQ_MAX_DEFINITIONS 4096
#define PFQ_MAX_PARAMETERS 16

struct pfq_definition {
	const struct pfq_token *name; /* its parameters are the tokens after it */
	unsigned int nr_parameters;
	const struct pfq_token *body;
	bool expanding;
	const struct pfq_node *checked; /* its body with unknown parameters, once that is parsed */
	const struct pfq_node *value; /* if it has no parameters, once it has been expanded */
};

struct pfq_definitions {
	struct pfq_definition *sorted;
	size_t count;
};

/* Finds where each begins and marks that token. It does not look into their bodies. */
struct pfq_definitions pfq_definitions_scan(struct pfq_compiler *compiler,
					    struct pfq_token *tokens);

struct pfq_definition *pfq_definitions_find(const struct pfq_definitions *definitions,
					    const struct pfq_token *name);

/* The position of the parameter with that name, or -1. */
int pfq_definition_parameter(const struct pfq_definition *definition, const struct pfq_token *name);

/* @scope is the definition in which the name was used, or null. */
__attribute__((noreturn)) void pfq_reject_name(struct pfq_compiler *compiler,
					       const struct pfq_definitions *definitions,
					       const struct pfq_definition *scope,
					       const struct pfq_token *name);

#endif
