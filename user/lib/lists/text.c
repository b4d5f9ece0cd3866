// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A list's text, as it is published, down to its lines. */
#include <ctype.h>
#include <pfq/pfq.h>
#include <stdlib.h>

#include "../error.h"
#include "../text_file.h"
#include "lines.h"

#define MAX_HEADINGS 2 /* a title, and the names of the columns */
#define EXCERPT 60

/* What editors, spreadsheets and web pages put for a plain character, or for none. */
static void make_plain(char *line)
{
	static const char *const fancy[][2] = {
		{ "\xef\xbb\xbf", "" }, /* a byte order mark, which can begin any line */
		{ "\xe2\x80\x8b", "" }, /* a space with no width */
		{ "\xe2\x80\x8e", "" }, /* a left-to-right mark */
		{ "\xc2\xa0", " " },	{ "\xe2\x80\x93", " - " },
	};
	char *to = line;

	while (*line) {
		size_t i = *line & 0x80 ? 0 : ARRAY_SIZE(fancy);

		while (i < ARRAY_SIZE(fancy) &&
		       strncmp(line, fancy[i][0], strlen(fancy[i][0])) != 0)
			i++;
		if (i == ARRAY_SIZE(fancy)) {
			*to++ = *line++;
		} else {
			to = mempcpy(to, fancy[i][1], strlen(fancy[i][1]));
			line += strlen(fancy[i][0]);
		}
	}
	*to = '\0';
}

/* Many spreadsheets put a semicolon between columns. Before a number, it is taken for that. */
static void cut_comment(char *line)
{
	char *at = line + strcspn(line, "#;");

	for (; at != line && *at == ';' && isdigit((unsigned char)at[1 + (at[1] == '"')]);
	     at += strcspn(at, "#;"))
		*at = ',';
	*at = '\0';
}

/* Ends the line at *@text, less any comment, and moves on to the next. */
static char *next_line(char **text)
{
	char *line = *text, *end = line + strcspn(line, "\r\n");

	*text = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
	*end = '\0';
	make_plain(line);
	line += strspn(line, PFQ_SEPARATORS);
	cut_comment(line);
	return line;
}

static size_t count_of(const struct pfq_list *list)
{
	return list->family[FAMILY_IP4].count + list->family[FAMILY_IP6].count +
	       list->family[FAMILY_NAME].count;
}

/* The text is somebody else's, and is bound for a terminal or a log. */
static int blame_line(int result, const char *path, size_t number, char *excerpt)
{
	char cause[PFQ_MESSAGE_SIZE];

	for (char *at = excerpt; *at; at++)
		if (*at < ' ' || *at > '~')
			*at = *at == '\t' ? ' ' : '?';
	snprintf(cause, sizeof(cause), "%s", pfq_last_error());
	return pfq_fail(result == PFQ_NOT_AN_ENTRY ? EINVAL : -result, "%s%sline %zu: '%s': %s",
			path, *path ? ", " : "", number, excerpt, cause);
}

/* A text with no entry after its heading is more likely a server's error than a list. */
static int parse_lines(struct pfq_list *list, const char *path, size_t max_headings)
{
	char excerpt[EXCERPT + 1], *text = list->storage;
	size_t headings = 0, sort_at = PFQ_MAX_SET_ENTRIES;
	bool has_entry = false, all_have_lengths = list->kind == PFQ_SET_NETWORKS,
	     has_network = false;

	for (size_t number = 1; *text; number++) {
		char *line = next_line(&text);

		if (!*line)
			continue;
		*stpncpy(excerpt, line, EXCERPT) = '\0';

		int result = list->kind == PFQ_SET_NAMES ? pfq_take_names(list, line) :
							   pfq_take_network(list, line);

		/* Repeats do not count, and are looked for again after another million. */
		if (count_of(list) > sort_at) {
			pfq_list_sort(list);
			sort_at = count_of(list) + PFQ_MAX_SET_ENTRIES / 4;
			if (count_of(list) > PFQ_MAX_SET_ENTRIES)
				result = pfq_fail(E2BIG, "a set has a limit of %d entries",
						  PFQ_MAX_SET_ENTRIES);
		}
		has_entry |= result == 0;
		if (result == 0 && all_have_lengths) {
			const int host_bits = pfq_host_bits_by_column(line);

			all_have_lengths = host_bits >= 0;
			has_network |= host_bits > 0;
		}
		if (result == 0)
			continue;

		const int failure = blame_line(result, path, number, excerpt);

		if (result != PFQ_NOT_AN_ENTRY || has_entry || ++headings > max_headings)
			return failure;
	}
	if (all_have_lengths && has_network)
		return pfq_fail(EINVAL,
				"%s%sthe second column may be prefix lengths; write "
				"ADDRESS/LENGTH, or delete the column",
				path, *path ? ": " : "");
	pfq_list_sort(list);
	return headings && !has_entry ? -EINVAL : 0;
}

static int parse_copy(struct pfq_list *list, const char *text, size_t max_headings)
{
	list->storage = strdup(text);
	return list->storage ? parse_lines(list, "", max_headings) :
			       pfq_fail(ENOMEM, "out of memory for a set's list");
}

int pfq_list_parse(struct pfq_list *list, const char *text)
{
	return parse_copy(list, text, MAX_HEADINGS);
}

int pfq_list_parse_entries(struct pfq_list *list, const char *text)
{
	return parse_copy(list, text, 0);
}

int pfq_list_read(struct pfq_list *list, const char *path)
{
	if (!*path)
		return 0;
	return pfq_read_text(path, PFQ_MAX_LIST_TEXT, (char **)&list->storage) ?:
		       parse_lines(list, path, MAX_HEADINGS);
}
