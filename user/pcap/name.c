// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "name.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "text.h"

#define SEPARATORS ":^"

bool name_says_pfq(const char *name)
{
	return strcmp(name, "pfq") == 0 || strncmp(name, "pfq:", strlen("pfq:")) == 0;
}

/* The length of a virtual name's ":1" at the front of @text, or 0. */
static size_t virtual_suffix(const char *text)
{
	if (*text != ':')
		return 0;

	const size_t digits = strspn(text + 1, "0123456789");

	return digits && digits == strcspn(text + 1, SEPARATORS) ? digits + 1 : 0;
}

int name_split(const char *name, struct parts *parts)
{
	parts->count = 0;
	if (strcmp(name, "pfq") == 0 || strcmp(name, "pfq:") == 0)
		return 0;
	for (const char *rest = name + (name_says_pfq(name) ? strlen("pfq:") : 0);; rest++) {
		const size_t source = strcspn(rest, SEPARATORS);
		const size_t whole = source + virtual_suffix(rest + source);

		if (!source || whole >= PART_SIZE)
			return pfq_fail(ENODEV,
					"'%.80s' lacks a device's name, or has too long a one; "
					"write it as pfq:eth0:eth1",
					name);
		if (parts->count == MAX_PARTS)
			return pfq_fail(E2BIG, "a name can have %d devices; use pfq:any",
					MAX_PARTS);

		struct part *part = &parts->at[parts->count++];

		snprintf(part->name, PART_SIZE, "%.*s", (int)whole, rest);
		snprintf(part->source, PART_SIZE, "%.*s", (int)source, rest);
		snprintf(part->device, PART_SIZE, "%.*s", (int)strcspn(part->source, "/"), rest);
		rest += whole;
		if (!*rest)
			return 0;
	}
}

bool name_matches(const char *written, const char *name)
{
	for (; *written && *name; written++, name++)
		if (tolower((unsigned char)*written) != tolower((unsigned char)*name) &&
		    (*written != '_' || isalnum((unsigned char)*name)))
			return false;
	return *written == *name;
}
