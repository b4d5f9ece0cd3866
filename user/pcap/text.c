// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "text.h"

#include <ctype.h>
#include <errno.h>
#include <pcap/pcap.h>
#include <pfq/pfq.h>
#include <stdlib.h>
#include <string.h>

#define SPACE " \t"

/* Applications print the message as one line, and parts of it are the user's text. */
int report(char *errbuf)
{
	snprintf(errbuf, PCAP_ERRBUF_SIZE, "%s", pfq_last_error());
	for (; *errbuf; errbuf++)
		if (iscntrl((unsigned char)*errbuf))
			*errbuf = '?';
	return PCAP_ERROR;
}

int blame(const char *place, int result)
{
	char cause[PCAP_ERRBUF_SIZE];

	if (result >= 0)
		return result;
	snprintf(cause, sizeof(cause), "%s", pfq_last_error());
	return pfq_fail(-result, "%s: %s", place, cause);
}

char *trim(char *text)
{
	size_t len = strlen(text);

	while (len && isspace((unsigned char)text[len - 1]))
		text[--len] = '\0';
	return text + strspn(text, SPACE);
}

/* Takes a number and the spaces round it from the front of *@text. */
static bool take_number(const char **text, uint32_t most, uint32_t *number)
{
	const char *start = *text + strspn(*text, SPACE);
	char *end = NULL;
	const unsigned long long value = strtoull(start, &end, 10);

	*text = end + strspn(end, SPACE);
	*number = (uint32_t)value;
	return isdigit((unsigned char)*start) && value <= most;
}

int parse_number(const char *text, uint32_t least, uint32_t most, uint32_t *number)
{
	const char *rest = text;

	if (take_number(&rest, most, number) && !*rest && *number >= least)
		return 0;
	return pfq_fail(EINVAL, "'%.40s' is not a number from %u to %u", text, least, most);
}

int parse_set(const char *text, uint32_t most, cpu_set_t *set)
{
	uint32_t first = 0;

	CPU_ZERO(set);
	for (const char *rest = text; take_number(&rest, most, &first); rest++) {
		uint32_t last = first;

		if (*rest == '-') {
			rest++;
			if (!take_number(&rest, most, &last) || last < first)
				break;
		}
		while (first <= last)
			CPU_SET(first++, set);
		if (!*rest)
			return 0;
		if (*rest != ',')
			break;
	}
	return pfq_fail(EINVAL, "'%.40s' is not a list such as 0, 2, 4-7, up to %u", text, most);
}
