/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_SPARE_MEMORY_H
#define PFQ_SPARE_MEMORY_H

#include <stdint.h>

/* The bytes of ordinary pages that can still be pinned without starving the host. */
uint64_t pfq_memory_to_spare(void);

#endif
