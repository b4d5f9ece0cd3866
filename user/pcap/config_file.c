// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Lines of "key[@group] = value", '#' comments, and a program in the lines that start with '>'. */
#include "config_file.h"

#include <errno.h>
#include <limits.h>
#include <linux/pfq.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

#define GROUP_PREFIX "group_"

enum qualifier { NOTHING, MAYBE_GROUP, DEVICE, DEVICE_AND_CHANNEL };

static const struct file_key {
	const char *name;
	enum key key;
	enum qualifier after_at;
} keys[] = {
	{ "def_group", KEY_GROUP, NOTHING },
	{ "fanout", KEY_FANOUT, MAYBE_GROUP },
	{ "caplen", KEY_CAPLEN, MAYBE_GROUP },
	{ "rx_slots", KEY_RX_SLOTS, MAYBE_GROUP },
	{ "rx_channels", KEY_RX_CHANNELS, DEVICE },
	{ "tx_channels", KEY_TX_CHANNELS, DEVICE },
	{ "other_channels", KEY_OTHER_CHANNELS, DEVICE },
	{ "combined_channels", KEY_COMBINED_CHANNELS, DEVICE },
	{ "irq", KEY_IRQ, DEVICE_AND_CHANNEL },
};

static int qualify(struct setting *place, const char *name, enum qualifier wanted, char *given)
{
	uint32_t group = 0;

	if (!given && wanted <= MAYBE_GROUP)
		return 0;
	if (wanted == NOTHING)
		return pfq_fail(EINVAL, "%.40s takes no '@'", name);
	if (wanted != MAYBE_GROUP && (!given || !*given))
		return pfq_fail(EINVAL, "%s needs a device, as in %s@eth0%s", name, name,
				wanted == DEVICE ? "" : ".3");
	place->rank = RANK_FILE_SPECIFIC;
	if (wanted == DEVICE_AND_CHANNEL)
		return settings_take_channel(place, given, '.');
	if (wanted == DEVICE) {
		place->device = given;
		return 0;
	}

	const int result = parse_number(given, 0, PFQ_MAX_GROUP_ID, &group);

	place->group = (int)group;
	return result;
}

static int parse_key(struct setting *place, char *text)
{
	char *name = trim(strsep(&text, "@"));
	char *qualifier = text ? trim(text) : NULL;

	if (strncasecmp(name, GROUP_PREFIX, strlen(GROUP_PREFIX)) == 0 &&
	    name[strlen(GROUP_PREFIX)]) {
		place->key = KEY_GROUP;
		place->rank = RANK_FILE_SPECIFIC;
		place->device = trim(name + strlen(GROUP_PREFIX));
		return qualify(place, name, NOTHING, qualifier);
	}
	for (size_t i = 0; i < sizeof(keys) / sizeof(*keys); i++) {
		if (strcasecmp(name, keys[i].name) == 0) {
			place->key = keys[i].key;
			return qualify(place, keys[i].name, keys[i].after_at, qualifier);
		}
	}
	return pfq_fail(
		EINVAL,
		"unknown key '%.40s'; the keys are def_group, group_DEV, fanout, caplen, rx_slots, "
		"combined_channels@DEV and irq@DEV.N",
		name);
}

static int add_line(struct settings *settings, const char *path, unsigned int number, char *line)
{
	char origin[PATH_MAX];
	struct setting place = { .rank = RANK_FILE, .group = NO_GROUP, .origin = origin };
	char *value = line;
	char *key = strsep(&value, "=");

	snprintf(origin, sizeof(origin), "%s:%u", path, number);
	if (!value)
		return pfq_fail(
			EINVAL,
			"%s: '%.40s' is not 'key = value'; a program's lines start with '>'",
			origin, key);
	return blame(origin, parse_key(&place, key)) ?: settings_add(settings, &place, trim(value));
}

/* A program may have a '#' in a string. */
static void cut_comment(char *line)
{
	for (bool quoted = false; *line; line++) {
		if (*line == '#' && !quoted) {
			*line = '\0';
			return;
		}
		if (*line == '\\' && line[1])
			line++;
		else
			quoted ^= *line == '"';
	}
}

static char *take_line(char **text)
{
	char *line = *text;
	char *end = line + strcspn(line, "\r\n");

	*text = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;
	*end = '\0';
	return line;
}

/* The program keeps the file's lines and columns, for the compiler's messages. */
static int add_lines(struct settings *settings, const char *path, char *text, char *program)
{
	const struct setting place = { .key = KEY_FANOUT,
				       .rank = settings->for_pfq ? RANK_FILE_PROGRAM :
								   RANK_FILE_PROGRAM_ORDINARY,
				       .whole_file = true,
				       .group = NO_GROUP,
				       .origin = (char *)path };
	char *end = program;
	int result = 0;

	for (unsigned int number = 1; text && !result; number++) {
		char *line = take_line(&text);

		cut_comment(line);

		char *content = trim(line);

		if (*content == '>') {
			*content = ' ';
			end = stpcpy(end, line);
		} else if (*content) {
			result = add_line(settings, path, number, content);
		}
		*end++ = '\n';
	}
	if (result || !*trim(program))
		return result;
	return settings_add(settings, &place, program);
}

int config_file_load(struct settings *settings, const char *path)
{
	char *text = NULL;
	int result = pfq_read_text(path, PFQ_MAX_TEXT, &text);

	if (!text)
		return result;

	char *program = calloc(strlen(text) + 2, 1);

	result = program ? add_lines(settings, path, text, program) :
			   pfq_fail(ENOMEM, "out of memory");
	free(program);
	free(text);
	return result;
}
