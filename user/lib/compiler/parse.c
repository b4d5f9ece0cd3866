// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A recursive-descent parser, directed by types: a function takes as many arguments as its type
 * says, each parsed as that type needs, so they need no parentheses. A definition with parameters
 * is parsed anew at each use, with the arguments in hand, which also checks its types.
 */
#include "definitions.h"
#include "maps.h"
#include "tree.h"

/* These bound the stack and the time, however definitions multiply. */
#define MAX_RECURSION (8 * PFQ_MAX_DEPTH)
#define MAX_TERMS PFQ_MAX_TOKENS

/* Where in the text the parser is. */
struct place {
	const struct pfq_token *next;
	const struct pfq_token *exempt; /* from the layout rule */
	uint32_t indent; /* of the actions of the enclosing do block, or 0 */
	const struct pfq_definition *scope;
	const struct pfq_node *const *arguments;
};

struct parser {
	struct pfq_compiler *compiler;
	struct pfq_definitions definitions;
	struct place at;
	unsigned int recursion;
	unsigned int terms;
};

struct operator
{
	enum pfq_token_kind token;
	struct pfq_builtin function;
};

/* From the loosest to the tightest. */
enum level {
	LEVEL_SEQUENCE,
	LEVEL_OR,
	LEVEL_XOR,
	LEVEL_AND,
	LEVEL_COMPARISON,
	LEVEL_SUM,
	LEVEL_OPERAND
};

static const struct operator operators[LEVEL_COMPARISON] = {
	{ TOKEN_SEQUENCE, { ">->", BUILTIN_FORM, FORM_SEQUENCE, 0, { PFQ_T_ACTION, { 0 } } } },
	{ TOKEN_OR, { "||", BUILTIN_FORM, FORM_OR, 0, { PFQ_T_PREDICATE, { 0 } } } },
	{ TOKEN_XOR, { "xor", BUILTIN_FORM, FORM_XOR, 0, { PFQ_T_PREDICATE, { 0 } } } },
	{ TOKEN_AND, { "&&", BUILTIN_FORM, FORM_AND, 0, { PFQ_T_PREDICATE, { 0 } } } },
};

static const struct pfq_node *parse_term(struct parser *p);

static bool begins_expression(enum pfq_token_kind kind)
{
	return kind != TOKEN_END && kind < TOKEN_CLOSE;
}

/* The next token's kind, or TOKEN_END if layout puts it outside the present expression. */
static enum pfq_token_kind peek(const struct parser *p)
{
	const struct pfq_token *token = p->at.next;

	if (token->begins_definition)
		return TOKEN_END;
	if (!token->begins_line || token == p->at.exempt || token->indent > p->at.indent)
		return token->kind;
	return token->indent == p->at.indent && !begins_expression(token->kind) ? token->kind :
										  TOKEN_END;
}

/* What follows a sign or a keyword belongs to it, wherever it stands. */
static bool accept(struct parser *p, enum pfq_token_kind kind)
{
	if (peek(p) != kind)
		return false;
	p->at.next++;
	if (kind != TOKEN_CLOSE && kind != TOKEN_CLOSE_LIST)
		p->at.exempt = p->at.next;
	return true;
}

__attribute__((noreturn)) static void reject_next(struct parser *p, const char *expected)
{
	const struct pfq_token *next = p->at.next;

	if (peek(p) != TOKEN_END)
		pfq_reject(p->compiler, next, "expected %s, but found '%.*s'%s", expected,
			   TOKEN_TEXT(next),
			   next->kind == TOKEN_MINUS ?
				   "; there are no negative numbers, and names are joined with _" :
				   "");

	const struct pfq_token after = { .start = next[-1].start + next[-1].len };

	pfq_reject(p->compiler, &after, "expected %s after '%.*s'", expected,
		   TOKEN_TEXT(&next[-1]));
}

static void require(struct parser *p, enum pfq_token_kind kind, const char *spelling)
{
	if (!accept(p, kind))
		reject_next(p, spelling);
}

/* A program may have a `mod` of its own, which then is no operator. */
static bool accept_mod(struct parser *p)
{
	const struct pfq_token *name = p->at.next;

	return peek(p) == TOKEN_NAME && !pfq_name_compare(name->start, name->len, "mod", 3) &&
	       pfq_definition_parameter(p->at.scope, name) < 0 &&
	       !pfq_definitions_find(&p->definitions, name) && accept(p, TOKEN_NAME);
}

