// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "tree.h"

struct pfq_node *pfq_node_new(struct pfq_compiler *compiler, enum pfq_node_kind kind,
			      enum pfq_type type, const struct pfq_token *token)
{
	struct pfq_node *node = pfq_alloc(compiler, 1, sizeof(*node));

	node->kind = kind;
	node->type = type;
	node->token = token;
	return node;
}

/* Operators only join functions, so they count towards neither limit. */
static bool is_operator(const struct pfq_builtin *function)
{
	return !function || (function->kind == BUILTIN_FORM && function->code <= FORM_XOR);
}

struct pfq_node *pfq_node_call(struct pfq_compiler *compiler, const struct pfq_builtin *function,
			       const struct pfq_token *token)
{
	const bool constant = function->kind == BUILTIN_CONSTANT;
	struct pfq_node *node = pfq_node_new(compiler, constant ? NODE_LITERAL : NODE_CALL,
					     pfq_builtin_signature(function).result, token);

	node->function = function;
	node->number = function->value;
	node->functions = !constant && !is_operator(function);
	return node;
}

const struct pfq_node *pfq_node_at(struct pfq_compiler *compiler, const struct pfq_node *node,
				   const struct pfq_token *token)
{
	struct pfq_node *copy = pfq_alloc(compiler, 1, sizeof(*copy));

	*copy = *node;
	copy->token = token;
	return copy;
}

static bool is_list(enum pfq_type type)
{
	return pfq_types[type].kind == PFQ_KIND_STRINGS || pfq_types[type].kind == PFQ_KIND_NUMBERS;
}

bool pfq_node_is_value(const struct pfq_node *node)
{
	return node->kind == NODE_UNKNOWN || node->type == PFQ_T_PROPERTY ||
	       pfq_types[node->type].kind == PFQ_KIND_NUMBER;
}

bool pfq_node_is_form(const struct pfq_node *node, enum pfq_form form)
{
	return node->kind == NODE_CALL && node->function->kind == BUILTIN_FORM &&
	       node->function->code == form;
}

/* The filter of a predicate or the predicate of a filter, which people mix up. */
static const struct pfq_builtin *twin_of(const struct pfq_builtin *function)
{
	const bool filter = function->kind == BUILTIN_FILTER && function->value;

	if (!filter && function->kind != BUILTIN_INSTRUCTION)
		return NULL;
	for (const struct pfq_builtin *b = pfq_builtins; b < pfq_builtins + pfq_nr_builtins; b++)
		if (b->code == function->code && (filter ? b->kind == BUILTIN_INSTRUCTION :
							   b->kind == BUILTIN_FILTER && b->value))
			return b;
	return NULL;
}

__attribute__((noreturn)) static void reject_type(struct pfq_compiler *compiler,
						  const struct pfq_node *node, enum pfq_type type)
{
	const struct pfq_builtin *twin = node->function ? twin_of(node->function) : NULL;
	const char *expected = pfq_types[type].noun;
	const char *found = pfq_types[node->type].noun;

	if (is_list(node->type))
		found = node->type == PFQ_T_VIDS ? "a list of numbers" : "a list of strings";
	if (node->type == PFQ_T_PROPERTY && type == PFQ_T_PREDICATE)
		pfq_reject(compiler, node->token,
			   "expected %s, but found %s; compare it with a number", expected, found);
	if (twin && pfq_builtin_signature(twin).result == type)
		pfq_reject(compiler, node->token, "expected %s, but found %s; did you mean '%s'?",
			   expected, found, twin->name);
	if (node->type == PFQ_T_PREDICATE && type == PFQ_T_ACTION)
		pfq_reject(compiler, node->token,
			   "expected %s, but found %s; 'filter' makes an action of it", expected,
			   found);
	pfq_reject(compiler, node->token, "expected %s, but found %s", expected, found);
}

void pfq_node_expect(struct pfq_compiler *compiler, const struct pfq_node *node, enum pfq_type type)
{
	const struct pfq_type_info *info = &pfq_types[type];
	const enum pfq_kind kind = pfq_types[node->type].kind;

	if (node->kind == NODE_UNKNOWN ||
	    (node->type == PFQ_T_NETWORKS && !node->nr_args && is_list(type)))
		return;
	if (type == PFQ_T_VALUE && pfq_node_is_value(node))
		return;
	if (type == PFQ_T_TABLE && (kind == PFQ_KIND_MAP || kind >= PFQ_KIND_DISTINCT))
		return;
	if (kind != info->kind)
		reject_type(compiler, node, type);
	if (info->kind == PFQ_KIND_NUMBER && (node->number < info->min || node->number > info->max))
		pfq_reject(compiler, node->token, "expected %s, from %llu to %llu, but found %llu",
			   info->noun, info->min, info->max, (u64)node->number);
}

void pfq_node_add(struct pfq_compiler *compiler, struct pfq_node *node, const struct pfq_node *arg,
		  enum pfq_type type)
{
	pfq_node_expect(compiler, arg, type);
	node->args = pfq_grow(compiler, (void *)node->args, node->nr_args,
			      sizeof(const struct pfq_node *));
	node->args[node->nr_args++] = arg;

