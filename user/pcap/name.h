/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Capture names: "pfq", "pfq:eth0:eth1", "pfq:eth0^eth1", "pfq:eth0:1", or the same without "pfq:".
 */
#ifndef PFQ_PCAP_NAME_H
#define PFQ_PCAP_NAME_H

#include <linux/pfq.h>
#include <stdbool.h>
#include <stddef.h>

#define MAX_PARTS 64
#define PART_SIZE sizeof(((struct pfq_source *)0)->device)

/* Of "eth0/3:1", say: */
struct part {
	char name[PART_SIZE]; /* "eth0/3:1", which settings go by */
	char source[PART_SIZE]; /* "eth0/3" */
	char device[PART_SIZE]; /* "eth0" */
};

struct parts {
	size_t count; /* 0 for a bare "pfq" */
	struct part at[MAX_PARTS];
};

bool name_says_pfq(const char *name);
int name_split(const char *name, struct parts *parts);

/* Letter case aside, and with '_' standing for any sign, since a variable's name can have none. */
bool name_matches(const char *written, const char *name);

#endif