/* These three go on from a first operand that has been parsed. */
static const struct pfq_node *parse_product(struct parser *p, const struct pfq_node *left)
{
	while (pfq_node_is_value(left)) {
		enum pfq_operator sign = PFQ_MODULO;

		if (accept(p, TOKEN_TIMES))
			sign = PFQ_TIMES;
		else if (accept(p, TOKEN_DIVIDE))
			sign = PFQ_DIVIDE;
		else if (!accept(p, TOKEN_MODULO) && !accept_mod(p))
			break;
		left = pfq_node_compute(p->compiler, left, sign, parse_term(p));
	}
	return left;
}

static const struct pfq_node *parse_sum(struct parser *p, const struct pfq_node *left)
{
	left = parse_product(p, left);
	while (pfq_node_is_value(left) && (peek(p) == TOKEN_PLUS || peek(p) == TOKEN_MINUS)) {
		const enum pfq_token_kind sign = peek(p);

		accept(p, sign);
		left = pfq_node_compute(p->compiler, left, (enum pfq_operator)(sign - TOKEN_PLUS),
					parse_product(p, parse_term(p)));
	}
	return left;
}

static const struct pfq_node *parse_comparison(struct parser *p, const struct pfq_node *left)
{
	left = parse_sum(p, left);

	const struct pfq_token *sign = p->at.next;

	if (peek(p) < TOKEN_LESS)
		return left;
	accept(p, sign->kind);
	return pfq_node_compare(p->compiler, left, sign, parse_sum(p, parse_term(p)));
}

static const struct pfq_node *parse_level(struct parser *p, enum level level)
{
	if (level == LEVEL_OPERAND)
		return parse_term(p);
	if (level == LEVEL_SUM)
		return parse_sum(p, parse_term(p));
	if (level == LEVEL_COMPARISON)
		return parse_comparison(p, parse_term(p));

	const struct operator* op = & operators[level];
	const struct pfq_node *first = parse_level(p, level + 1);

	if (peek(p) != op->token)
		return first;

	struct pfq_node *chain = pfq_node_call(p->compiler, &op->function, first->token);

	pfq_node_add(p->compiler, chain, first, chain->type);
	while (accept(p, op->token))
		pfq_node_add(p->compiler, chain, parse_level(p, level + 1), chain->type);
	return chain;
}

static const struct pfq_node *parse_expression(struct parser *p)
{
	return parse_level(p, LEVEL_SEQUENCE);
}

static const struct pfq_node *parse_argument(struct parser *p, const struct pfq_token *function,
					     unsigned int position, const char *noun,
					     enum level level)
{
	char expected[160];

	if (accept(p, TOKEN_DOLLAR))
		return parse_expression(p);
	if (begins_expression(peek(p)))
		return parse_level(p, level);
	snprintf(expected, sizeof(expected), "%s as argument %u of '%.*s'", noun, position + 1,
		 TOKEN_TEXT(function));
	reject_next(p, expected);
}

/* `when a && b f` takes the whole condition, but `not a && b` only negates a. */
static const struct pfq_node *parse_builtin(struct parser *p, const struct pfq_builtin *function,
					    const struct pfq_token *name)
{
	const struct pfq_signature signature = pfq_builtin_signature(function);
	struct pfq_node *call = pfq_node_call(p->compiler, function, name);

	for (unsigned int i = 0; i < pfq_arity(&signature); i++) {
		const enum pfq_type type = signature.arg[i];
		enum level level = LEVEL_OPERAND;

		if (type == PFQ_T_PREDICATE)
			level = signature.result == PFQ_T_PREDICATE ? LEVEL_COMPARISON : LEVEL_OR;
		/* `first_bytes 10 * 1000` takes the product, but `field 14 1 * 4` multiplies the
		 * field. */
		else if (signature.result == PFQ_T_ACTION || signature.result == PFQ_T_PREDICATE)
			level = LEVEL_SUM;
		pfq_node_add(p->compiler, call,
			     parse_argument(p, name, i, pfq_types[type].noun, level), type);
	}
	if (call->type == PFQ_T_KEYS)
		pfq_node_finish_key(p->compiler, call);
	if (call->type == PFQ_T_TABLE)
		pfq_node_finish_named(p->compiler, call);
	if (pfq_node_is_form(call, FORM_mod))
		return pfq_node_compute(p->compiler, call->args[0], PFQ_MODULO, call->args[1]);
	return call;
}

