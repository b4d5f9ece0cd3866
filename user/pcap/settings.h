/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the environment and the configuration file say. All of it is checked when it is read. */
#ifndef PFQ_PCAP_SETTINGS_H
#define PFQ_PCAP_SETTINGS_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_GROUP (-1)

enum key {
	KEY_GROUP,
	KEY_FANOUT,
	KEY_CAPLEN,
	KEY_RX_SLOTS,
	KEY_CLASS,
	KEY_WEIGHT,
	KEY_HASH_KEY,
	KEY_EXCLUSIVE,
	KEY_OBSERVE,
	KEY_INGRESS,
	KEY_EXEC_GROUP,
	KEY_EXEC_SOCKET,
	KEY_EXEC_TEAM,
	KEY_DRIVER,
	KEY_IRQ,
	KEY_RX_CHANNELS, /* these four in the order of struct pcap_channels */
	KEY_TX_CHANNELS,
	KEY_OTHER_CHANNELS,
	KEY_COMBINED_CHANNELS,
};

/* Of two settings that both apply, the one of higher rank counts. */
enum rank {
	RANK_FILE_PROGRAM_ORDINARY, /* the lines that start with '>', for an ordinary handle */
	RANK_FILE,
	RANK_FILE_PROGRAM,
	RANK_FILE_SPECIFIC, /* for one group or device */
	RANK_PCAP_DEF,
	RANK_PCAP,
	RANK_PFQ,
	RANK_SPECIFIC,
};

struct setting {
	struct setting *next;
	enum key key;
	enum rank rank;
	int group; /* to which it is confined, or NO_GROUP */
	char *device; /* to which it is confined, or null */
	uint32_t channel;
	char *origin; /* "FILE:LINE" or a variable's name */
	bool whole_file; /* @origin is "FILE", and the text has its lines */

	char *text;
	uint32_t number;
	uint64_t hash_key;
	cpu_set_t set;
};

struct settings {
	struct setting *first;
	unsigned int count;
	bool for_pfq; /* an ordinary handle heeds no PFQ_ variable, and prefers a mode to a program
		       */
};

/* Whether the environment sends plain device names to PFQ, and whether it has anything for them. */
bool settings_choose_pfq(void);
bool settings_touch_ordinary(void);

/* settings_free() follows, also after a failure. */
int settings_load(struct settings *settings, bool for_pfq);
void settings_free(struct settings *settings);

/* The one that counts for that group, or NO_GROUP, and that device, or null. Null if none does. */
const struct setting *settings_find(const struct settings *settings, enum key key, int group,
				    const char *device);

/* Checks the value, and stores a copy of @place with it. */
int settings_add(struct settings *settings, const struct setting *place, const char *value);

/* Splits "eth0.3" at the last @separator into the device and the channel of @place. */
int settings_take_channel(struct setting *place, char *text, char separator);

#endif
