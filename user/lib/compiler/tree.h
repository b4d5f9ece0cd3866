/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Making nodes. Each is checked for its arguments' types and for size as it is made. */
#ifndef PFQ_TREE_H
#define PFQ_TREE_H

#include "compiler.h"

struct pfq_node *pfq_node_new(struct pfq_compiler *compiler, enum pfq_node_kind kind,
			      enum pfq_type type, const struct pfq_token *token);

/* Appends an argument, which must suit @type. */
void pfq_node_add(struct pfq_compiler *compiler, struct pfq_node *node, const struct pfq_node *arg,
		  enum pfq_type type);

struct pfq_node *pfq_node_call(struct pfq_compiler *compiler, const struct pfq_builtin *function,
			       const struct pfq_token *token);

/* A number or a string. */
const struct pfq_node *pfq_node_literal(struct pfq_compiler *compiler,
					const struct pfq_token *token);

/* The first element decides whether it is a list of strings or of numbers. */
void pfq_node_add_element(struct pfq_compiler *compiler, struct pfq_node *list,
			  const struct pfq_node *element);

/* @sign is one of the six. One side must be a property, and the other may be a number. */
const struct pfq_node *pfq_node_compare(struct pfq_compiler *compiler, const struct pfq_node *left,
					const struct pfq_token *sign, const struct pfq_node *right);

/* Whether it is a number or a property, or may turn out to be. */
bool pfq_node_is_value(const struct pfq_node *node);

/* Two numbers give a number, and anything else a property. */
const struct pfq_node *pfq_node_compute(struct pfq_compiler *compiler, const struct pfq_node *left,
					enum pfq_operator sign, const struct pfq_node *right);

bool pfq_node_is_form(const struct pfq_node *node, enum pfq_form form);

/* The same value, but blamed on @token if it is misused. */
const struct pfq_node *pfq_node_at(struct pfq_compiler *compiler, const struct pfq_node *node,
				   const struct pfq_token *token);

void pfq_node_expect(struct pfq_compiler *compiler, const struct pfq_node *node,
		     enum pfq_type type);

#endif