static const struct pfq_node *parse_body(struct parser *p, struct place place)
{
	const struct place caller = p->at;

	p->at = place;

	const struct pfq_node *body = parse_expression(p);

	while (accept(p, TOKEN_SEMICOLON))
		;
	if (peek(p) != TOKEN_END)
		reject_next(p, body->type == PFQ_T_ACTION ? "'>->' or the end of the definition" :
							    "the end of the definition");
	p->at = caller;
	return body;
}

static const struct pfq_node *expand(struct parser *p, struct pfq_definition *definition,
				     const struct pfq_token *use,
				     const struct pfq_node *const *arguments)
{
	if (definition->value)
		return definition->value;
	if (definition->expanding)
		pfq_reject(p->compiler, use,
			   "'%.*s' is defined by means of itself, and there is no recursion",
			   TOKEN_TEXT(use));

	definition->expanding = true;
	const struct pfq_node *body = parse_body(p, (struct place){ .next = definition->body,
								    .scope = definition,
								    .arguments = arguments });
	definition->expanding = false;

	if (definition->nr_parameters)
		return body;
	definition->value = pfq_node_defined_as(p->compiler, body, definition->name);
	return definition->value;
}

/* Parses a definition on its own, which finds its errors and its type. */
static const struct pfq_node *check(struct parser *p, struct pfq_definition *definition,
				    const struct pfq_token *use)
{
	const struct pfq_node *unknowns[PFQ_MAX_PARAMETERS];

	if (definition->checked)
		return definition->checked;
	for (unsigned int i = 0; i < definition->nr_parameters; i++)
		unknowns[i] = pfq_node_new(p->compiler, NODE_UNKNOWN, PFQ_T_NONE,
					   &definition->name[i + 1]);
	definition->checked = expand(p, definition, use, unknowns);
	return definition->checked;
}

/* `count 0 ip_ttl < 5` takes the whole comparison, but `half ip_ttl < 5` compares the half. */
static const struct pfq_node *parse_use(struct parser *p, struct pfq_definition *definition,
					const struct pfq_token *name)
{
	const enum pfq_type result = check(p, definition, name)->type;
	const struct pfq_node *arguments[PFQ_MAX_PARAMETERS];

	for (unsigned int i = 0; i < definition->nr_parameters; i++) {
		arguments[i] = parse_argument(p, name, i, "a value", LEVEL_OPERAND);
		if (arguments[i]->type == PFQ_T_PROPERTY && result != PFQ_T_PROPERTY &&
		    result != PFQ_T_VALUE)
			arguments[i] = parse_comparison(p, arguments[i]);
	}
	return pfq_node_at(p->compiler, expand(p, definition, name, arguments), name);
}

/* A program's own names hide built-in ones, so that a new function breaks no old program. */
static const struct pfq_node *parse_name(struct parser *p)
{
	const struct pfq_token *name = p->at.next++;
	const int parameter = pfq_definition_parameter(p->at.scope, name);

	if (parameter >= 0)
		return p->at.arguments[parameter];

	struct pfq_definition *definition = pfq_definitions_find(&p->definitions, name);
	if (definition)
		return parse_use(p, definition, name);

	const struct pfq_builtin *builtin = pfq_builtin_find(name->start, name->len);
	if (!builtin)
		builtin = pfq_plugin_find(p->compiler, name);
	if (!builtin)
		pfq_reject_name(p->compiler, &p->definitions, p->at.scope, name);
	return parse_builtin(p, builtin, name);
}

static const struct pfq_builtin *builtin_named(const char *name)
{
	return pfq_builtin_find(name, strlen(name));
}

static const struct pfq_node *parse_if(struct parser *p, const struct pfq_token *keyword)
{
	struct pfq_node *choice = pfq_node_call(p->compiler, builtin_named("conditional"), keyword);

	pfq_node_add(p->compiler, choice, parse_expression(p), PFQ_T_PREDICATE);
	require(p, TOKEN_THEN, "'then'");
	pfq_node_add(p->compiler, choice, parse_expression(p), PFQ_T_ACTION);
	require(p, TOKEN_ELSE, "'else'");
	pfq_node_add(p->compiler, choice, parse_expression(p), PFQ_T_ACTION);
	return choice;
}

static bool more_in_block(struct parser *p)
{
	const bool semicolon = accept(p, TOKEN_SEMICOLON);
	const struct pfq_token *next = p->at.next;

	if (next->begins_definition || !begins_expression(next->kind))
		return false;
	p->at.exempt = next;
	return next->begins_line ?
		       next->indent == p->at.indent || (semicolon && next->indent > p->at.indent) :
		       semicolon;
}

