/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keys, maps and the names of maps and sets, in the tree. */
#ifndef PFQ_MAPS_H
#define PFQ_MAPS_H

#include "compiler.h"

/* Completes a call of a function whose result is a key, or of `named`. */
void pfq_node_finish_key(struct pfq_compiler *compiler, struct pfq_node *call);
void pfq_node_finish_named(struct pfq_compiler *compiler, struct pfq_node *call);

#define PFQ_TABLE_NAME_SIZE sizeof(((struct pfq_map_spec *)0)->name)

/* Into a zeroed buffer, as far as it fits. */
void pfq_lower_name(char to[PFQ_TABLE_NAME_SIZE], const char *name);

const struct pfq_node *pfq_node_union(struct pfq_compiler *compiler, const struct pfq_node *left,
				      const struct pfq_node *right);

/* A map or a set that has no name takes its definition's. Any other value is returned as it is. */
const struct pfq_node *pfq_node_defined_as(struct pfq_compiler *compiler,
					   const struct pfq_node *value,
					   const struct pfq_token *name);

#endif
