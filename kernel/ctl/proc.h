/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_PROC_H
#define _PFQ_CTL_PROC_H

int pfq_proc_init(void);
void pfq_proc_exit(void);

#endif