static const struct pfq_node *parse_do(struct parser *p, const struct pfq_token *keyword)
{
	struct pfq_node *block =
		pfq_node_call(p->compiler, &operators[LEVEL_SEQUENCE].function, keyword);
	const uint32_t outer = p->at.indent;

	p->at.indent = p->at.next->indent;
	do
		pfq_node_add(p->compiler, block, parse_expression(p), PFQ_T_ACTION);
	while (more_in_block(p));
	p->at.indent = outer;
	p->at.exempt = NULL;
	return block->nr_args > 1 ? block : block->args[0];
}

static const struct pfq_node *parse_parenthesised(struct parser *p)
{
	const uint32_t outer = p->at.indent;

	p->at.indent = 0;
	const struct pfq_node *inside = parse_expression(p);
	require(p, TOKEN_CLOSE, "')'");
	p->at.indent = outer;
	return inside;
}

static const struct pfq_node *parse_list(struct parser *p, const struct pfq_token *bracket)
{
	struct pfq_node *list = pfq_node_new(p->compiler, NODE_LITERAL, PFQ_T_NETWORKS, bracket);
	const uint32_t outer = p->at.indent;

	p->at.indent = 0;
	while (peek(p) != TOKEN_CLOSE_LIST) {
		pfq_node_add_element(p->compiler, list, parse_term(p));
		if (!accept(p, TOKEN_COMMA))
			break;
	}
	require(p, TOKEN_CLOSE_LIST, "',' or ']'");
	p->at.indent = outer;
	return list;
}

static const struct pfq_node *choose_term(struct parser *p)
{
	const struct pfq_token *token = p->at.next;

	if (peek(p) == TOKEN_NAME)
		return parse_name(p);
	if (peek(p) == TOKEN_NUMBER || peek(p) == TOKEN_STRING)
		return pfq_node_literal(p->compiler, p->at.next++);
	if (accept(p, TOKEN_OPEN_LIST))
		return parse_list(p, token);
	if (accept(p, TOKEN_OPEN))
		return parse_parenthesised(p);
	if (accept(p, TOKEN_BANG))
		return parse_builtin(p, builtin_named("not"), token);
	if (accept(p, TOKEN_IF))
		return parse_if(p, token);
	if (accept(p, TOKEN_DO))
		return parse_do(p, token);
	reject_next(p, "a function or a value");
}

static const struct pfq_node *parse_term(struct parser *p)
{
	if (++p->recursion > MAX_RECURSION)
		pfq_reject(p->compiler, p->at.next,
			   "parentheses and definitions are nested deeper than the limit of %d",
			   MAX_RECURSION);
	if (++p->terms > MAX_TERMS)
		pfq_reject(p->compiler, p->at.next,
			   "with its definitions written out, the program has more than the limit "
			   "of %u terms",
			   MAX_TERMS);

	const struct pfq_node *term = choose_term(p);

	if (accept(p, TOKEN_UNION))
		term = pfq_node_union(p->compiler, term, parse_term(p));
	p->recursion--;
	return term;
}

/* In the order of the text, so that the first error is reported first, used or not. */
static void check_definitions(struct parser *p, const struct pfq_token *tokens)
{
	for (const struct pfq_token *name = tokens; name->kind != TOKEN_END; name++)
		if (name->begins_definition)
			check(p, pfq_definitions_find(&p->definitions, name), name);
}

const struct pfq_node *pfq_parse(struct pfq_compiler *compiler, struct pfq_token *tokens)
{
	static const struct pfq_token main_name = { .start = "main", .len = 4 };
	struct parser p = { .compiler = compiler,
			    .definitions = pfq_definitions_scan(compiler, tokens) };
	const struct pfq_definition *named = pfq_definitions_find(&p.definitions, &main_name);
	const struct pfq_node *bare = NULL;

	if (tokens->kind == TOKEN_END)
		pfq_reject(compiler, tokens,
			   "the program is empty; 'unit' is the one that does nothing");
	if (!tokens->begins_definition)
		bare = parse_body(&p, (struct place){ .next = tokens });
	check_definitions(&p, tokens);

	if (bare && named)
		pfq_reject(compiler, tokens,
			   "this belongs to no definition, and 'main' is defined below");
	if (!bare && !named)
		pfq_reject(compiler, tokens, "the program does not define 'main'");
	if (named && named->nr_parameters)
		pfq_reject(compiler, named->name + 1, "'main' takes no parameters");

	const struct pfq_node *program = bare ? bare : named->value;

	pfq_node_expect(compiler, program, PFQ_T_ACTION);
	return program;
}
