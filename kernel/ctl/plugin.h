/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_PLUGIN_H
#define _PFQ_CTL_PLUGIN_H

#include <linux/seq_file.h>

#include "lang/ops/program.h"

/* Finds each import's function and holds its module. Unlink even after a failure. */
int pfq_plugin_link(struct pfq_verified *program, struct pfq_error *err);
void pfq_plugin_unlink(struct pfq_verified *program);

void pfq_plugin_show(struct seq_file *seq);

#endif
