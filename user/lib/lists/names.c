// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A line of a list of names: a domain and perhaps further columns, or a line of a hosts file. */
#include <arpa/inet.h>

#include "../compiler/names.h"
#include "../error.h"
#include "lines.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-_."
#define MAX_LABEL 63

static bool is_address(const char *word)
{
	struct in6_addr ignored;

	/* Hosts files have IPv6 addresses with zones. */
	return inet_pton(AF_INET, word, &ignored) == 1 ||
	       (strchr(word, ':') && pfq_looks_like_address(word));
}

static bool has_sound_labels(const char *name)
{
	for (size_t len;; name += len + 1) {
		len = strcspn(name, ".");
		if (!len || len > MAX_LABEL)
			return false;
		if (!name[len])
			return true;
	}
}

static int take_name(struct pfq_list *list, char *word)
{
	char *name = word + (*word == '.' ? 1 : strncmp(word, "*.", 2) == 0 ? 2 : 0);
	const bool has_dot = strchr(word, '.');
	size_t len = strlen(name);

	for (char *at = name; *at; at++)
		*at = (char)pfq_lower(*at);
	if (len && name[len - 1] == '.')
		name[--len] = '\0';
	if (!has_dot || (name == word && !strchr(name, '.')))
		return pfq_fail(-PFQ_NOT_AN_ENTRY,
				"this is not a domain; a whole top-level one is written as *.zip");
	if (name[strspn(name, LETTERS)] & 0x80)
		return pfq_fail(EINVAL, "write an international domain in its xn-- form");
	if (name[strspn(name, LETTERS)] || len > PFQ_MAX_NAME || !has_sound_labels(name))
		return pfq_fail(EINVAL, "this is not a domain, such as example.com");
	if (is_address(name))
		return pfq_fail(EINVAL, "an address belongs in a net_set");
	return pfq_list_append(list, FAMILY_NAME, (const void *)&name);
}

/* Every hosts file also names the host itself. */
static bool is_local(const char *word)
{
	return !strchr(word, '.') || is_address(word) ||
	       strcasecmp(word, "localhost.localdomain") == 0;
}

/* Whether a hosts file could give it to the host itself, or use it to block a name. */
static bool leads_nowhere(const char *address)
{
	static const char *const starts[] = { "0.", "127.", "255.", "::", "fe", "ff" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (strncasecmp(address, starts[i], strlen(starts[i])) == 0)
			return true;
	return false;
}

int pfq_take_names(struct pfq_list *list, char *line)
{
	char *rest = NULL, *word = strtok_r(line, PFQ_SEPARATORS, &rest);
	int result = 0;

	if (!is_address(word))
		return take_name(list, word);

	const bool may_be_local = leads_nowhere(word);

	word = strtok_r(NULL, PFQ_SEPARATORS, &rest);
	if (!word || (is_local(word) && !may_be_local))
		return pfq_fail(EINVAL, "an address belongs in a net_set");
	for (; word && !result; word = strtok_r(NULL, PFQ_SEPARATORS, &rest))
		result = is_local(word) ? 0 : take_name(list, word);
	return result;
}
