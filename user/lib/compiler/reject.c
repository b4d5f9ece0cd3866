// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A compile error: the place, the cause, and the line with a caret under it. */
#include <stdarg.h>

#include "../error.h"
#include "compiler.h"

#define CONTEXT 60 /* characters shown on each side */
#define MAX_CHARACTER 4 /* bytes */

static bool continues_character(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

static bool ends_line(char byte)
{
	return byte == '\n' || byte == '\r' || !byte;
}

static unsigned int characters(const char *from, const char *to)
{
	unsigned int count = 0;

	for (; from < to; from++)
		count += !continues_character(*from);
	return count;
}

/* The text is the user's, and is bound for a terminal or a log. */
static void tame(char *text)
{
	for (; *text; text++)
		if ((unsigned char)*text < ' ' || *text == 0x7f)
			*text = *text == '\t' ? ' ' : '?';
}

static const char *find_line(const char *text, const char *at, unsigned int *number)
{
	const char *line = text;

	*number = 1;
	for (; text < at; text++) {
		if (*text == '\n' || (*text == '\r' && text[1] != '\n')) {
			line = text + 1;
			++*number;
		}
	}
	return line;
}

void pfq_reject(struct pfq_compiler *compiler, const struct pfq_token *at, const char *format, ...)
{
	char cause[512], excerpt[2 * (CONTEXT + MAX_CHARACTER) + 1], underline[CONTEXT] = "^";
	unsigned int number = 0;
	const char *line = find_line(compiler->text, at->start, &number);
	const char *from = at->start - line > CONTEXT ? at->start - CONTEXT : line;
	const char *to = at->start;
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	tame(cause);

	while (from < at->start && continues_character(*from))
		from++;
	while (!ends_line(*to) &&
	       to - at->start < CONTEXT + (continues_character(*to) ? MAX_CHARACTER : 0))
		to++;
	snprintf(excerpt, sizeof(excerpt), "%.*s", (int)(to - from), from);
	tame(excerpt);
	for (unsigned int i = 1;
	     i < characters(at->start, min(to, at->start + at->len)) && i < CONTEXT - 1; i++)
		underline[i] = '~';

	const char *cut = from > line ? "..." : "";

	compiler->error = pfq_fail(EINVAL, "line %u, column %u: %s\n  %s%s%s\n  %*s%s", number,
				   characters(line, at->start) + 1, cause, cut, excerpt,
				   ends_line(*to) ? "" : "...",
				   (int)(strlen(cut) + characters(from, at->start)), "", underline);
	longjmp(compiler->escape, 1);
}
