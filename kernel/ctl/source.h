/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_SOURCE_H
#define _PFQ_CTL_SOURCE_H

#include <linux/seq_file.h>

#include "ctl/group.h"

/* Binds all of them or none. */
int pfq_source_bind(struct pfq_group *group, const struct pfq_source *sources, u32 count,
		    struct pfq_error *err);
int pfq_source_unbind(struct pfq_group *group, const struct pfq_source *source,
		      struct pfq_error *err);
void pfq_source_unbind_all(struct pfq_group *group);

/* Succeeds if there are no sources, or if they are exactly the group's. */
int pfq_source_compare(const struct pfq_group *group, const struct pfq_source *sources, u32 count,
		       struct pfq_error *err);

/* The group's rows of /proc/net/pfq/sources. */
void pfq_source_show(struct seq_file *seq, const struct pfq_group *group);

int pfq_source_init(void);
void pfq_source_exit(void);

#endif
