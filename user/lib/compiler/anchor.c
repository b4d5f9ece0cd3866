// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Rewrites a program's text, so that its relative paths are from the folder of its file. */
#include <limits.h>
#include <stdlib.h>

#include "../error.h"
#include "tree.h"

/* Each is an argument of a function, so there are no more than there are of those. */
struct paths {
	struct pfq_token tokens[PFQ_MAX_FUNCTIONS];
	size_t count;
};

static void collect(const struct pfq_node *node, void *user)
{
	struct paths *paths = user;

	if (pfq_node_is_form(node, FORM_net_set) || pfq_node_is_form(node, FORM_name_set)) {
		if (*node->args[0]->string && *node->args[0]->string != '/')
			paths->tokens[paths->count++] = *node->args[0]->written;
		return;
	}
	for (uint32_t i = 0; node->functions && i < node->nr_args; i++)
		collect(node->args[i], user);
}

static int compare_places(const void *left, const void *right)
{
	const struct pfq_token *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void write_path(FILE *out, const struct pfq_token *path, const char *folder)
{
	const char *after = path->start + path->len;
	const char *block = strcasestr(after, "do");

	fputc('"', out);
	for (const char *at = folder; *at; at++)
		fprintf(out, strchr("\"\\", *at) ? "\\%c" : "%c", *at);
	fprintf(out, "%s%.*s", folder[1] ? "/" : "", (int)path->len - 1, path->start + 1);
	/* A do block later on the line must keep its column. */
	if (block && block < after + strcspn(after, "\r\n"))
		fprintf(out, " \\\n%*s", (int)(path->indent - 1 + path->len), "");
}

static int rewrite(char **text, struct paths *paths, const char *file)
{
	char folder[PATH_MAX], whole[PATH_MAX], *result = NULL;
	const char *done = *text;
	size_t len = 0;

	snprintf(folder, sizeof(folder), "%.*s.", (int)(basename(file) - file), file);
	if (!realpath(folder, whole))
		return pfq_fail(errno, "cannot find the folder %s: %s", folder, strerror(errno));

	FILE *out = open_memstream(&result, &len);

	if (!out)
		return pfq_fail(ENOMEM, "out of memory");
	qsort(paths->tokens, paths->count, sizeof(*paths->tokens), compare_places);
	for (const struct pfq_token *path = paths->tokens; path < paths->tokens + paths->count;
	     path++) {
		if (path->start < done)
			continue;
		fwrite(done, 1, (size_t)(path->start - done), out);
		write_path(out, path, whole);
		done = path->start + path->len;
	}
	fputs(done, out);
	if (fclose(out) != 0) {
		free(result);
		return pfq_fail(ENOMEM, "out of memory");
	}
	free(*text);
	*text = result;
	return 0;
}

/* A program with an error is left as it is, for whoever compiles it to report. */
int pfq_anchor_paths(char **text, const char *file)
{
	if (!strcasestr(*text, "_set"))
		return 0;

	struct paths *paths = calloc(1, sizeof(*paths));
	int result = paths ? 0 : pfq_fail(ENOMEM, "out of memory");

	if (paths && pfq_compile_tree(*text, collect, paths) == 0 && paths->count)
		result = rewrite(text, paths, file);
	free(paths);
	return result;
}
