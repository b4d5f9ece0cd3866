// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "settings.h"

#include <errno.h>
#include <pfq/pfq.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config_file.h"
#include "fanout.h"
#include "name.h"
#include "text.h"

#define DEFAULT_FILE "/etc/pcap.conf"
#define MAX_SETTINGS 4096
#define MAX_CHANNELS 65535

/* A name that ends in '_' goes on with a device's. */
static const struct variable {
	const char *name;
	enum key key;
	enum rank rank;
} variables[] = {
	{ "PFQ_GROUP", KEY_GROUP, RANK_PFQ },
	{ "PFQ_LANG", KEY_FANOUT, RANK_PFQ },
	{ "PFQ_CAPLEN", KEY_CAPLEN, RANK_PFQ },
	{ "PFQ_RX_SLOTS", KEY_RX_SLOTS, RANK_PFQ },
	{ "PFQ_CLASS", KEY_CLASS, RANK_PFQ },
	{ "PFQ_WEIGHT", KEY_WEIGHT, RANK_PFQ },
	{ "PFQ_KEY", KEY_HASH_KEY, RANK_PFQ },
	{ "PFQ_EXCLUSIVE", KEY_EXCLUSIVE, RANK_PFQ },
	{ "PFQ_OBSERVE", KEY_OBSERVE, RANK_PFQ },
	{ "PFQ_INGRESS", KEY_INGRESS, RANK_PFQ },
	{ "PFQ_EXEC_GROUP", KEY_EXEC_GROUP, RANK_PFQ },
	{ "PFQ_EXEC_SOCKET", KEY_EXEC_SOCKET, RANK_PFQ },
	{ "PFQ_EXEC_TEAM", KEY_EXEC_TEAM, RANK_PFQ },
	{ "PCAP_DRIVER", KEY_DRIVER, RANK_PCAP },
	{ "PCAP_GROUP", KEY_GROUP, RANK_PCAP },
	{ "PCAP_DEF_GROUP", KEY_GROUP, RANK_PCAP_DEF },
	{ "PCAP_FANOUT", KEY_FANOUT, RANK_PCAP },
	{ "PCAP_CAPLEN", KEY_CAPLEN, RANK_PCAP },
	{ "PCAP_GROUP_", KEY_GROUP, RANK_SPECIFIC },
	{ "PCAP_CHANNEL_", KEY_COMBINED_CHANNELS, RANK_SPECIFIC },
	{ "PCAP_IRQ_", KEY_IRQ, RANK_SPECIFIC },
};

/* An empty variable is as good as none. */
static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static const struct variable *variable_in(const char *assignment)
{
	const size_t len = strcspn(assignment, "=");

	if (!assignment[len] || !assignment[len + 1])
		return NULL;
	for (size_t i = 0; i < sizeof(variables) / sizeof(*variables); i++) {
		const size_t known = strlen(variables[i].name);

		if ((variables[i].rank == RANK_SPECIFIC ? len > known : len == known) &&
		    strncmp(assignment, variables[i].name, known) == 0)
			return &variables[i];
	}
	return NULL;
}

/* A PCAP_DRIVER that is not "pfq" comes here too, to be refused. */
bool settings_choose_pfq(void)
{
	return variable("PCAP_DRIVER") || variable("PFQ_GROUP") || variable("PFQ_LANG") ||
	       variable("PFQ_CONFIG");
}

bool settings_touch_ordinary(void)
{
	for (char **entry = environ; entry && *entry; entry++) {
		const struct variable *known = variable_in(*entry);

		if (known && known->rank != RANK_PFQ)
			return true;
	}
	return variable("PCAP_CONFIG") != NULL;
}

static int parse_switch(const char *text, uint32_t *on)
{
	static const char *const words[] = { "0", "1", "no", "yes", "off", "on", "false", "true" };

	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*on = i % 2;
			return 0;
		}
	}
	return pfq_fail(EINVAL, "'%.40s' is neither 1, yes, on or true, nor 0, no, off or false",
			text);
}

static int parse_ingress(const char *text, uint32_t *path)
{
	static const char *const names[] = { [PFQ_INGRESS_AUTO] = "auto",
					     [PFQ_INGRESS_TAP] = "tap",
					     [PFQ_INGRESS_DRIVER] = "driver",
					     [PFQ_INGRESS_XDP] = "xdp" };

	for (*path = 0; *path < sizeof(names) / sizeof(*names); ++*path)
		if (strcasecmp(text, names[*path]) == 0)
			return 0;
	return pfq_fail(EINVAL, "there is no receive path '%.40s'; choose auto, tap, driver or xdp",
			text);
}

static int parse_hash_key(const char *text, uint64_t *key)
{
	char *end = NULL;

	errno = 0;
	*key = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (*text >= '0' && *text <= '9' && !*end && !errno && *key)
		return 0;
	return pfq_fail(EINVAL, "'%.40s' is not a decimal or a hex number from 1, of up to 64 bits",
			text);
}

