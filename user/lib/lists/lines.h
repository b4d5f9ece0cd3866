/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One line of a list, with no comment and no separator at its start. It may be written to. */
#ifndef PFQ_LINES_H
#define PFQ_LINES_H

#include "list.h"

#define PFQ_SEPARATORS " \t,|\"'"

/* A failure's message is only the cause. This one is for a line that could be a heading. */
#define PFQ_NOT_AN_ENTRY (-EBADMSG)

int pfq_take_network(struct pfq_list *list, char *line);
int pfq_take_names(struct pfq_list *list, char *line);

/*
 * If the second column of a line of networks could be the first's prefix length, returns how many
 * bits that leaves for hosts, and otherwise -1. Only the whole list can tell it from a score.
 */
int pfq_host_bits_by_column(const char *line);

/* Whether the text begins as an IP address does, be it a sound one or not. */
bool pfq_looks_like_address(const char *text);

#endif
