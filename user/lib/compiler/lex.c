// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>

#include "compiler.h"

#define DIGITS "0123456789"
#define NAME_START "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define NAME_REST NAME_START DIGITS "'"
#define NO_BREAK_SPACE "\xc2\xa0"

struct spelling {
	const char *text;
	enum pfq_token_kind kind;
};

static const struct spelling keywords[] = {
	{ "if", TOKEN_IF }, { "then", TOKEN_THEN }, { "else", TOKEN_ELSE },
	{ "do", TOKEN_DO }, { "xor", TOKEN_XOR },
};

/* Each comes before any that it begins with. */
static const struct spelling symbols[] = {
	{ ">->", TOKEN_SEQUENCE },
	{ ">=>", TOKEN_SEQUENCE },
	{ ">>", TOKEN_SEQUENCE },
	{ ".&&.", TOKEN_AND },
	{ "&&", TOKEN_AND },
	{ ".||.", TOKEN_OR },
	{ "||", TOKEN_OR },
	{ ".^^.", TOKEN_XOR },
	{ "`xor`", TOKEN_XOR },
	{ "<>", TOKEN_UNION },
	{ ".<=", TOKEN_LESS_EQUAL },
	{ "<=", TOKEN_LESS_EQUAL },
	{ ".<", TOKEN_LESS },
	{ "<", TOKEN_LESS },
	{ ".>=", TOKEN_GREATER_EQUAL },
	{ ">=", TOKEN_GREATER_EQUAL },
	{ ".>", TOKEN_GREATER },
	{ ">", TOKEN_GREATER },
	{ ".==", TOKEN_EQUAL },
	{ "==", TOKEN_EQUAL },
	{ "./=", TOKEN_NOT_EQUAL },
	{ "/=", TOKEN_NOT_EQUAL },
	{ "!=", TOKEN_NOT_EQUAL },
	{ "!", TOKEN_BANG },
	{ "+", TOKEN_PLUS },
	{ "-", TOKEN_MINUS },
	{ "*", TOKEN_TIMES },
	{ "/", TOKEN_DIVIDE },
	{ "%", TOKEN_MODULO },
	{ "`mod`", TOKEN_MODULO },
	{ "=", TOKEN_EQUALS },
	{ "$", TOKEN_DOLLAR },
	{ "(", TOKEN_OPEN },
	{ ")", TOKEN_CLOSE },
	{ "[", TOKEN_OPEN_LIST },
	{ "]", TOKEN_CLOSE_LIST },
	{ ",", TOKEN_COMMA },
	{ ";", TOKEN_SEMICOLON },
};

struct lexer {
	struct pfq_compiler *compiler;
	const char *at;
	uint32_t column; /* from 0 */
};

static bool looking_at(const struct lexer *lexer, const char *text)
{
	return *lexer->at == *text && strncmp(lexer->at, text, strlen(text)) == 0;
}

/* The length of a backslash that ends its line, with that line's end; else 0. */
static size_t continuation(const char *at)
{
	if (*at != '\\')
		return 0;

	const size_t len = 1 + strspn(at + 1, " \t");

	if (at[len] == '\r')
		return len + 1 + (at[len + 1] == '\n');
	if (at[len] == '\n')
		return len + 1;
	return at[len] ? 0 : len;
}

/* Returns whether it passed the end of a line that is not continued. */
static bool skip_space(struct lexer *lexer)
{
	bool new_line = false;

	for (;;) {
		if (*lexer->at == '\n' || *lexer->at == '\r') {
			new_line = true;
			lexer->column = 0;
			lexer->at++;
		} else if (continuation(lexer->at)) {
			lexer->column = 0;
			lexer->at += continuation(lexer->at);
		} else if (*lexer->at == ' ' || *lexer->at == '\t') {
			lexer->column += *lexer->at++ == '\t' ? 8 - lexer->column % 8 : 1;
		} else if (looking_at(lexer, NO_BREAK_SPACE)) {
			lexer->column++;
			lexer->at += strlen(NO_BREAK_SPACE);
		} else if (looking_at(lexer, "--")) {
			lexer->at += strcspn(lexer->at, "\r\n");
		} else {
			return new_line;
		}
	}
}

static void lex_name(struct pfq_token *token)
{
	token->kind = TOKEN_NAME;
	token->len = (uint32_t)strspn(token->start, NAME_REST);
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		if (!pfq_name_compare(token->start, token->len, keywords[i].text,
				      strlen(keywords[i].text)))
			token->kind = keywords[i].kind;
}

