/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the compiler's passes share. Text becomes tokens, tokens a typed tree with the definitions
 * expanded, and the tree flat code. All their memory belongs to the compilation, so that an error
 * anywhere can simply jump out.
 */
#ifndef PFQ_COMPILER_H
#define PFQ_COMPILER_H

#include <setjmp.h>
#include <stdint.h>

#include "compile.h"
#include "names.h"

#define PFQ_MAX_FUNCTIONS 4096
#define PFQ_MAX_DEPTH 64
#define PFQ_MAX_ELEMENTS 65536
#define PFQ_MAX_TOKENS (1U << 20)

struct pfq_compiler {
	const char *text;
	struct pfq_block *blocks;
	struct pfq_plugin *plugins; /* read when a name is not found elsewhere */
	size_t nr_plugins;
	jmp_buf escape;
	int error;
};

enum pfq_token_kind {
	TOKEN_END,
	TOKEN_NAME,
	TOKEN_NUMBER,
	TOKEN_STRING,
	TOKEN_IF,
	TOKEN_DO,
	TOKEN_BANG,
	TOKEN_OPEN,
	TOKEN_OPEN_LIST,
	/* None of the following can begin an expression. */
	TOKEN_CLOSE,
	TOKEN_CLOSE_LIST,
	TOKEN_COMMA,
	TOKEN_SEMICOLON,
	TOKEN_EQUALS,
	TOKEN_THEN,
	TOKEN_ELSE,
	TOKEN_DOLLAR,
	TOKEN_SEQUENCE,
	TOKEN_OR,
	TOKEN_XOR,
	TOKEN_AND,
	TOKEN_UNION,
	TOKEN_PLUS, /* these five in the order of enum pfq_operator */
	TOKEN_MINUS,
	TOKEN_TIMES,
	TOKEN_DIVIDE,
	TOKEN_MODULO,
	TOKEN_LESS,
	TOKEN_LESS_EQUAL,
	TOKEN_EQUAL,
	TOKEN_NOT_EQUAL,
	TOKEN_GREATER_EQUAL,
	TOKEN_GREATER,
};

struct pfq_token {
	const char *start;
	uint32_t len;
	uint32_t indent; /* its column for layout, from 1, with tab stops of 8 */
	enum pfq_token_kind kind;
	bool begins_line;
	bool begins_definition;
	uint64_t number;
	const char *string; /* without its quotes and escapes */
};

enum pfq_node_kind {
	NODE_CALL,
	NODE_LITERAL, /* a number, keys, a string, or a list in @args */
	NODE_UNKNOWN, /* a parameter, while its definition is checked on its own */
};

struct pfq_node {
	enum pfq_node_kind kind;
	enum pfq_type type;
	const struct pfq_token *token;
	const struct pfq_builtin *function;
	const struct pfq_node **args;
	uint32_t nr_args;
	uint32_t functions, depth; /* of the whole subtree */
	uint64_t number;
	const char *string;
	const struct pfq_token *written; /* where a string is, whatever @token it is blamed on */
};

/* Zeroed. */
void *pfq_alloc(struct pfq_compiler *compiler, size_t count, size_t size);

/* Returns room for one more after the @count items of @array, which may have moved. */
void *pfq_grow(struct pfq_compiler *compiler, void *array, size_t count, size_t size);

__attribute__((noreturn, format(printf, 3, 4))) void
pfq_reject(struct pfq_compiler *compiler, const struct pfq_token *at, const char *format, ...);

const struct pfq_builtin *pfq_plugin_find(struct pfq_compiler *compiler,
					  const struct pfq_token *name);

/* For "%.*s". */
#define TOKEN_TEXT(token) (int)((token)->len < 60 ? (token)->len : 60), (token)->start

/* The last is TOKEN_END. */
struct pfq_token *pfq_lex(struct pfq_compiler *compiler);

const struct pfq_node *pfq_parse(struct pfq_compiler *compiler, struct pfq_token *tokens);

/* As pfq_compile(), but it shows the tree of a sound program to @visit, which must return. */
int pfq_compile_tree(const char *text, void (*visit)(const struct pfq_node *main, void *user),
		     void *user);

void pfq_generate(struct pfq_compiler *compiler, const struct pfq_node *main,
		  struct pfq_compiled *compiled);

#endif
