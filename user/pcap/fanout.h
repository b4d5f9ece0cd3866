/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A fan-out is the name of one of AF_PACKET's modes, or a program. */
#ifndef PFQ_PCAP_FANOUT_H
#define PFQ_PCAP_FANOUT_H

#include <stdbool.h>

#define DEFAULT_FANOUT "hash"

/*
 * Replaces "@FILE" in *@text by what the file holds, and checks it. A failure names @origin;
 * with @whole_file, that is a file whose lines are the text's.
 */
int fanout_check(const char *origin, bool whole_file, char **text);

bool fanout_is_mode(const char *fanout);

/* What a PFQ group runs for it. */
int fanout_program(const char *fanout, const char **program);

int fanout_check_for_af_packet(const char *fanout);
int fanout_join_af_packet(int fd, int group, const char *fanout);

#endif