	node->functions += arg->functions;
	if (arg->functions)
		node->depth = max(node->depth, arg->depth + !is_operator(node->function));
	if (node->functions > PFQ_MAX_FUNCTIONS)
		pfq_reject(compiler, arg->token,
			   "with its definitions written out, the program has more than the limit "
			   "of %d functions",
			   PFQ_MAX_FUNCTIONS);
	if (node->depth > PFQ_MAX_DEPTH)
		pfq_reject(compiler, node->token,
			   "functions are nested deeper than the limit of %d", PFQ_MAX_DEPTH);
}

const struct pfq_node *pfq_node_literal(struct pfq_compiler *compiler,
					const struct pfq_token *token)
{
	const bool is_string = token->kind == TOKEN_STRING;
	struct pfq_node *node =
		pfq_node_new(compiler, NODE_LITERAL, is_string ? PFQ_T_TEXT : PFQ_T_NUMBER, token);

	node->number = token->number;
	node->string = token->string;
	node->written = token;
	return node;
}

void pfq_node_add_element(struct pfq_compiler *compiler, struct pfq_node *list,
			  const struct pfq_node *element)
{
	if (list->nr_args == PFQ_MAX_ELEMENTS)
		pfq_reject(compiler, element->token,
			   "the list has more than the limit of %d elements", PFQ_MAX_ELEMENTS);
	if (element->kind == NODE_UNKNOWN)
		return;
	if (!list->nr_args && pfq_types[element->type].kind == PFQ_KIND_NUMBER)
		list->type = PFQ_T_VIDS;
	pfq_node_add(compiler, list, element, list->type == PFQ_T_VIDS ? PFQ_T_WIDE : PFQ_T_TEXT);
}

const struct pfq_node *pfq_node_compute(struct pfq_compiler *compiler, const struct pfq_node *left,
					enum pfq_operator sign, const struct pfq_node *right)
{
	static const struct pfq_builtin operators[] = {
		{ "+", BUILTIN_FORM, FORM_ARITHMETIC, PFQ_PLUS, { PFQ_T_PROPERTY, { 0 } } },
		{ "-", BUILTIN_FORM, FORM_ARITHMETIC, PFQ_MINUS, { PFQ_T_PROPERTY, { 0 } } },
		{ "*", BUILTIN_FORM, FORM_ARITHMETIC, PFQ_TIMES, { PFQ_T_PROPERTY, { 0 } } },
		{ "/", BUILTIN_FORM, FORM_ARITHMETIC, PFQ_DIVIDE, { PFQ_T_PROPERTY, { 0 } } },
		{ "mod", BUILTIN_FORM, FORM_ARITHMETIC, PFQ_MODULO, { PFQ_T_PROPERTY, { 0 } } },
	};
	struct pfq_node *node = pfq_node_call(compiler, &operators[sign], left->token);
	u64 number = 0;

	pfq_node_add(compiler, node, left, PFQ_T_VALUE);
	pfq_node_add(compiler, node, right, PFQ_T_VALUE);
	if (left->type == PFQ_T_PROPERTY || right->type == PFQ_T_PROPERTY)
		return node;
	if (left->kind == NODE_UNKNOWN || right->kind == NODE_UNKNOWN)
		return pfq_node_new(compiler, NODE_UNKNOWN, PFQ_T_VALUE, left->token);
	if (!pfq_compute(sign, left->number, right->number, &number))
		pfq_reject(compiler, right->token, "this divides a number by 0");
	node = pfq_node_new(compiler, NODE_LITERAL, PFQ_T_NUMBER, left->token);
	node->number = number;
	return node;
}

const struct pfq_node *pfq_node_compare(struct pfq_compiler *compiler, const struct pfq_node *left,
					const struct pfq_token *sign, const struct pfq_node *right)
{
	/* In the order of their tokens. */
	static const struct pfq_builtin relations[] = {
		{ "<", BUILTIN_FORM, FORM_COMPARE, PFQ_LESS, { PFQ_T_PREDICATE, { 0 } } },
		{ "<=",
		  BUILTIN_FORM,
		  FORM_COMPARE,
		  PFQ_LESS | PFQ_EQUAL,
		  { PFQ_T_PREDICATE, { 0 } } },
		{ "==", BUILTIN_FORM, FORM_COMPARE, PFQ_EQUAL, { PFQ_T_PREDICATE, { 0 } } },
		{ "/=",
		  BUILTIN_FORM,
		  FORM_COMPARE,
		  PFQ_LESS | PFQ_GREATER,
		  { PFQ_T_PREDICATE, { 0 } } },
		{ ">=",
		  BUILTIN_FORM,
		  FORM_COMPARE,
		  PFQ_EQUAL | PFQ_GREATER,
		  { PFQ_T_PREDICATE, { 0 } } },
		{ ">", BUILTIN_FORM, FORM_COMPARE, PFQ_GREATER, { PFQ_T_PREDICATE, { 0 } } },
	};
	struct pfq_node *node =
		pfq_node_call(compiler, &relations[sign->kind - TOKEN_LESS], left->token);
	const bool number_first = pfq_types[left->type].kind == PFQ_KIND_NUMBER &&
				  (right->type == PFQ_T_PROPERTY || right->kind == NODE_UNKNOWN);

	pfq_node_add(compiler, node, left, number_first ? PFQ_T_WIDE : PFQ_T_PROPERTY);
	pfq_node_add(compiler, node, right,
		     right->type == PFQ_T_PROPERTY ? PFQ_T_PROPERTY : PFQ_T_WIDE);
	return node;
}