static int parse_value(struct setting *setting)
{
	const char *text = trim(setting->text);

	switch (setting->key) {
	case KEY_GROUP:
	case KEY_EXEC_GROUP:
		return parse_number(text, 0, PFQ_MAX_GROUP_ID, &setting->number);
	case KEY_EXEC_SOCKET:
	case KEY_EXEC_TEAM:
		return parse_number(text, 1, UINT32_MAX, &setting->number);
	case KEY_CAPLEN:
	case KEY_RX_SLOTS:
		return parse_number(text, 1, INT32_MAX, &setting->number);
	case KEY_CLASS:
		return parse_set(text, PFQ_CLASSES - 1, &setting->set);
	case KEY_WEIGHT:
		return parse_number(text, 1, PFQ_MAX_WEIGHT, &setting->number);
	case KEY_HASH_KEY:
		return parse_hash_key(text, &setting->hash_key);
	case KEY_EXCLUSIVE:
	case KEY_OBSERVE:
		return parse_switch(text, &setting->number);
	case KEY_INGRESS:
		return parse_ingress(text, &setting->number);
	case KEY_DRIVER:
		if (strcasecmp(text, "pfq") == 0)
			return 0;
		return pfq_fail(EINVAL, "there is no driver '%.40s'; set it to pfq, or unset it",
				text);
	case KEY_IRQ:
		return parse_set(text, CPU_SETSIZE - 1, &setting->set);
	default:
		return parse_number(text, 0, MAX_CHANNELS, &setting->number);
	}
}

static bool same_place(const struct setting *a, const struct setting *b)
{
	return a->key == b->key && a->rank == b->rank && a->group == b->group &&
	       a->channel == b->channel && strcasecmp(a->device ?: "", b->device ?: "") == 0;
}

static int check_repeat(const struct setting *added)
{
	for (const struct setting *other = added->next; other; other = other->next)
		if (same_place(added, other) && strcmp(added->text, other->text) != 0)
			return pfq_fail(EINVAL, "%s gives this another value; keep one of the two",
					other->origin);
	return 0;
}

int settings_add(struct settings *settings, const struct setting *place, const char *value)
{
	if (settings->count == MAX_SETTINGS)
		return pfq_fail(E2BIG, "%s: there can be %d settings", place->origin, MAX_SETTINGS);

	if (place->device && strpbrk(place->device, " \t"))
		return pfq_fail(EINVAL, "%s: '%.40s' is not a device's name", place->origin,
				place->device);

	struct setting *setting = malloc(sizeof(*setting));

	if (!setting)
		return pfq_fail(ENOMEM, "out of memory");
	*setting = *place;
	setting->next = settings->first;
	settings->first = setting;
	settings->count++;
	setting->origin = strdup(place->origin);
	setting->device = place->device ? strdup(place->device) : NULL;
	setting->text = strdup(value);
	if (!setting->origin || !setting->text || (place->device && !setting->device))
		return pfq_fail(ENOMEM, "out of memory");

	const int result = setting->key == KEY_FANOUT ?
				   fanout_check(place->origin, place->whole_file, &setting->text) :
				   blame(place->origin, parse_value(setting));

	return result ?: blame(place->origin, check_repeat(setting));
}

int settings_take_channel(struct setting *place, char *text, char separator)
{
	char *last = strrchr(text, separator);

	if (!last || last == text)
		return pfq_fail(EINVAL, "name a device and a channel, as in eth0%c3", separator);
	*last = '\0';
	place->device = trim(text);
	return parse_number(last + 1, 0, MAX_CHANNELS, &place->channel);
}

static int add_variable(struct settings *settings, const struct variable *known, const char *entry)
{
	const size_t len = strcspn(entry, "=");
	const size_t stem = strlen(known->name);
	char name[2 * PART_SIZE], device[PART_SIZE];
	struct setting place = {
		.key = known->key, .rank = known->rank, .group = NO_GROUP, .origin = name
	};
	int result = 0;

	snprintf(name, sizeof(name), "%.*s", (int)len, entry);
	snprintf(device, sizeof(device), "%.*s", (int)(len - stem), entry + stem);
	if (known->key == KEY_IRQ)
		result = blame(name, settings_take_channel(&place, device, '_'));
	else if (known->rank == RANK_SPECIFIC)
		place.device = device;
	return result ?: settings_add(settings, &place, entry + len + 1);
}

int settings_load(struct settings *settings, bool for_pfq)
{
	const char *path = variable("PFQ_CONFIG") ?: variable("PCAP_CONFIG");
	int result = 0;

	*settings = (struct settings){ .for_pfq = for_pfq };
	if (path || access(DEFAULT_FILE, F_OK) == 0)
		result = config_file_load(settings, path ?: DEFAULT_FILE);
	for (char **entry = environ; entry && *entry && !result; entry++) {
		const struct variable *known = variable_in(*entry);

		if (known && (for_pfq || known->rank != RANK_PFQ))
			result = add_variable(settings, known, *entry);
	}
	return result;
}

void settings_free(struct settings *settings)
{
	while (settings->first) {
		struct setting *setting = settings->first;

		settings->first = setting->next;
		free(setting->device);
		free(setting->origin);
		free(setting->text);
		free(setting);
	}
}

const struct setting *settings_find(const struct settings *settings, enum key key, int group,
				    const char *device)
{
	const struct setting *best = NULL;

	for (const struct setting *at = settings->first; at; at = at->next)
		if (at->key == key && (at->group == NO_GROUP || at->group == group) &&
		    (!at->device || (device && name_matches(at->device, device))) &&
		    (!best || at->rank > best->rank))
			best = at;
	return best;
}
