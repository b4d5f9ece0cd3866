/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The number by which a group knows a worker again after its restart. */
#ifndef PFQ_WORKER_H
#define PFQ_WORKER_H

#include <stdint.h>

#define PFQ_WORKER_VARIABLE "PFQ_WORKER"

/* Of this process: from that variable, or else from its command line and its CPUs. */
uint64_t pfq_worker_id(void);

/* Of a process in which the variable has this value. */
uint64_t pfq_worker_id_of(const char *name);

#endif