static void lex_number(struct lexer *lexer, struct pfq_token *token)
{
	const bool hex = looking_at(lexer, "0x") || looking_at(lexer, "0X");
	char *end = NULL;

	token->kind = TOKEN_NUMBER;
	token->len = (uint32_t)strspn(token->start, NAME_REST);
	errno = 0;
	token->number = strtoull(token->start, &end, hex ? 16 : 10);
	if (*end == ':' || (*end == '.' && end[1] && strchr(DIGITS, end[1])))
		pfq_reject(lexer->compiler, token,
			   "numbers are whole, and an address goes in quotes, as in \"10.0.0.1\"");
	if (end != token->start + token->len)
		pfq_reject(lexer->compiler, token, "'%.*s' is not a decimal or a hex number",
			   TOKEN_TEXT(token));
	if (errno)
		pfq_reject(lexer->compiler, token, "this number does not fit in 64 bits");
}

static void lex_string(struct lexer *lexer, struct pfq_token *token)
{
	const char *at = token->start + 1;

	token->kind = TOKEN_STRING;
	token->len = 1;
	for (; *(at += strcspn(at, "\"\\\r\n")) == '\\'; at += 2) {
		if (at[1] != '"' && at[1] != '\\') {
			token->start = at;
			pfq_reject(lexer->compiler, token,
				   "a string knows only the escapes \\\" and \\\\");
		}
	}
	if (*at != '"')
		pfq_reject(lexer->compiler, token, "this string has no closing quote on its line");
	token->len = (uint32_t)(at + 1 - token->start);

	char *content = pfq_alloc(lexer->compiler, token->len, 1);

	token->string = content;
	for (const char *from = token->start + 1; from < at; from++) {
		from += *from == '\\';
		*content++ = *from;
	}
}

static const char *advice_on(const struct lexer *lexer)
{
	if (looking_at(lexer, "\xff\xfe") || looking_at(lexer, "\xfe\xff"))
		return "the text is UTF-16; save it as UTF-8";
	if (looking_at(lexer, "\u201c") || looking_at(lexer, "\u201d") || looking_at(lexer, "'"))
		return "strings take plain double quotes";
	if (looking_at(lexer, "#") || looking_at(lexer, "//"))
		return "a comment begins with --";
	if (looking_at(lexer, "->") || looking_at(lexer, "|"))
		return "actions are joined with >->, and predicates with && or ||";
	return "it is not part of pfq-lang";
}

static void lex_symbol(struct lexer *lexer, struct pfq_token *token)
{
	const bool is_foreign = looking_at(lexer, "->") || looking_at(lexer, "//");

	for (size_t i = 0; i < ARRAY_SIZE(symbols) && !is_foreign; i++) {
		if (looking_at(lexer, symbols[i].text)) {
			token->kind = symbols[i].kind;
			token->len = (uint32_t)strlen(symbols[i].text);
			return;
		}
	}
	token->len = 1;
	pfq_reject(lexer->compiler, token, "unexpected character: %s", advice_on(lexer));
}

static void lex_token(struct lexer *lexer, struct pfq_token *token)
{
	token->start = lexer->at;
	token->indent = lexer->column + 1;
	if (strchr(NAME_START, *lexer->at))
		lex_name(token);
	else if (strchr(DIGITS, *lexer->at))
		lex_number(lexer, token);
	else if (*lexer->at == '"')
		lex_string(lexer, token);
	else
		lex_symbol(lexer, token);
	lexer->at += token->len;
	lexer->column += token->len;
}

struct pfq_token *pfq_lex(struct pfq_compiler *compiler)
{
	struct lexer lexer = { compiler, compiler->text, 0 };
	struct pfq_token *tokens = NULL;

	for (size_t count = 0;; count++) {
		const char *after_last = lexer.at;

		tokens = pfq_grow(compiler, tokens, count, sizeof(*tokens));
		tokens[count].begins_line = skip_space(&lexer) || !count;
		if (!*lexer.at) {
			tokens[count].start = after_last;
			return tokens;
		}
		lex_token(&lexer, &tokens[count]);
		if (count == PFQ_MAX_TOKENS - 1)
			pfq_reject(compiler, &tokens[count],
				   "the program has more than the limit of %u words and signs",
				   PFQ_MAX_TOKENS);
	}
}
